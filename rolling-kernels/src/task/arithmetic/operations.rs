//! What each step does to a batch. An operation that can fail gives a bit for each value, not null, for which it did.

use rolling_core::Float;
use rolling_core::internal::remainder;

use super::batch::{Batch, mask};

/// How a value's 64 bits are read: as an `f64`, an `i64` or a `u64`. A `bool` is 0 or 1.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    Float,
    Signed,
    Unsigned,
}

#[derive(Clone, Copy)]
#[repr(C, u8)]
pub enum Unary {
    /// Drops this many high bits of an integer, and extends the rest.
    Wrap(Kind, u8),
    /// Fails where `Wrap` would change the value.
    Check(Kind, u8),
    /// These two convert between an `f32`'s own bits and an `f64`.
    FromF32Bits,
    ToF32Bits,
    /// These give the nearest float of that type, as an `f64`.
    ToF32(Kind),
    ToF64(Kind),
    /// Converts a float, as `as` does.
    ToInteger(Kind),
    NanAsNull,
    IsNull,
    /// The rest are for floats, apart from these two.
    Abs(Kind),
    Signum(Kind),
    Sqrt,
    Floor,
    Ceil,
    Round,
    Exp,
    Ln,
    Ln1p,
    Tanh,
}

#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Min,
    Max,
    /// For floats alone.
    Power,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    BitAnd,
    BitOr,
    BitXor,
    /// SQL's `AND`, which is false if either side is, even if the other is null.
    And,
    /// The left operand, or the right one where that is null.
    UnwrapOr,
}

#[inline(always)]
fn on_floats(batch: &mut Batch, function: impl Fn(f64) -> f64) {
    batch.update(|bits, _| function(f64::from_bits(bits)).to_bits());
}

#[inline(always)]
fn wrapped(bits: u64, kind: Kind, dropped: u8) -> u64 {
    // Flipping the sign bit and then subtracting it extends it, with no signed shift, which AVX2 lacks.
    let sign = u64::from(kind == Kind::Signed) << (63 - dropped);
    (bits & u64::MAX >> dropped ^ sign).wrapping_sub(sign)
}

/// Runs the body with `value` standing for a function that reads 64 bits as a number of that kind.
macro_rules! by_kind {
    ($kind:expr, |$value:ident| $body:expr) => {
        match $kind {
            Kind::Float => by_kind!(@ $value = f64::from_bits, $body),
            Kind::Signed => by_kind!(@ $value = u64::cast_signed, $body),
            Kind::Unsigned => by_kind!(@ $value = core::convert::identity::<u64>, $body),
        }
    };
    (@ $value:ident = $read:expr, $body:expr) => {{
        let $value = $read;
        $body
    }};
}

impl Unary {
    #[inline(always)]
    #[allow(clippy::unnecessary_cast, reason = "one cast serves every kind")]
    pub(super) fn apply(self, batch: &mut Batch) -> u64 {
        let valid = batch.valid;
        match self {
            Self::Wrap(kind, dropped) => batch.update(|bits, _| wrapped(bits, kind, dropped)),
            Self::Check(kind, dropped) => {
                return valid & mask(|index| wrapped(batch.values[index], kind, dropped) != batch.values[index]);
            }
            Self::FromF32Bits => batch.update(|bits, _| f64::from(f32::from_bits(bits as u32)).to_bits()),
            Self::ToF32Bits => batch.update(|bits, _| (f64::from_bits(bits) as f32).to_bits().into()),
            Self::ToF32(kind) => {
                by_kind!(kind, |value| batch.update(|bits, _| f64::from(value(bits) as f32).to_bits()))
            }
            Self::ToF64(kind) => by_kind!(kind, |value| batch.update(|bits, _| (value(bits) as f64).to_bits())),
            Self::ToInteger(Kind::Signed) => batch.update(|bits, _| f64::from_bits(bits) as i64 as u64),
            Self::ToInteger(_) => batch.update(|bits, _| f64::from_bits(bits) as u64),
            Self::NanAsNull => batch.valid &= mask(|index| !f64::from_bits(batch.values[index]).is_nan()),
            Self::IsNull => {
                *batch = Batch::of(0, true);
                batch.update(|_, index| !valid >> index & 1);
            }
            Self::Abs(Kind::Float) => on_floats(batch, f64::abs),
            Self::Abs(Kind::Signed) => {
                batch.update(|bits, _| bits.cast_signed().unsigned_abs());
                return valid & mask(|index| batch.values[index].cast_signed() < 0);
            }
            Self::Abs(Kind::Unsigned) => {}
            Self::Signum(Kind::Float) => on_floats(batch, f64::signum),
            Self::Signum(Kind::Signed) => batch.update(|bits, _| bits.cast_signed().signum().cast_unsigned()),
            Self::Signum(Kind::Unsigned) => batch.update(|bits, _| bits.min(1)),
            Self::Sqrt => on_floats(batch, Float::sqrt),
            Self::Floor => on_floats(batch, Float::floor),
            Self::Ceil => on_floats(batch, Float::ceil),
            Self::Round => on_floats(batch, Float::round),
            Self::Exp => on_floats(batch, Float::exp),
            Self::Ln => on_floats(batch, Float::ln),
            Self::Ln1p => on_floats(batch, Float::ln_1p),
            Self::Tanh => on_floats(batch, Float::tanh),
        }
        0
    }
}

/// Applies an operation whose result is `None` where it fails.
#[inline(always)]
fn checked(left: &mut Batch, right: &Batch, operation: impl Fn(u64, u64) -> Option<u64>) -> u64 {
    let mut failed = 0;
    for (index, (value, &other)) in left.values.iter_mut().zip(&right.values).enumerate() {
        let result = operation(*value, other);
        (*value, failed) = (result.unwrap_or(0), failed | u64::from(result.is_none()) << index);
    }
    failed & left.valid
}

impl Binary {
    /// The result takes the left operand's place.
    #[inline(always)]
    pub(super) fn apply(self, kind: Kind, left: &mut Batch, right: &Batch) -> u64 {
        macro_rules! each {
            (|$a:ident, $b:ident| $result:expr) => {
                left.update(|$a, index| {
                    let $b = right.values[index];
                    $result
                })
            };
        }
        macro_rules! arithmetic {
            ($float:expr, $integer:ident) => {
                match kind {
                    Kind::Float => each!(|a, b| $float(f64::from_bits(a), f64::from_bits(b)).to_bits()),
                    Kind::Signed => {
                        return checked(left, right, |a, b| (a as i64).$integer(b as i64).map(i64::cast_unsigned));
                    }
                    Kind::Unsigned => return checked(left, right, u64::$integer),
                }
            };
        }
        let left_valid = left.valid;
        left.valid &= right.valid;
        match self {
            Self::Add => arithmetic!(<f64 as core::ops::Add>::add, checked_add),
            Self::Subtract => arithmetic!(<f64 as core::ops::Sub>::sub, checked_sub),
            Self::Multiply => arithmetic!(<f64 as core::ops::Mul>::mul, checked_mul),
            Self::Divide => arithmetic!(<f64 as core::ops::Div>::div, checked_div),
            Self::Remainder => arithmetic!(remainder::<f64, f64>, checked_rem),
            Self::Min if kind == Kind::Float => each!(|a, b| f64::from_bits(a).min(f64::from_bits(b)).to_bits()),
            Self::Max if kind == Kind::Float => each!(|a, b| f64::from_bits(a).max(f64::from_bits(b)).to_bits()),
            Self::Min | Self::Max => {
                // Flipping these bits puts both kinds of integer, in either direction, in ascending unsigned order.
                let flip = u64::from(kind == Kind::Signed) << 63 ^ if matches!(self, Self::Max) { u64::MAX } else { 0 };
                each!(|a, b| (a ^ flip).min(b ^ flip) ^ flip);
            }
            Self::Power => each!(|a, b| Float::powf(f64::from_bits(a), f64::from_bits(b)).to_bits()),
            Self::Less => by_kind!(kind, |value| each!(|a, b| (value(a) < value(b)).into())),
            Self::LessEqual => by_kind!(kind, |value| each!(|a, b| (value(a) <= value(b)).into())),
            Self::Greater => by_kind!(kind, |value| each!(|a, b| (value(a) > value(b)).into())),
            Self::GreaterEqual => by_kind!(kind, |value| each!(|a, b| (value(a) >= value(b)).into())),
            Self::Equal => by_kind!(kind, |value| each!(|a, b| (value(a) == value(b)).into())),
            Self::BitAnd => each!(|a, b| a & b),
            Self::BitOr => each!(|a, b| a | b),
            Self::BitXor => each!(|a, b| a ^ b),
            Self::And => {
                let is_false = left_valid & !truths(left) | right.valid & !truths(right);
                left.valid |= is_false;
                left.update(|_, index| !is_false >> index & 1);
            }
            Self::UnwrapOr => {
                left.valid = left_valid | right.valid;
                left.update(|own, index| if left_valid >> index & 1 == 1 { own } else { right.values[index] });
            }
        }
        0
    }
}

#[inline(always)]
fn truths(batch: &Batch) -> u64 {
    mask(|index| batch.values[index] != 0)
}

/// The result takes the condition's place.
#[inline(always)]
pub(super) fn select(condition: &mut Batch, if_true: &Batch, if_false: &Batch) {
    let is_true = truths(condition);
    condition.valid &= is_true & if_true.valid | !is_true & if_false.valid;
    condition.update(|truth, index| if truth != 0 { if_true.values[index] } else { if_false.values[index] });
}
