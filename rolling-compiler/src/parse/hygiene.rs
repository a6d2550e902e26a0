//! Spells out what `macro_rules!` leaves unseen. It can produce two different variables called `x`, but `lower` goes by
//! names, and the device crate is plain text. And it groups an `$expr` without parentheses.

use std::collections::HashMap;

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::format_ident;
use syn::Expr;
use syn::visit_mut::{self, VisitMut};

use crate::analyse::names::word;

/// Equal for identifiers from the same macro expansion. Contexts cannot be compared, but they can be printed.
fn context(ident: &Ident) -> String {
    format!("{:?}", Span::call_site().resolved_at(ident.span()))
}

/// Puts parentheses around each `$expr` that needs them. rustc ignores invisible groups in what a procedural macro
/// gives.
pub fn keep_precedence(item: &mut syn::Item) {
    struct Groups;

    impl VisitMut for Groups {
        fn visit_expr_mut(&mut self, expr: &mut Expr) {
            visit_mut::visit_expr_mut(self, expr);
            if let Expr::Group(syn::ExprGroup { expr: inner, .. }) = expr
                && is_loose(inner)
            {
                *expr = syn::parse_quote!((#inner));
            }
        }

        /// Patterns hold only literals and paths, and a range's ends may not be in parentheses.
        fn visit_pat_mut(&mut self, _: &mut syn::Pat) {}

        fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
            call.tokens = with_parentheses(std::mem::take(&mut call.tokens));
        }
    }

    Groups.visit_item_mut(item);
}

/// Whether an operator beside it could take a part of it.
fn is_loose(expr: &Expr) -> bool {
    use Expr::{Assign, Binary, Cast, Closure, Range, Reference, Unary};
    matches!(expr, Assign(_) | Binary(_) | Cast(_) | Closure(_) | Range(_) | Reference(_) | Unary(_))
}

/// Whether a fragment from `macro_rules!` needs real parentheses, once its invisible ones are lost.
pub fn needs_parentheses(fragment: TokenStream) -> bool {
    syn::parse2(fragment).is_ok_and(|expr| is_loose(&expr))
}

fn with_parentheses(tokens: TokenStream) -> TokenStream {
    let visit = |token| {
        let TokenTree::Group(group) = token else { return token };
        let inside = with_parentheses(group.stream());
        if group.delimiter() == Delimiter::None && needs_parentheses(inside.clone()) {
            return Group::new(Delimiter::Parenthesis, inside).into();
        }
        let mut visited = Group::new(group.delimiter(), inside);
        visited.set_span(group.span());
        visited.into()
    };
    tokens.into_iter().map(visit).collect()
}

pub fn separate_locals(item: &mut syn::Item) {
    let mut seen: HashMap<String, Vec<(String, bool)>> = HashMap::new();
    let record = |ident: &mut Ident, binds: bool| {
        let (uses, context) = (seen.entry(word(ident)).or_default(), context(ident));
        match uses.iter_mut().find(|(known, _)| *known == context) {
            Some((_, bound)) => *bound |= binds,
            None => uses.push((context, binds)),
        }
    };
    Locals(record).visit_item_mut(item);
    // A capital marks a constant or a variant, such as `None`, which a pattern names and does not bind.
    seen.retain(|name, uses| uses.len() > 1 && !name.starts_with(char::is_uppercase));
    if seen.is_empty() {
        return;
    }
    let rename = |ident: &mut Ident, _| {
        let uses = seen.get(&word(ident)).map_or(&[][..], Vec::as_slice);
        if let Some(index) = uses.iter().position(|(known, bound)| *bound && *known == context(ident)) {
            *ident = format_ident!("{}_{index}_", *ident, span = ident.span());
        }
    };
    Locals(rename).visit_item_mut(item);
}

/// Calls back with each identifier that could be a local or a label, and whether it is being bound.
struct Locals<F>(F);

impl<F: FnMut(&mut Ident, bool)> Locals<F> {
    fn tokens(&mut self, tokens: TokenStream) -> TokenStream {
        let mut after_dot = false;
        let visit = |token| {
            let is_member =
                std::mem::replace(&mut after_dot, matches!(&token, TokenTree::Punct(dot) if dot.as_char() == '.'));
            match token {
                TokenTree::Ident(mut ident) if !is_member => {
                    self.0(&mut ident, false);
                    ident.into()
                }
                TokenTree::Group(group) => {
                    let mut visited = Group::new(group.delimiter(), self.tokens(group.stream()));
                    visited.set_span(group.span());
                    visited.into()
                }
                other => other,
            }
        };
        tokens.into_iter().map(visit).collect()
    }
}

impl<F: FnMut(&mut Ident, bool)> VisitMut for Locals<F> {
    fn visit_pat_ident_mut(&mut self, pattern: &mut syn::PatIdent) {
        self.0(&mut pattern.ident, true);
        visit_mut::visit_pat_ident_mut(self, pattern);
    }

    fn visit_expr_path_mut(&mut self, path: &mut syn::ExprPath) {
        if path.path.get_ident().is_some() {
            self.0(&mut path.path.segments[0].ident, false);
        }
    }

    fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
        field.colon_token.get_or_insert_default();
        visit_mut::visit_field_value_mut(self, field);
    }

    fn visit_field_pat_mut(&mut self, field: &mut syn::FieldPat) {
        field.colon_token.get_or_insert_default();
        visit_mut::visit_field_pat_mut(self, field);
    }

    fn visit_label_mut(&mut self, label: &mut syn::Label) {
        self.0(&mut label.name.ident, true);
    }

    fn visit_expr_break_mut(&mut self, jump: &mut syn::ExprBreak) {
        jump.label.iter_mut().for_each(|label| self.0(&mut label.ident, false));
        visit_mut::visit_expr_break_mut(self, jump);
    }

    fn visit_expr_continue_mut(&mut self, jump: &mut syn::ExprContinue) {
        jump.label.iter_mut().for_each(|label| self.0(&mut label.ident, false));
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        call.tokens = self.tokens(std::mem::take(&mut call.tokens));
    }
}
