//! *Restating* writes code in another form that means the same, and that the rest of the pass can lower:
//!
//! - `counting`: a `while` over an index becomes a `for`.
//! - `stored`: an iterator or a mapped window that was put in a variable is written where it is walked.
//! - `branches`: the closure of `then`, `map` and their kin becomes a branch.
//! - `helpers`: a call that is given a window becomes the body of the function.

mod branches;
mod counting;
mod helpers;
mod stored;

use std::collections::HashSet;

use quote::ToTokens;
use rolling_kernels::ParamKind;
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Item, Lifetime, parse_quote};

pub use self::stored::STEPS;
use super::Lowerer;
use super::chain::check_parts;
use super::scope::Binding;
use crate::analyse::names::{Survey, word, words};
use crate::parse::{bare, is_assignment};

impl Lowerer<'_> {
    /// The lowered form of `expr` restated, if that has a loop in lockstep or a shared reduction.
    pub fn try_restated(&mut self, expr: &Expr) -> Option<Expr> {
        let mut restated = match expr {
            Expr::While(looping) => self.while_as_for(looping)?,
            Expr::MethodCall(call) => self.closure_as_branch(call)?,
            Expr::Call(call) => self.call_as_body(call)?,
            _ => return None,
        };
        let (before, scope) = (self.progress.clone(), self.scope.clone());
        let is_call = usize::from(matches!(expr, Expr::Call(_)));
        self.inlining_depth += is_call;
        self.visit_expr_mut(&mut restated);
        self.inlining_depth -= is_call;
        let gains = self.progress.loops.len() > before.loops.len() || self.progress.shared > before.shared;
        // A `for` costs no more than its `while`, and has been given its own reason if it missed.
        if gains || matches!(expr, Expr::While(_)) {
            self.progress.is_restated = true;
            return Some(restated);
        }
        // The reasons why the restated code missed are the true ones.
        let notes = std::mem::take(&mut self.progress.notes);
        (self.progress, self.scope) = (super::Progress { notes, ..before }, scope);
        None
    }

    /// Whether `expr` gives the same each time that it is evaluated, and does nothing else except perhaps panic.
    pub fn is_steady(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Lit(_) => true,
            Expr::Path(_) => !self.scope.of(expr).is_some_and(Binding::may_change),
            Expr::Closure(_) => check_parts(self, expr).is_ok() && !declares_types(expr),
            Expr::Cast(cast) => self.is_steady(&cast.expr),
            Expr::Range(range) => range.start.iter().chain(&range.end).all(|end| self.is_steady(end)),
            Expr::Binary(syn::ExprBinary { left, op, right, .. }) => {
                !is_assignment(op)
                    && [left, right].into_iter().all(|side| self.is_steady(side) && self.is_plain_operand(side))
            }
            Expr::MethodCall(call) => {
                let (method, is_window) = (word(&call.method), self.view(&call.receiver).is_some());
                let is_known = match method.as_str() {
                    "len" if !is_window => {
                        matches!(self.scope.of(&call.receiver), Some(Binding::Param(_, ParamKind::Slice)))
                    }
                    "len" | "count" | "slice" | "zip" | "pairs" | "map" => is_window,
                    "min" | "max" | "saturating_sub" | "div_ceil" => self.is_integer(&call.receiver),
                    _ => false,
                };
                is_known && call.args.iter().chain([&*call.receiver]).all(|part| self.is_steady(part))
            }
            _ => false,
        }
    }
}

/// A second copy of such code would have other types.
fn declares_types(code: &impl ToTokens) -> bool {
    words(code).iter().any(|word| ["struct", "enum", "union", "impl", "static"].contains(&word.as_str()))
}

/// The names that some code takes from around it, and perhaps a few more.
pub fn free_names(expr: &Expr) -> HashSet<String> {
    match bare(expr) {
        Expr::MethodCall(call) => {
            let parts = call.args.iter().chain([&*call.receiver]).flat_map(free_names);
            parts.chain(words(&call.turbofish)).collect()
        }
        Expr::Closure(closure) => {
            let inputs = Vec::from_iter(closure.inputs.iter().filter_map(super::scope::variable));
            words(closure).into_iter().filter(|name| inputs.iter().all(|input| word(&input.ident) != *name)).collect()
        }
        other => words(other).into_iter().collect(),
    }
}

/// Finds the names that some code may bind or assign to.
struct Changed<'a> {
    survey: &'a Survey,
    names: HashSet<String>,
}

impl<'a> Changed<'a> {
    fn by<'s>(statements: impl IntoIterator<Item = &'s syn::Stmt>, survey: &'a Survey) -> HashSet<String> {
        let mut changed = Self { survey, names: HashSet::new() };
        statements.into_iter().for_each(|statement| changed.visit_stmt(statement));
        changed.names
    }

    /// An assignment may take its value apart.
    fn add_place(&mut self, place: &Expr) {
        match bare(place) {
            Expr::Index(syn::ExprIndex { expr: whole, .. }) | Expr::Field(syn::ExprField { base: whole, .. }) => {
                self.add_place(whole)
            }
            other => self.names.extend(words(other)),
        }
    }
}

impl Visit<'_> for Changed<'_> {
    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        self.names.insert(word(&pattern.ident));
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_item(&mut self, item: &Item) {
        self.names.extend(words(item));
        if matches!(item, Item::Use(_)) {
            self.names.extend(self.survey.members.values().flatten().map(word));
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.names.extend(words(&call.tokens));
        if !self.survey.is_plain_macro(call) {
            self.names.extend(self.survey.macro_words.iter().cloned());
        }
    }

    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Assign(assignment) => self.add_place(&assignment.left),
            Expr::Binary(binary) if is_assignment(&binary.op) => self.add_place(&binary.left),
            Expr::MethodCall(call) => {
                let method = word(&call.method);
                let takes_mutably = method.ends_with("_assign") || method.ends_with("_mut") || method == "clone_from";
                if (takes_mutably || self.survey.may_replace(&method, true))
                    && let Expr::Path(name) = bare(&call.receiver)
                {
                    self.names.extend(words(name));
                }
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
    }
}

/// The body of a function or a closure, as an expression whose `return`s and `?`s leave only itself. `None` if it has a
/// `?` and is not known to give an `Option`, or a macro that could hide either.
fn as_expression(mut body: Expr, gives_option: bool, survey: &Survey) -> Option<Expr> {
    let mut exits = Exits { survey, label: parse_quote!('__body), gives_option, are_any: false, are_clear: true };
    exits.visit_expr_mut(&mut body);
    let label = exits.are_any.then_some(&exits.label).into_iter();
    exits.are_clear.then(|| parse_quote!((#(#label:)* { #body })))
}

struct Exits<'a> {
    survey: &'a Survey,
    label: Lifetime,
    gives_option: bool,
    are_any: bool,
    are_clear: bool,
}

impl VisitMut for Exits<'_> {
    fn visit_item_mut(&mut self, _: &mut Item) {}

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        let text = call.tokens.to_string();
        self.are_clear &= self.survey.is_plain_macro(call) && !text.contains('?') && !text.contains("return");
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if matches!(expr, Expr::Closure(_) | Expr::Async(_)) {
            return;
        }
        visit_mut::visit_expr_mut(self, expr);
        let (label, option) = (&self.label, quote::quote!(::core::option::Option));
        *expr = match &*expr {
            Expr::Return(syn::ExprReturn { attrs, expr: value, .. }) => parse_quote!(#(#attrs)* break #label (#value)),
            Expr::Try(syn::ExprTry { attrs, expr: value, .. }) => {
                self.are_clear &= self.gives_option && attrs.is_empty();
                parse_quote!((match (#value) { #option::Some(__some) => __some, #option::None => break #label #option::None }))
            }
            _ => return,
        };
        self.are_any = true;
    }
}
