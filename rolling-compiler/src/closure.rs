//! `rolling_closure!`: a closure becomes a function whose last parameters are its captures, and a value that holds them.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Error, ExprClosure, Pat, PatType, Result, ReturnType, Token};

use crate::expand::{Signature, expand as expand_unit};
use crate::parse::Unit;

pub fn expand(input: TokenStream) -> Result<TokenStream> {
    let (captures, closure) = parse.parse2(input)?;
    if let Some(untyped) = closure.inputs.iter().find(|input| !matches!(input, Pat::Type(_))) {
        return Err(Error::new_spanned(untyped, "give this parameter a type, as in `|w: Window<f64>|`"));
    }
    let ReturnType::Type(_, output) = &closure.output else {
        return Err(Error::new_spanned(
            closure.inputs_end,
            "give the closure a return type, as in `|..| -> f64 { .. }`",
        ));
    };
    let (inputs, body) = (closure.inputs.iter(), &closure.body);
    let unit = Unit::new(TokenStream::new(), quote!(fn closure(#(#inputs,)* #captures) -> #output #body))?;

    let Signature { names, inputs, .. } = Signature::new(&unit.functions[0]);
    let captured = closure.inputs.len()..closure.inputs.len() + captures.len();
    let (mut declared, mut passed, mut fields, mut values) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (index, (name, input)) in names.iter().zip(&inputs).enumerate() {
        if captured.contains(&index) {
            // Everything but a scalar is a reference.
            let mut tokens = input.clone().into_iter();
            let is_reference = tokens.next().is_some_and(|first| first.to_string() == "&");
            let (pointee, value) = (tokens, if is_reference { quote!(&#name) } else { quote!(#name) });
            fields.push(if is_reference { quote!(#name: &'a #(#pointee)*) } else { quote!(#name: #input) });
            values.push(quote!(#name: #value));
            passed.push(quote!(self.#name));
        } else {
            declared.push(quote!(#name: #input));
            passed.push(quote!(#name));
        }
    }
    let function = expand_unit(unit);
    Ok(quote!({
        #function

        #[derive(Clone, Copy)]
        struct Closure<'a> { #(#fields,)* __borrows: ::core::marker::PhantomData<&'a ()> }

        #[allow(warnings, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
        impl Closure<'_> {
            fn apply(&self, #(#declared),*) -> ::rolling::Result<::rolling::Columns<#output>> {
                closure::apply(#(#passed),*)
            }

            fn call(&self, #(#declared),*) -> ::rolling::Call<impl ::rolling::Function<Output = #output>> {
                closure::call(#(#passed),*)
            }
        }

        Closure { #(#values,)* __borrows: ::core::marker::PhantomData }
    }))
}

fn parse(input: ParseStream) -> Result<(Punctuated<PatType, Token![,]>, ExprClosure)> {
    let mut captures = Punctuated::new();
    if input.peek(syn::token::Bracket) {
        let list;
        syn::bracketed!(list in input);
        captures = Punctuated::parse_terminated(&list)?;
    }
    Ok((captures, input.parse()?))
}
