//! Writes a built module into the host's code, with the table that leads from a GPU's panic back to the user's source.

use proc_macro2::{LineColumn, Literal, Span, TokenStream};
use quote::{ToTokens, quote};

use super::device_crate::Origin;
use crate::build::Module;

/// A place in the user's source. Its tokens are a `rolling::generated::Place`.
#[derive(Clone)]
pub struct Place {
    pub file: String,
    pub line: u32,
    /// From 1.
    pub column: u32,
}

impl Place {
    pub fn new(file: String, start: LineColumn) -> Self {
        Self { file, line: start.line as u32, column: start.column as u32 + 1 }
    }

    pub fn of(span: Span) -> Self {
        Self::new(span.file(), span.start())
    }
}

impl ToTokens for Place {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { file, line, column } = self;
        tokens.extend(quote!(::rolling::generated::Place { file: #file, line: #line, column: #column }));
    }
}

/// The `files` and `places` fields of a `DeviceCode`. `own_file` is the file that the function is in.
pub fn places(lines: &[Origin], own_file: &str) -> TokenStream {
    let (mut files, mut places) = (Vec::new(), Vec::new());
    for origin in lines {
        let Place { file, line, column } = match origin {
            Origin::Token(span) => Place::of(*span),
            Origin::Helper(place) if place.file == own_file => place.clone(),
            // No file has this index, so the panic is placed at the function's name, as it is on the CPU.
            Origin::Helper(_) => {
                places.extend_from_slice(&[u8::MAX; 8]);
                continue;
            }
        };
        let index = files.iter().position(|known| *known == file).unwrap_or_else(|| {
            files.push(file);
            files.len() - 1
        });
        let column = u16::try_from(column).unwrap_or(u16::MAX);
        places.extend_from_slice(&(index as u64 | u64::from(column) << 16 | u64::from(line) << 32).to_le_bytes());
    }
    let places = Literal::byte_string(&places);
    quote!(files: &[#(#files),*], places: #places)
}

/// A `DeviceCode` expression.
pub fn device_code(module: &Module, places: &TokenStream) -> TokenStream {
    let Module { id, deflated, traits, recursive_stack_bytes, .. } = module;
    let (ptx, traits) = (Literal::byte_string(deflated), Literal::byte_string(traits));
    quote!(::rolling::generated::DeviceCode {
        id: #id, deflated_ptx: #ptx, traits: *#traits, recursive_stack_bytes: #recursive_stack_bytes, #places
    })
}

pub fn no_device_code() -> TokenStream {
    quote!(::rolling::generated::DeviceCode::NONE)
}
