//! Variance, skewness and kurtosis, from sums of powers of each value's deviation from a *pivot*.
//!
//! The pivot starts as one of the values, so a constant window gives exactly 0, a large common offset costs no
//! accuracy, and combining needs no division. An outlier as pivot multiplies rounding errors by up to the count, so a
//! summary of many values is *recentred*: its pivot is moved to its mean.

use super::count::{Counted, per};
use super::{Reduction, multiply_add};
use crate::{Float, Masked, Number};

/// A summary of fewer values than this is never recentred.
const MANY: f64 = 256.0;

/// Joins two summaries. If `later` has many values, the larger of the two is recentred first and supplies the pivot. A
/// summary that grows a value at a time is recentred whenever its count reaches a large power of two.
#[inline(always)]
pub(super) fn join_with_care<S: Copy>(
    earlier: S,
    later: S,
    n: impl Fn(S) -> f64,
    recentred: impl Fn(S) -> S,
    join: impl Fn(S, S) -> S,
) -> S {
    let has_doubled = n(earlier) >= MANY && n(earlier).to_bits() << 12 == 0;
    let (base, other) = if n(later) >= MANY || has_doubled {
        // Only this copy has its address taken, so the usual path keeps the summaries in registers.
        let mut both = [earlier, later];
        rarely(|| {
            let [earlier, later] = both;
            let (larger, smaller) = if n(later) > n(earlier) { (later, earlier) } else { (earlier, later) };
            both = [recentred(larger), smaller];
        });
        (both[0], both[1])
    } else {
        (earlier, later)
    };
    join(base, other)
}

/// The sums of `(x - pivot)^k`, for `k` from 1 to `N`. The count of values is kept by its owner, and passed in.
#[derive(Clone, Copy)]
pub(super) struct Powers<T, const N: usize> {
    pivot: T,
    pub sums: [f64; N],
}

/// Runs the body for each of the listed indices that is below `N`, which is at most 4. A loop would be copied to every
/// place where a kernel adds a row, and only then unrolled, which takes the compiler far longer.
macro_rules! for_each_power {
    ($k:ident in [$($index:literal),*] $body:block) => {$(
        if const { $index < N } {
            let $k: usize = const { $index % N };
            $body
        }
    )*};
}

impl<T: Number, const N: usize> Powers<T, N> {
    #[inline(always)]
    pub fn of(pivot: T) -> Self {
        // Adding -0 changes nothing, so the optimiser drops it.
        Self { pivot, sums: [-0.0; N] }
    }

    /// The sums with `shift` added to every deviation.
    #[inline(always)]
    fn shifted(self, n: f64, shift: f64) -> [f64; N] {
        // Repeated synthetic division expands the binomials.
        let mut sums = self.sums;
        for_each_power!(k in [3, 2, 1, 0, 3, 2, 1, 3, 2, 3] {
            sums[k] = multiply_add(shift, k.checked_sub(1).map_or(n, |lower| sums[lower]), sums[k]);
        });
        sums
    }

    /// Adds the values of `other`. It also returns the shift that moving to the common pivot added to their deviations.
    #[inline(always)]
    pub fn join(self, count: Counted, other: Self, other_count: Counted) -> (Self, f64) {
        let pivot = if count.is_none() { other.pivot } else { self.pivot };
        let shift = other.pivot.minus(pivot);
        let moved = other.shifted(other_count.get(), shift);
        let mut sums = self.sums;
        for_each_power!(k in [0, 1, 2, 3] {
            sums[k] = match (N, k) {
                // This form is one operation where `other` is a single value.
                (2, 1) => multiply_add(shift, other.sums[0] + moved[0], sums[k] + other.sums[k]),
                _ => sums[k] + moved[k],
            };
        });
        (Self { pivot, sums }, shift)
    }

    /// Moves the pivot to the mean. It also returns the shift that this added to the deviations.
    #[inline(always)]
    pub fn recentred(self, n: f64) -> (Self, f64) {
        let pivot = self.pivot.plus(per(self.sums[0], n));
        let shift = self.pivot.minus(pivot);
        (Self { pivot, sums: self.shifted(n, shift) }, shift)
    }

    /// The count times the sum of squares about the mean.
    #[inline(always)]
    pub fn spread(self, n: f64) -> f64 {
        // The difference is negative only by rounding or overflow. Clamping it to 0 would hide an overflow.
        Float::abs(multiply_add(n, self.sums[1], -self.sums[0] * self.sums[0]))
    }
}

#[derive(Clone, Copy)]
pub struct Moments<T, const N: usize> {
    count: Counted,
    powers: Powers<T, N>,
}

impl<T: Number, const N: usize> Moments<T, N> {
    #[inline(always)]
    fn n(self) -> f64 {
        self.count.get()
    }

    #[inline(always)]
    fn recentred(self) -> Self {
        Self { powers: self.powers.recentred(self.n()).0, ..self }
    }

    #[inline(always)]
    fn join(self, other: Self) -> Self {
        Self {
            count: self.count.and_seen(other.count),
            powers: self.powers.join(self.count, other.powers, other.count).0,
        }
    }

    #[inline(always)]
    fn variance(self, ddof: u32) -> Option<f64> {
        sample(self.powers.spread(self.n()), self.n(), ddof)
    }

    /// The sum of the `N`th powers of the standardised values, or `None` for fewer than `N` values. It is NaN if the
    /// powers have overflowed or underflowed, since their sums then mean nothing.
    #[inline(always)]
    fn standardised(self) -> Option<f64> {
        let about_mean = self.powers.shifted(self.n(), -per(self.powers.sums[0], self.n()));
        let variance = per(about_mean[1], self.n() - 1.0);
        let last_factor = if N == 3 { Float::sqrt(variance) } else { variance };
        let scale = variance * last_factor;
        let is_in_range = scale.is_normal() & about_mean[N - 1].is_finite();
        (self.n() >= N as f64).then(|| if is_in_range { about_mean[N - 1] / scale } else { f64::NAN })
    }
}

/// A variance or a covariance, from the count times the sum of products about the means.
#[inline(always)]
pub(super) fn sample(spread: f64, n: f64, ddof: u32) -> Option<f64> {
    (n > f64::from(ddof)).then_some(per(spread, n * (n - f64::from(ddof))))
}

/// Runs `work` as a cold path, so that the optimiser keeps it behind its branch instead of computing it every time.
#[inline(always)]
pub(crate) fn rarely<T>(work: impl FnOnce() -> T) -> T {
    core::hint::cold_path();
    work()
}

/// The variance, dividing by the count less `ddof`. The default `ddof` is 1.
#[derive(Clone, Copy, Debug)]
pub struct Var {
    /// Degrees of freedom to take off the count.
    pub ddof: u32,
}

/// The square root of [`Var`].
#[derive(Clone, Copy, Debug)]
pub struct Std {
    /// Degrees of freedom to take off the count.
    pub ddof: u32,
}

/// See [`Window::skew`](crate::Window::skew).
#[derive(Clone, Copy, Debug)]
pub struct Skew;

/// See [`Window::kurt`](crate::Window::kurt).
#[derive(Clone, Copy, Debug)]
pub struct Kurt;

macro_rules! sample_by_default {
    ($($name:ty),*) => {$(
        impl Default for $name {
            #[inline(always)]
            fn default() -> Self {
                Self { ddof: 1 }
            }
        }
    )*};
}
sample_by_default!(Var, Std, super::Cov);

macro_rules! statistic {
    ($name:ident, $order:literal, |$this:pat_param, $moments:ident| $finish:expr) => {
        impl<T: Number> Reduction<T> for $name {
            type State = Moments<T, $order>;
            type Output = T::Real;
            const COMMUTES: bool = true;

            #[inline(always)]
            fn empty(self) -> Self::State {
                Moments { count: Counted::NONE, powers: Powers::of(T::ZERO) }
            }

            #[inline(always)]
            fn lift(self, value: T) -> Self::State {
                Moments { count: Counted::ONE, powers: Powers::of(value) }
            }

            #[inline(always)]
            fn combine(self, earlier: Self::State, later: Self::State) -> Self::State {
                join_with_care(earlier, later, Moments::n, Moments::recentred, Moments::join)
            }

            #[inline(always)]
            fn combine_few(self, earlier: Self::State, later: Self::State) -> Self::State {
                earlier.join(later)
            }

            #[inline(always)]
            fn known_to_have(self, state: Self::State, values: f64) -> Self::State {
                Moments { count: Counted::new(values), ..state }
            }

            #[inline(always)]
            fn finish(self, $moments: Self::State) -> Masked<T::Real> {
                let $this = self;
                $finish.map(T::Real::from_f64).into()
            }
        }
    };
}
statistic!(Var, 2, |Var { ddof }, moments| moments.variance(ddof));
statistic!(Std, 2, |Std { ddof }, moments| moments.variance(ddof).map(Float::sqrt));
statistic!(Skew, 3, |Skew, moments| {
    let n = moments.n();
    moments.standardised().map(|cubes| n / ((n - 1.0) * (n - 2.0)) * cubes)
});
statistic!(Kurt, 4, |Kurt, moments| {
    let n = moments.n();
    let excess =
        |fourths| (n * (n + 1.0) / (n - 1.0) * fourths - 3.0 * (n - 1.0) * (n - 1.0)) / ((n - 2.0) * (n - 3.0));
    moments.standardised().map(excess)
});
