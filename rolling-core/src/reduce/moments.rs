//! Variance, skewness and kurtosis, from sums of powers about a pivot.
//!
//! The pivot is one of the values, so a constant window gives exactly 0, large offsets cost no accuracy, and combining
//! needs no division. An outlier as pivot multiplies rounding errors by up to the count, so a part with more than
//! [`RECENTRE_ABOVE`] values keeps a pivot at its own mean.

use super::{Reduction, multiply_add};
use crate::{Float, Masked, Number};

pub(super) const RECENTRE_ABOVE: usize = 1024;

/// The sums of `(x - pivot)^k`, for `k` from 1 to `N`.
#[derive(Clone, Copy)]
pub struct Moments<T, const N: usize> {
    pub(super) count: usize,
    pub(super) pivot: T,
    pub(super) sums: [f64; N],
}

impl<T: Number, const N: usize> Moments<T, N> {
    // Adding -0 changes nothing, so the optimiser drops it.
    pub(super) const EMPTY: Self = Self { count: 0, pivot: T::ZERO, sums: [-0.0; N] };

    #[inline(always)]
    pub(super) fn of(value: T) -> Self {
        Self { count: 1, pivot: value, ..Self::EMPTY }
    }

    #[inline(always)]
    pub(super) fn n(self) -> f64 {
        self.count as i64 as f64
    }

    /// The sums with `shift` added to every deviation.
    #[inline(always)]
    fn shifted(self, shift: f64) -> [f64; N] {
        // Repeated synthetic division expands the binomials.
        let mut sums = self.sums;
        for pass in 0..N {
            for k in (pass..N).rev() {
                sums[k] = multiply_add(shift, if k == 0 { self.n() } else { sums[k - 1] }, sums[k]);
            }
        }
        sums
    }

    /// The same values about another pivot, and how far that moved their deviations.
    #[inline(always)]
    fn about(self, pivot: T) -> (Self, f64) {
        let shift = self.pivot.minus(pivot);
        (Self { pivot, sums: self.shifted(shift), ..self }, shift)
    }

    /// Adds `other`, and gives how far that moved its deviations.
    #[inline(always)]
    pub(super) fn join(self, other: Self) -> (Self, f64) {
        let (other, shift) = other.about(if self.count == 0 { other.pivot } else { self.pivot });
        let sums = core::array::from_fn(|k| self.sums[k] + other.sums[k]);
        (Self { count: add_counts(self.count, other.count), pivot: other.pivot, sums }, shift)
    }

    #[inline(always)]
    pub(super) fn recentred(self) -> (Self, f64) {
        self.about(self.pivot.plus(self.sums[0] / self.n()))
    }

    #[inline(always)]
    fn combine(self, other: Self) -> Self {
        let (base, other) =
            if other.count > RECENTRE_ABOVE { rarely(|| (other.recentred().0, self)) } else { (self, other) };
        base.join(other).0
    }

    /// The count times the sum of squares about the mean.
    #[inline(always)]
    pub(super) fn spread(self) -> f64 {
        let spread = multiply_add(self.n(), self.sums[1], -self.sums[0] * self.sums[0]);
        if spread < 0.0 { 0.0 } else { spread }
    }

    #[inline(always)]
    fn variance(self, ddof: u32) -> Option<f64> {
        (self.count > ddof as usize).then(|| self.spread() / (self.n() * (self.n() - f64::from(ddof))))
    }

    /// The sum of the `N`th powers of the standardised values, given `N` values or more.
    #[inline(always)]
    fn standardised(self) -> Option<f64> {
        let about_mean = self.shifted(-self.sums[0] / self.n());
        let variance = about_mean[1] / (self.n() - 1.0);
        let last_factor = if N == 3 { Float::sqrt(variance) } else { variance };
        (self.count >= N).then(|| about_mean[N - 1] / variance / last_factor)
    }
}

/// On the GPU, where nothing but a tile's rows is ever combined, this shows that a count which has grown is not zero.
#[inline(always)]
fn add_counts(a: usize, b: usize) -> usize {
    // SAFETY: a column has far fewer than 2^64 rows.
    if cfg!(target_arch = "nvptx64") { unsafe { a.unchecked_add(b) } } else { a + b }
}

/// Keeps the optimiser from evaluating `work` ahead of its condition.
#[inline(always)]
pub(super) fn rarely<T>(work: impl FnOnce() -> T) -> T {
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
                Moments::EMPTY
            }

            #[inline(always)]
            fn lift(self, value: T) -> Self::State {
                Moments::of(value)
            }

            #[inline(always)]
            fn combine(self, earlier: Self::State, later: Self::State) -> Self::State {
                earlier.combine(later)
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
