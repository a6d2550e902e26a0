//! Follows where a slice lies in the function's window, as far as the function's scalars alone decide it. The plan can
//! share the work of such a slice, and can pair rows that are so far apart.

use proc_macro2::TokenTree;
use quote::ToTokens;
use rolling_kernels::ParamKind;
use syn::{BinOp, Expr, ExprBinary, RangeLimits, parse_quote};

use super::indices::small_literal;
use super::scope::{Binding, name_of};
use super::view::call_of;
use super::{Lowerer, nth};
use crate::analyse::harmless::Ty;
use crate::analyse::names::{flattened, word};
use crate::parse::bare;

/// A number of rows, as an expression of `__args` that cannot panic.
#[derive(Clone)]
pub struct Rows(Box<Expr>);

impl Rows {
    pub fn exactly(rows: usize) -> Self {
        Self(parse_quote!(#rows))
    }

    pub fn literal(&self) -> Option<usize> {
        small_literal(&self.0)
    }

    fn plus(&self, other: &Self) -> Self {
        match (self.literal(), other.literal()) {
            (Some(a), Some(b)) => Self::exactly(a + b),
            (Some(0), _) => other.clone(),
            (_, Some(0)) => self.clone(),
            _ => Self(parse_quote!(::core::primitive::usize::saturating_add(#self, #other))),
        }
    }

    fn minus(&self, other: &Self) -> Self {
        match (self.literal(), other.literal()) {
            (Some(a), Some(b)) => Self::exactly(a.saturating_sub(b)),
            (Some(0), _) | (_, Some(0)) => self.clone(),
            _ => Self(parse_quote!(::core::primitive::usize::saturating_sub(#self, #other))),
        }
    }
}

impl PartialEq for Rows {
    fn eq(&self, other: &Self) -> bool {
        self.to_token_stream().to_string() == other.to_token_stream().to_string()
    }
}

impl ToTokens for Rows {
    fn to_tokens(&self, tokens: &mut proc_macro2::TokenStream) {
        self.0.to_tokens(tokens);
    }
}

/// An index into the function's window, wherever that is long enough to have it.
#[derive(Clone, PartialEq)]
pub enum Edge {
    FromStart(Rows),
    FromEnd(Rows),
}

impl Edge {
    fn later_by(&self, more: &Rows) -> Self {
        match self {
            Self::FromStart(rows) => Self::FromStart(rows.plus(more)),
            Self::FromEnd(rows) => Self::FromEnd(rows.minus(more)),
        }
    }
}

/// Where a view starts and ends, if that is known. Of rows that are zipped together, the newest counts.
#[derive(Clone)]
pub struct Edges {
    start: Option<Edge>,
    end: Option<Edge>,
}

/// Which rows of each window a view has.
pub enum Part {
    /// All but so many of the oldest, and of the newest.
    Inside([Rows; 2]),
    /// So many consecutive ones.
    Stretch(Rows),
}

/// Which side of a `zip` has the earlier rows, and by how many.
pub enum Lag {
    None,
    Left(Rows),
    Right(Rows),
}

impl Edges {
    pub const UNKNOWN: Self = Self { start: None, end: None };

    pub fn whole() -> Self {
        Self { start: Some(Edge::FromStart(Rows::exactly(0))), end: Some(Edge::FromEnd(Rows::exactly(0))) }
    }

    pub fn part(&self) -> Option<Part> {
        match (self.start.as_ref()?, self.end.as_ref()?) {
            (Edge::FromStart(oldest), Edge::FromEnd(newest)) => Some(Part::Inside([oldest.clone(), newest.clone()])),
            (Edge::FromStart(low), Edge::FromStart(high)) | (Edge::FromEnd(high), Edge::FromEnd(low)) => {
                Some(Part::Stretch(high.minus(low)))
            }
            (Edge::FromEnd(_), Edge::FromStart(_)) => None,
        }
    }

    pub fn of_pairs(self, lag: &Rows) -> Self {
        Self { start: self.start.map(|start| start.later_by(lag)), ..self }
    }

    /// `None` if the distance between the two sides is not known.
    pub fn zip(&self, right: &Self) -> Option<(Lag, Self)> {
        let is_before = |a: &Rows, b: &Rows| a.literal().is_some_and(|a| a == 0 || b.literal().is_some_and(|b| a < b));
        let (lag, earlier, later) = match (self.start.as_ref()?, right.start.as_ref()?) {
            (a, b) if a == b => (Lag::None, self, right),
            (Edge::FromStart(a), Edge::FromStart(b)) if is_before(a, b) => (Lag::Left(b.minus(a)), self, right),
            (Edge::FromStart(a), Edge::FromStart(b)) if is_before(b, a) => (Lag::Right(a.minus(b)), right, self),
            _ => return None,
        };
        let distance = if let Lag::Left(rows) | Lag::Right(rows) = &lag { rows } else { &Rows::exactly(0) };
        let end = match (earlier.end.as_ref().map(|end| end.later_by(distance)), later.end.clone()) {
            // The greater of the two margins.
            (Some(Edge::FromEnd(a)), Some(Edge::FromEnd(b))) => Some(Edge::FromEnd(b.plus(&a.minus(&b)))),
            (Some(end @ Edge::FromStart(_)), _) | (_, Some(end @ Edge::FromStart(_))) => Some(end),
            _ => None,
        };
        Some((lag, Self { start: later.start.clone(), end }))
    }
}

impl Lowerer<'_> {
    /// The edges of a slice of a view that has these.
    pub fn edges_of_slice(&self, of: &Edges, range: &Expr) -> Edges {
        let Expr::Range(range) = bare(range) else { return Edges::UNKNOWN };
        let edge = |index: &Expr| match self.edge(index)? {
            Edge::FromStart(rows) => Some(of.start.as_ref()?.later_by(&rows)),
            from_end => Some(from_end).filter(|_| of.start == Edges::whole().start),
        };
        let beyond = Rows::exactly(matches!(range.limits, RangeLimits::Closed(_)).into());
        Edges {
            start: range.start.as_deref().map_or(of.start.clone(), edge),
            end: range.end.as_deref().map_or(of.end.clone(), |end| Some(edge(end)?.later_by(&beyond))),
        }
    }

    /// `expr`, which is a `usize` if it is used as an index, as an edge.
    pub fn edge(&self, expr: &Expr) -> Option<Edge> {
        let before = |index: &Expr, rows: &Expr| match self.edge(index)? {
            Edge::FromEnd(margin) => Some(Edge::FromEnd(margin.plus(&self.rows(rows)?))),
            Edge::FromStart(_) => None,
        };
        if let Some(rows) = self.rows(expr) {
            return Some(Edge::FromStart(rows));
        }
        match bare(expr) {
            _ if self.is_len(expr) => Edges::whole().end,
            Expr::Path(_) => self.scope.edge(name_of(expr)?).cloned(),
            Expr::Binary(ExprBinary { left, op: BinOp::Sub(_), right, .. }) if let Some(rows) = self.clamped(right) => {
                self.is_len(left).then_some(Edge::FromEnd(rows))
            }
            Expr::Binary(ExprBinary { left, op: BinOp::Sub(_), right, .. }) => before(left, right),
            _ if let Some(call) = call_of(expr, "saturating_sub", 1) => before(&call.receiver, &call.args[0]),
            _ => self.clamped(expr).map(Edge::FromStart),
        }
    }

    /// The `k` of `k.min(len)`.
    fn clamped(&self, expr: &Expr) -> Option<Rows> {
        if let Some(Edge::FromStart(rows)) = name_of(expr).and_then(|name| self.scope.edge(name)) {
            return Some(rows.clone());
        }
        let call = call_of(expr, "min", 1).filter(|_| !self.survey.may_replace("min", false))?;
        let (a, b) = (&*call.receiver, &call.args[0]);
        self.rows([(a, b), (b, a)].into_iter().find(|(_, len)| self.is_len(len))?.0)
    }

    /// `expr`, which is a `usize`, if it is the same for every row.
    pub fn rows(&self, expr: &Expr) -> Option<Rows> {
        match bare(expr) {
            _ if let Some(rows) = small_literal(expr) => Some(Rows::exactly(rows)),
            // Where the function's own arithmetic overflows, it either wraps like this or panics.
            Expr::Binary(ExprBinary { left, op, right, .. })
                if self.is_plain_operand(left) && self.is_plain_operand(right) =>
            {
                let (left, right) = (self.rows(left)?, self.rows(right)?);
                let method: syn::Ident = match op {
                    BinOp::Add(_) => parse_quote!(wrapping_add),
                    BinOp::Sub(_) => parse_quote!(wrapping_sub),
                    BinOp::Mul(_) => parse_quote!(wrapping_mul),
                    _ => return None,
                };
                Some(Rows(parse_quote!(::core::primitive::usize::#method(#left, #right))))
            }
            Expr::Cast(cast) if cast.ty.to_token_stream().to_string() == "usize" => self.named_rows(&cast.expr),
            _ => self.named_rows(expr),
        }
    }

    fn named_rows(&self, expr: &Expr) -> Option<Rows> {
        let name = name_of(expr)?;
        let value = match self.scope.get(name) {
            Some(&Binding::Param(index, ParamKind::Scalar)) if self.elements[index] == Ok(Ty::Integer) => {
                nth(quote::quote!(__args), index)
            }
            Some(Binding::Uniform(local)) if local.ty == Ty::Integer => local.value(),
            None if self.is_outside_constant(name, 0) => name.to_token_stream(),
            Some(Binding::Declared) if self.is_outside_constant(name, 1) => name.to_token_stream(),
            _ => return None,
        };
        Some(Rows(parse_quote!((#value as usize))))
    }

    /// Whether this name is an integer constant wherever it is written, given that the body declares it so many times.
    fn is_outside_constant(&self, name: &syn::Ident, declarations: usize) -> bool {
        let words = flattened(self.function.item.block.to_token_stream()).into_iter();
        let words = Vec::from_iter(
            words.filter_map(|token| if let TokenTree::Ident(it) = token { Some(word(&it)) } else { None }),
        );
        let declares = |pair: &&[String]| ["const", "static"].contains(&&*pair[0]) && pair[1] == word(name);
        word(name).starts_with(char::is_uppercase)
            && words.windows(2).filter(declares).count() == declarations
            && !words.iter().any(|word| word == "use")
            && !self.survey.has_unseen_code
            && !self.survey.may_overload_arithmetic()
            && !self.survey.made_by_macros.contains(&word(name))
            && self.inlining_depth == 0
    }
}
