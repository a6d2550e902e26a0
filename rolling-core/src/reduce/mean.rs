//! The mean. The mean of a constant window must be exactly that constant, or a z-score would divide a rounding error by
//! zero and be infinite. So each type is summed with bits to spare.

use core::ops::Add;

use super::Reduction;
use super::count::{Counted, per, reciprocal};
use super::moments::rarely;
use crate::number::Wide;
use crate::{Float, Masked, Number};

/// See [`Window::mean`](crate::Window::mean).
#[derive(Clone, Copy, Debug)]
pub struct Mean;

impl<T: Number> Reduction<T> for Mean {
    type State = (T::Fine, Counted);
    type Output = T::Real;
    const COMMUTES: bool = true;

    #[inline(always)]
    fn empty(self) -> Self::State {
        (FineSum::NOTHING, Counted::NONE)
    }

    #[inline(always)]
    fn lift(self, value: T) -> Self::State {
        (value.widen().into(), Counted::ONE)
    }

    #[inline(always)]
    fn combine(self, a: Self::State, b: Self::State) -> Self::State {
        (a.0 + b.0, a.1.and(b.1))
    }

    #[inline(always)]
    fn known_to_have(self, (sum, _): Self::State, values: f64) -> Self::State {
        (sum, Counted::new(values))
    }

    #[inline(always)]
    fn finish(self, (sum, count): Self::State) -> Masked<T::Real> {
        let mean = T::Real::from_f64(sum.per(count.get()));
        (!count.is_none()).then_some(mean).into()
    }
}

/// A sum that is precise enough for a mean.
pub trait FineSum: Copy + Add<Output = Self> + 'static {
    const NOTHING: Self;

    /// The sum divided by `count`. It is unspecified for a count of 0.
    fn per(self, count: f64) -> f64;
}

/// The sum of `f32` values.
impl FineSum for f64 {
    const NOTHING: Self = Wide::ZERO;

    #[inline(always)]
    fn per(self, count: f64) -> f64 {
        per(self, count)
    }
}

impl FineSum for i128 {
    const NOTHING: Self = 0;

    #[inline(always)]
    fn per(self, count: f64) -> f64 {
        if (-1 << 53..1 << 53).contains(&self) {
            return per(self as i64 as f64, count);
        }
        // A float estimate of the mean is within a few thousand, so its remainder is small enough to be exact in `f64`.
        rarely(|| {
            // The GPU has no instruction to convert 128 bits.
            let size = self.abs();
            let rough = (size >> 64) as u64 as f64 * (1u128 << 64) as f64 + size as u64 as f64;
            let (estimate, n) = (per(rough, count) as u64, count as i64);
            let left = (size - i128::from(estimate) * i128::from(n)) as i64 as f64;
            let whole = Float::floor(per(left, count));
            let mean = estimate.wrapping_add_signed(whole as i64) as f64 + per(left - whole * count, count);
            if self < 0 { -mean } else { mean }
        })
    }
}

/// A sum of `f64`s in two parts. `high` sums the leading 21 bits of each value, which is exact for values of similar
/// size, and `low` sums what remains of them.
#[derive(Clone, Copy)]
pub struct Split {
    /// Divided by `SCALE`, so that it cannot overflow.
    high: f64,
    low: f64,
}

const SCALE: f64 = (1u64 << 40) as f64;

impl From<f64> for Split {
    #[inline(always)]
    fn from(value: f64) -> Self {
        let high = f64::from_bits((value * (1.0 / SCALE)).to_bits() >> 32 << 32);
        Self { high, low: super::multiply_add(high, -SCALE, value) }
    }
}

impl Add for Split {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { high: self.high + other.high, low: self.low + other.low }
    }
}

impl FineSum for Split {
    const NOTHING: Self = Self { high: Wide::ZERO, low: Wide::ZERO };

    #[inline(always)]
    fn per(self, count: f64) -> f64 {
        let (Self { high, low }, share) = (self, reciprocal(count));
        let estimate = Float::mul_add(low, 1.0 / SCALE, high) * share;
        let left = Float::mul_add(Float::mul_add(-estimate, count, high), SCALE, low);
        let mean = Float::mul_add(estimate, SCALE, left * share);
        // An infinite value leaves NaN in the low part, and so do millions of values near `f64::MAX`.
        core::hint::select_unpredictable(mean.is_nan(), high * SCALE, mean)
    }
}
