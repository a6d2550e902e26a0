//! Compiles source text, for a program that is given functions at run time.

use std::fmt;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Item, parse_quote};

use crate::Compiler;
use crate::analyse::names::word;
use crate::parse::{MARKS, Mistakes, Unit, contents, is_mark, take_mark};
use crate::pipeline::Problem;

/// What source text compiles to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// Rust items for a crate that depends on `rolling`. They hold the source's own items and the PTX.
    pub host_code: String,
    /// Each rolling function of the source.
    pub functions: Vec<CompiledFunction>,
}

/// One rolling function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CompiledFunction {
    /// The function's name.
    pub name: String,
    /// Its path in the host code, as in `path::apply(..)`.
    pub path: String,
    /// Its kernels, for each list of types that it is built for. Each kernel has a NUL and a line with its name before it.
    /// This is empty unless the settings ask for [`DeviceBuild::Full`](crate::DeviceBuild::Full).
    pub ptx: Vec<String>,
}

/// A reason why source text does not compile.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// What is wrong, and what to do about it.
    pub message: String,
    /// The line in the source text, from 1.
    pub line: usize,
    /// The column in that line, in characters from 1.
    pub column: usize,
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for Error {}

impl Compiler {
    /// Compiles each `#[rolling_udf]` of `source`. The prelude is in scope, and the functions can use any item of the source,
    /// marked or not. A `#[rolling_udf] mod` in it can use only its own.
    pub fn compile(&self, source: &str) -> Result<Compiled, Vec<Error>> {
        self.compile_units(source).map_err(|errors| {
            let located = errors.into_iter().map(|error| {
                let start = error.span().start();
                Error { message: error.to_string(), line: start.line, column: start.column + 1 }
            });
            located.collect()
        })
    }

    fn compile_units(&self, source: &str) -> Result<Compiled, Vec<syn::Error>> {
        let mut compiled = Compiled { host_code: String::new(), functions: Vec::new() };
        for mut unit in units(source).map_err(Vec::from_iter)? {
            let output = self.run(&mut unit).map_err(|problem| match problem {
                Problem::Mistakes(Mistakes::InSignature(errors) | Mistakes::InBody(errors)) => errors,
                Problem::General(error) | Problem::Device(error) => vec![error],
            })?;
            compiled.host_code += &output.host.to_string();
            let module = crate::analyse::names::item_name(&unit.item);
            for (function, modules) in unit.functions.iter().zip(output.modules) {
                let name = &function.item.sig.ident;
                let ptx = modules.iter().map(|module| module.ptx()).collect::<Result<_, _>>();
                let ptx = ptx.map_err(|error| vec![syn::Error::new(name.span(), error)])?;
                let path = quote!(#module::#name).to_string().replace(' ', "");
                compiled.functions.push(CompiledFunction { name: word(name), path, ptx });
            }
        }
        Ok(compiled)
    }
}

/// A unit for each marked module of the source, and one that has all its other items in a module called `source`.
fn units(source: &str) -> syn::Result<Vec<Unit>> {
    let is_marked = |attributes: &[syn::Attribute]| attributes.iter().any(|attribute| is_mark(attribute, MARKS[0]));
    let is_function = |item: &Item| matches!(item, Item::Fn(function) if is_marked(&function.attrs));
    let items = syn::parse_file(source)?.items.into_iter();
    let (mut modules, rest): (Vec<_>, Vec<_>) =
        items.partition(|item| matches!(item, Item::Mod(module) if is_marked(&module.attrs)));
    if rest.iter().any(is_function) {
        modules.push(parse_quote!(mod source { #(#rest)* }));
    }
    if modules.is_empty() {
        return Err(syn::Error::new(
            Span::call_site(),
            "there is nothing to compile; mark a function `#[rolling_udf]`",
        ));
    }
    let unit = |mut item: Item| {
        let mut arguments = TokenStream::new();
        let mut items = vec![parse_quote!(
            #[allow(unused_imports)]
            use ::rolling::prelude::*;
        )];
        items.extend_from_slice(contents(&item));
        // The caller's code, which stands outside the module, must be able to name the functions and their results.
        for item in &mut items {
            match item {
                Item::Fn(function) if is_marked(&function.attrs) => function.vis = parse_quote!(pub),
                Item::Struct(declared) => declared.vis = parse_quote!(pub),
                _ => {}
            }
        }
        if let Item::Mod(syn::ItemMod { attrs, vis, content: Some((_, content)), .. }) = &mut item {
            (arguments, *vis, *content) = (take_mark(attrs).unwrap_or_default(), parse_quote!(pub), items);
        }
        Unit::new(arguments, item)
    };
    modules.into_iter().map(unit).collect()
}
