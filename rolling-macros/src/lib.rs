//! The macros of `rolling`. A function goes through `parse`, `validate`, `lower` and `expand`; `device` compiles the
//! result for the GPU. Use them through the `rolling` crate.

mod closure;
mod device;
mod expand;
mod harmless;
mod hygiene;
mod lower;
mod names;
mod parse;
mod validate;

use proc_macro::TokenStream;

#[allow(missing_docs, reason = "documented where `rolling` exports it")]
#[proc_macro_attribute]
pub fn rolling_udf(arguments: TokenStream, item: TokenStream) -> TokenStream {
    match parse::Unit::new(arguments.into(), item.clone().into()) {
        Ok(unit) => expand::expand(unit).into(),
        // The item stays, so that its uses add no errors of their own.
        Err(error) => [error.into_compile_error().into(), item].into_iter().collect(),
    }
}

#[allow(missing_docs, reason = "documented where `rolling` exports it")]
#[proc_macro]
pub fn rolling_closure(input: TokenStream) -> TokenStream {
    closure::expand(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// The device code of the tasks that involve no user function.
#[doc(hidden)]
#[proc_macro]
pub fn task_kernels(_: TokenStream) -> TokenStream {
    expand::task_kernels().into()
}
