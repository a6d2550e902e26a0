//! Expressions that are known to be windows.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;
use quote::quote;
use rolling_kernels::ParamKind;
use syn::{Expr, ExprMethodCall, parse_quote};

use super::edges::{Edges, Lag, Rows};
use super::recipe::Recipe;
use super::scope::Binding;
use super::{Lowerer, nth};
use crate::parse::bare;

#[derive(Clone)]
pub enum View {
    Param(usize),
    /// Both sides are read at the same row. If either is sliced, this is inside a `Slice` that says which rows it has.
    Zip(Box<View>, Box<View>),
    /// A side of a `Zip` that is read so many rows before.
    Earlier(Box<View>, Rows),
    Map(Box<View>, Box<Expr>),
    /// Some of the rows: a window without maps that has the same ones, and where they lie.
    Slice(Box<View>, Box<Expr>, Edges),
    /// A variable, the view that it was given and, if that has maps, the recipe that was made where they were written.
    Named(Box<View>, Box<Expr>, Option<Recipe>),
}

impl View {
    fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Param(_) => Vec::new(),
            Self::Zip(left, right) => vec![left, right],
            Self::Earlier(inner, _) | Self::Map(inner, _) | Self::Slice(inner, ..) | Self::Named(inner, ..) => {
                vec![inner]
            }
        }
    }

    pub fn parts_mut(&mut self) -> Vec<&mut Self> {
        match self {
            Self::Param(_) => Vec::new(),
            Self::Zip(left, right) => vec![left, right],
            Self::Earlier(inner, _) | Self::Map(inner, _) | Self::Slice(inner, ..) | Self::Named(inner, ..) => {
                vec![inner]
            }
        }
    }

    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.parts().iter().any(|part| part.any(test))
    }

    pub fn is_sliced(&self) -> bool {
        self.any(&|view| matches!(view, Self::Slice(..)))
    }

    pub fn is_lagged(&self) -> bool {
        self.any(&|view| matches!(view, Self::Earlier(..)))
    }

    pub fn edges(&self) -> Edges {
        match self {
            Self::Param(_) => Edges::whole(),
            Self::Slice(_, _, edges) => edges.clone(),
            _ => self.parts()[0].edges(),
        }
    }

    pub fn is_mapped(&self) -> bool {
        self.any(&|view| matches!(view, Self::Map(..)))
    }

    pub fn params(&self) -> BTreeSet<usize> {
        match self {
            Self::Param(index) => [*index].into(),
            _ => self.parts().into_iter().flat_map(Self::params).collect(),
        }
    }

    /// The functions that it maps with, in the order in which they are evaluated. A variable's are in its recipe.
    pub fn maps_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Param(_) | Self::Named(..) => Vec::new(),
            Self::Zip(left, right) => left.maps_mut().into_iter().chain(right.maps_mut()).collect(),
            Self::Map(inner, map) => inner.maps_mut().into_iter().chain([&mut **map]).collect(),
            Self::Earlier(inner, _) | Self::Slice(inner, ..) => inner.maps_mut(),
        }
    }

    pub fn without_maps(&self) -> Self {
        match self {
            Self::Param(_) => self.clone(),
            Self::Zip(left, right) => Self::Zip(left.without_maps().into(), right.without_maps().into()),
            Self::Map(inner, _) => inner.without_maps(),
            Self::Earlier(inner, lag) => Self::Earlier(inner.without_maps().into(), lag.clone()),
            Self::Slice(inner, place, edges) => Self::Slice(inner.without_maps().into(), place.clone(), edges.clone()),
            Self::Named(inner, name, _) => Self::Named(inner.without_maps().into(), name.clone(), None),
        }
    }

    /// Its `Masked` value at one row, given every window's `items`. `finish` sees each largest part that has no map.
    /// If it is lagged, `__args` must be the row's history.
    pub fn row(&self, items: &TokenStream, finish: &dyn Fn(&Self, TokenStream) -> TokenStream) -> TokenStream {
        if !self.is_mapped() {
            return finish(self, self.unmapped_row(items));
        }
        match self {
            Self::Zip(left, right) => {
                // Neither side is mapped unless the pair is valid.
                let (left, right, pair) =
                    (left.row(items, finish), right.row(items, finish), self.without_maps().row(items, finish));
                quote!((if #pair.is_null() { ::rolling::Masked::null() } else { #left.zip(#right) }))
            }
            Self::Map(inner, map) => {
                let inner = inner.row(items, finish);
                quote!(#inner.map(#map))
            }
            Self::Earlier(inner, lag) => at_earlier_row(lag, &inner.row(&quote!(__items), &|_, row| row)),
            _ => self.parts()[0].row(items, finish),
        }
    }

    pub fn unmapped_row(&self, items: &TokenStream) -> TokenStream {
        match self {
            Self::Param(index) => nth(items.clone(), *index),
            Self::Earlier(inner, lag) => at_earlier_row(lag, &inner.unmapped_row(&quote!(__items))),
            _ => self
                .parts()
                .iter()
                .map(|part| part.unmapped_row(items))
                .reduce(|a, b| quote!(#a.zip(#b)))
                .unwrap_or_default(),
        }
    }

    /// What is known of its value at `step`, where that is not null.
    pub fn value_at(&self, step: &syn::Ident) -> Binding {
        match self {
            Self::Param(index) => Binding::Value(step.clone(), *index),
            Self::Zip(left, right) => Binding::Pair([left.value_at(step), right.value_at(step)].into()),
            Self::Earlier(..) | Self::Map(..) => Binding::Other,
            Self::Slice(inner, ..) | Self::Named(inner, ..) => inner.value_at(step),
        }
    }

    /// A window that covers the same rows.
    pub fn place(&self) -> Expr {
        match self {
            Self::Param(index) => Expr::Verbatim(nth(quote!(__turn.given().args), *index)),
            Self::Named(_, name, _) if self.is_sliced() => (**name).clone(),
            Self::Slice(_, place, _) => (**place).clone(),
            _ => self.parts()[0].place(),
        }
    }
}

/// Evaluates `row` with the `__args` and `__items` of the row that is `lag` earlier.
pub fn at_earlier_row(lag: &Rows, row: &TokenStream) -> TokenStream {
    quote!(({ let (__args, __items) = <Self::Params as ::rolling::generated::Params>::earlier(__args, #lag); #row }))
}

/// Binds `__args` to the history of a loop's step.
pub fn history(step: &syn::Ident) -> TokenStream {
    let history = quote!(<Self::Params as ::rolling::generated::Params>::history);
    quote!(let __args = unsafe { #history(__turn.given().args, #step.position) };)
}

/// `expr` as a call of `method` with `count` arguments.
pub fn call_of<'e>(expr: &'e Expr, method: &str, count: usize) -> Option<&'e ExprMethodCall> {
    match bare(expr) {
        Expr::MethodCall(call) if call.method == method && call.args.len() == count => Some(call),
        _ => None,
    }
}

/// `None` if the distance between the two sides' rows is not known.
fn zip(left: Box<View>, right: Box<View>) -> Option<View> {
    if !left.is_sliced() && !right.is_sliced() {
        return Some(View::Zip(left, right));
    }
    let ((lag, edges), (left_place, right_place)) = (left.edges().zip(&right.edges())?, (left.place(), right.place()));
    let pairs = match lag {
        Lag::None => View::Zip(left, right),
        Lag::Left(lag) => View::Zip(View::Earlier(left, lag).into(), right),
        Lag::Right(lag) => View::Zip(left, View::Earlier(right, lag).into()),
    };
    Some(View::Slice(pairs.into(), parse_quote!(#left_place.zip(#right_place)), edges))
}

impl Lowerer<'_> {
    pub fn view(&self, expr: &Expr) -> Option<View> {
        match (self.scope.of(expr), bare(expr)) {
            (Some(Binding::Param(index, ParamKind::Window)), _) => Some(View::Param(*index)),
            (Some(Binding::View(view, recipe)), name) => {
                Some(View::Named(view.clone().into(), name.clone().into(), recipe.clone()))
            }
            (Some(Binding::Narrowing(view)), name) => Some(View::Named(view.clone().into(), name.clone().into(), None)),
            (_, Expr::MethodCall(call)) if call.args.len() == 1 && call.turbofish.is_none() => {
                let (inner, argument) = (Box::new(self.view(&call.receiver)?), &call.args[0]);
                match call.method.to_string().as_str() {
                    // Any other expression would have to be evaluated once, and in its turn.
                    "map" if matches!(bare(argument), Expr::Closure(_) | Expr::Path(_)) => {
                        Some(View::Map(inner, argument.clone().into()))
                    }
                    "slice" => {
                        let (place, edges) = (inner.place(), self.edges_of_slice(&inner.edges(), argument));
                        Some(View::Slice(inner, parse_quote!(#place.slice(#argument)), edges))
                    }
                    "pairs" => {
                        let (place, lag) = (inner.place(), self.rows(argument)?);
                        let edges = inner.edges().of_pairs(&lag);
                        let pairs = View::Zip(View::Earlier(inner.clone(), lag).into(), inner);
                        Some(View::Slice(pairs.into(), parse_quote!(#place.pairs(#argument)), edges))
                    }
                    "zip" => zip(inner, self.view(argument)?.into()),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    pub fn is_window(&self, expr: &Expr) -> bool {
        self.view(expr).is_some() || self.scope.of(expr).is_some_and(Binding::is_window)
    }

    /// A view of the whole window whose evaluation can be skipped.
    pub fn plain_view(&self, expr: &Expr) -> Option<View> {
        self.view(expr).filter(|view| !view.is_sliced() && !view.is_mapped())
    }

    pub fn covers_all(&self, view: &View) -> bool {
        view.params().into_iter().eq(self.windows())
    }

    pub fn is_len(&self, expr: &Expr) -> bool {
        matches!(self.scope.of(expr), Some(Binding::Len))
            || call_of(expr, "len", 0).is_some_and(|call| self.plain_view(&call.receiver).is_some())
    }

    pub fn binding_for(&self, value: &Expr) -> Binding {
        match self.view(value) {
            Some(view) if !view.is_mapped() => Binding::View(view, None),
            _ if self.is_len(value) => Binding::Len,
            _ => match call_of(value, "get", 0).and_then(|call| self.scope.of(&call.receiver)) {
                Some(Binding::Masked(value)) => Binding::Optional(value.clone()),
                _ => (self.cursor(value).map(Binding::RowIndex))
                    .or_else(|| self.room(value).map(Binding::Index))
                    .or_else(|| self.binding_for_holder(value))
                    .unwrap_or(Binding::Other),
            },
        }
    }

    /// A view's value at the row of `step`.
    pub fn row_at(&self, view: &View, step: &syn::Ident) -> TokenStream {
        let row = view.row(&quote!(#step.items), &|part, row| {
            // Drivers branch on `observed`, so going by it makes validity a constant.
            if self.covers_all(part) && !part.is_lagged() {
                quote!((if #step.observed { #row } else { ::rolling::Masked::null() }))
            } else {
                row
            }
        });
        let history = history(step);
        if view.is_lagged() { quote!(({ #history #row })) } else { row }
    }
}
