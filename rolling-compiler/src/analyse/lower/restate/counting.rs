//! Restates a `while` that counts an index up or down as a `for` over the same indices.
//!
//! The variable is still assigned at each turn, so it has its value after the loop too.

use quote::{quote, quote_spanned};
use syn::visit::{self, Visit};
use syn::{BinOp, Expr, ExprBinary, ExprWhile, Ident, Stmt, parse_quote};

use super::Changed;
use crate::analyse::lower::Lowerer;
use crate::analyse::lower::indices::{Margin, small_literal, summands};
use crate::analyse::lower::scope::{Binding, name_of};
use crate::analyse::names::{word, words};
use crate::parse::bare;

/// The variable of the `for`.
const INDEX: &str = "__index";

impl Lowerer<'_> {
    pub(super) fn while_as_for(&self, looping: &ExprWhile) -> Option<Expr> {
        let mut tests = conjuncts(&looping.cond);
        let Expr::Binary(test) = bare(tests.remove(0)) else { return None };
        let (counter, lead) = summands(&test.left).map_or((&*test.left, None), |(left, lead)| (left, Some(lead)));
        let (name, bound) = (name_of(counter)?, &test.right);
        let Binding::Counter(limits) = self.scope.get(name)? else { return None };
        let (place, rises) = (looping.body.stmts.iter().enumerate())
            .find_map(|(place, statement)| Some((place, direction_of_step(statement, name)?)))?;
        let (before, after) = (&looping.body.stmts[..place], &looping.body.stmts[place + 1..]);

        let other_tests: Stmt = parse_quote!(if true #(&& #tests)* {});
        let changed = Changed::by(before.iter().chain(after).chain([&other_tests]), self.survey);
        let mut skips = Continues { label: looping.label.as_ref(), depth: 0, found: false };
        before.iter().chain([&other_tests]).for_each(|statement| skips.visit_stmt(statement));
        let is_regular = !changed.contains(&word(name))
            && !skips.found
            && !self.survey.macro_words.contains("continue")
            && !self.survey.has_cfg_in(looping)
            && lead.into_iter().chain([&**bound]).all(|part| self.is_steady(part) && self.is_plain_operand(part));
        if !is_regular || !self.mentions_window(&looping.body) && !self.mentions_window(&other_tests) {
            return None;
        }

        let range = match (&test.op, rises, lead) {
            (BinOp::Lt(_), true, None) => quote!(#name..(#bound)),
            (BinOp::Le(_), true, None) => quote!(#name..=(#bound)),
            // From a small start, the sum and the difference wrap around together.
            (BinOp::Lt(_), true, Some(lead)) if matches!(limits.start, Some(Margin::Rows(_))) => {
                quote!(#name..(#bound) - (#lead))
            }
            (BinOp::Gt(_), false, None) if self.is_integer(bound) => quote!((#bound)..#name),
            (BinOp::Ne(_), false, None) if small_literal(bound) == Some(0) => quote!(0..#name),
            (BinOp::Ge(_), false, None) => small_literal(bound)?.checked_sub(1).map(|last| quote!(#last..#name))?,
            _ => return None,
        };
        self.indices(&parse_quote!(#range))?;
        let index = Ident::new(INDEX, proc_macro2::Span::call_site());
        let (low, high) = (quote!(#name = #index;), quote!(#name = #index + 1;));
        // The span places any note at the `while`.
        let range = quote_spanned!(looping.while_token.span=> (#range));
        let (range, opening, step) = if rises { (range, low, high) } else { (quote!(#range.rev()), high, low) };
        let mut body = quote!(#(#before)* #step #(#after)*);
        if !tests.is_empty() {
            body = quote!(if #(#tests)&&* { #body } else { break });
        }
        let (attributes, label) = (&looping.attrs, &looping.label);
        let counted = quote!(#(#attributes)* #label for #index in #range { #opening #body });
        Some(if lead.is_some() { parse_quote!(if #test { #counted }) } else { parse_quote!(#counted) })
    }

    /// After one of the assignments above, the variable means what the index does.
    pub fn follow_counter(&mut self, statement: &Stmt) {
        if let Stmt::Expr(Expr::Assign(assignment), _) = statement
            && name_of(summands(&assignment.right).map_or(&assignment.right, |(left, _)| left))
                .is_some_and(|index| index == INDEX)
        {
            let (name, meaning) = (&assignment.left, self.binding_for(&assignment.right));
            self.scope.bind_as(&parse_quote!(#name), meaning);
        }
    }
}

/// The parts of `a && b && c`.
fn conjuncts(condition: &Expr) -> Vec<&Expr> {
    match condition {
        Expr::Binary(ExprBinary { left, op: BinOp::And(_), right, .. }) => [conjuncts(left), vec![right]].concat(),
        _ => vec![condition],
    }
}

/// Whether the statement adds 1 to `name`, or takes 1 from it. `None` if it does neither.
fn direction_of_step(statement: &Stmt, name: &Ident) -> Option<bool> {
    let is_by_one = |step: &ExprBinary| name_of(&step.left) == Some(name) && small_literal(&step.right) == Some(1);
    match statement {
        Stmt::Expr(Expr::Binary(step), _) if is_by_one(step) => match step.op {
            BinOp::AddAssign(_) => Some(true),
            BinOp::SubAssign(_) => Some(false),
            _ => None,
        },
        Stmt::Expr(Expr::Assign(set), _) if name_of(&set.left) == Some(name) => match bare(&set.right) {
            Expr::Binary(step) if is_by_one(step) && matches!(step.op, BinOp::Add(_) | BinOp::Sub(_)) => {
                Some(matches!(step.op, BinOp::Add(_)))
            }
            _ => None,
        },
        _ => None,
    }
}

/// Finds a `continue` of the loop that has this label.
struct Continues<'a> {
    label: Option<&'a syn::Label>,
    /// The number of inner loops' bodies around the code that is being visited.
    depth: usize,
    found: bool,
}

impl Visit<'_> for Continues<'_> {
    fn visit_macro(&mut self, call: &syn::Macro) {
        self.found |= words(&call.tokens).iter().any(|word| word == "continue");
    }

    fn visit_expr(&mut self, expr: &Expr) {
        let (head, body) = match expr {
            Expr::ForLoop(looping) => (Some(&looping.expr), &looping.body),
            Expr::While(looping) => (Some(&looping.cond), &looping.body),
            Expr::Loop(looping) => (None, &looping.body),
            Expr::Continue(jump) => {
                let is_its = |target: &syn::Lifetime| self.label.is_some_and(|label| label.name == *target);
                return self.found |= jump.label.as_ref().map_or(self.depth == 0, is_its);
            }
            _ => return visit::visit_expr(self, expr),
        };
        head.into_iter().for_each(|head| self.visit_expr(head));
        self.depth += 1;
        self.visit_block(body);
        self.depth -= 1;
    }
}
