//! The text of a device crate. Each token is on a line of its own, so that a line number, whether in a panic or in an
//! error, names one of the user's tokens. The text then depends on nothing but the tokens, and so caches well.

use proc_macro2::{Delimiter, Literal, Spacing, Span, TokenStream, TokenTree};
use quote::quote;

use crate::hygiene::needs_parentheses;

const PREAMBLE: &str = "#![no_std] #![feature(abi_ptx)] extern crate core as std; use rolling::prelude::*;\n";

pub struct DeviceSource {
    pub text: String,
    /// The token on each line after the preamble's.
    spans: Vec<Span>,
}

impl DeviceSource {
    pub fn new(tokens: TokenStream) -> Self {
        let mut source = Self { text: PREAMBLE.into(), spans: Vec::new() };
        source.write(tokens);
        source
    }

    fn write(&mut self, tokens: TokenStream) {
        let mut joined = None;
        for token in tokens {
            let span = joined.take().unwrap_or(token.span());
            match token {
                TokenTree::Punct(punct) if punct.spacing() == Spacing::Joint => {
                    self.text.push(punct.as_char());
                    joined = Some(span);
                }
                TokenTree::Group(group) => {
                    let (open, close) = match group.delimiter() {
                        Delimiter::Brace => ("{", "}"),
                        Delimiter::Bracket => ("[", "]"),
                        Delimiter::None if !needs_parentheses(group.stream()) => ("", ""),
                        _ => ("(", ")"),
                    };
                    self.line(open, span);
                    self.write(group.stream());
                    self.line(close, group.span_close());
                }
                TokenTree::Ident(ident) if ident == "$crate" => self.line("crate", span),
                token => self.line(&token.to_string(), span),
            }
        }
    }

    fn line(&mut self, text: &str, span: Span) {
        self.text.push_str(text);
        self.text.push('\n');
        self.spans.extend(text.split('\n').map(|_| span));
    }

    pub fn span_of(&self, line: Option<usize>) -> Span {
        line.and_then(|line| self.spans.get(line.checked_sub(2)?)).copied().unwrap_or_else(Span::call_site)
    }

    /// The `files` and `places` fields of a `DeviceCode`.
    pub fn places(&self) -> TokenStream {
        // Panics are only ever placed in the function as written, and the generated code follows that.
        let written = self.text.lines().skip(1).position(|line| line == "__Kernel").unwrap_or(0);
        let (mut files, mut places) = (Vec::new(), Vec::new());
        for span in &self.spans[..written] {
            let (file, start) = (span.file(), span.start());
            let index = files.iter().position(|known| *known == file).unwrap_or_else(|| {
                files.push(file);
                files.len() - 1
            });
            places.extend((index as u16).to_le_bytes());
            places.extend((start.column as u16).saturating_add(1).to_le_bytes());
            places.extend((start.line as u32).to_le_bytes());
        }
        let places = Literal::byte_string(&places);
        quote!(files: &[#(#files),*], places: #places)
    }
}

/// A `Location` expression.
pub fn place(span: Span) -> TokenStream {
    let (file, line, column) = (span.file(), span.start().line as u32, span.start().column as u32 + 1);
    quote!(::rolling::generated::Place { file: #file, line: #line, column: #column })
}
