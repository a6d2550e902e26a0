//! The macros of `rolling`, which hand their tokens to `rolling-compiler`. Use them through the `rolling` crate.

use proc_macro::TokenStream;

#[allow(missing_docs, reason = "documented where `rolling` exports it")]
#[proc_macro_attribute]
pub fn rolling_udf(arguments: TokenStream, item: TokenStream) -> TokenStream {
    rolling_compiler::rolling_udf(arguments.into(), item.into()).into()
}

#[allow(missing_docs, reason = "documented where `rolling` exports it")]
#[proc_macro]
pub fn rolling_closure(input: TokenStream) -> TokenStream {
    rolling_compiler::rolling_closure(input.into()).into()
}

/// The device code that involves no user function.
#[doc(hidden)]
#[proc_macro]
pub fn device_runtime(_: TokenStream) -> TokenStream {
    rolling_compiler::device_runtime().into()
}
