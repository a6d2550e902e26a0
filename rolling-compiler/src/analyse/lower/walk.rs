//! Goes through a function's body, keeping track of what each name means, and offers each expression for rewriting.
//!
//! The drivers need a function's loops to be numbered in the order in which they run, and the compiler to number their
//! pauses likewise. So no loop is lowered where either order is in doubt.

use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Item, Local, Pat, Stmt};

use super::scope::{Binding, has_rest};
use super::{IN_CLOSURE, Lowerer};
use crate::analyse::names::last_word;
use crate::parse::{bare, is_assignment};

impl Lowerer<'_> {
    fn with_bound(&mut self, pattern: &Pat, meaning: Binding, walk: impl FnOnce(&mut Self)) {
        let mark = self.scope.mark();
        self.scope.bind_as(pattern, meaning);
        walk(self);
        self.scope.close(mark);
    }

    /// Gives the statements that must come before this one.
    fn walk_let(&mut self, local: &mut Local) -> Vec<Stmt> {
        let Some(init) = &mut local.init else {
            self.scope.bind_as(&local.pat, Binding::Other);
            return Vec::new();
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
        let (mut preparations, mut bindings) = (Vec::new(), Vec::new());
        for (pattern, value) in parts {
            let meaning = self.name_mapped_window(value, &mut preparations).unwrap_or_else(|| {
                let meaning = self.binding_for(value);
                self.visit_expr_mut(value);
                meaning
            });
            bindings.push((pattern, meaning));
        }
        if let Some((_, otherwise)) = &mut init.diverge {
            self.without_pauses("it is in the `else` of a `let`", |this| this.visit_expr_mut(otherwise));
        }
        bindings.into_iter().for_each(|(pattern, meaning)| self.scope.bind_as(pattern, meaning));
        preparations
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
                        this.without_pauses("it is in a `match` guard", |this| this.visit_pat_mut(&mut arm.pat));
                        this.visit_expr_mut(&mut arm.body);
                    });
                }
            }
            Expr::ForLoop(looping) => {
                self.visit_expr_mut(&mut looping.expr);
                self.repeating(|this| {
                    this.with_bound(&looping.pat, Binding::Other, |this| this.visit_block_mut(&mut looping.body))
                });
            }
            Expr::While(_) | Expr::Loop(_) => self.repeating(|this| visit_mut::visit_expr_mut(this, expr)),
            Expr::Closure(closure) => {
                closure.inputs.iter().for_each(|input| self.scope.bind_as(input, Binding::Other));
                self.without_pauses(IN_CLOSURE, |this| this.visit_expr_mut(&mut closure.body));
            }
            Expr::Const(_) | Expr::Async(_) => {}
            _ => {
                self.note_stray_window(expr);
                visit_mut::visit_expr_mut(self, expr);
            }
        }
        self.scope.close(mark);
    }

    /// Which side of a `+=` runs first depends on their types.
    fn walk_assignment(&mut self, left: &mut Expr, right: &mut Expr) {
        self.visit_expr_mut(right);
        self.without_pauses("it is on the left of an assignment", |this| this.visit_expr_mut(left));
    }
}

impl VisitMut for Lowerer<'_> {
    fn visit_item_mut(&mut self, _: &mut Item) {}

    fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
        if !self.survey.is_conditional(field) {
            self.visit_expr_mut(&mut field.expr);
        }
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        let is_outermost = !std::mem::replace(&mut self.is_in_body, true);
        let (mark, outer) = (self.scope.open(&block.stmts, is_outermost, self.survey), self.no_pauses);
        let (opening, count, mut statements, mut any_lowered) = (self.refresh(), block.stmts.len(), Vec::new(), false);
        for (index, mut statement) in block.stmts.drain(..).enumerate() {
            let is_left_alone = self.survey.is_conditional(&statement);
            let lowered = self.lowers(|this| match &mut statement {
                // Whether it hides other names is not known.
                Stmt::Local(local) if is_left_alone => this.scope.bind_words(&local.pat),
                Stmt::Local(local) => statements.extend(this.walk_let(local)),
                // It might declare any name that it is given.
                Stmt::Macro(call) if !this.survey.is_plain_macro(&call.mac) => this.scope.bind_words(&call.mac.tokens),
                Stmt::Expr(expr, _) if !is_left_alone => this.visit_expr_mut(expr),
                _ => {}
            });
            if self.leaves(&statement) {
                self.no_pauses = self.no_pauses.or(Some("it is never reached"));
            }
            statements.push(statement);
            if lowered && index + 1 < count {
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
        let rewritten = self.try_shared(expr).or_else(|| self.try_hoisted(expr)).or_else(|| self.try_row(expr));
        match rewritten.or_else(|| self.try_loop(expr)) {
            Some(rewritten) => *expr = rewritten,
            None => {
                self.progress.bulky_parts += usize::from(matches!(expr, Expr::MethodCall(call) if call.method == "at"));
                self.walk_parts(expr);
            }
        }
    }
}
