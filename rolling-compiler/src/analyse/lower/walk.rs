//! Goes through a function's body, keeping track of what each name means, and offers each expression for rewriting.
//!
//! The drivers need a function's loops to be numbered in the order in which they run, and the compiler to number their
//! pauses likewise. So no loop is lowered where either order is in doubt.

use rolling_kernels::ParamKind;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Item, Local, Pat, Stmt};

use super::Lowerer;
use super::chain::Chain;
use super::missed::{IN_CLOSURE, IRREGULAR_LOOP, UNKNOWN_RANGE, starts_at_range};
use super::scope::{Binding, has_rest, variable};
use super::view::View;
use crate::analyse::names::{last_word, word};
use crate::parse::{bare, is_assignment};

impl Lowerer<'_> {
    fn with_bound(&mut self, pattern: &Pat, meaning: Binding, walk: impl FnOnce(&mut Self)) {
        let mark = self.scope.mark();
        self.scope.bind_as(pattern, meaning);
        walk(self);
        self.scope.close(mark);
    }

    /// What a `let` of this value makes its pattern mean, unless that takes more statements.
    fn binding_of_let(&mut self, pattern: &Pat, value: &Expr) -> Binding {
        let Some(name) = variable(pattern) else { return self.binding_for(value) };
        match self.scope.of(value) {
            _ if name.mutability.is_some() => {
                let is_counter = self.is_integer(value) && !self.lent.is_borrowed(&word(&name.ident));
                let narrowing = || self.narrowing(pattern, self.view(value)?);
                if is_counter { Binding::Counter(self.limits(value)) } else { narrowing().unwrap_or(Binding::Mutable) }
            }
            Some(param @ Binding::Param(_, ParamKind::Window | ParamKind::Slice)) => param.clone(),
            Some(named @ Binding::View(_, Some(_))) => named.clone(),
            _ => self.binding_for(value),
        }
    }

    /// Gives the statements that must come before this one, and those that must come after it.
    fn walk_let(&mut self, local: &mut Local) -> [Vec<Stmt>; 2] {
        let Some(init) = &mut local.init else {
            self.scope.bind_as(&local.pat, Binding::Other);
            return Default::default();
        };
        let parts: Vec<(&Pat, &mut Expr)> = match (&local.pat, &mut *init.expr) {
            (Pat::Tuple(names), Expr::Tuple(values))
                if !has_rest(names)
                    && names.elems.len() == values.elems.len()
                    && !values.elems.iter().any(|value| self.survey.is_conditional(value)) =>
            {
                names.elems.iter().zip(&mut values.elems).collect()
            }
            (pattern, value) => vec![(pattern, value)],
        };
        let (mut preparations, mut ties, mut bindings) = (Vec::new(), Vec::new(), Vec::new());
        for (pattern, value) in parts {
            let mut meaning = self.binding_of_let(pattern, value);
            // A value that is the same for every row need not be a `usize`, and is followed as a uniform local instead.
            let edge = self.edge(value).filter(|_| self.rows(value).is_none());
            if !meaning.is_window() {
                self.note_let(pattern, value);
            }
            if matches!(meaning, Binding::Other)
                && let Some((uniform, declaration, tie)) = self.name_uniform(pattern, value)
            {
                meaning = uniform;
                preparations.push(declaration);
                ties.push(tie);
            } else if matches!(meaning, Binding::Other)
                && let Some(mapped) = self.name_mapped_window(value, &mut preparations)
            {
                meaning = mapped;
            } else {
                self.visit_expr_mut(value);
            }
            bindings.push((pattern, meaning, edge));
        }
        if let Some((_, otherwise)) = &mut init.diverge {
            self.without_pauses("it is in the `else` of a `let`; use a `match` or an `if let`", |this| {
                this.visit_expr_mut(otherwise)
            });
        }
        for (pattern, meaning, edge) in bindings {
            self.scope.bind_as(pattern, meaning);
            self.scope.set_edge(pattern, edge);
        }
        [preparations, ties]
    }

    /// Whether the statements after this one never run.
    fn leaves(&self, statement: &Stmt) -> bool {
        let panics = |call: &syn::Macro| {
            self.survey.is_plain_macro(call)
                && ["panic", "unreachable", "todo", "unimplemented"].contains(&&*last_word(&call.path))
        };
        match statement {
            _ if self.survey.is_conditional(statement) => false,
            Stmt::Expr(expr, _) => matches!(bare(expr), Expr::Return(_) | Expr::Break(_) | Expr::Continue(_)),
            Stmt::Macro(call) => panics(&call.mac),
            _ => false,
        }
    }

    /// Visits the parts of `expr`, each with the names that are in scope for it.
    fn walk_parts(&mut self, expr: &mut Expr) {
        let mark = self.scope.mark();
        match expr {
            // What a condition binds lasts until its `if`, `while` or arm closes it.
            Expr::Let(test) => {
                let meaning = self.binding_for(&test.expr);
                self.visit_expr_mut(&mut test.expr);
                return self.scope.bind_as(&test.pat, meaning);
            }
            Expr::Assign(syn::ExprAssign { left, right, .. }) => self.walk_assignment(left, right),
            Expr::Binary(syn::ExprBinary { left, op, right, .. }) if is_assignment(op) => {
                self.walk_assignment(left, right)
            }
            Expr::Binary(_) | Expr::Group(_) => return visit_mut::visit_expr_mut(self, expr),
            Expr::If(choice) => {
                self.visit_expr_mut(&mut choice.cond);
                self.visit_block_mut(&mut choice.then_branch);
                self.scope.close(mark);
                choice.else_branch.iter_mut().for_each(|(_, otherwise)| self.visit_expr_mut(otherwise));
            }
            Expr::Match(choice) => {
                let meaning = self.binding_for(&choice.expr);
                self.visit_expr_mut(&mut choice.expr);
                let survey = self.survey;
                for arm in choice.arms.iter_mut().filter(|arm| !survey.is_conditional(arm)) {
                    self.with_bound(&arm.pat.clone(), meaning.clone(), |this| {
                        // The compiler repeats a guard for each alternative of its pattern.
                        this.without_pauses("it is in a `match` guard; compute it before the `match`", |this| {
                            this.visit_pat_mut(&mut arm.pat)
                        });
                        this.visit_expr_mut(&mut arm.body);
                    });
                }
            }
            Expr::ForLoop(looping) => {
                let (item, is_over_window) =
                    (self.items_as_written(&looping.expr), Chain::of_loop(self, looping).is_some());
                let span = looping.expr.span();
                self.visit_expr_mut(&mut looping.expr);
                self.walk_loop(span, UNKNOWN_RANGE, |this| {
                    this.scope.bind_as(&looping.pat, item);
                    this.for_each_row(is_over_window, |this| this.visit_block_mut(&mut looping.body));
                });
            }
            Expr::While(syn::ExprWhile { while_token: syn::token::While { span }, .. })
            | Expr::Loop(syn::ExprLoop { loop_token: syn::token::Loop { span }, .. }) => {
                let span = *span;
                self.scope.forget_counts(expr);
                self.walk_loop(span, IRREGULAR_LOOP, |this| visit_mut::visit_expr_mut(this, expr));
            }
            Expr::MethodCall(call) if self.is_one_step(call) => {}
            Expr::MethodCall(call) => self.walk_call(call),
            Expr::Closure(closure) => {
                closure.inputs.iter().for_each(|input| self.scope.bind_as(input, Binding::Other));
                self.without_pauses(IN_CLOSURE, |this| this.visit_expr_mut(&mut closure.body));
            }
            Expr::Path(_) => self.note_variable(expr),
            Expr::Const(_) | Expr::Async(_) => {}
            _ => visit_mut::visit_expr_mut(self, expr),
        }
        self.scope.close(mark);
    }

    /// `reason` is why it runs as written, if it turns out to read a window by index.
    fn walk_loop(&mut self, span: proc_macro2::Span, reason: &'static str, walk: impl FnOnce(&mut Self)) {
        self.repeating(|this| this.noting_reads(span, reason, walk));
    }

    fn walk_call(&mut self, call: &mut syn::ExprMethodCall) {
        self.note_call(call);
        let is_over_window = self.starts_at_window(&call.receiver) || self.view(&call.receiver).is_some();
        let range = starts_at_range(&call.receiver).then(|| call.span());
        self.visit_expr_mut(&mut call.receiver);
        // Taken from the turn, a parameter need not be kept across an earlier pause of the statement.
        if let Some(view @ View::Param(_)) = self.view(&call.receiver)
            && ["len", "first", "last", "current"].iter().any(|method| call.method == method)
            && self.no_pauses.is_none()
            && !self.progress.loops.is_empty()
        {
            *call.receiver = view.place();
        }
        for argument in &mut call.args {
            let is_closure = matches!(bare(argument), Expr::Closure(_));
            let mut walk =
                |this: &mut Self| this.for_each_row(is_over_window && is_closure, |this| this.visit_expr_mut(argument));
            match range.filter(|_| is_closure) {
                Some(span) => self.noting_reads(span, UNKNOWN_RANGE, walk),
                None => walk(self),
            }
        }
    }

    /// Which side of a `+=` runs first depends on their types.
    fn walk_assignment(&mut self, left: &mut Expr, right: &mut Expr) {
        self.visit_expr_mut(right);
        self.without_pauses("it is on the left of an assignment; compute it in a `let` first", |this| {
            this.visit_expr_mut(left)
        });
        self.scope.forget_counts(left);
    }
}

impl VisitMut for Lowerer<'_> {
    fn visit_item_mut(&mut self, _: &mut Item) {}

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        self.note_macro(call);
    }

    fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
        if !self.survey.is_conditional(field) {
            self.visit_expr_mut(&mut field.expr);
        }
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        let is_outermost = !std::mem::replace(&mut self.is_in_body, true);
        let (mark, outer) = (self.scope.open(&block.stmts, is_outermost, self.survey), self.no_pauses);
        self.scope.forget_counts(block);
        let (opening, mut statements, mut any_lowered) = (self.refresh(), Vec::new(), false);
        while !block.stmts.is_empty() {
            let (mut statement, mut ties) = (block.stmts.remove(0), Vec::new());
            let is_left_alone = self.survey.is_conditional(&statement);
            if !is_left_alone && self.restate_stored_iterator(&mut statement, &mut block.stmts) {
                continue;
            }
            if let Stmt::Macro(call) = &statement {
                self.note_macro(&call.mac);
            }
            let declared = self.scope.mark();
            let lowered = self.lowers(|this| match &mut statement {
                // Whether it hides other names is not known.
                Stmt::Local(local) if is_left_alone => this.scope.bind_words(&local.pat),
                Stmt::Local(local) => {
                    let [before, after] = this.walk_let(local);
                    statements.extend(before);
                    ties = after;
                }
                // It might declare any name that it is given.
                Stmt::Macro(call) if !this.survey.is_plain_macro(&call.mac) => this.scope.bind_words(&call.mac.tokens),
                Stmt::Expr(expr, _) if !is_left_alone => this.visit_expr_mut(expr),
                _ => {}
            });
            if self.leaves(&statement) {
                self.no_pauses = self.no_pauses.or(Some("it is never reached; remove it"));
            }
            self.scope.forget_counts_before(declared, &statement);
            self.follow_counter(&statement);
            statements.push(statement);
            statements.append(&mut ties);
            if lowered && !block.stmts.is_empty() {
                statements.extend(self.refresh());
            }
            any_lowered |= lowered;
        }
        block.stmts = opening.into_iter().filter(|_| any_lowered).chain(statements).collect();
        self.scope.close(mark);
        self.no_pauses = outer;
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if self.survey.is_conditional(expr) {
            return;
        }
        self.remake_windows_of(expr);
        let shared = self.try_shared(expr);
        self.progress.shared += usize::from(shared.is_some());
        let rewritten = shared.or_else(|| self.try_hoisted(expr)).or_else(|| self.try_row(expr));
        match rewritten.or_else(|| self.try_loop(expr)).or_else(|| self.try_restated(expr)) {
            Some(rewritten) => *expr = rewritten,
            None => self.walk_parts(expr),
        }
    }
}
