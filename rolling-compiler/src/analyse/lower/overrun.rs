//! Decides `Udf::MAY_OVERRUN`.

use rolling_kernels::ParamKind;
use syn::visit::{self, Visit};
use syn::{Expr, Ident};

use super::Lowerer;
use super::scope::Binding;
use crate::analyse::harmless::{Meaning, Ty};

impl Lowerer<'_> {
    /// Whether the function can return from inside a loop, and would come to no harm if it went on instead. The analysis
    /// needs the types of the variables in that loop, so it is given all the statements up to it.
    pub fn may_overrun(&mut self) -> bool {
        let statements = &self.function.item.block.stmts;
        let returns_from_loop = |statement| {
            let mut exits = Exits { depth: 0, found: false };
            exits.visit_stmt(statement);
            exits.found
        };
        let Some(last) = statements.iter().rposition(returns_from_loop) else { return false };
        // A macro further on could hide another `return`.
        if self.progress.loops.is_empty() || self.progress.repeats || !self.survey.macros.is_empty() {
            return false;
        }
        // Restated loops are not those that the analysis sees, and a labelled `break` can also go from a loop to the end.
        let mut breaks = LabelledBreaks(false);
        breaks.visit_block(&self.function.item.block);
        if self.progress.is_restated || breaks.0 {
            return false;
        }
        let mut scope = self.scope.clone();
        scope.open(statements, true, self.survey);
        let meaning = |name: &Ident| match scope.get(name) {
            None | Some(Binding::Declared) => Meaning::Declared,
            Some(&Binding::Param(index, kind)) => {
                self.elements[index].clone().map_or_else(Meaning::Unavailable, |element| {
                    Meaning::Available(match kind {
                        ParamKind::Window => Ty::Window(element.into()),
                        ParamKind::Current => Ty::Masked(element.into()),
                        ParamKind::Scalar => element,
                        ParamKind::Slice => Ty::slice_of(element),
                    })
                })
            }
            Some(_) => Meaning::Unavailable("its type is not known"),
        };
        self.analysis.are_harmless(&statements[..=last], &meaning)
    }
}

struct LabelledBreaks(bool);

impl Visit<'_> for LabelledBreaks {
    fn visit_expr_break(&mut self, jump: &syn::ExprBreak) {
        self.0 |= jump.label.is_some();
        visit::visit_expr_break(self, jump);
    }
}

/// Finds a `return`, a `?` or a macro, which could hold either, inside a loop that may be lowered.
struct Exits {
    depth: usize,
    found: bool,
}

impl Visit<'_> for Exits {
    fn visit_item(&mut self, _: &syn::Item) {}

    fn visit_macro(&mut self, _: &syn::Macro) {
        self.found |= self.depth > 0;
    }

    fn visit_expr(&mut self, expr: &Expr) {
        let is_loop = usize::from(matches!(expr, Expr::ForLoop(_) | Expr::While(_)));
        self.found |= self.depth > 0 && matches!(expr, Expr::Return(_) | Expr::Try(_));
        self.depth += is_loop;
        visit::visit_expr(self, expr);
        self.depth -= is_loop;
    }
}
