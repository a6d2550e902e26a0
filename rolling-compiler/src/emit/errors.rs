//! Words the errors of the GPU's build, and writes what stands in for a function that has errors, so that one mistake
//! gives one message.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Error, Item};

use super::device_crate::{DeviceCrate, Origin};
use super::{interface, kernel};
use crate::analyse::lower::Lowered;
use crate::parse::{Function, MUTABLE_STATIC, Unit, contents};

/// Turns the first error that rustc gave for a device crate into advice at the user's own token. An error in a helper is
/// put at `fallback`, and names its own place.
pub fn explain(device_crate: &DeviceCrate, output: &str, fallback: Span) -> Error {
    // In the short format, an error reads `u:12:1: error[E0425]: cannot find ...`.
    let first = output.lines().find(|line| line.contains("error") || line.contains("ERROR")).unwrap_or(output);
    let line = first.strip_prefix("u:").and_then(|rest| rest.split(':').next()?.parse().ok());
    let problem = first.split_once("error").and_then(|(_, rest)| rest.split_once(": ")).map_or(first, |(_, text)| text);
    let name = problem.split('`').nth(1).unwrap_or_default();
    let starts = |starts: &[&str]| starts.iter().any(|start| problem.starts_with(start));
    let mut advice = if starts(&["cannot find", "failed to resolve", "unresolved import"]) {
        format!(
            "`{name}` is out of reach of the GPU's build; define it inside the function, declare it in a module and \
             mark it `#[rolling_helper]`, or import it by name from a `no_std` crate"
        )
    } else if ["sort", "sort_by", "sort_by_key", "to_vec", "to_string", "to_owned"].contains(&name) {
        format!("`{name}` allocates, which a rolling function cannot; sort a `Scratch<T, N>` with `sort_unstable_by`")
    } else if starts(&["no method named", "no function or associated item named"]) {
        format!(
            "`{name}` is out of reach of the GPU's build; mark its trait `#[rolling_helper]` or, if the trait is \
             another crate's, import it inside the function"
        )
    } else if first.contains("E0492") {
        MUTABLE_STATIC.into()
    } else if problem.contains("unsupported library call") {
        "the GPU cannot convert a float to a 128-bit integer inside a macro, a `const fn` or another crate; move the cast out".into()
    } else {
        format!("this does not build for the GPU: {problem}")
    };
    advice.extend(device_crate.omission.iter().flat_map(|omission| [". ", omission]));
    match line.and_then(|line| device_crate.origin(line)) {
        Some(Origin::Token(span)) => Error::new(*span, advice),
        Some(Origin::Helper(place)) => Error::new(fallback, format!("at {}:{}: {advice}", place.file, place.line)),
        None => Error::new(fallback, advice),
    }
}

/// A function that did not build still has an `apply`, so that its callers add no errors.
pub fn stub(function: &Function) -> TokenStream {
    let lowered = Lowered { body: quote!(::core::unreachable!()), ..Lowered::default() };
    interface(function, &kernel(function, &lowered), &lowered, Vec::new())
}

/// A type that could not derive `Output` still implements it. The type of its columns is an array of length
/// `failed`, which silences their uses if it is an error.
pub fn output_stub(item: &syn::DeriveInput, failed: &TokenStream) -> TokenStream {
    let (name, (params, arguments, bounds)) = (&item.ident, item.generics.split_for_impl());
    let generated = quote!(::rolling::generated);
    quote! {
        #[allow(warnings)]
        unsafe impl #params ::rolling::Output for #name #arguments #bounds {
            const COLUMNS: #generated::Types = <bool as ::rolling::Output>::COLUMNS;
            const NULLABLE: bool = true;
            type Each<__F: #generated::Family> = [(); #failed];

            fn collect<__F: #generated::Family>(_: &mut impl Iterator<Item = __F::Any>) -> Self::Each<__F> { loop {} }
            fn list<'__a, __F: #generated::Family>(
                _: &'__a mut Self::Each<__F>,
                _: &mut impl FnMut(&'__a mut __F::Any),
            ) {}
            fn split(_: Option<Self>, column: usize, sink: impl #generated::Sink) { sink.put::<bool>(column, None) }
        }
    }
}

/// Where not even `apply` can be declared, a name whose type is an error silences its uses.
pub fn unusable(functions: &[Function], error: &TokenStream) -> TokenStream {
    let (first, failed) = (functions[0].item.sig.ident.to_token_stream(), quote!([(); #error]));
    let alias = |(index, function): (usize, &Function)| {
        let (visibility, name, ty) =
            (&function.item.vis, &function.item.sig.ident, if index == 0 { &failed } else { &first });
        quote!(#[allow(warnings)] #visibility type #name = #ty;)
    };
    functions.iter().enumerate().map(alias).collect()
}

/// Raises an error of the GPU's build only if the host finds nothing wrong, since it would otherwise repeat the host's. It
/// is a panic in a constant that depends on the functions' bodies, which rustc evaluates only if those have no errors.
pub fn unless_the_host_objects(unit: &Unit, error: &Error) -> TokenStream {
    let (span, message) = (error.span(), error.to_string().replace('{', "{{").replace('}', "}}"));
    let mut probes = TokenStream::new();
    let neighbours = contents(&unit.item)
        .iter()
        .filter_map(|item| if let Item::Fn(function) = item { Some(function) } else { None });
    for function in neighbours.chain(unit.functions.iter().map(|function| &function.item)) {
        let (signature, body) = (&function.sig, &function.block);
        let (generics, inputs, output, bounds) =
            (&signature.generics, &signature.inputs, &signature.output, &signature.generics.where_clause);
        let listed = unit.functions.iter().find(|udf| udf.item.sig.ident == signature.ident);
        let types = listed.map_or(Vec::new(), |udf| udf.instances().swap_remove(0));
        if types.len() == generics.params.len() && !inputs.to_token_stream().to_string().contains("impl ") {
            probes.extend(quote!({
                fn probe #generics() -> impl Sized #bounds { let _ = |#inputs| #output #body; }
                ::rolling::generated::depend_on(probe::<#(#types),*>);
            }));
        }
    }
    let panic = quote_spanned!(span=> ::core::panic!(#message));
    quote!(#[allow(warnings)] const _: () = { #probes #panic };)
}
