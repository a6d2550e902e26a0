//! Writes a function's implementation of `Udf`, through which the kernels call it. Host and device get the same one.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use rolling_kernels::ParamKind;
use syn::{Generics, parse_quote};

use super::any_lint;
use crate::analyse::lower::{Lowered, nth};
use crate::parse::Function;

/// The same type parameters, each of which must be an element.
pub fn of_elements(generics: &Generics) -> Generics {
    let mut generics = generics.clone();
    generics.type_params_mut().for_each(|param| param.bounds.push(parse_quote!(::rolling::Element)));
    generics
}

/// Declares the type `__Kernel`, which stands for the function, and implements `Udf` for it.
pub fn kernel(function: &Function, lowered: &Lowered) -> TokenStream {
    let Lowered { body, loops, repeats, is_bulky, may_overrun, tables, .. } = lowered;
    let (name, output, generics) =
        (&function.item.sig.ident, function.output(), of_elements(&function.item.sig.generics));
    let (impl_generics, types, bounds) = generics.split_for_impl();
    let turbofish = types.as_turbofish();
    let params = function.params.iter().rev().fold(quote!(()), |rest, param| {
        let (kind, element) = (format_ident!("{}Of", format!("{:?}", param.kind)), &param.element);
        quote!((::rolling::generated::#kind<#element>, #rest))
    });
    let arguments = function.params.iter().enumerate().map(|(index, param)| {
        let argument = nth(quote!(__args), index);
        match param.kind {
            ParamKind::Window | ParamKind::Slice => quote!(::rolling::generated::lent(#argument, &__call)),
            ParamKind::Current | ParamKind::Scalar => argument,
        }
    });
    let (lints, stands_in) = (any_lint(), !function.stand_ins.is_empty());
    let params_of_type = generics.type_params().map(|param| &param.ident).collect::<Vec<_>>();
    quote! {
        // With the result among its arguments, the type is no more public than a struct that the function returns.
        // Otherwise Rust would not let a private struct be its `Output`.
        pub struct __Function<Types, Output>(::core::marker::PhantomData<fn() -> (Types, Output)>);
        #[allow(#lints, type_alias_bounds)]
        type __Kernel #impl_generics #bounds = __Function<(#(#params_of_type,)*), #output>;

        #[automatically_derived]
        #[allow(#lints)]
        unsafe impl #impl_generics ::rolling::generated::Udf for __Kernel #types #bounds {
            type Params = #params;
            type Output = #output;
            const LOOPS: &'static [bool] = &[#(#loops),*];
            const REPEATS: bool = #repeats;
            const IS_BULKY: bool = #is_bulky;
            const STANDS_IN: bool = #stands_in;
            const MAY_OVERRUN: bool = #may_overrun;
            const TABLES: usize = #tables;

            fn reruns() -> &'static ::rolling::generated::Reruns {
                static RERUNS: ::rolling::generated::Reruns = ::rolling::generated::Reruns::new();
                &RERUNS
            }

            #[inline(always)]
            fn as_written(__args: ::rolling::generated::Args<Self>) -> Self::Output {
                let __call = ();
                #name #turbofish(#(#arguments),*)
            }

            #[inline(always)]
            fn lower<__Visitor: ::rolling::generated::Visitor<Self>>(__visitor: __Visitor) -> __Visitor::Result {
                #body
            }
        }
    }
}
