//! Moves the costly parts of a loop's body that depend on its value alone into the plan, where they are computed once
//! for each row instead of once for each window.

use std::collections::BTreeMap;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Expr, Ident, parse_quote};

use super::Lowerer;
use super::recipe::{Recipe, meaning_in_plan};
use super::scope::Binding;
use super::tables::picked;
use super::view::View;
use crate::analyse::harmless::{Meaning, Ty};
use crate::analyse::names::words;
use crate::parse::{bare, is_assignment};

/// The methods of `Float` that take much longer than reading a table.
const COSTLY: &[&str] = &[
    "sqrt", "cbrt", "hypot", "powf", "exp", "exp2", "exp_m1", "ln", "ln_1p", "log", "log2", "log10", "sin", "cos",
    "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf", "erfc", "gamma",
    "ln_gamma",
];

pub fn has_costly_call(code: &Expr) -> bool {
    words(code).iter().any(|word| COSTLY.contains(&word.as_str()))
}

/// What a piece of arithmetic is made of.
#[derive(Default)]
struct Parts {
    /// The names that stand for a window's value, and that window's parameter.
    values: BTreeMap<Ident, usize>,
    step: Option<Ident>,
    is_costly: bool,
    /// Whether it names an item, which the same words could fail to name elsewhere.
    has_items: bool,
}

impl Lowerer<'_> {
    pub fn try_hoisted(&mut self, expr: &Expr) -> Option<Expr> {
        let mut parts = Parts::default();
        if !self.is_arithmetic(expr, &mut parts) || !parts.is_costly {
            return None;
        }
        let around = |name: &Ident| match parts.values.get(name) {
            Some(&param) => self.elements[param].clone().map_or_else(Meaning::Unavailable, Meaning::Available),
            None => meaning_in_plan(&self.scope, &self.elements, name),
        };
        self.analysis.value(expr, &around).ok().filter(|ty| *ty == Ty::Float)?;
        let windows = parts.values.values().map(|&param| View::Param(param));
        let windows = windows.reduce(|left, right| View::Zip(left.into(), right.into()))?;
        let names = parts.values.keys().map(ToTokens::to_token_stream).reduce(|left, right| quote!((#left, #right)));
        let row = windows.unmapped_row(&quote!(__items));
        let row = quote!(#row.map(|#names| #expr));
        let key = (!parts.has_items).then(|| row.to_string());
        let value = self.read_hoisted(&windows, &Recipe::unchecked(row, Ty::Float), key, &parts.step?);
        // The branch that is never taken gives the result its type.
        Some(parse_quote!((if false { #expr } else #value)))
    }

    /// Adds a table of the recipe's values to the plan, and gives a block that reads it at `step`. That row must be valid
    /// in `windows`.
    pub fn read_hoisted(&mut self, windows: &View, recipe: &Recipe, key: Option<String>, step: &Ident) -> TokenStream {
        let closure = self.recipe_closure(recipe, &quote!(::rolling::generated::Inferred::NEW));
        let (values, known) = (picked(windows, closure, true), self.progress.plan.len());
        let (key, hoisted) = (key.map(|key| format!("{key} hoisted")), quote!(::rolling::generated::hoisted));
        let (entry, table) = self.entry_in_place(key, quote!(#hoisted::<Self::Params, _>(#values)));
        self.progress.hoisted += self.progress.plan.len() - known;
        quote!({ #entry ::rolling::generated::HoistedValues::at(#table, #step) })
    }

    /// Whether `expr` has no more than operators and methods, and takes its values from one step of a loop.
    fn is_arithmetic(&self, expr: &Expr, parts: &mut Parts) -> bool {
        match bare(expr) {
            Expr::Lit(_) => true,
            Expr::Unary(syn::ExprUnary { expr, .. }) => self.is_arithmetic(expr, parts),
            Expr::Cast(cast) => {
                crate::analyse::names::is_primitive(&cast.ty.to_token_stream().to_string())
                    && self.is_arithmetic(&cast.expr, parts)
            }
            Expr::Binary(binary) => {
                !is_assignment(&binary.op)
                    && self.is_arithmetic(&binary.left, parts)
                    && self.is_arithmetic(&binary.right, parts)
            }
            Expr::MethodCall(call) => {
                parts.is_costly |= COSTLY.iter().any(|name| call.method == name);
                call.turbofish.is_none()
                    && call.args.iter().chain([&*call.receiver]).all(|part| self.is_arithmetic(part, parts))
            }
            Expr::Path(name) => match self.scope.of(expr) {
                Some(Binding::Value(step, param)) => {
                    parts.values.insert(name.path.segments[0].ident.clone(), *param);
                    parts.step.get_or_insert_with(|| step.clone()) == step
                }
                binding => {
                    let is_own_name = |index: usize| name.path.is_ident(&self.function.params[index].name);
                    parts.has_items |= !matches!(binding, Some(&Binding::Param(index, _)) if is_own_name(index));
                    true
                }
            },
            _ => false,
        }
    }
}
