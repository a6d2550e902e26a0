//! The lowering pass. It rewrites a function's body into the future that `rolling_kernels::lockstep` drives:
//!
//! - a loop or an iterator chain over a window becomes a loop that awaits its values (`chain`, `indices`, `loops`);
//! - a reduction or a quantile becomes an entry of the plan (`tables`, `recipe`, `uniform`, `edges`), and so does
//!   costly arithmetic on a loop's value (`hoist`);
//! - other ways of writing those are first put into these forms (`restate`), and what is left is noted (`missed`).
//!
//! The pass has no types to go by. It recognises windows by following names from the parameters (`scope`, `view`), and
//! leaves alone whatever it is not sure of, which is always correct. It never decides for itself that code may run
//! early: it asks `harmless`.

mod chain;
mod edges;
mod hoist;
mod indices;
mod lending;
mod loops;
mod missed;
mod narrowing;
mod order;
mod overrun;
mod recipe;
mod restate;
mod scope;
mod tables;
mod uniform;
mod view;
mod walk;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use rolling_kernels::{MAX_LOOPS, ParamKind};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Expr, Item, Stmt, parse_quote};

use self::chain::Chain;
use self::lending::Lent;
use self::scope::{Binding, Scope};
use crate::analyse::harmless::{Analysis, Doubt, Surroundings, Ty};
use crate::analyse::names::{Survey, word};
use crate::parse::Function;

#[derive(Default)]
pub struct Lowered {
    /// The body of `Udf::lower`, whose argument is `__visitor`.
    pub body: TokenStream,
    /// Whether each loop is reversed.
    pub loops: Vec<bool>,
    pub repeats: bool,
    pub is_bulky: bool,
    pub may_overrun: bool,
    /// The entries of the plan, and how many of them are parts of loops.
    pub tables: usize,
    pub hoisted: usize,
    /// The places that missed the fast path, and why.
    pub notes: Vec<(Span, &'static str)>,
    /// The checked copies of the module's items that the plan calls.
    pub copies: Vec<Item>,
}

pub fn lower(function: &Function, surroundings: Surroundings) -> Lowered {
    let mut lowerer = Lowerer::new(function, surroundings, false);
    let mut block = lowerer.rewrite_body();
    // One entry with margins changes what all the others are given, so they must be written again.
    if lowerer.progress.asks_for_margins {
        lowerer = Lowerer::new(function, surroundings, true);
        block = lowerer.rewrite_body();
    }
    let may_overrun = lowerer.may_overrun();
    let Progress { loops, repeats, is_bulky, plan, hoisted, notes, .. } = lowerer.progress;
    let [own_copies, copies] = lowerer.analysis.into_copies();
    block.stmts.splice(..0, own_copies.into_iter().map(Stmt::Item));

    let patterns = function.params.iter().map(|param| &param.pattern);
    let arguments = (0..function.params.len()).map(|index| nth(quote!(__turn.given().args), index));
    let (output, slots) = (function.output(), (0..plan.len()).map(slot_name));
    let entries = plan.iter().enumerate().rev().fold(quote!(()), |rest, (index, entry)| {
        let slot = slot_name(index);
        entry
            .up_front
            .as_ref()
            .map_or(quote!((unsafe { #slot.conjure() }, #rest)), |entry| quote!((#slot.value(#entry), #rest)))
    });
    let body = quote! {
        #(let #slots = ::rolling::generated::Inferred::NEW;)*
        __visitor.visit(#entries, move |__start| ::core::convert::identity(#[inline(always)] async move {
            if false {
                // Fixes the type that `?` and `return` convert to.
                let __typed: #output = loop {};
                return __typed;
            }
            let mut __turn = __start.await;
            let (__totals, __observations) = (__turn.given().totals, __turn.given().observations);
            #(let #patterns = #arguments;)*
            #block
        }))
    };
    Lowered { body, loops, repeats, is_bulky, may_overrun, tables: plan.len(), hoisted, notes, copies }
}

/// Element `index` of nested pairs.
pub fn nth(list: TokenStream, index: usize) -> TokenStream {
    let rest = (0..index).map(|_| quote!(.1));
    quote!(#list #(#rest)* .0)
}

/// The `Inferred` that has the type of a plan's entry.
fn slot_name(index: usize) -> Ident {
    format_ident!("__entry_{index}")
}

#[derive(Clone)]
struct Entry {
    /// Entries with the same key do the same work on the same types.
    key: Option<String>,
    /// The entry itself, if it has none of the user's code. The others are written where that code is.
    up_front: Option<TokenStream>,
}

#[derive(Clone, Default)]
struct Progress {
    loops: Vec<bool>,
    repeats: bool,
    /// The loops and the reads by index met so far that are not lowered, and whether any is inside a loop that is.
    bulky_parts: usize,
    is_bulky: bool,
    plan: Vec<Entry>,
    hoisted: usize,
    /// The recipes and the uniform locals that have been given names.
    recipes: usize,
    /// The calls that have been answered from the plan.
    shared: usize,
    is_restated: bool,
    asks_for_margins: bool,
    /// Those that the loop being lowered reads.
    neighbours: Vec<indices::Neighbour>,
    /// Whether the innermost loop that runs as written reads a window by index.
    reads_by_index: bool,
    notes: Vec<(Span, &'static str)>,
}

struct Lowerer<'a> {
    function: &'a Function,
    survey: &'a Survey,
    analysis: Analysis<'a>,
    /// The type of each parameter's values.
    elements: Vec<Result<Ty, Doubt>>,
    lent: Lent,
    scope: Scope,
    progress: Progress,
    /// Why no loop may pause here, if none may.
    no_pauses: Option<&'static str>,
    /// Whether the function's own block has been entered.
    is_in_body: bool,
    is_in_window_loop: bool,
    /// The number of callees' bodies around this code.
    inlining_depth: usize,
    /// Whether the plan has margins, so that a summary may not cover all of its window.
    has_margins: bool,
}

impl<'a> Lowerer<'a> {
    fn new(function: &'a Function, surroundings: Surroundings<'a>, has_margins: bool) -> Self {
        let (mut scope, mut analysis, survey) =
            (Scope::default(), Analysis::new(function, surroundings), surroundings.survey);
        for (index, param) in function.params.iter().enumerate() {
            scope.bind_as(&param.pattern, Binding::Param(index, param.kind));
        }
        let elements = function.params.iter().map(|param| analysis.signature_type(&param.element)).collect();
        let (mut lent, progress) = (Lent::default(), Progress::default());
        lent.add(&function.item.block, survey);
        let (no_pauses, is_in_body, is_in_window_loop, inlining_depth) = Default::default();
        Self {
            function,
            survey,
            analysis,
            elements,
            lent,
            scope,
            progress,
            no_pauses,
            is_in_body,
            is_in_window_loop,
            inlining_depth,
            has_margins,
        }
    }

    fn rewrite_body(&mut self) -> syn::Block {
        let (function, mut block) = (self.function, (*self.function.item.block).clone());
        if self.survey.has_reserved_names {
            self.note(
                function.item.sig.ident.span(),
                "it has a name that starts with `__`, as generated names do; rename that",
            );
            return block;
        }
        for index in self.windows() {
            let pattern = &function.params[index].pattern;
            match self.narrowing(pattern, view::View::Param(index)) {
                Some(narrowing) => self.scope.bind_as(pattern, narrowing),
                None => self.note_mutable_window(pattern),
            }
        }
        self.visit_block_mut(&mut block);
        if self.progress.recipes > 0 {
            uniform::RemoveUnused.visit_block_mut(&mut block);
        }
        block
    }

    fn windows(&self) -> impl Iterator<Item = usize> + use<'a> {
        let params = &self.function.params;
        (0..params.len()).filter(|&index| params[index].kind == ParamKind::Window)
    }

    /// Binds again, from `args`, the `wanted` variables that hold parameters.
    fn rebind_params(&self, args: &TokenStream, wanted: impl Fn(&Ident, ParamKind) -> bool) -> TokenStream {
        let bindings = self.scope.variables().filter_map(|(name, binding)| {
            let &Binding::Param(index, kind) = binding else { return None };
            let value = nth(args.clone(), index);
            wanted(name, kind).then(|| quote!(let #name = #value;))
        });
        bindings.collect()
    }

    /// What is bound after a pause is not carried across it, which keeps the future small.
    fn refresh(&self) -> Vec<Stmt> {
        let params = self.rebind_params(&quote!(__turn.given().args), |name, kind| !self.lent.param(&word(name), kind));
        let totals = quote!(let (__totals, __observations) = (__turn.given().totals, __turn.given().observations););
        let totals = (!self.lent.totals).then_some(totals);
        parse_quote!(#totals #params)
    }

    /// Runs `visit`, and tells whether it lowered a loop.
    fn lowers(&mut self, visit: impl FnOnce(&mut Self)) -> bool {
        let before = self.progress.loops.len();
        visit(self);
        self.progress.loops.len() > before
    }

    /// Visits code that may run more than once.
    fn repeating(&mut self, visit: impl FnOnce(&mut Self)) {
        let lowered = self.lowers(visit);
        self.progress.repeats |= lowered;
        self.progress.bulky_parts += 1;
    }

    /// Visits code that runs for each row of a window, if `is_so`.
    fn for_each_row<T>(&mut self, is_so: bool, visit: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.is_in_window_loop;
        self.is_in_window_loop |= is_so;
        let result = visit(self);
        self.is_in_window_loop = outer;
        result
    }

    fn without_pauses(&mut self, reason: &'static str, visit: impl FnOnce(&mut Self)) {
        let outer = self.no_pauses;
        self.no_pauses = outer.or(Some(reason));
        visit(self);
        self.no_pauses = outer;
    }

    fn try_loop(&mut self, expr: &Expr) -> Option<Expr> {
        let (span, chain) = match expr {
            Expr::ForLoop(looping) => (looping.expr.span(), Chain::of_loop(self, looping)?),
            _ => (expr.span(), Chain::of_call(self, expr)?),
        };
        self.note_if_quadratic(span);
        let lowered = self.no_pauses.map_or(chain, Err).and_then(|chain| {
            let (before, scope) = (self.progress.clone(), self.scope.clone());
            let lowered = self.emit(chain, expr).ok_or(missed::HAS_INNER_LOOP);
            let has_room = self.progress.loops.len() <= MAX_LOOPS;
            let lowered = lowered.and_then(|lowered| has_room.then_some(lowered).ok_or(missed::TOO_MANY_LOOPS));
            self.progress.is_bulky |= self.progress.bulky_parts > before.bulky_parts;
            self.progress.reads_by_index = before.reads_by_index;
            if lowered.is_err() {
                (self.progress, self.scope) = (before, scope);
            }
            lowered
        });
        lowered.inspect_err(|reason| self.note(span, reason)).ok()
    }
}
