//! Writes what the user calls, `name::apply` and `name::call`, and the description of the function that they run.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use rolling_kernels::ParamKind;
use syn::parse_quote;

use super::device_code::{Place, no_device_code};
use super::kernel::of_elements;
use crate::analyse::lower::Lowered;
use crate::analyse::names::conditions;
use crate::parse::Function;

/// `built` has a `DeviceCode` expression for each of [`Function::built_instances`], or none if there is no device code.
pub fn interface(
    function: &Function,
    kernel: &TokenStream,
    Lowered { notes, hoisted, .. }: &Lowered,
    built: Vec<TokenStream>,
) -> TokenStream {
    let (visibility, name, output) = (&function.item.vis, &function.item.sig.ident, function.output());
    let (conditions, mut generics) = (conditions(&function.item), of_elements(&function.item.sig.generics));
    let text = name.to_string();
    let (place, params) =
        (Place::of(name.span()), Vec::from_iter(function.params.iter().map(|param| param.name.to_string())));
    let notes: Vec<_> = notes
        .iter()
        .map(|(span, reason)| (Place::of(*span), reason))
        .map(|(place, reason)| quote!((#place, #reason)))
        .collect();
    let devices = built.into_iter().chain(std::iter::repeat_with(no_device_code));
    let own = function.built_instances().into_iter().zip(devices).map(|(types, device)| (types, quote!(Self), device));
    let others =
        function.stood_in_instances().map(|(types, other)| (types, quote!(__Kernel<#other>), no_device_code()));
    let instances = own.chain(others).map(|(instance, on_gpu, device)| {
        quote! {
            unsafe impl ::rolling::generated::Compiled for __Kernel<#(#instance),*> {
                type OnGpu = #on_gpu;
                const CODE: &'static ::rolling::generated::Code =
                    &::rolling::generated::Code { name: #text, params: &[#(#params),*], place: #place, file: ::core::file!(), notes: &[#(#notes),*], hoisted: #hoisted, device: #device };
            }
        }
    });
    let instances: TokenStream = instances.collect();

    let types = generics.split_for_impl().1.to_token_stream();
    if !function.listed.is_empty() {
        generics.make_where_clause().predicates.push(parse_quote!(__Kernel #types: ::rolling::generated::Compiled));
    }
    let (declared, bounds) = (&generics.params, &generics.where_clause);
    let Signature { inputs, names, arguments, windows } = Signature::new(function);
    let turbofish = generics.split_for_impl().1.as_turbofish().to_token_stream();
    let programs =
        function.instances().into_iter().map(|types| quote!(<__Kernel<#(#types),*> as ::rolling::Function>::program()));
    let docs = format!("Runs [`{name}`](fn@{name}) over columns.");
    quote! {
        #conditions
        #[doc = #docs]
        #[allow(non_camel_case_types, dead_code, unreachable_pub, missing_debug_implementations, missing_copy_implementations)]
        #[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
        #visibility enum #name {}

        #conditions
        #[allow(warnings, unused, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
        const _: () = {
            #kernel
            #instances
            impl #name {
                /// Computes the function for every row, and waits for the result.
                pub fn apply<#declared>(#(#names: #inputs),*) -> ::rolling::Result<::rolling::Columns<#output>> #bounds {
                    Self::call #turbofish(#(#names),*).run()
                }

                #[doc(hidden)]
                #[inline]
                pub fn programs() -> ::std::vec::Vec<&'static ::rolling::generated::Program> {
                    ::std::vec![#(#programs),*]
                }

                /// Describes the same call, to explain, adjust or enqueue.
                pub fn call<#declared>(#(#names: #inputs),*) -> ::rolling::Call<__Kernel #types> #bounds {
                    ::rolling::generated::call([#(#arguments),*], #windows)
                }
            }
        };
    }
}

/// The parameters of `apply`.
pub struct Signature {
    pub names: Vec<Ident>,
    pub inputs: Vec<TokenStream>,
    arguments: Vec<TokenStream>,
    windows: TokenStream,
}

impl Signature {
    pub fn new(function: &Function) -> Self {
        let mut signature = Self {
            names: Vec::new(),
            inputs: Vec::new(),
            arguments: Vec::new(),
            windows: quote!(::core::option::Option::None),
        };
        for param in &function.params {
            let (name, element) = (&param.name, &param.element);
            let (input, constructor) = match param.kind {
                ParamKind::Window | ParamKind::Current => (quote!(&::rolling::Column<#element>), quote!(column)),
                ParamKind::Scalar => (quote!(#element), quote!(scalar)),
                ParamKind::Slice => (quote!(&[#element]), quote!(slice)),
            };
            signature.names.push(name.clone());
            signature.inputs.push(input);
            signature.arguments.push(quote!(::rolling::generated::Argument::#constructor(#name)));
        }
        if function.has_window() {
            let rolling = Ident::new("rolling", Span::mixed_site());
            signature.windows = quote!(::core::option::Option::Some(#rolling));
            signature.names.push(rolling);
            signature.inputs.push(quote!(&::rolling::Rolling));
        }
        signature
    }
}
