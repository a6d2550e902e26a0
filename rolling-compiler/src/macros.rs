//! What each of the macros expands to. An error becomes a part of the expansion, beside code that keeps the rest of the
//! crate from adding errors of its own.

use std::sync::PoisonError;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Error, Item};

use crate::analyse::names::{item_name, word};
use crate::emit::{self, errors};
use crate::parse::{Closure, Mistakes, Unit, result_fields};
use crate::pipeline::Problem;
use crate::{Compiler, DeviceBuild};

impl Compiler {
    /// Expands `#[rolling_udf(arguments)] item`.
    pub fn expand_udf(&self, arguments: TokenStream, item: TokenStream) -> TokenStream {
        match syn::parse2(item.clone()).and_then(|item| Unit::new(arguments, item)) {
            Ok(mut unit) => self.expand_unit(&mut unit),
            Err(error) => [error.into_compile_error(), item].into_iter().collect(),
        }
    }

    /// Expands `#[rolling_helper(arguments)] item`. The functions that need a helper read it from its file, so this only
    /// adds the checks that the host understands it as the GPU's build will.
    pub fn expand_helper(&self, arguments: TokenStream, item: TokenStream) -> TokenStream {
        let checked = syn::parse2(item.clone()).and_then(|mut parsed| match parsed {
            _ if !arguments.is_empty() => Err(Error::new_spanned(arguments, "`#[rolling_helper]` takes no options")),
            Item::Fn(function) if function.sig.receiver().is_some() => {
                Err(Error::new_spanned(function.sig.ident, "mark the whole `impl` instead"))
            }
            Item::Macro(_) | Item::ForeignMod(_) | Item::ExternCrate(_) | Item::Verbatim(_) => {
                Err(Error::new_spanned(parsed, "put this inside the function or the marked module that uses it"))
            }
            _ => {
                let site = item_name(&parsed).map_or(Span::call_site(), syn::Ident::span);
                let lacks_drop = |name: &syn::Ident| self.krate.seems_to_lack_drop(&word(name), site);
                let beside = emit::no_drop_checks(&mut parsed, &lacks_drop);
                Ok([self.with_name_checks(parsed, &[], site, TokenStream::new()), beside].into_iter().collect())
            }
        });
        checked.unwrap_or_else(|error| [error.into_compile_error(), item].into_iter().collect())
    }

    /// Expands `#[derive(Output)] item`.
    pub fn expand_output(item: TokenStream) -> TokenStream {
        syn::parse2(item).map_or_else(Error::into_compile_error, |item| match result_fields(&item) {
            Ok(fields) => emit::output(&item, &fields),
            Err(error) => errors::output_stub(&item, &error.into_compile_error()),
        })
    }

    /// Expands `rolling_closure!(input)`.
    pub fn expand_closure(&self, input: TokenStream) -> TokenStream {
        syn::parse2(input).map_or_else(Error::into_compile_error, |mut closure: Closure| {
            let function = self.expand_unit(&mut closure.unit);
            emit::closure(&closure, &function)
        })
    }

    /// Gives the device code that involves no user function: the tasks' kernels, and the routines that any kernel may call.
    pub fn expand_runtime(&self) -> TokenStream {
        let built = (self.builder.settings.device == DeviceBuild::Full).then(|| self.builder.runtime());
        let (code, error) = match built {
            Some(Ok(module)) => (emit::device_code(&module, &emit::places(&[], "")), None),
            Some(Err(failure)) => (emit::no_device_code(), self.once(&Error::new(Span::call_site(), failure))),
            None => (emit::no_device_code(), None),
        };
        error.unwrap_or(code)
    }

    fn expand_unit(&self, unit: &mut Unit) -> TokenStream {
        let problem = match self.run(unit) {
            Ok(output) => return output.host,
            Err(problem) => problem,
        };
        let stubs = || unit.functions.iter().map(errors::stub);
        let inside = match problem {
            Problem::Mistakes(Mistakes::InSignature(mistakes)) => {
                let mut mistakes = mistakes.iter().map(Error::to_compile_error);
                let aliases = errors::unusable(&unit.functions, &mistakes.next().unwrap_or_default());
                quote!(#aliases #(#mistakes)*)
            }
            Problem::Mistakes(Mistakes::InBody(mistakes)) => {
                mistakes.iter().map(Error::to_compile_error).chain(stubs()).collect()
            }
            Problem::General(error) => self.once(&error).into_iter().chain(stubs()).collect(),
            Problem::Device(error) => stubs().chain([errors::unless_the_host_objects(unit, &error)]).collect(),
        };
        let mut item = unit.item.clone();
        if let Item::Fn(function) = &mut item {
            // If it is there, it has been refused, and would add errors of its own.
            function.sig.asyncness = None;
        }
        emit::item_with(item, &[], inside)
    }

    /// The error, unless an earlier expansion has reported it.
    fn once(&self, error: &Error) -> Option<TokenStream> {
        let mut reported = self.reported.lock().unwrap_or_else(PoisonError::into_inner);
        reported.insert(error.to_string()).then(|| error.to_compile_error())
    }
}
