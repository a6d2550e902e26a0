//! Reads `rolling_closure!`. The closure becomes a function whose last parameters are its captures.

use proc_macro2::TokenStream;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Error, ExprClosure, Pat, PatType, Result, ReturnType, Token, parse_quote};

use super::Unit;

pub struct Closure {
    /// Has one function, called `closure`.
    pub unit: Unit,
    /// The places of the captures among that function's parameters.
    pub captures: std::ops::Range<usize>,
}

impl Parse for Closure {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut captures = Punctuated::<PatType, Token![,]>::new();
        if input.peek(syn::token::Bracket) {
            let list;
            syn::bracketed!(list in input);
            captures = Punctuated::parse_terminated(&list)?;
        }
        let closure: ExprClosure = input.parse()?;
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
        let unit = Unit::new(TokenStream::new(), parse_quote!(fn closure(#(#inputs,)* #captures) -> #output #body))?;
        Ok(Self { unit, captures: closure.inputs.len()..closure.inputs.len() + captures.len() })
    }
}
