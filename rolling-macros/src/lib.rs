//! The macros of `rolling`, which hand their tokens to `rolling-compiler`. Use them through the `rolling` crate.

mod arguments;
mod settings;

use std::sync::LazyLock;

use proc_macro::TokenStream;
use rolling_compiler::Compiler;

/// One rustc process compiles one crate, so all its macro calls have the same settings.
static COMPILER: LazyLock<Compiler> = LazyLock::new(|| Compiler::new(settings::of_this_build()));

#[allow(missing_docs, reason = "documented where `rolling` exports it")]
#[proc_macro_attribute]
pub fn rolling_udf(arguments: TokenStream, item: TokenStream) -> TokenStream {
    COMPILER.expand_udf(arguments.into(), item.into()).into()
}

/// Puts a function, constant, type, trait, `impl` or inline module within reach of the crate's rolling functions.
#[proc_macro_attribute]
pub fn rolling_helper(arguments: TokenStream, item: TokenStream) -> TokenStream {
    COMPILER.expand_helper(arguments.into(), item.into()).into()
}

#[allow(missing_docs, reason = "documented where `rolling` exports it")]
#[proc_macro]
pub fn rolling_closure(input: TokenStream) -> TokenStream {
    COMPILER.expand_closure(input.into()).into()
}

/// Lets a rolling function return this struct. Each field becomes a column of that name.
#[proc_macro_derive(Output)]
pub fn derive_output(item: TokenStream) -> TokenStream {
    Compiler::expand_output(item.into()).into()
}

/// The device code that involves no user function.
#[doc(hidden)]
#[proc_macro]
pub fn device_runtime(_: TokenStream) -> TokenStream {
    COMPILER.expand_runtime().into()
}
