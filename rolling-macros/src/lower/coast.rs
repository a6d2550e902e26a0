//! Decides `Udf::MAY_COAST`.

use syn::visit::{self, Visit};
use syn::{Block, Expr};

use super::scope::is_plain_macro;

/// Whether the body can return from inside a loop, and running more of it than was asked for could neither hang nor be unsound:
/// it defines no types, has no `unsafe`, no macros and no unbounded range, and no loops but the `lowered` ones.
pub fn is_harmless(body: &Block, lowered: usize) -> bool {
    let mut survey = Survey { exits: false, returns: false, risky: false, for_loops: 0 };
    survey.visit_block(body);
    survey.returns && !survey.risky && survey.for_loops <= lowered
}

struct Survey {
    /// Whether the loop being visited has a `return` or a `?`, and whether any loop has.
    exits: bool,
    returns: bool,
    risky: bool,
    for_loops: usize,
}

impl Visit<'_> for Survey {
    fn visit_item(&mut self, _: &syn::Item) {
        self.risky = true;
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.risky |= !is_plain_macro(call);
    }

    /// Endless iterators come from `iter::repeat` and its kin, from `cycle`, and from ranges.
    fn visit_ident(&mut self, name: &syn::Ident) {
        self.risky |= ["repeat", "repeat_with", "successors", "from_fn", "cycle"].iter().any(|endless| name == endless);
    }

    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Return(_) | Expr::Try(_) => self.exits = true,
            Expr::ForLoop(looping) => {
                self.for_loops += 1;
                let before = std::mem::take(&mut self.exits);
                self.visit_expr(&looping.expr);
                self.visit_block(&looping.body);
                self.returns |= std::mem::replace(&mut self.exits, before);
                return;
            }
            Expr::While(_) | Expr::Loop(_) | Expr::Unsafe(_) => self.risky = true,
            Expr::Range(range) => self.risky |= range.end.is_none(),
            _ => {}
        }
        visit::visit_expr(self, expr);
    }
}
