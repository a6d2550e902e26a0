//! Follows a `mut` window that is only ever given slices of itself. Whatever it holds is a part of its first value.

use proc_macro2::{Ident, TokenStream};
use syn::visit::{self, Visit};
use syn::{Expr, Pat};

use super::Lowerer;
use super::edges::Edges;
use super::scope::{Binding, name_of, variable};
use super::view::{View, call_of};
use crate::analyse::names::{word, words};

impl Lowerer<'_> {
    /// What the `mut` variable of this pattern means, if its first value is `view`.
    pub fn narrowing(&self, pattern: &Pat, view: View) -> Option<Binding> {
        let name = &variable(pattern).filter(|name| name.mutability.is_some())?.ident;
        let mut changes = OtherChanges { name, found: false };
        changes.visit_block(&self.function.item.block);
        // A callee's body is not in the block that was searched.
        let is_clear = !changes.found && self.inlining_depth == 0 && !self.lent.is_borrowed(&word(name));
        let unknown_place = Expr::Verbatim(TokenStream::new());
        (is_clear && !view.is_mapped() && !self.survey.has_unseen_code)
            .then(|| Binding::Narrowing(View::Slice(view.into(), unknown_place.into(), Edges::UNKNOWN)))
    }
}

/// Finds a change to the variable other than `name = name.slice(..)`.
struct OtherChanges<'a> {
    name: &'a Ident,
    found: bool,
}

impl OtherChanges<'_> {
    fn is_part(&self, window: &Expr) -> bool {
        name_of(window) == Some(self.name) || call_of(window, "slice", 1).is_some_and(|it| self.is_part(&it.receiver))
    }
}

impl Visit<'_> for OtherChanges<'_> {
    fn visit_macro(&mut self, call: &syn::Macro) {
        self.found |= words(&call.tokens).contains(&word(self.name));
    }

    fn visit_expr(&mut self, expr: &Expr) {
        self.found |= match expr {
            Expr::Assign(set) if name_of(&set.left) == Some(self.name) => !self.is_part(&set.right),
            Expr::Assign(set) => words(&set.left).contains(&word(self.name)),
            Expr::MethodCall(call) => {
                let method = word(&call.method);
                name_of(&call.receiver) == Some(self.name) && (method == "clone_from" || method.ends_with("_mut"))
            }
            _ => false,
        };
        visit::visit_expr(self, expr);
    }
}
