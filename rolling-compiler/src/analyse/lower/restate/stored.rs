//! Restates a walk over an iterator, or a mapped window, that an earlier statement put in a variable.

use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Ident, Item, Pat, Stmt, parse_quote};

use super::{Changed, free_names};
use crate::analyse::harmless::literal_integer;
use crate::analyse::lower::Lowerer;
use crate::analyse::lower::chain::{check_parts, is_adaptor, is_consumer, is_slice_param};
use crate::analyse::lower::lending::is_eager;
use crate::analyse::lower::scope::{Binding, name_of, variable};
use crate::analyse::lower::view::call_of;
use crate::analyse::names::{word, words};
use crate::parse::bare;

/// The methods that take a few items from one end of an iterator.
pub const STEPS: [&str; 4] = ["next", "next_back", "nth", "nth_back"];

impl Lowerer<'_> {
    /// If `statement` stores an iterator over a window, whose last use among the `later` statements is to walk it, makes
    /// that a walk over the window. It tells whether the statement is then no longer needed.
    pub fn restate_stored_iterator(&self, statement: &mut Stmt, later: &mut Vec<Stmt>) -> bool {
        let Stmt::Local(syn::Local { pat: pattern @ Pat::Ident(_), init: Some(init), .. }) = statement else {
            return false;
        };
        let (Some(syn::PatIdent { ident: name, .. }), chain) = (variable(pattern), &*init.expr) else { return false };
        if !self.starts_at_window(chain) || check_parts(self, chain).is_err() || self.survey.has_destructors {
            return false;
        }
        let mentions = |statement: &Stmt| words(statement).iter().filter(|found| **found == word(name)).count();
        let Some(last) = later.iter().rposition(|statement| mentions(statement) > 0) else { return false };
        let (steps, free) = (later.iter().map(mentions).sum::<usize>() - 1, free_names(chain));
        let is_moved = steps == 0 && self.is_inert(chain) && !self.may_settle_types(chain, &later[..last]);
        let Some(walked) = (if is_moved { Some(parse_quote!((#chain))) } else { self.rest_of(name, chain) }) else {
            return false;
        };
        let mut restated = later[..=last].to_vec();
        let mut uses = Uses { name, walked: Some(walked), steps: 0, is_repeated: false };
        restated.iter_mut().for_each(|statement| uses.visit_stmt_mut(statement));
        let is_sound = uses.walked.is_none()
            && uses.steps == steps
            && !free.contains(&word(name))
            && !self.survey.macro_words.contains(&word(name))
            && !later[..=last].iter().any(|statement| self.survey.has_cfg_in(statement))
            && Changed::by(&later[..=last], self.survey).is_disjoint(&free);
        if is_sound {
            later.splice(..=last, restated);
            // It is no longer a loop that missed, so the pass need not look into it.
            *init.expr = Expr::Verbatim(quote!(#chain));
        }
        is_sound && is_moved
    }

    /// The items that the iterator `name` has left, as a walk over a slice of its window.
    fn rest_of(&self, name: &Ident, chain: &Expr) -> Option<Expr> {
        let call = ["iter", "into_iter", "valid"].iter().find_map(|method| call_of(chain, method, 0))?;
        let (window, method) = (&call.receiver, &call.method);
        let can_repeat = self.is_steady(window) && self.view(window)?.maps_mut().is_empty();
        can_repeat.then(|| parse_quote!(#window.slice(#name.unvisited()).#method()))
    }

    /// Whether making this iterator, or this argument of an adaptor, does nothing at all, not even panic.
    fn is_inert(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Lit(_) | Expr::Path(_) | Expr::Closure(_) => self.is_steady(expr),
            Expr::Range(range) => range.start.iter().chain(&range.end).all(|end| self.is_inert(end)),
            Expr::MethodCall(_) if is_slice_param(self, expr) => true,
            Expr::MethodCall(call) => {
                let is_known = match (self.view(&call.receiver), word(&call.method).as_str()) {
                    (Some(_), method) => ["iter", "into_iter", "valid", "zip", "pairs", "map", "len"].contains(&method),
                    (None, "step_by") => call.args.first().and_then(literal_integer).is_some_and(|stride| stride > 0),
                    (None, _) => is_adaptor(call) && self.starts_at_window(expr),
                };
                is_known && call.args.iter().chain([&*call.receiver]).all(|part| self.is_inert(part))
            }
            _ => false,
        }
    }

    /// Whether the chain could be what tells the compiler the type of a literal's variable that is used `between`.
    fn may_settle_types(&self, chain: &Expr, between: &[Stmt]) -> bool {
        let (free, used) = (free_names(chain), Vec::from_iter(between.iter().flat_map(words)));
        self.scope.variables().any(|(name, binding)| {
            (binding.may_change() || matches!(binding, Binding::Uniform(_)))
                && free.contains(&word(name))
                && used.contains(&word(name))
        })
    }

    /// Whether a mapped window that cannot be shared may be made again wherever it is used.
    pub fn can_be_remade(&self, window: &Expr) -> bool {
        self.is_steady(window) && !self.survey.has_destructors && !self.survey.has_cfg_in(window)
    }

    /// Replaces the names of such windows in a loop, or in a chain that is used up where it stands. Their closures then
    /// need not be kept across a pause, where they would point into the future and keep it out of registers.
    pub fn remake_windows_of(&self, expr: &mut Expr) {
        let reads = |call: &syn::ExprMethodCall| ["at", "first", "current", "len"].iter().any(|it| call.method == it);
        match expr {
            Expr::ForLoop(looping) => self.remake_windows(&mut looping.expr),
            Expr::MethodCall(call) if is_eager(call) || reads(call) => self.remake_windows(expr),
            _ => {}
        }
    }

    pub fn remake_windows(&self, chain: &mut Expr) {
        match chain {
            Expr::MethodCall(call) => {
                let zipped = call.args.first_mut().filter(|_| call.method == "zip");
                zipped.into_iter().chain([&mut *call.receiver]).for_each(|part| self.remake_windows(part));
            }
            _ => {
                if let Some(Binding::Remade(window, mark)) = self.scope.of(chain)
                    && self.scope.keeps_meanings(&free_names(window), *mark)
                {
                    *chain = (**window).clone();
                }
            }
        }
    }
}

/// Counts the steps that are taken by hand, up to the walk, and puts `walked` in place of the variable there.
struct Uses<'a> {
    name: &'a Ident,
    walked: Option<Expr>,
    steps: usize,
    /// Whether the code that is being visited may run more than once.
    is_repeated: bool,
}

impl Uses<'_> {
    fn is_variable(&self, expr: &Expr) -> bool {
        name_of(expr) == Some(self.name)
    }

    fn replace(&mut self, iterator: &mut Expr) {
        if let Some(walked) = self.walked.take_if(|_| !self.is_repeated) {
            *iterator = walked;
        }
    }

    /// `while let Some(x) = it.next()` as `for x in it`.
    fn as_for(&self, looping: &syn::ExprWhile) -> Option<Expr> {
        let Expr::Let(test) = &*looping.cond else { return None };
        let Pat::TupleStruct(some) = &*test.pat else { return None };
        let item = some.elems.first().filter(|item| some.path.is_ident("Some") && always_matches(item))?;
        let iterator = &call_of(&test.expr, "next", 0).filter(|call| self.is_variable(&call.receiver))?.receiver;
        let syn::ExprWhile { attrs, label, body, .. } = looping;
        Some(parse_quote!(#(#attrs)* #label for #item in #iterator #body))
    }

    fn repeatedly(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.is_repeated, true);
        visit(self);
        self.is_repeated = outer;
    }
}

impl VisitMut for Uses<'_> {
    fn visit_item_mut(&mut self, _: &mut Item) {}

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if self.walked.is_none() {
            return;
        }
        if let Expr::While(looping) = expr
            && let Some(counted) = self.as_for(looping)
        {
            *expr = counted;
        }
        match expr {
            Expr::ForLoop(looping) => {
                let iterator = match (bare(&looping.expr), call_of(&looping.expr, "by_ref", 0)) {
                    (Expr::Reference(lent), _) => &lent.expr,
                    (_, Some(lent)) => &lent.receiver,
                    _ => &looping.expr,
                };
                match self.is_variable(iterator) {
                    true => self.replace(&mut looping.expr),
                    false => self.visit_expr_mut(&mut looping.expr),
                }
                self.repeatedly(|this| this.visit_block_mut(&mut looping.body));
            }
            Expr::MethodCall(call) if self.is_variable(&call.receiver) => {
                self.steps += usize::from(STEPS.iter().any(|step| call.method == step));
                if is_adaptor(call) || is_consumer(call) {
                    self.replace(&mut call.receiver);
                }
            }
            Expr::While(_) | Expr::Loop(_) | Expr::Closure(_) => {
                self.repeatedly(|this| visit_mut::visit_expr_mut(this, expr))
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }
}

fn always_matches(pattern: &Pat) -> bool {
    match pattern {
        Pat::Tuple(tuple) => tuple.elems.iter().all(always_matches),
        _ => matches!(pattern, Pat::Wild(_)) || variable(pattern).is_some(),
    }
}
