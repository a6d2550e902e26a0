//! Moves a window's reductions and quantiles out into the plan, where neighbouring rows share their work.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use rolling_core::engine::ParamKind;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::visit_mut::VisitMut;
use syn::{Expr, ExprMethodCall, parse_quote};

use super::scope::Binding;
use super::view::View;
use super::{Lowerer, nth};

/// The reduction that a method of `Window` stands for.
pub fn reduction_of(call: &ExprMethodCall) -> Option<Expr> {
    let reduction = match (call.method.to_string().as_str(), call.args.len()) {
        ("reduce", 1) if call.turbofish.is_none() => return Some(call.args[0].clone()),
        ("sum", 0) => quote!(Sum),
        ("product", 0) => quote!(Product),
        ("mean", 0) => quote!(Mean),
        ("min", 0) => quote!(Min),
        ("max", 0) => quote!(Max),
        ("argmin", 0) => quote!(ArgMin),
        ("argmax", 0) => quote!(ArgMax),
        ("var", 0) => quote!(Var::default()),
        ("std", 0) => quote!(Std::default()),
        ("skew", 0) => quote!(Skew),
        ("kurt", 0) => quote!(Kurt),
        ("cov", 0) => quote!(Cov::default()),
        ("corr", 0) => quote!(Corr),
        _ => return None,
    };
    Some(parse_quote!(::rolling::reduce::#reduction))
}

fn is_ranked(call: &ExprMethodCall) -> bool {
    matches!((call.method.to_string().as_str(), call.args.len()), ("median" | "rank", 0) | ("quantile", 1))
}

impl Lowerer<'_> {
    pub fn try_shared(&mut self, expr: &Expr) -> Option<Expr> {
        let Expr::MethodCall(call) = expr else { return None };
        let (view, method) = (self.view(&call.receiver)?, &call.method);
        if method == "count" && call.args.is_empty() {
            return self.is_shareable(&view).then(|| self.count(&view, &call.receiver));
        }
        let reduction = reduction_of(call);
        if reduction.is_none() && !is_ranked(call) {
            return None;
        }
        if !self.is_shareable(&view) || reduction.as_ref().is_some_and(|reduction| !self.is_uniform(reduction)) {
            let reason = if view.is_sliced() {
                "it reduces a part of the window"
            } else {
                "it depends on the row's own variables"
            };
            self.note(expr.span(), reason);
            return None;
        }
        if let Some(reduction) = reduction {
            let total = self.fold(&view, &reduction);
            let finish = quote_spanned!(method.span()=> .finish());
            return Some(parse_quote!(#total #finish));
        }
        let values = self.values(&view);
        let total = self.entry(quote!(::rolling::engine::ranking::<Self::Params, _>(#values)));
        let count = self.count(&view, &call.receiver);
        let mut argument: Option<Expr> = match method.to_string().as_str() {
            "rank" => Some(call.receiver.clone()).map(|window| parse_quote!(#window.last())),
            _ => call.args.first().cloned(),
        };
        argument.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
        Some(parse_quote!(::rolling::engine::#method(#total, #count, #argument)))
    }

    /// Whether the view is the whole window, and its values are the same for every row that sees them.
    pub fn is_shareable(&self, view: &View) -> bool {
        match view {
            View::Param(_) => true,
            View::Zip(left, right) => self.is_shareable(left) && self.is_shareable(right),
            View::Map(inner, map) => self.is_shareable(inner) && self.is_uniform(map),
            View::Slice(..) => false,
            // Its maps were checked when it was named.
            View::Named(inner, _) => !inner.is_sliced(),
        }
    }

    /// Whether `expr` can be evaluated anywhere, from the scalars and slices alone.
    fn is_uniform(&self, expr: &Expr) -> bool {
        let mut jumps = Jumps(false);
        jumps.visit_expr(expr);
        let is_uniform = |used: &Binding| matches!(used, Binding::Param(_, kind) if !kind.is_column());
        !jumps.0 && self.scope.captures(expr).iter().all(is_uniform)
    }

    /// Binds the scalars and slices from `__args`, under the names that the parameters have.
    fn uniform_params(&self) -> TokenStream {
        Lowerer::new(self.function).rebind_params(&quote!(__args), |kind| !ParamKind::is_column(kind))
    }

    fn count(&mut self, view: &View, window: &Expr) -> Expr {
        if self.covers_all(view) {
            return parse_quote!(::core::convert::identity(__observations));
        }
        // Beside a loop, counting bits costs nothing. Beside reductions alone, it is all that grows with the window.
        let mut reductions = Reductions(false);
        reductions.visit_block(&self.function.item.block);
        if !reductions.0 {
            return parse_quote!(#window.count());
        }
        let total = self.fold(&view.without_maps(), &parse_quote!(::rolling::reduce::Count));
        parse_quote!(#total.finish().unwrap_or(0))
    }

    pub fn values(&self, view: &View) -> TokenStream {
        let (row, params) = (view.row(&quote!(__items), &|_, row| row), self.uniform_params());
        let (sources, kept) = (view.params().iter().map(|param| 1u32 << param).sum::<u32>(), view.is_mapped());
        quote!(::rolling::engine::picked::<Self::Params, _, _, #sources, #kept>(#[inline(always)] |__args, __items| { #params #row }))
    }

    fn fold(&mut self, view: &View, reduction: &Expr) -> TokenStream {
        let (values, params) = (self.values(view), self.uniform_params());
        self.entry(quote!(::rolling::engine::fold::<Self::Params, _, _, _>(#values, #[inline(always)] |__args| { #params #reduction })))
    }

    /// Adds an entry to the plan, unless it has the same one, and gives the row's total for it.
    pub fn entry(&mut self, entry: TokenStream) -> TokenStream {
        let (plan, text) = (&mut self.progress.plan, entry.to_string());
        let index = plan.iter().position(|known| known.to_string() == text).unwrap_or_else(|| {
            plan.push(entry);
            plan.len() - 1
        });
        nth(quote!(__totals), index)
    }
}

/// Finds control flow that leaves an expression.
struct Jumps(bool);

impl Visit<'_> for Jumps {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Closure(_) => {}
            Expr::Return(_) | Expr::Try(_) | Expr::Break(_) | Expr::Continue(_) => self.0 = true,
            _ => visit::visit_expr(self, expr),
        }
    }
}

/// Finds a call that may be a window's reduction.
struct Reductions(bool);

impl Visit<'_> for Reductions {
    fn visit_expr_method_call(&mut self, call: &ExprMethodCall) {
        self.0 |= is_ranked(call) || reduction_of(call).is_some();
        visit::visit_expr_method_call(self, call);
    }
}
