//! A *recipe* is a closure that makes one row's value of a mapped window, from the function's scalars and that row of
//! each column. It is how the plan computes such values ahead of the rows that ask for them.
//!
//! It holds copies of the user's maps. It is written where they are, so that its names mean what theirs do, and its
//! type is tied to that of their window. See `rolling_kernels::Inferred`.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use rolling_kernels::ParamKind;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Expr, Stmt, parse_quote};

use super::Lowerer;
use super::hoist::has_costly_call;
use super::restate::free_names;
use super::scope::{Binding, Scope};
use super::view::{View, at_earlier_row, history};
use crate::analyse::harmless::{Doubt, Meaning, Ty};
use crate::analyse::names::word;

#[derive(Clone)]
pub struct Recipe {
    /// The row's `Masked` value, as an expression of `__args` and `__items`.
    row: TokenStream,
    /// Whether it runs checked copies, and so gives an `Option` of the value.
    pub is_checked: bool,
    ty: Ty,
    /// Whether it takes much longer than reading a table.
    is_costly: bool,
}

impl Recipe {
    pub fn unchecked(row: TokenStream, ty: Ty) -> Self {
        Self { row, is_checked: false, ty, is_costly: false }
    }

    /// The same values in the form that checked ones have.
    pub fn checked(self) -> Self {
        if self.is_checked {
            self
        } else {
            Self { is_checked: true, ..self.mapped(quote!(::core::option::Option::Some)) }
        }
    }

    /// Tells apart the recipes that have names.
    pub fn key(&self) -> String {
        self.row.to_string()
    }

    fn mapped(self, function: TokenStream) -> Self {
        let row = self.row;
        Self { row: quote!(#row.map(#function)), ..self }
    }
}

/// What a name means to code that runs in the plan, where only scalars, slices and uniform locals have values.
pub fn meaning_in_plan(scope: &Scope, elements: &[Result<Ty, Doubt>], name: &Ident) -> Meaning {
    let available = |ty: Result<Ty, Doubt>| ty.map_or_else(Meaning::Unavailable, Meaning::Available);
    match scope.get(name) {
        None | Some(Binding::Declared) => Meaning::Declared,
        Some(&Binding::Param(index, ParamKind::Scalar)) => available(elements[index].clone()),
        Some(&Binding::Param(index, ParamKind::Slice)) => available(elements[index].clone().map(Ty::slice_of)),
        Some(Binding::Uniform(local)) => Meaning::Available(local.ty.clone()),
        Some(Binding::Inner(Some(ty))) => Meaning::Constant(ty.clone()),
        Some(Binding::Inner(None)) => Meaning::Unavailable(
            "it uses an item that is declared in an inner block; declare it at the top of the function",
        ),
        Some(_) => Meaning::Unavailable(
            "it depends on the row's own variables, or on a local that is `mut` or could panic; where the algebra allows, apply those to the reduction's result",
        ),
    }
}

impl Lowerer<'_> {
    pub fn recipe(&mut self, view: &View) -> Result<Recipe, Doubt> {
        Ok(match view {
            View::Param(index) => {
                Recipe::unchecked(view.unmapped_row(&quote!(__items)), self.elements[*index].clone()?)
            }
            View::Earlier(inner, lag) => {
                let inner = self.recipe(inner)?;
                Recipe { row: at_earlier_row(lag, &inner.row), ..inner }
            }
            View::Named(_, _, Some(recipe)) => recipe.clone(),
            View::Slice(inner, ..) | View::Named(inner, _, None) => self.recipe(inner)?,
            View::Zip(left, right) => {
                let (mut left, mut right) = (self.recipe(left)?, self.recipe(right)?);
                let (is_checked, is_costly) = (left.is_checked || right.is_checked, left.is_costly || right.is_costly);
                if is_checked {
                    (left, right) = (left.checked(), right.checked());
                }
                let (Recipe { row: a, ty: left, .. }, Recipe { row: b, ty: right, .. }) = (left, right);
                let pairs = Recipe { row: quote!(#a.zip(#b)), is_checked, ty: Ty::Tuple(vec![left, right]), is_costly };
                if is_checked {
                    pairs.mapped(quote!(|__pair| ::core::option::Option::zip(__pair.0, __pair.1)))
                } else {
                    pairs
                }
            }
            View::Map(inner, map) => {
                let inner = self.recipe(inner)?;
                let around = |name: &Ident| meaning_in_plan(&self.scope, &self.elements, name);
                let early = self.analysis.function(map, inner.ty.clone(), &around)?;
                let (function, is_checked) = (early.function, inner.is_checked || early.is_checked);
                let function = match (inner.is_checked, early.is_checked) {
                    (false, _) => quote!(#function),
                    (true, false) => quote!(|__checked| ::core::option::Option::map(__checked, #function)),
                    (true, true) => quote!(|__checked| ::core::option::Option::and_then(__checked, #function)),
                };
                let is_costly = inner.is_costly || has_costly_call(map);
                Recipe { is_checked, ty: early.output, is_costly, ..inner.mapped(function) }
            }
        })
    }

    /// Binds the scalars, slices and uniform locals from `__args`, under the names that they have here.
    pub fn scalars(&self) -> TokenStream {
        let (params, locals) =
            (self.rebind_params(&quote!(__args), |_, kind| !kind.is_column()), self.rebind_uniforms());
        quote!(#params #locals)
    }

    /// The recipe as a closure. `values` is the `Inferred` of the window's values.
    pub fn recipe_closure(&self, recipe: &Recipe, values: &TokenStream) -> TokenStream {
        let (row, scalars, optional) = (&recipe.row, self.scalars(), recipe.is_checked.then(|| quote!(.optional())));
        quote!(#values #optional.recipe::<Self::Params, _>(#[inline(always)] move |__args, __items| { #scalars #row }))
    }

    /// For a `let` of a mapped window: adds the statements that make its recipe, if it could be shared, and gives what
    /// its name will mean.
    pub fn name_mapped_window(&mut self, value: &mut Expr, preparations: &mut Vec<Stmt>) -> Option<Binding> {
        let mut window = value.clone();
        self.remake_windows(&mut window);
        let view = self.view(&window).filter(View::is_mapped)?;
        let recipe = self.recipe(&view).ok();
        if recipe.is_none() && !self.can_be_remade(&window) {
            let reason = "this mapped window is made with a variable that may change, or near a destructor, so it is \
                walked as written; write the `map` where the window is used";
            self.note(value.span(), reason);
            return None;
        }
        self.progress.recipes += 1;
        let [values, name] = ["values", "recipe"].map(|role| format_ident!("__{role}_{}", self.progress.recipes));
        preparations.push(parse_quote!(let #values = ::rolling::generated::Inferred::NEW;));
        value.clone_from(&window);
        let binding = match recipe {
            Some(recipe) => {
                let closure = self.recipe_closure(&recipe, &quote!(#values));
                preparations.push(parse_quote!(let #name = #closure;));
                self.capture_by_value(value);
                Binding::View(view, Some(Recipe { row: quote!(#name(__args, __items)), ..recipe }))
            }
            None => {
                self.visit_expr_mut(value);
                Binding::Remade(parse_quote!(#window.map(move |__value| #values.value(__value))), self.scope.mark())
            }
        };
        *value = parse_quote!(#values.window(#value));
        Some(binding)
    }

    /// Makes a window's maps copy the numbers that they use. If they borrowed them, a window that is kept across a pause
    /// would point into the future, and so keep it out of registers.
    fn capture_by_value(&self, window: &mut Expr) {
        let Expr::MethodCall(call) = window else { return };
        self.capture_by_value(&mut call.receiver);
        for argument in &mut call.args {
            let free = free_names(argument);
            let is_copy = |(name, binding): (&Ident, &Binding)| match binding {
                Binding::Uniform(local) if local.ty.is_number() => true,
                _ => matches!(binding, Binding::Param(..)) || !free.contains(&word(name)),
            };
            match argument {
                Expr::Closure(closure) if self.scope.variables().all(is_copy) => {
                    closure.capture = Some(parse_quote!(move))
                }
                _ => self.capture_by_value(argument),
            }
        }
    }

    /// Turns each variable with a recipe into a map that gives the value at `step`: from a table if it is costly, and
    /// otherwise by calling the recipe.
    pub fn read_named_maps(&mut self, view: &mut View, step: &Ident) {
        let (inner, name, recipe) = match view {
            View::Named(inner, name, Some(recipe)) => (inner, name, recipe),
            View::Earlier(inner, _) => return call_recipes(inner),
            _ => return view.parts_mut().into_iter().for_each(|part| self.read_named_maps(part, step)),
        };
        let (rows, row) = (inner.without_maps(), &recipe.row);
        let value = if recipe.is_costly && !recipe.is_checked && recipe.ty == Ty::Float {
            self.read_hoisted(&rows, recipe, Some(recipe.key()), step)
        } else {
            let args = if rows.is_lagged() { history(step) } else { quote!(let __args = __turn.given().args;) };
            let made = quote!({ #args let __items = #step.items; #row.get().unwrap() });
            // A value whose check fails is computed as written.
            if recipe.is_checked {
                quote!((#made).unwrap_or_else(|| #name.at(#step.offset - #name.offsets().start).get().unwrap()))
            } else {
                made
            }
        };
        *view = View::Map(rows.into(), Expr::Verbatim(quote!(|_| #value)).into());
    }
}

/// Like `read_named_maps`, for a view that is read at the row of `__args` and `__items`. No recipe may be checked.
fn call_recipes(view: &mut View) {
    let View::Named(inner, _, Some(Recipe { row, .. })) = view else {
        return view.parts_mut().into_iter().for_each(call_recipes);
    };
    *view = View::Map(inner.without_maps().into(), Expr::Verbatim(quote!(|_| #row.get().unwrap())).into());
}
