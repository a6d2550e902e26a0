//! Rough types: enough to tell which operation a name or an operator stands for. None has a destructor, and all may be
//! sent to another thread.

use syn::punctuated::Punctuated;
use syn::{Expr, Generics, Token, Type, TypeParamBound, WherePredicate};

use super::Doubt;
use super::declarations::{Level, Own};
use super::paths::Target;
use super::walk::Walk;
use crate::analyse::names::{INTEGERS, last_word, word};
use crate::parse::{named_type, type_arguments, ungrouped};

pub const UNKNOWN_TYPE: Doubt = "it uses a type that is not known to be plain data";

#[derive(Clone, Debug, PartialEq)]
pub enum Ty {
    Float,
    Integer,
    /// A type parameter that may be either.
    Number,
    Bool,
    /// A `Date` or a `Timestamp`.
    Time,
    /// Something that can only be copied and compared.
    Plain,
    /// Nothing is known, so it can only be passed on: the result of `into()`, or what a `None` would hold.
    Inferred,
    Tuple(Vec<Ty>),
    /// An array or a slice, and its length if that is a literal.
    Array(Box<Ty>, Option<usize>),
    Ref(Box<Ty>),
    Option(Box<Ty>),
    Masked(Box<Ty>),
    Window(Box<Ty>),
    /// An iterator that has few items, or no more than an array or a window that it came from.
    Iter(Box<Ty>),
    /// A range, which may be very long.
    Range(Box<Ty>),
    /// One of the built-in reductions.
    Reduction,
    /// A struct or an enum of the marked item, and its type arguments.
    Own(Own, Vec<Ty>),
}

impl Ty {
    pub const UNIT: Self = Self::Tuple(Vec::new());

    pub fn slice_of(element: Self) -> Self {
        Self::Ref(Self::Array(element.into(), None).into())
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Float | Self::Integer | Self::Number)
    }

    /// Whether its values are sure to borrow nothing.
    pub fn is_owned(&self) -> bool {
        match self {
            Self::Float | Self::Integer | Self::Number | Self::Bool | Self::Time | Self::Reduction => true,
            Self::Tuple(parts) | Self::Own(_, parts) => parts.iter().all(Self::is_owned),
            Self::Array(item, _) | Self::Option(item) | Self::Masked(item) => item.is_owned(),
            Self::Plain | Self::Inferred | Self::Ref(_) | Self::Window(_) | Self::Iter(_) | Self::Range(_) => false,
        }
    }

    /// The type behind any references, and their number.
    pub fn peeled(self) -> (Self, usize) {
        let Self::Ref(inner) = self else { return (self, 0) };
        let (ty, references) = inner.peeled();
        (ty, references + 1)
    }

    /// What is known from two views of one type.
    pub fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Inferred, known) => known,
            (Self::Tuple(a), Self::Tuple(b)) => Self::Tuple(a.into_iter().zip(b).map(|(a, b)| a.join(b)).collect()),
            // Arrays of two lengths meet as a slice.
            (Self::Array(a, n), Self::Array(b, m)) => Self::Array(a.join(*b).into(), n.filter(|_| n == m)),
            (Self::Ref(a), Self::Ref(b)) => Self::Ref(a.join(*b).into()),
            (Self::Option(a), Self::Option(b)) => Self::Option(a.join(*b).into()),
            (Self::Masked(a), Self::Masked(b)) => Self::Masked(a.join(*b).into()),
            (known, _) => known,
        }
    }

    /// A type as it is written out, with its `_`s filled in from that of the value. The value may have been coerced.
    pub fn stated_for(self, value: Self) -> Self {
        match (self, value) {
            (stated @ (Self::Ref(_) | Self::Array(..)), _) => stated,
            (stated, value) => stated.join(value),
        }
    }

    /// A type of the language or of the preludes that takes no arguments, or whose arguments do not matter.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "f32" | "f64" => Self::Float,
            "bool" => Self::Bool,
            "Date" | "Timestamp" => Self::Time,
            "char" | "Ordering" => Self::Plain,
            name if INTEGERS.contains(&name) => Self::Integer,
            _ => return None,
        })
    }
}

/// What its bounds say of each type parameter.
pub fn bounded(generics: &Generics) -> Vec<(String, Ty)> {
    let of = |param: &syn::TypeParam| {
        let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
        let more = predicates.filter_map(|predicate| match predicate {
            WherePredicate::Type(bound) if named_type(&bound.bounded_ty)?.0 == &param.ident => Some(&bound.bounds),
            _ => None,
        });
        let lists: Vec<&Punctuated<TypeParamBound, Token![+]>> = more.chain([&param.bounds]).collect();
        let has = |name: &str| {
            let mut bounds = lists.iter().copied().flatten();
            bounds.any(|bound| matches!(bound, TypeParamBound::Trait(bound) if last_word(&bound.path) == name))
        };
        let kinds = [("Float", Ty::Float), ("Number", Ty::Number), ("Time", Ty::Time)];
        (word(&param.ident), kinds.into_iter().find(|(bound, _)| has(bound)).map_or(Ty::Plain, |(_, ty)| ty))
    };
    generics.type_params().map(of).collect()
}

pub fn literal_integer(expr: &Expr) -> Option<u128> {
    match crate::parse::bare(expr) {
        Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(literal), .. }) if !literal.suffix().starts_with('f') => {
            literal.base10_parse().ok()
        }
        _ => None,
    }
}

impl Walk<'_, '_> {
    pub fn ty(&mut self, ty: &Type) -> Result<Ty, Doubt> {
        Ok(match ungrouped(ty) {
            Type::Infer(_) => Ty::Inferred,
            Type::Tuple(tuple) => Ty::Tuple(tuple.elems.iter().map(|part| self.ty(part)).collect::<Result<_, _>>()?),
            Type::Array(array) => Ty::Array(self.ty(&array.elem)?.into(), self.length(&array.len)),
            Type::Slice(slice) => Ty::Array(self.ty(&slice.elem)?.into(), None),
            Type::Reference(reference) => Ty::Ref(self.ty(&reference.elem)?.into()),
            Type::Path(path) if path.qself.is_none() => {
                let arguments = Vec::from_iter(path.path.segments.last().into_iter().flat_map(type_arguments));
                let target = self.resolve(&path.path)?;
                let mut given = || arguments.iter().map(|ty| self.ty(ty)).collect::<Result<Vec<_>, _>>();
                match target {
                    Target::Type(Ty::Option(_)) => Ty::Option(given()?.pop().ok_or(UNKNOWN_TYPE)?.into()),
                    Target::Type(Ty::Masked(_)) => Ty::Masked(given()?.pop().ok_or(UNKNOWN_TYPE)?.into()),
                    Target::Type(Ty::Own(own, _)) => Ty::Own(own, given()?),
                    Target::Type(ty) | Target::Alias(ty) => ty,
                    _ => return Err(UNKNOWN_TYPE),
                }
            }
            // `<reduce::Mean as Reduction<f64>>::State`, for a reduction that is built from ours.
            Type::Path(syn::TypePath { qself: Some(owner), path, .. }) if last_word(path) == "State" => {
                Some(Ty::Plain).filter(|_| self.ty(&owner.ty) == Ok(Ty::Reduction)).ok_or(UNKNOWN_TYPE)?
            }
            _ => return Err(UNKNOWN_TYPE),
        })
    }

    pub fn length(&mut self, expr: &Expr) -> Option<usize> {
        self.constant_integer(expr)?.try_into().ok()
    }

    /// A type that is written in an item's declaration, where its own type parameters are in scope.
    pub fn declared_type(&mut self, ty: &Type, level: Level, generics: Vec<(String, Ty)>) -> Result<Ty, Doubt> {
        // An alias that names itself is an error, which the compiler reports.
        let depth = self.depth.checked_add(16).ok_or(UNKNOWN_TYPE)?;
        Walk { depth, ..Walk::new(self.analysis, level, generics, &|_| super::Meaning::Declared) }.ty(ty)
    }
}
