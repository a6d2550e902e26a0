//! The third phase: writes Rust. Each function gets a crate of its own for the GPU, and for the host it gets code that
//! stands beside it, with the built PTX inside.

mod closure;
mod device_code;
mod device_crate;
pub mod errors;
mod interface;
mod kernel;
mod output;
mod portable;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::{Ident, Item, parse_quote};

pub use self::closure::closure;
pub use self::device_code::{device_code, no_device_code, places};
pub use self::device_crate::DeviceCrate;
pub use self::interface::interface;
pub use self::kernel::kernel;
pub use self::output::output;
use crate::analyse::Analysed;
use crate::analyse::names::conditions;
use crate::parse::Function;

/// The marked item, with `inside` in the same scope as its functions.
pub fn item_with(mut item: Item, functions: &[Function], inside: TokenStream) -> TokenStream {
    let items = match &mut item {
        Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) => items,
        function => std::slice::from_mut(function),
    };
    for item in items {
        match item {
            Item::Fn(item) if functions.iter().any(|it| it.item.sig.ident == item.sig.ident) => inline(item),
            _ => {}
        }
    }
    // std has unstable methods under the names of `Float::erf` and its kin.
    let allow = parse_quote!(#[allow(unstable_name_collisions)]);
    match &mut item {
        Item::Fn(function) => function.attrs.push(allow),
        Item::Mod(syn::ItemMod { attrs, content: Some((_, items)), .. }) => {
            attrs.push(allow);
            items.push(Item::Verbatim(inside));
            return item.into_token_stream();
        }
        _ => {}
    }
    quote!(#item #inside)
}

/// A function is built for the processor's vectors, and without its tests for nulls, only where it is inlined. An
/// unoptimised build is left alone, since each copy would take stack of its own.
fn inline(function: &mut syn::ItemFn) {
    let agrees = |attribute: &syn::Attribute| {
        ["doc", "allow", "expect", "must_use", "cfg"].iter().any(|name| attribute.path().is_ident(name))
    };
    if function.attrs.iter().all(agrees) {
        function.attrs.push(parse_quote!(#[cfg_attr(not(debug_assertions), inline(always))]));
        function.attrs.push(parse_quote!(#[allow(clippy::inline_always)]));
    }
}

/// The checked copies of the module's items. Each is declared once, however many functions need it.
pub fn checked_copies(functions: &[Analysed]) -> TokenStream {
    let mut seen = std::collections::HashSet::new();
    let copies = functions.iter().flat_map(|function| &function.lowered.copies).map(ToTokens::to_token_stream);
    let (copies, lints) = (copies.filter(|copy| seen.insert(copy.to_string())), any_lint());
    quote!(#(#[allow(#lints)] #copies)*)
}

/// Has cargo build the crate again when a file changes that only the GPU's build reads.
pub fn watched_files(functions: &[Analysed]) -> TokenStream {
    let files = functions.iter().flat_map(|function| &function.reached.conditional_files);
    let files = files.filter_map(|file| std::path::absolute(file).ok()?.into_os_string().into_string().ok());
    quote!(#(const _: &[u8] = ::core::include_bytes!(#files);)*)
}

/// Code that fails to compile if a type of the `helper` has a destructor although it `lacks_drop`. Those of a module's
/// types are put inside it.
pub fn no_drop_checks(helper: &mut Item, lacks_drop: &impl Fn(&Ident) -> bool) -> TokenStream {
    match helper {
        Item::Struct(syn::ItemStruct { attrs, ident, generics, .. })
        | Item::Enum(syn::ItemEnum { attrs, ident, generics, .. })
        | Item::Union(syn::ItemUnion { attrs, ident, generics, .. })
            if lacks_drop(ident) =>
        {
            let (params, arguments, bounds) = generics.split_for_impl();
            let conditions = conditions(&quote!(#(#attrs)*));
            let check = quote_spanned!(ident.span()=> ::rolling::generated::Destructor::<Self>::check());
            compiled_only(&quote! {
                use ::rolling::generated::NoDestructor as _;
                #conditions impl #params #ident #arguments #bounds { fn __has_no_destructor() { #check } }
            })
        }
        Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) => {
            let checks = items.iter_mut().map(|item| no_drop_checks(item, lacks_drop)).collect();
            items.push(Item::Verbatim(checks));
            TokenStream::new()
        }
        _ => TokenStream::new(),
    }
}

/// An item that has rustc compile these statements, and never run them.
pub fn compiled_only(statements: &TokenStream) -> TokenStream {
    let lints = any_lint();
    if statements.is_empty() {
        TokenStream::new()
    } else {
        quote!(#[allow(#lints)] const _: fn() = || { #statements };)
    }
}

/// Copies of the user's code are not linted. The original is, under whatever the user has allowed there.
fn any_lint() -> TokenStream {
    quote! {
        warnings, unused, unstable_name_collisions, arithmetic_overflow, unconditional_panic, overflowing_literals,
        clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction
    }
}
