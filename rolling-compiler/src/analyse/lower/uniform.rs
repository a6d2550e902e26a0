//! Lets the plan use a *uniform* local: one that is computed from scalars alone, and so is the same for every row.
//!
//! Beside its `let` goes a closure that computes it again from the function's arguments, with its type tied to the
//! variable's. The closure captures no data, so the plan's own closures can hold it and call it.

use std::collections::HashSet;

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Pat, Stmt, parse_quote};

use super::Lowerer;
use super::recipe::meaning_in_plan;
use super::scope::{Binding, variable};
use crate::analyse::harmless::Ty;
use crate::analyse::names::{word, words};

/// Locals that are made from each other could otherwise call closures a number of times that doubles with each.
const MAX_CALLS: usize = 64;

#[derive(Clone)]
pub struct Uniform {
    closure: Ident,
    pub ty: Ty,
    /// The closures that run for each call of this one, itself included.
    calls: usize,
}

impl Uniform {
    /// As an expression of `__args`.
    pub fn value(&self) -> TokenStream {
        let closure = &self.closure;
        quote!(#closure(__args))
    }
}

impl Lowerer<'_> {
    /// If this `let` is of a uniform local: what its name will mean, and the statements to go before it and after it.
    pub fn name_uniform(&mut self, pattern: &Pat, value: &Expr) -> Option<(Binding, Stmt, Stmt)> {
        let name = variable(pattern).filter(|name| name.mutability.is_none()).map(|name| &name.ident)?;
        let around = |name: &Ident| meaning_in_plan(&self.scope, &self.elements, name);
        let ty = self.analysis.value(&parse_quote!({ let #pattern = #value; #name }), &around).ok()?;
        let used = words(value);
        let inputs = self.uniforms().filter(|(name, _)| used.contains(&word(name)));
        let calls = 1 + inputs.map(|(_, local)| local.calls).sum::<usize>();
        if !ty.is_owned() || calls > MAX_CALLS {
            return None;
        }
        self.progress.recipes += 1;
        let (closure, scalars) = (format_ident!("__uniform_{}", self.progress.recipes), self.scalars());
        let declaration = parse_quote! {
            #[__if_used(#closure)]
            let #closure = ::rolling::generated::uniform::<Self::Params, _, _>(
                #[inline(always)] move |__args| { #scalars let #pattern = #value; #name }
            );
        };
        let tie = parse_quote! {
            #[__if_used(#closure)]
            let #name = ::rolling::generated::result_of::<Self::Params, _, _>(#closure, #name);
        };
        Some((Binding::Uniform(Uniform { closure, ty, calls }), declaration, tie))
    }

    fn uniforms(&self) -> impl Iterator<Item = (&Ident, &Uniform)> {
        self.scope.variables().filter_map(|(name, binding)| match binding {
            Binding::Uniform(local) => Some((name, local)),
            _ => None,
        })
    }

    /// Binds the uniform locals again, from `__args`.
    pub fn rebind_uniforms(&self) -> TokenStream {
        let rebind = |(name, Uniform { closure, .. }): (&Ident, &Uniform)| quote!(#[__if_used(#name)] let #name = #closure(__args););
        self.uniforms().map(rebind).collect()
    }
}

/// Removes each `#[__if_used(name)] let` unless the rest of its block has that name. Which locals the plan uses is not
/// known until all the body has been lowered.
pub struct RemoveUnused;

impl VisitMut for RemoveUnused {
    fn visit_block_mut(&mut self, block: &mut Block) {
        visit_mut::visit_block_mut(self, block);
        let (mut used, mut kept) = (HashSet::new(), Vec::new());
        for mut statement in block.stmts.drain(..).rev() {
            if let Stmt::Local(local) = &mut statement
                && let Some(mark) = local.attrs.pop_if(|mark| mark.path().is_ident("__if_used"))
                && !mark.parse_args().is_ok_and(|name| used.contains(&word(&name)))
            {
                continue;
            }
            used.extend(words(&statement));
            kept.push(statement);
        }
        block.stmts.extend(kept.into_iter().rev());
    }
}
