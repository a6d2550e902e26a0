//! Writes what `#[derive(Output)]` adds to a struct: how it is split into columns, and the struct of those columns.
//! Host and device get the same code.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{DeriveInput, WherePredicate, parse_quote};

use super::any_lint;
use super::kernel::of_elements;
use crate::analyse::names::word;
use crate::parse::ResultField;

pub fn output(item: &DeriveInput, fields: &[ResultField]) -> TokenStream {
    let (name, mut generics, lints) = (&item.ident, of_elements(&item.generics), any_lint());
    let (names, types): (Vec<_>, Vec<_>) = fields.iter().map(|field| (field.name, field.ty)).unzip();
    // The `for` keeps rustc from complaining of a wrong type at each use below. `validate` says so once.
    let is_field = |ty| -> WherePredicate { parse_quote!(for<'__any> #ty: ::rolling::generated::Field) };
    generics.make_where_clause().predicates.extend(types.iter().map(is_field));
    let (params, arguments, bounds) = generics.split_for_impl();
    let (texts, indices) = (names.iter().map(|name| word(name)), 0..fields.len());
    let as_fields = Vec::from_iter(types.iter().map(|ty| quote!(<#ty as ::rolling::generated::Field>)));
    let elements = Vec::from_iter(as_fields.iter().map(|field| quote!(#field::Element)));
    let columns = format_ident!("__{name}Columns");
    let members = Vec::from_iter((0..fields.len()).map(|index| format_ident!("C{index}")));
    let (generated, output, option) =
        (quote!(::rolling::generated), quote!(::rolling::Output), quote!(::core::option::Option));
    quote! {
        #[allow(#lints)]
        const _: () = {
            #[derive(Clone, Debug)]
            pub struct #columns<#(#members),*> { #(pub #names: #members),* }

            #[automatically_derived]
            unsafe impl #params #output for #name #arguments #bounds {
                const COLUMNS: #generated::Types = #generated::Types::EMPTY #(.and(<#elements as #output>::COLUMNS))*;
                const NULLABLE: bool = #(#as_fields::NULLABLE)||*;
                const NAMES: #option<&'static [&'static str]> = #option::Some(&[#(#texts),*]);
                type Each<__F: #generated::Family> = #columns<#(__F::Of<#elements>),*>;

                fn collect<__F: #generated::Family>(
                    __members: &mut impl ::core::iter::Iterator<Item = __F::Any>,
                ) -> Self::Each<__F> {
                    #columns { #(#names: <#elements as #output>::collect::<__F>(__members)),* }
                }

                fn list<'__a, __F: #generated::Family>(
                    __members: &'__a mut Self::Each<__F>,
                    __visit: &mut impl ::core::ops::FnMut(&'__a mut __F::Any),
                ) {
                    #(<#elements as #output>::list::<__F>(&mut __members.#names, __visit);)*
                }

                #[inline(always)]
                fn split(__result: #option<Self>, __first: usize, __sink: impl #generated::Sink) {
                    #(#generated::Sink::put(__sink, __first + #indices, match &__result {
                        #option::Some(__result) => #as_fields::value(__result.#names),
                        #option::None => #option::None,
                    });)*
                }
            }
        };
    }
}
