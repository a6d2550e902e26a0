//! The methods of `core` and `rolling` that the analysis knows: what each gives, and when it panics.

use quote::quote;
use syn::{Expr, Lit};

use super::Doubt;
use super::calls::{Effect, Risk, UNKNOWN_CALL};
use super::types::Ty;
use super::walk::Walk;
use crate::parse::bare;

/// Lists of methods that never panic, and give the type of their receiver.
const FLOAT_TO_FLOAT: &str = "abs signum copysign recip min max midpoint to_degrees to_radians floor ceil round \
    round_ties_even trunc fract mul_add div_euclid rem_euclid sqrt cbrt hypot powi powf exp exp2 exp_m1 ln ln_1p log log2 \
    log10 sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc gamma ln_gamma next_up next_down";
const INTEGER_TO_INTEGER: &str = "min max signum abs_diff unsigned_abs midpoint count_ones count_zeros leading_zeros \
    trailing_zeros leading_ones trailing_ones rotate_left rotate_right swap_bytes reverse_bits cast_signed cast_unsigned \
    wrapping_add wrapping_sub wrapping_mul wrapping_neg wrapping_abs wrapping_shl wrapping_shr wrapping_pow \
    saturating_add saturating_sub saturating_mul saturating_neg saturating_abs saturating_pow";

/// And those that give a `bool`.
const FLOAT_TESTS: &str = "is_nan is_finite is_infinite is_normal is_subnormal is_sign_positive is_sign_negative";
const INTEGER_TESTS: &str = "is_positive is_negative is_power_of_two is_multiple_of";

fn lists(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

fn option(ty: Ty) -> Ty {
    Ty::Option(ty.into())
}

fn masked(ty: Ty) -> Ty {
    Ty::Masked(ty.into())
}

fn iter(ty: Ty) -> Ty {
    Ty::Iter(ty.into())
}

fn borrowed(ty: Ty) -> Ty {
    Ty::Ref(ty.into())
}

/// The value of a number that is written out, with or without a minus sign.
fn literal(expr: &Expr) -> Option<f64> {
    match bare(expr) {
        Expr::Unary(syn::ExprUnary { op: syn::UnOp::Neg(_), expr, .. }) => literal(expr).map(|value| -value),
        Expr::Lit(syn::ExprLit { lit: Lit::Float(number), .. }) => number.base10_parse().ok(),
        Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) => number.base10_parse::<i32>().ok().map(f64::from),
        _ => None,
    }
}

impl Ty {
    fn referent(self) -> Result<Self, Doubt> {
        if let Self::Ref(referent) = self { Ok(*referent) } else { Err(UNKNOWN_CALL) }
    }

    /// What a `for` loop over it gives, if that loop is short.
    pub fn item(self) -> Option<Self> {
        match self.peeled() {
            (Self::Iter(item) | Self::Array(item, _), 0) => Some(*item),
            (Self::Array(item, _), 1) => Some(Self::Ref(item)),
            (Self::Window(value), 0) => Some(Self::Masked(value)),
            _ => None,
        }
    }
}

impl Walk<'_, '_> {
    /// `stated` is the type in its turbofish.
    pub fn library_method(
        &mut self,
        receiver: Ty,
        name: &str,
        stated: Ty,
        mut arguments: Vec<&mut Expr>,
    ) -> Result<Effect, Doubt> {
        if let Some(result) = self.with_function(&receiver, name, &mut arguments)? {
            return Ok(result.into());
        }
        let is_ordered =
            matches!(&arguments[..], [low, high] if literal(low).zip(literal(high)).is_some_and(|(a, b)| a <= b));
        let is_nonzero = arguments.first().and_then(|by| self.constant_integer(by)).is_some_and(|by| by != 0);
        let first = self.each(arguments)?.into_iter().next().unwrap_or(Ty::UNIT);
        let unless = |result: Ty, condition| Ok(Effect { result, risk: Risk::Unless(condition) });
        let result = match (receiver, name) {
            (ty @ (Ty::Float | Ty::Integer), "clamp") if !is_ordered => return unless(ty, quote!(__1 <= __2)),
            (Ty::Integer, "rem_euclid" | "div_euclid" | "div_ceil") if !is_nonzero => {
                return unless(Ty::Integer, quote!(::rolling::generated::Overflow::can_div(*__0, __1)));
            }
            (Ty::Integer, "abs") if self.analysis.checks_overflow => {
                return unless(Ty::Integer, quote!(__0.checked_abs().is_some()));
            }
            (Ty::Integer, "pow") if self.analysis.checks_overflow => {
                return unless(Ty::Integer, quote!(__0.checked_pow(__1).is_some()));
            }
            (Ty::Integer, "isqrt") => return unless(Ty::Integer, quote!(*__0 >= 0)),
            (Ty::Integer, "ilog2" | "ilog10") => return unless(Ty::Integer, quote!(*__0 > 0)),
            (Ty::Option(value), "unwrap") => return unless(*value, quote!(__0.is_some())),
            (Ty::Integer, "clamp" | "rem_euclid" | "div_euclid" | "div_ceil" | "abs" | "pow") => Ty::Integer,
            (Ty::Integer, _) if lists(INTEGER_TO_INTEGER, name) => Ty::Integer,
            (Ty::Integer, _) if name.starts_with("checked_") => option(Ty::Integer),
            (Ty::Float, _) if name == "clamp" || lists(FLOAT_TO_FLOAT, name) => Ty::Float,
            (Ty::Float, "sin_cos") => Ty::Tuple(vec![Ty::Float; 2]),
            (Ty::Float, "to_bits") | (Ty::Time, "ticks" | "days") => Ty::Integer,
            (Ty::Float, _) if lists(FLOAT_TESTS, name) => Ty::Bool,
            (Ty::Integer, _) if lists(INTEGER_TESTS, name) => Ty::Bool,
            (Ty::Float | Ty::Integer | Ty::Number, "to_f64") | (Ty::Time, "seconds_since") => Ty::Float,
            (Ty::Float | Ty::Integer | Ty::Number | Ty::Bool, "cast") => stated,
            (Ty::Float, "total_cmp") | (Ty::Integer | Ty::Time, "cmp") => Ty::Plain,
            (Ty::Float | Ty::Integer | Ty::Number, "partial_cmp") => option(Ty::Plain),
            (ty @ (Ty::Time | Ty::Number | Ty::Bool), "min" | "max") => ty,
            (Ty::Bool, "then_some") => option(first),
            (Ty::Range(_) | Ty::Iter(_), "contains") => Ty::Bool,
            (Ty::Option(value) | Ty::Masked(value), "unwrap_or") => value.join(first),
            (Ty::Option(_), "is_some" | "is_none") | (Ty::Masked(_), "is_null") => Ty::Bool,
            (ty @ Ty::Option(_), "or" | "xor") => ty.join(first),
            (Ty::Option(value), "zip") if let Ty::Option(other) = &first => {
                option(Ty::Tuple(vec![*value, (**other).clone()]))
            }
            (Ty::Option(value), "copied") => option(value.referent()?),
            (Ty::Masked(value), "get") => option(*value),
            (Ty::Array(..), "len") | (Ty::Window(_), "len" | "count") | (Ty::Iter(_), "count") => Ty::Integer,
            (Ty::Array(..) | Ty::Window(_), "is_empty") => Ty::Bool,
            (Ty::Array(item, _), "contains") => self.compares_plainly(&item).map(|()| Ty::Bool)?,
            (Ty::Array(item, _), "first" | "last") => option(borrowed(*item)),
            (Ty::Array(item, _), "get") if first == Ty::Integer => option(borrowed(*item)),
            (Ty::Array(item, _), "iter" | "iter_mut") => iter(borrowed(*item)),
            (Ty::Window(value), "first" | "last" | "current") => masked(*value),
            (Ty::Window(value), "min" | "max") if value.is_number() => masked(*value),
            (Ty::Window(value), "mean" | "var" | "std" | "median") if value.is_number() => masked(Ty::Float),
            (Ty::Window(value), "iter") => iter(masked(*value)),
            (Ty::Window(value), "valid") => iter(*value),
            (Ty::Window(value), "zip") if let Ty::Window(other) = &first => {
                Ty::Window(Ty::Tuple(vec![*value, (**other).clone()]).into())
            }
            (ty @ Ty::Iter(_), "rev" | "skip" | "take") => ty,
            (Ty::Iter(item), "enumerate") => iter(Ty::Tuple(vec![Ty::Integer, *item])),
            (Ty::Iter(item), "zip") => iter(Ty::Tuple(vec![*item, first.item().ok_or(UNKNOWN_CALL)?])),
            (Ty::Iter(item), "copied") => iter(item.referent()?),
            (Ty::Iter(item), "sum" | "product") if item.clone().peeled().0 == Ty::Float && !self.overrides_sums() => {
                stated
            }
            (Ty::Reduction, "empty" | "lift" | "combine" | "combine_few") => Ty::Plain,
            (_, "into") if !self.overrides("From") && !self.overrides("Into") => Ty::Inferred,
            _ => return Err(UNKNOWN_CALL),
        };
        Ok(result.into())
    }

    fn overrides_sums(&self) -> bool {
        self.overrides("Sum") || self.overrides("Product")
    }

    /// The methods whose last argument is a function. `None` for any other.
    fn with_function(&mut self, receiver: &Ty, name: &str, arguments: &mut [&mut Expr]) -> Result<Option<Ty>, Doubt> {
        let Some((function, others)) = arguments.split_last_mut() else { return Ok(None) };
        let held = match receiver {
            Ty::Option(held) | Ty::Masked(held) | Ty::Iter(held) | Ty::Array(held, _) => (**held).clone(),
            _ => Ty::UNIT,
        };
        let inputs = match (receiver, name) {
            (Ty::Bool, "then") | (Ty::Option(_), "unwrap_or_else") => Vec::new(),
            (Ty::Option(_) | Ty::Masked(_) | Ty::Iter(_) | Ty::Array(..), "map")
            | (Ty::Option(_), "map_or" | "and_then" | "is_some_and" | "is_none_or")
            | (Ty::Iter(_), "any" | "all" | "position") => vec![held.clone()],
            (Ty::Option(_) | Ty::Iter(_), "filter")
            | (Ty::Iter(_), "take_while")
            | (Ty::Array(..), "partition_point") => {
                vec![borrowed(held.clone())]
            }
            (Ty::Iter(_), "fold") => vec![held.clone()],
            _ => return Ok(None),
        };
        let start = self.each(others.iter_mut().map(|other| &mut **other))?.pop().unwrap_or(Ty::Inferred);
        let total = (name == "fold").then(|| start.clone());
        let result = self.harmless_function(function, total.into_iter().chain(inputs).collect())?;
        Ok(Some(match (receiver, name) {
            (Ty::Option(_), "map") | (_, "then") => option(result),
            (Ty::Masked(_), "map") => masked(result),
            (Ty::Iter(_), "map") => iter(result),
            (Ty::Array(_, len), "map") => Ty::Array(result.into(), *len),
            (_, "filter" | "take_while") => receiver.clone(),
            (_, "position") => option(Ty::Integer),
            (_, "partition_point") => Ty::Integer,
            (_, "unwrap_or_else") => held.join(result),
            _ => start.join(result),
        }))
    }
}
