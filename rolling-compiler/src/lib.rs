//! Compiles rolling functions to host code and PTX.

mod closure;
mod device;
mod expand;
mod harmless;
mod hygiene;
mod lower;
mod names;
mod parse;
mod validate;

use proc_macro2::TokenStream;

pub use expand::device_runtime;

/// Expands `#[rolling_udf]`.
pub fn rolling_udf(arguments: TokenStream, item: TokenStream) -> TokenStream {
    match parse::Unit::new(arguments, item.clone()) {
        Ok(unit) => expand::expand(unit),
        // The item stays, so that its uses add no errors of their own.
        Err(error) => [error.into_compile_error(), item].into_iter().collect(),
    }
}

/// Expands `rolling_closure!`.
pub fn rolling_closure(input: TokenStream) -> TokenStream {
    closure::expand(input).unwrap_or_else(syn::Error::into_compile_error)
}
