//! A *recipe* is a closure that makes one row's value of a mapped window, from the function's scalars and that row of
//! each column. It is how the plan computes such values ahead of the rows that ask for them.
//!
//! It holds copies of the user's maps. It is written where they are, so that its names mean what theirs do, and its
//! type is tied to that of their window. See `rolling_kernels::Inferred`.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use rolling_kernels::ParamKind;
use syn::spanned::Spanned;
use syn::{Expr, Stmt, parse_quote};

use super::Lowerer;
use super::scope::{Binding, Scope};
use super::view::View;
use crate::analyse::harmless::{Doubt, Meaning, Ty};

#[derive(Clone)]
pub struct Recipe {
    /// The row's `Masked` value, as an expression of `__args` and `__items`.
    row: TokenStream,
    /// Whether it runs checked copies, and so gives an `Option` of the value.
    pub is_checked: bool,
    ty: Ty,
}

impl Recipe {
    pub fn unchecked(row: TokenStream, ty: Ty) -> Self {
        Self { row, is_checked: false, ty }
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

/// What a name means to code that runs in the plan, where only scalars and slices have values.
pub fn meaning_in_plan(scope: &Scope, elements: &[Result<Ty, Doubt>], name: &Ident) -> Meaning {
    let available = |ty: Result<Ty, Doubt>| ty.map_or_else(Meaning::Unavailable, Meaning::Available);
    match scope.get(name) {
        None | Some(Binding::Declared) => Meaning::Declared,
        Some(&Binding::Param(index, ParamKind::Scalar)) => available(elements[index].clone()),
        Some(&Binding::Param(index, ParamKind::Slice)) => available(elements[index].clone().map(Ty::slice_of)),
        Some(Binding::Inner(Some(ty))) => Meaning::Constant(ty.clone()),
        Some(Binding::Inner(None)) => Meaning::Unavailable("it uses an item that is declared in an inner block"),
        Some(_) => Meaning::Unavailable("it depends on the row's own variables"),
    }
}

impl Lowerer<'_> {
    pub fn recipe(&mut self, view: &View) -> Result<Recipe, Doubt> {
        Ok(match view {
            View::Param(index) => {
                Recipe::unchecked(view.unmapped_row(&quote!(__items)), self.elements[*index].clone()?)
            }
            View::Slice(..) => return Err("it reduces a part of the window"),
            View::Named(_, _, Some(recipe)) => recipe.clone(),
            View::Named(inner, _, None) => self.recipe(inner)?,
            View::Zip(left, right) => {
                let (mut left, mut right) = (self.recipe(left)?, self.recipe(right)?);
                let is_checked = left.is_checked || right.is_checked;
                if is_checked {
                    (left, right) = (left.checked(), right.checked());
                }
                let (Recipe { row: a, ty: left, .. }, Recipe { row: b, ty: right, .. }) = (left, right);
                let pairs = Recipe { row: quote!(#a.zip(#b)), is_checked, ty: Ty::Tuple(vec![left, right]) };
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
                Recipe { is_checked, ty: early.output, ..inner.mapped(function) }
            }
        })
    }

    /// Binds the scalars and slices from `__args`, under the names that they have here.
    pub fn scalars(&self) -> TokenStream {
        self.rebind_params(&quote!(__args), |param| !param.kind.is_column())
    }

    /// The recipe as a closure. `values` is the `Inferred` of the window's values.
    pub fn recipe_closure(&self, recipe: &Recipe, values: &TokenStream) -> TokenStream {
        let (row, scalars, optional) = (&recipe.row, self.scalars(), recipe.is_checked.then(|| quote!(.optional())));
        quote!(#values #optional.recipe::<Self::Params, _>(#[inline(always)] move |__args, __items| { #scalars #row }))
    }

    /// For a `let` of a mapped window that could be shared: adds the statements that make its recipe, and gives what its
    /// name will mean.
    pub fn name_mapped_window(&mut self, value: &mut Expr, preparations: &mut Vec<Stmt>) -> Option<Binding> {
        let view = self.view(value).filter(View::is_mapped)?;
        let recipe = self.recipe(&view).inspect_err(|doubt| self.note(value.span(), doubt)).ok()?;
        self.progress.recipes += 1;
        let [values, name] = ["values", "recipe"].map(|role| format_ident!("__{role}_{}", self.progress.recipes));
        let closure = self.recipe_closure(&recipe, &quote!(#values));
        preparations.push(parse_quote!(let #values = ::rolling::generated::Inferred::NEW;));
        preparations.push(parse_quote!(let #name = #closure;));
        *value = parse_quote!(#values.window(#value));
        Some(Binding::View(view, Some(Recipe { row: quote!(#name(__args, __items)), ..recipe })))
    }
}
