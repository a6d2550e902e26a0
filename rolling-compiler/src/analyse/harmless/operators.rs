//! Operators and indexing. Those on floats are harmless; those on integers get a check where they could panic.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{BinOp, Expr, ExprBinary, ExprIndex, ExprUnary, UnOp, parse_quote};

use super::Doubt;
use super::types::{Ty, UNKNOWN_TYPE, literal_integer};
use super::walk::{UNKNOWN_CODE, Walk, fail};
use crate::analyse::names::word;
use crate::parse::{bare, is_assignment};

/// `name` behind this many references.
pub fn dereferenced(name: impl quote::ToTokens, references: usize) -> TokenStream {
    let stars = (0..references).map(|_| quote!(*));
    quote!((#(#stars)* #name))
}

/// The name of an operator's method, without `_assign`.
fn method_of(operator: &BinOp) -> Option<&'static str> {
    Some(match operator {
        BinOp::Add(_) | BinOp::AddAssign(_) => "add",
        BinOp::Sub(_) | BinOp::SubAssign(_) => "sub",
        BinOp::Mul(_) | BinOp::MulAssign(_) => "mul",
        BinOp::Div(_) | BinOp::DivAssign(_) => "div",
        BinOp::Rem(_) | BinOp::RemAssign(_) => "rem",
        BinOp::Shl(_) | BinOp::ShlAssign(_) => "shl",
        BinOp::Shr(_) | BinOp::ShrAssign(_) => "shr",
        BinOp::BitAnd(_) | BinOp::BitAndAssign(_) => "bitand",
        BinOp::BitOr(_) | BinOp::BitOrAssign(_) => "bitor",
        BinOp::BitXor(_) | BinOp::BitXorAssign(_) => "bitxor",
        _ => return None,
    })
}

/// Whether evaluating `expr` a second time gives the same place, and does nothing else.
fn is_simple_place(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Path(_) | Expr::Lit(_) => true,
        Expr::Field(field) => is_simple_place(&field.base),
        Expr::Unary(ExprUnary { op: UnOp::Deref(_), expr, .. }) => is_simple_place(expr),
        Expr::Index(ExprIndex { expr, index, .. }) => is_simple_place(expr) && is_simple_place(index),
        _ => false,
    }
}

impl Walk<'_, '_> {
    pub fn operator(&mut self, expr: &mut Expr) -> Result<Ty, Doubt> {
        let (ty, checked) = match expr {
            Expr::Assign(assignment) => {
                let ty = self.expr(&mut assignment.right)?;
                if !matches!(*assignment.left, Expr::Infer(_)) {
                    self.expr(&mut assignment.left)?;
                }
                // `best = Some(x)` says more than `let mut best = None` did.
                if let Expr::Path(name) = &*assignment.left
                    && let Some(name) = name.path.get_ident().map(word)
                    && let Some((_, known)) = self.locals.iter_mut().rfind(|(local, _)| *local == name)
                    && *known == Ty::Option(Ty::Inferred.into())
                {
                    *known = known.clone().join(ty);
                }
                (Ty::UNIT, None)
            }
            Expr::Binary(binary) => self.binary(binary)?,
            Expr::Unary(unary) => self.unary(unary)?,
            Expr::Index(index) => (self.index(index)?, None),
            _ => return Err(UNKNOWN_CODE),
        };
        if let Some(checked) = checked {
            (*expr, self.has_checks) = (parse_quote!((#checked)), true);
        }
        Ok(ty)
    }

    /// Whether values of this type are compared by the library's code alone.
    pub fn compares_plainly(&self, ty: &Ty) -> Result<(), Doubt> {
        let is_overridden = ["PartialEq", "PartialOrd", "Ord"].iter().any(|name| self.overrides(name));
        if is_overridden && !ty.is_number() { Err("it may compare with an `impl` of your own") } else { Ok(()) }
    }

    /// Whether this trait may be implemented by hand for some type.
    pub fn overrides(&self, name: &str) -> bool {
        self.analysis.survey.implemented.contains(name) || self.analysis.survey.has_unseen_code
    }

    fn binary(&mut self, binary: &mut ExprBinary) -> Result<(Ty, Option<TokenStream>), Doubt> {
        let (divisor, assigns) = (self.constant_integer(&binary.right), is_assignment(&binary.op));
        let (left, left_references) = self.expr(&mut binary.left)?.peeled();
        let (right, right_references) = self.expr(&mut binary.right)?.peeled();
        let Some(method) = method_of(&binary.op) else {
            if !matches!(binary.op, BinOp::And(_) | BinOp::Or(_)) {
                self.compares_plainly(&left).and(self.compares_plainly(&right))?;
            }
            return Ok((Ty::Bool, None));
        };
        let masked = |ty: &Ty| if let Ty::Masked(value) = ty { Some((**value).clone()) } else { None };
        let is_masked = masked(&left).or(masked(&right)).is_some();
        let ty = match (masked(&left).unwrap_or(left.clone()), masked(&right).unwrap_or(right.clone())) {
            (Ty::Own(own, _), _) if !is_masked => {
                let name = if assigns { format!("{method}_assign") } else { method.into() };
                return Ok((self.overloaded(&own, &name)?, None));
            }
            (Ty::Float, Ty::Float) if is_masked => Ty::Masked(Ty::Float.into()),
            _ if is_masked => return Err(UNKNOWN_TYPE),
            (Ty::Bool, Ty::Bool) => Ty::Bool,
            (Ty::Float, other) | (other, Ty::Float) if other.is_number() => Ty::Float,
            (left, right) if left.is_number() && right.is_number() => left,
            _ => return Err(UNKNOWN_TYPE),
        };
        let check = match method {
            _ if !matches!(ty, Ty::Integer | Ty::Number) => None,
            "div" | "rem" => divisor.is_none_or(|divisor| divisor == 0).then_some("div"),
            _ if !self.analysis.checks_overflow => None,
            "add" | "sub" | "mul" => Some(method),
            "shl" | "shr" => divisor.is_none_or(|bits| bits >= 8).then_some("shift"),
            _ => None,
        };
        let checked = check.map(|check| {
            let (ExprBinary { left, op, right, .. }, check, fail) = (&*binary, format_ident!("can_{check}"), fail());
            let a = dereferenced(quote!(__left), left_references + usize::from(assigns));
            let b = dereferenced(quote!(__right), right_references);
            let test = quote!(if !::rolling::generated::Overflow::#check(#a, #b) { #fail });
            match assigns {
                true => quote!(match (#right, &mut #left) { (__right, __left) => { #test *__left #op __right } }),
                false => quote!(match (#left, #right) { (__left, __right) => { #test __left #op __right } }),
            }
        });
        Ok((if assigns { Ty::UNIT } else { ty }, checked))
    }

    fn unary(&mut self, unary: &mut ExprUnary) -> Result<(Ty, Option<TokenStream>), Doubt> {
        let operand = self.expr(&mut unary.expr)?;
        let (ty, references) = operand.clone().peeled();
        Ok(match (unary.op, operand, ty) {
            (UnOp::Deref(_), Ty::Ref(inner), _) => (*inner, None),
            (UnOp::Not(_), _, ty @ (Ty::Bool | Ty::Integer)) | (UnOp::Neg(_), _, ty @ Ty::Float) => (ty, None),
            (UnOp::Neg(_), _, ty @ (Ty::Integer | Ty::Number)) => {
                let may_overflow = self.analysis.checks_overflow && literal_integer(&unary.expr).is_none();
                let (operand, value, fail) = (&unary.expr, dereferenced(quote!(__operand), references), fail());
                let test = quote!(if !::rolling::generated::Overflow::can_neg(#value) { #fail });
                (ty, may_overflow.then(|| quote!(match (#operand) { __operand => { #test -__operand } })))
            }
            _ => return Err(UNKNOWN_TYPE),
        })
    }

    /// The check goes inside the brackets, so that the expression is still a place.
    fn index(&mut self, indexing: &mut ExprIndex) -> Result<Ty, Doubt> {
        let (constant, is_simple) = (self.length(&indexing.index), is_simple_place(&indexing.expr));
        let (Ty::Array(item, len), _) = self.expr(&mut indexing.expr)?.peeled() else { return Err(UNKNOWN_TYPE) };
        if self.expr(&mut indexing.index)? != Ty::Integer {
            return Err(UNKNOWN_TYPE);
        }
        if constant.zip(len).is_some_and(|(index, len)| index < len) {
            return Ok(*item);
        }
        let (ExprIndex { expr: array, index, .. }, fail) = (&*indexing, fail());
        let test = quote!(if __index >= <[_]>::len(&#array[..]) { #fail });
        (*indexing.index, self.has_checks) = (parse_quote!(match (#index) { __index => { #test __index } }), true);
        if is_simple { Ok(*item) } else { Err(UNKNOWN_CODE) }
    }
}
