//! The `Number` trait, for the element types that statistics apply to, and the arithmetic that reductions need of them.

use core::iter::{Product, Sum};
use core::ops::*;

use crate::overflow::Overflow;
use crate::reduce::mean::{FineSum, Split};
use crate::{Element, Float};

/// An integer of up to 64 bits, or a float: the bound for a generic function that does arithmetic.
pub trait Number:
    Element
    + Arithmetic
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
    + DivAssign
    + RemAssign
    + Sum
    + Product
{
    /// The type of a mean or a deviation: `f32` for `f32`, otherwise `f64`.
    type Real: Float;

    /// Zero.
    const ZERO: Self;

    /// One.
    const ONE: Self;

    /// `self as f64`.
    fn to_f64(self) -> f64;

    /// `value as Self`.
    fn from_f64(value: f64) -> Self;
}

/// What the built-in reductions need of a number. Nobody outside the crate can name it.
pub trait Arithmetic: Overflow {
    /// The type in which sums and products are kept: `i128` for integers, and `f64` for floats.
    type Wide: Wide + Send + Sync;

    /// The type in which a mean keeps its sum. For `f64` it is more precise than `Wide`.
    type Fine: FineSum + From<Self::Wide> + Send + Sync;

    /// The first and the last value in the order of `key`.
    const FIRST: Self;
    const LAST: Self;

    /// The greatest value that is not NaN.
    const GREATEST: Self;

    fn widen(self) -> Self::Wide;

    /// `None` if an integer does not fit.
    fn narrow(wide: Self::Wide) -> Option<Self>;

    /// `self - other`, rounded once.
    fn minus(self, other: Self) -> f64;

    /// A value near `self + offset`.
    fn plus(self, offset: f64) -> Self;

    /// Whether `self` sorts before `other`. NaN sorts after every number.
    fn precedes(self, other: Self) -> bool;

    /// An integer that sorts as `precedes` does.
    fn key(self) -> u64;

    fn from_key(key: u64) -> Self;
}

/// A type in which sums and products are accumulated.
pub trait Wide: Copy + Add<Output = Self> + 'static {
    const ZERO: Self;
    const ONE: Self;

    /// Multiplies. Integers saturate, so a product that overflows keeps its sign and stays too large for any element.
    fn times(self, other: Self) -> Self;
}

impl Wide for f64 {
    // Adding -0 changes nothing, so the optimiser drops it.
    const ZERO: Self = -0.0;
    const ONE: Self = 1.0;

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self * other
    }
}

impl Wide for i128 {
    const ZERO: Self = 0;
    const ONE: Self = 1;

    // A kernel would have a hundred copies of this, each as long as the rest of a step.
    #[cfg_attr(target_arch = "nvptx64", inline(never))]
    #[cfg_attr(not(target_arch = "nvptx64"), inline(always))]
    fn times(self, other: Self) -> Self {
        self.saturating_mul(other)
    }
}

const SIGN: u64 = 1 << 63;

macro_rules! number {
    ($t:ty, $real:ty) => {
        impl Number for $t {
            type Real = $real;
            const ZERO: Self = 0 as $t;
            const ONE: Self = 1 as $t;

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self as f64
            }

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as $t
            }
        }
    };
}

macro_rules! integers {
    ($($t:ty),*) => {$(
        number!($t, f64);

        impl Arithmetic for $t {
            type Wide = i128;
            type Fine = i128;
            const FIRST: Self = <$t>::MIN;
            const LAST: Self = <$t>::MAX;
            const GREATEST: Self = <$t>::MAX;

            #[inline(always)]
            fn widen(self) -> i128 {
                self as i128
            }

            #[inline(always)]
            fn narrow(wide: i128) -> Option<Self> {
                wide.try_into().ok()
            }

            #[inline(always)]
            fn minus(self, other: Self) -> f64 {
                let distance = self.abs_diff(other) as f64;
                if self < other { -distance } else { distance }
            }

            #[inline(always)]
            fn plus(self, offset: f64) -> Self {
                (self as i128 + offset as i64 as i128).clamp(Self::MIN as i128, Self::MAX as i128) as $t
            }

            #[inline(always)]
            fn precedes(self, other: Self) -> bool {
                self < other
            }

            #[inline(always)]
            fn key(self) -> u64 {
                self.abs_diff(Self::MIN) as u64
            }

            #[inline(always)]
            fn from_key(key: u64) -> Self {
                Self::MIN.wrapping_add(key as $t)
            }
        }
    )*};
}
integers!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

macro_rules! floats {
    ($($t:ty: $fine:ty),*) => {$(
        number!($t, $t);

        impl Arithmetic for $t {
            type Wide = f64;
            type Fine = $fine;
            const FIRST: Self = <$t>::NEG_INFINITY;
            const LAST: Self = <$t>::NAN;
            const GREATEST: Self = <$t>::INFINITY;

            #[inline(always)]
            fn widen(self) -> f64 {
                self as f64
            }

            #[inline(always)]
            fn narrow(wide: f64) -> Option<Self> {
                Some((wide + 0.0) as $t)
            }

            #[inline(always)]
            fn minus(self, other: Self) -> f64 {
                self as f64 - other as f64
            }

            #[inline(always)]
            fn plus(self, offset: f64) -> Self {
                (self as f64 + offset) as $t
            }

            #[inline(always)]
            fn precedes(self, other: Self) -> bool {
                (self < other) | (other.is_nan() & !self.is_nan())
            }

            #[inline(always)]
            fn key(self) -> u64 {
                // Adding zero turns -0 into +0, so that the two tie.
                let bits = (self as f64 + 0.0).to_bits();
                if self.is_nan() { u64::MAX } else { bits ^ ((bits as i64 >> 63) as u64 | SIGN) }
            }

            #[inline(always)]
            fn from_key(key: u64) -> Self {
                f64::from_bits(key ^ ((!key as i64 >> 63) as u64 | SIGN)) as $t
            }
        }
    )*};
}
floats!(f32: f64, f64: Split);
