//! Writes the value that `rolling_closure!` gives, which holds the captures and passes them to the closure's function.

use proc_macro2::TokenStream;
use quote::quote;

use super::interface::Signature;
use crate::parse::Closure;

/// `function` is the code for the closure's unit.
pub fn closure(Closure { unit, captures }: &Closure, function: &TokenStream) -> TokenStream {
    let (Signature { names, inputs, .. }, output) = (Signature::new(&unit.functions[0]), unit.functions[0].output());
    let (mut declared, mut passed, mut fields, mut values) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (index, (name, input)) in names.iter().zip(&inputs).enumerate() {
        if captures.contains(&index) {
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
    quote!({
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
    })
}
