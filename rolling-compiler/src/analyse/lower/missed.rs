//! Finds the code that walks a window as written, or whose cost grows with the square of its size, for `explain`.

use proc_macro2::{Span, TokenTree};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{Expr, ExprMethodCall, Pat, Stmt};

use super::Lowerer;
use super::indices::small_literal;
use super::restate::STEPS;
use super::scope::{Binding, variable};
use super::view::call_of;
use crate::analyse::names::{flattened, word};
use crate::parse::bare;

pub const IN_CLOSURE: &str = "it is inside a closure; move it out, or call the closure's code from a `for` loop";
pub const HAS_INNER_LOOP: &str = "only the innermost of nested window loops runs in lockstep; where you can, compute \
    what the inner one gives once, before this loop";
pub const TOO_MANY_LOOPS: &str = "only a function's first eight innermost loops run in lockstep; join loops that walk \
    the same rows, or split the function";
pub const UNKNOWN_RANGE: &str = "it reads rows by index, over a range that is not known to lie within the window; end \
    the range with `.min(w.len())`, or walk a `slice`";
pub const IRREGULAR_LOOP: &str = "it reads rows by index, but is not known to count in ones towards a fixed end within \
    the window; write it as a `for` over a range, or over the window";
const QUADRATIC: &str = "it runs again for each row of a window loop around it, so the cost can grow with the square of \
    the window's size; keep a running result in that loop, or do this once outside it";

impl Lowerer<'_> {
    pub fn note(&mut self, span: Span, reason: &'static str) {
        // A chain is met once for each of its calls, and the outermost knows best.
        let is_known = |&(noted, known): &(Span, &str)| {
            noted.start() == span.start() && (known == QUADRATIC) == (reason == QUADRATIC)
        };
        if !self.progress.notes.iter().any(is_known) {
            self.progress.notes.push((span, reason));
        }
    }

    /// Notes work that takes time in proportion to the window's size, if it is inside a window loop.
    pub fn note_if_quadratic(&mut self, span: Span) {
        if self.is_in_window_loop {
            self.note(span, QUADRATIC);
        }
    }

    /// Whether this code has the name of a window.
    pub fn mentions_window(&self, code: &impl ToTokens) -> bool {
        let is_window =
            |token| matches!(token, TokenTree::Ident(name) if self.scope.get(&name).is_some_and(Binding::is_window));
        flattened(code.to_token_stream()).into_iter().any(is_window)
    }

    /// Visits a loop that runs as written, and notes it if it reads a window by index.
    pub fn noting_reads(&mut self, span: Span, reason: &'static str, visit: impl FnOnce(&mut Self)) {
        let outer = std::mem::take(&mut self.progress.reads_by_index);
        visit(self);
        if std::mem::replace(&mut self.progress.reads_by_index, outer) {
            self.note(span, reason);
            self.note_if_quadratic(span);
        }
    }

    /// Looks at a call that has not been rewritten.
    pub fn note_call(&mut self, call: &ExprMethodCall) {
        let (method, span, is_window) = (word(&call.method), call.span(), self.view(&call.receiver).is_some());
        match method.as_str() {
            "at" => {
                self.progress.bulky_parts += 1;
                self.progress.reads_by_index |= is_window && call.args.iter().all(|at| small_literal(at).is_none());
            }
            "iter" | "into_iter" | "valid" if is_window => {
                let reason = "this iterator is collected, zipped, lent or kept, and not simply walked; use it in one \
                    `for` loop or chain, with earlier values in variables or read by `at(i - 1)`";
                self.note(span, reason);
                self.note_if_quadratic(span);
            }
            _ if self.zips_slices(&Expr::MethodCall(call.clone())) => {
                let reason = "the distance between these paired rows is not a constant or a scalar, so they are walked \
                    as written; pass it as a parameter, and use `pairs`";
                self.note(span, reason);
                self.note_if_quadratic(span);
            }
            "valid" if !self.survey.may_have_method("valid") && !self.is_window(&call.receiver) => {
                let reason = "its window cannot be traced to a parameter; give each window an immutable name, and \
                    make it with `slice`, `zip`, `pairs` and `map` alone";
                self.note(span, reason);
                self.note_if_quadratic(span);
            }
            "median" | "quantile" | "rank" if is_window => self.note_if_quadratic(span),
            _ if method.starts_with("sort_") || method.starts_with("select_nth_") => self.note_if_quadratic(span),
            _ if method != "zip" && call.args.iter().any(|argument| self.is_window(argument)) => {
                self.note(span, "a window that is handed to a method is walked there as written; use a function");
            }
            _ => {}
        }
    }

    /// Whether this chain of calls starts at a `zip` of two windows, or at `pairs`, that is not a view.
    fn zips_slices(&self, expr: &Expr) -> bool {
        let Expr::MethodCall(call) = bare(expr) else { return false };
        if self.view(&call.receiver).is_some() {
            let zips = call.method == "zip" && call.args.iter().all(|it| self.view(it).is_some());
            (zips || call.method == "pairs") && self.view(expr).is_none()
        } else {
            self.zips_slices(&call.receiver)
        }
    }

    /// Looks at a variable that is used as it stands.
    pub fn note_variable(&mut self, name: &Expr) {
        if let Some(Binding::Remade(..)) = self.scope.of(name) {
            let reason = "this window was mapped in an earlier statement, and here it is kept or its map's names mean \
                other things; write the `map` where the window is walked";
            self.note(name.span(), reason);
        }
    }

    /// Whether this takes a single item from one end of a whole window, which is not a loop.
    pub fn is_one_step(&self, call: &ExprMethodCall) -> bool {
        let iterator = call_of(&call.receiver, "rev", 0).map_or(&call.receiver, |reversed| &reversed.receiver);
        let source = ["iter", "into_iter", "valid"].iter().find_map(|method| call_of(iterator, method, 0));
        call.args.is_empty()
            && STEPS.iter().any(|step| call.method == step)
            && source.is_some_and(|source| self.plain_view(&source.receiver).is_some())
    }

    pub fn note_mutable_window(&mut self, pattern: &Pat) {
        if variable(pattern).is_some_and(|name| name.mutability.is_some()) {
            let reason =
                "this `mut` window may be given other rows, so its loops run as written; give each window a `let`";
            self.note(pattern.span(), reason);
        }
    }

    /// Looks at a `let` of a window that the pass cannot follow.
    pub fn note_let(&mut self, pattern: &Pat, value: &Expr) {
        let is_chosen = match bare(value) {
            Expr::If(choice) => {
                matches!(choice.then_branch.stmts.last(), Some(Stmt::Expr(last, None)) if self.is_window(last))
            }
            Expr::Match(choice) => choice.arms.iter().any(|arm| self.is_window(&arm.body)),
            _ => false,
        };
        if is_chosen {
            let reason = "loops and reductions over a window that a branch has chosen run as written; choose the ends \
                of one `slice` instead";
            self.note(value.span(), reason);
        } else if self.is_window(value) {
            self.note_mutable_window(pattern);
        }
    }

    pub fn note_macro(&mut self, call: &syn::Macro) {
        let walks = |token| matches!(token, TokenTree::Ident(name) if name == "iter" || name == "valid");
        let may_walk = !self.survey.is_plain_macro(call) || flattened(call.tokens.clone()).into_iter().any(walks);
        if may_walk && self.mentions_window(&call.tokens) {
            let reason = "a window in a macro call is processed as written; compute what it gives in a `let` first";
            self.note(call.span(), reason);
        }
    }
}

/// Whether this chain of calls starts at a range.
pub fn starts_at_range(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::MethodCall(call) => starts_at_range(&call.receiver),
        other => matches!(other, Expr::Range(_)),
    }
}
