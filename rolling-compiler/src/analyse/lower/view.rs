//! Expressions that are known to be windows.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;
use quote::quote;
use rolling_kernels::ParamKind;
use syn::{Expr, ExprMethodCall, parse_quote};

use super::recipe::Recipe;
use super::scope::Binding;
use super::{Lowerer, nth};
use crate::parse::bare;

#[derive(Clone)]
pub enum View {
    Param(usize),
    /// Neither side is sliced.
    Zip(Box<View>, Box<View>),
    Map(Box<View>, Box<Expr>),
    Slice(Box<View>, Box<Expr>),
    /// A variable, the view that it was given and, if that has maps, the recipe that was made where they were written.
    Named(Box<View>, Box<Expr>, Option<Recipe>),
}

impl View {
    fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Param(_) => Vec::new(),
            Self::Zip(left, right) => vec![left, right],
            Self::Map(inner, _) | Self::Slice(inner, _) | Self::Named(inner, ..) => vec![inner],
        }
    }

    pub fn parts_mut(&mut self) -> Vec<&mut Self> {
        match self {
            Self::Param(_) => Vec::new(),
            Self::Zip(left, right) => vec![left, right],
            Self::Map(inner, _) | Self::Slice(inner, _) | Self::Named(inner, ..) => vec![inner],
        }
    }

    fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.parts().iter().any(|part| part.any(test))
    }

    pub fn is_sliced(&self) -> bool {
        self.any(&|view| matches!(view, Self::Slice(..)))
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
            Self::Slice(inner, _) => inner.maps_mut(),
        }
    }

    pub fn without_maps(&self) -> Self {
        match self {
            Self::Param(_) => self.clone(),
            Self::Zip(left, right) => Self::Zip(left.without_maps().into(), right.without_maps().into()),
            Self::Map(inner, _) => inner.without_maps(),
            Self::Slice(inner, range) => Self::Slice(inner.without_maps().into(), range.clone()),
            Self::Named(inner, name, _) => Self::Named(inner.without_maps().into(), name.clone(), None),
        }
    }

    /// Its `Masked` value at one row, given every window's `items`. `finish` sees each largest part that has no map.
    pub fn row(&self, items: &TokenStream, finish: &impl Fn(&Self, TokenStream) -> TokenStream) -> TokenStream {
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
            _ => self.parts()[0].row(items, finish),
        }
    }

    pub fn unmapped_row(&self, items: &TokenStream) -> TokenStream {
        match self {
            Self::Param(index) => nth(items.clone(), *index),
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
            Self::Map(..) => Binding::Other,
            Self::Slice(inner, _) | Self::Named(inner, ..) => inner.value_at(step),
        }
    }

    /// A window that covers the same rows.
    pub fn place(&self) -> Expr {
        match self {
            Self::Param(index) => Expr::Verbatim(nth(quote!(__turn.given().args), *index)),
            Self::Named(_, name, _) if self.is_sliced() => (**name).clone(),
            Self::Slice(inner, range) => {
                let inner = inner.place();
                parse_quote!(#inner.slice(#range))
            }
            _ => self.parts()[0].place(),
        }
    }
}

/// `expr` as a call of `method` with `count` arguments.
pub fn call_of<'e>(expr: &'e Expr, method: &str, count: usize) -> Option<&'e ExprMethodCall> {
    match bare(expr) {
        Expr::MethodCall(call) if call.method == method && call.args.len() == count => Some(call),
        _ => None,
    }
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
                    "slice" => Some(View::Slice(inner, argument.clone().into())),
                    "zip" => Some(View::Zip(inner, self.view(argument)?.into())).filter(|view| !view.is_sliced()),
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
        view.row(&quote!(#step.items), &|part, row| {
            // Drivers branch on `observed`, so going by it makes validity a constant.
            if self.covers_all(part) {
                quote!((if #step.observed { #row } else { ::rolling::Masked::null() }))
            } else {
                row
            }
        })
    }
}
