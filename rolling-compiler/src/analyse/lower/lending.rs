//! Finds the parameters that a function may hold references to.
//!
//! After each pause, lowered code binds its parameters again, in the block that it is in. A reference to such a copy
//! could not outlive that block, so a parameter that is lent keeps its first binding throughout.

use std::collections::HashSet;

use rolling_kernels::ParamKind;
use syn::visit::{self, Visit};
use syn::{Block, Expr};

use crate::analyse::names::{Survey, word, words};
use crate::parse::bare;

/// Methods whose result holds none of the closures that were given to them, or to the calls before them.
const EAGER: &str = "sum product count last min max min_by max_by min_by_key max_by_key reduce fold for_each any all \
    find find_map position mean argmin argmax var std skew kurt cov corr median quantile rank try_fold collect then \
    map_or map_or_else and_then unwrap_or unwrap_or_else is_some_and is_none_or sort_unstable_by \
    try_for_each rposition is_sorted is_sorted_by median_deviation nth_smallest rank_of count_below count_equal distinct \
    trend linear_mean";

pub fn is_eager(call: &syn::ExprMethodCall) -> bool {
    EAGER.split(' ').any(|name| call.method == name)
}

#[derive(Default)]
pub struct Lent {
    names: HashSet<String>,
    /// The names in closures that may be kept. Such a closure lends a slice's own reference too.
    captured: HashSet<String>,
    /// Whether a `ref` pattern could lend anything.
    has_ref_pattern: bool,
    /// Whether such a closure may ask for a shared total.
    pub totals: bool,
}

impl Lent {
    /// Adds what this code lends.
    pub fn add(&mut self, body: &Block, survey: &Survey) {
        Finder { survey, lent: self }.visit_block(body);
        self.totals = EAGER.split(' ').chain(["sorted"]).any(|method| self.captured.contains(method));
    }

    /// Whether there may be a reference to a variable of this name, other than in a closure.
    pub fn is_borrowed(&self, name: &str) -> bool {
        self.has_ref_pattern || self.names.contains(name)
    }

    pub fn param(&self, name: &str, kind: ParamKind) -> bool {
        self.is_borrowed(name) || kind != ParamKind::Slice && self.captured.contains(name)
    }
}

struct Finder<'a> {
    survey: &'a Survey,
    lent: &'a mut Lent,
}

impl Finder<'_> {
    fn lend(&mut self, place: &Expr) {
        if let Expr::Path(path) = bare(place) {
            self.lent.names.extend(words(path));
        }
    }

    /// Visits a chain that is used up where it stands, and its closures with it.
    fn visit_consumed(&mut self, expr: &Expr) {
        match bare(expr) {
            Expr::Closure(closure) => visit::visit_expr_closure(self, closure),
            Expr::MethodCall(call) => {
                self.lend_receiver(call);
                call.args.iter().chain([&*call.receiver]).for_each(|part| self.visit_consumed(part));
            }
            other => self.visit_expr(other),
        }
    }

    fn lend_receiver(&mut self, call: &syn::ExprMethodCall) {
        if call.method == "borrow" || self.survey.trait_methods.contains(&word(&call.method)) {
            self.lend(&call.receiver);
        }
    }
}

impl Visit<'_> for Finder<'_> {
    fn visit_item_macro(&mut self, item: &syn::ItemMacro) {
        self.visit_macro(&item.mac);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        if !self.survey.is_plain_macro(call) {
            self.lent.names.extend(words(&call.tokens));
        }
    }

    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        self.lent.has_ref_pattern |= pattern.by_ref.is_some();
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Reference(syn::ExprReference { expr: place, .. })
            | Expr::RawAddr(syn::ExprRawAddr { expr: place, .. }) => {
                self.lend(place);
            }
            Expr::Closure(closure) if closure.capture.is_none() => self.lent.captured.extend(words(closure)),
            Expr::MethodCall(call) if is_eager(call) => {
                return self.visit_consumed(expr);
            }
            Expr::MethodCall(call) => self.lend_receiver(call),
            Expr::ForLoop(looping) => {
                self.visit_pat(&looping.pat);
                self.visit_consumed(&looping.expr);
                return self.visit_block(&looping.body);
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
    }
}
