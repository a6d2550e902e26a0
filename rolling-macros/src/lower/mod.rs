//! The lowering pass. It rewrites a function's body into the future that `rolling_core::engine::lockstep` drives:
//!
//! - a loop or an iterator chain over a window becomes a loop that awaits its values (`chain`, `emit`);
//! - a reduction or a quantile of a whole window moves out into the plan (`shared`), and so does costly arithmetic on
//!   a loop's value (`kept`).
//!
//! The pass has no types to go by. It recognises windows by following names from the parameters (`scope`, `view`),
//! and leaves alone whatever it is not sure of, which is always correct.

mod chain;
mod coast;
mod emit;
mod kept;
mod scope;
mod shared;
mod view;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use rolling_core::engine::{MAX_LOOPS, ParamKind};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, Item, Stmt, parse_quote};

use self::chain::Chain;
use self::scope::{Binding, Scope, Scoped};
use crate::parse::Function;

pub struct Lowered {
    /// The body of `Udf::lower`, whose argument is `__visitor`.
    pub body: TokenStream,
    /// Whether each loop is reversed.
    pub loops: Vec<bool>,
    pub repeats: bool,
    pub nests: bool,
    pub may_coast: bool,
    /// The entries of the plan, and how many of them are parts of loops.
    pub shared: usize,
    pub kept: usize,
    /// The places that missed the fast path, and why.
    pub notes: Vec<(Span, &'static str)>,
}

/// `neighbours` are the other items that the function can name.
pub fn lower(function: &Function, neighbours: &[Item]) -> Lowered {
    let mut lowerer = Lowerer::new(function);
    let mut block = (*function.item.block).clone();
    lowerer.has_own_methods = kept::may_define_methods(&block) || neighbours.iter().any(kept::may_define_methods);
    // The plan's closures need the body's own items too. A macro stays as well, since it may name locals.
    let items: Vec<Stmt> = block.stmts.iter().filter(|statement| matches!(statement, Stmt::Item(_))).cloned().collect();
    block.stmts.retain(|statement| !matches!(statement, Stmt::Item(item) if !matches!(item, Item::Macro(_))));

    let patterns = function.params.iter().map(|param| &param.pattern);
    let arguments = (0..function.params.len()).map(|index| nth(quote!(__lane.given().args), index));
    let output = function.output();
    lowerer.visit_block_mut(&mut block);
    let Progress { loops, repeats, nests, plan, kept, notes, .. } = lowerer.progress;
    let entries = plan.iter().rev().fold(quote!(()), |rest, entry| quote!((#entry, #rest)));
    let body = quote! {
        #(#items)*
        __visitor.visit(#entries, |__start| ::core::convert::identity(#[inline(always)] async move {
            if false {
                // Fixes the type that `?` and `return` convert to.
                let __typed: #output = loop {};
                return __typed;
            }
            let mut __lane = __start.await;
            let (__totals, __observations) = (__lane.given().totals, __lane.given().observations);
            #(let #patterns = #arguments;)*
            #block
        }))
    };
    let may_coast = neighbours.is_empty() && !repeats && coast::is_harmless(&function.item.block, loops.len());
    Lowered { body, loops, repeats, nests, may_coast, shared: plan.len(), kept, notes }
}

/// Element `index` of nested pairs.
pub fn nth(list: TokenStream, index: usize) -> TokenStream {
    let rest = (0..index).map(|_| quote!(.1));
    quote!(#list #(#rest)* .0)
}

#[derive(Clone, Default)]
struct Progress {
    loops: Vec<bool>,
    repeats: bool,
    /// The loops met so far that are not lowered, and whether any is inside one that is.
    other_loops: usize,
    nests: bool,
    plan: Vec<TokenStream>,
    kept: usize,
    notes: Vec<(Span, &'static str)>,
}

struct Lowerer<'a> {
    function: &'a Function,
    scope: Scope,
    progress: Progress,
    /// Nothing can be awaited inside a closure.
    in_closure: bool,
    has_own_methods: bool,
}

impl<'a> Lowerer<'a> {
    fn new(function: &'a Function) -> Self {
        let mut scope = Scope::default();
        for (index, param) in function.params.iter().enumerate() {
            scope.bind_as(&param.pattern, Binding::Param(index, param.kind));
        }
        Self { function, scope, progress: Progress::default(), in_closure: false, has_own_methods: false }
    }

    fn windows(&self) -> impl Iterator<Item = usize> {
        (0..self.function.params.len()).filter(|&index| self.function.params[index].kind == ParamKind::Window)
    }

    fn note(&mut self, span: Span, reason: &'static str) {
        // A chain is met once for each of its calls, and the outermost knows best.
        if self.progress.notes.iter().all(|(noted, _)| noted.start() != span.start()) {
            self.progress.notes.push((span, reason));
        }
    }

    /// Binds again, from `args`, the parameters that still go by their names. What is bound after a pause is not
    /// carried across it, which keeps the future small.
    fn rebind_params(&self, args: &TokenStream, wanted: impl Fn(ParamKind) -> bool) -> TokenStream {
        let params = self.function.params.iter().enumerate();
        let visible = params.filter(|(index, param)| {
            wanted(param.kind)
                && matches!(self.scope.get(&param.name), Some(Binding::Param(bound, _)) if bound == index)
        });
        let bindings = visible.map(|(index, param)| {
            let (name, value) = (&param.name, nth(args.clone(), index));
            quote!(let #name = #value;)
        });
        bindings.collect()
    }

    fn refresh(&self) -> Vec<Stmt> {
        let params = self.rebind_params(&quote!(__lane.given().args), |_| true);
        parse_quote! {
            let (__totals, __observations) = (__lane.given().totals, __lane.given().observations);
            #params
        }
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
        self.progress.other_loops += 1;
    }

    fn try_loop(&mut self, expr: &Expr) -> Option<Expr> {
        let (span, chain) = match expr {
            Expr::ForLoop(looping) => (looping.expr.span(), Chain::of_loop(self, looping)?),
            _ => (expr.span(), Chain::of_call(self, expr)?),
        };
        let lowered = match chain {
            _ if self.in_closure => Err("it is inside a closure"),
            Ok(chain) => {
                let before = self.progress.clone();
                let lowered = self.emit(chain, expr).filter(|_| self.progress.loops.len() <= MAX_LOOPS);
                self.progress.nests |= self.progress.other_loops > before.other_loops;
                if lowered.is_none() {
                    self.progress = before;
                }
                lowered.ok_or("only a function's first eight innermost loops run in lockstep")
            }
            Err(reason) => Err(reason),
        };
        lowered.inspect_err(|reason| self.note(span, reason)).ok()
    }
}

impl Scoped for Lowerer<'_> {
    fn scope(&mut self) -> &mut Scope {
        &mut self.scope
    }

    fn meaning(&self, value: &Expr) -> Binding {
        self.binding_for(value)
    }
}

impl VisitMut for Lowerer<'_> {
    fn visit_item_mut(&mut self, _: &mut Item) {}

    fn visit_block_mut(&mut self, block: &mut Block) {
        let (mark, opening) = (self.scope.open(&block.stmts), self.refresh());
        let (count, mut statements, mut any_lowered) = (block.stmts.len(), Vec::new(), false);
        for (index, mut statement) in block.stmts.drain(..).enumerate() {
            let lowered = self.lowers(|this| this.walk_statement(&mut statement));
            statements.push(statement);
            if lowered && index + 1 < count {
                statements.extend(self.refresh());
            }
            any_lowered |= lowered;
        }
        block.stmts = opening.into_iter().filter(|_| any_lowered).chain(statements).collect();
        self.scope.close(mark);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let rewritten = self.try_shared(expr).or_else(|| self.try_kept(expr)).or_else(|| self.try_row(expr));
        if let Some(rewritten) = rewritten.or_else(|| self.try_loop(expr)) {
            *expr = rewritten;
            return;
        }
        match expr {
            Expr::Closure(_) | Expr::Const(_) => {
                let outer = std::mem::replace(&mut self.in_closure, true);
                self.walk_expr(expr);
                self.in_closure = outer;
            }
            Expr::ForLoop(looping) => {
                self.visit_expr_mut(&mut looping.expr);
                self.repeating(|this| {
                    this.walk_bound(&looping.pat, Binding::Other, |this| this.visit_block_mut(&mut looping.body))
                });
            }
            Expr::While(_) | Expr::Loop(_) => self.repeating(|this| this.walk_expr(expr)),
            // Loops are numbered in the order in which they run, and an assignment starts with its right side.
            Expr::Assign(syn::ExprAssign { left, right, .. }) => {
                [right, left].into_iter().for_each(|side| self.visit_expr_mut(side))
            }
            Expr::Binary(syn::ExprBinary { left, op, right, .. }) if is_assignment(op) => {
                [right, left].into_iter().for_each(|side| self.visit_expr_mut(side));
            }
            _ => {
                self.note_stray_window(expr);
                self.walk_expr(expr);
            }
        }
    }
}

fn is_assignment(operator: &syn::BinOp) -> bool {
    let text = quote!(#operator).to_string();
    text.ends_with('=') && !matches!(text.as_str(), "==" | "!=" | "<=" | ">=")
}
