//! Reductions of the values against their positions in the window: a fitted line, and a mean with linear weights.
//!
//! Values are measured from a pivot, as in `moments`, so a constant window has a slope of exactly 0. A summary counts
//! positions from its own first row, so joining two moves those of the later one along.

use super::count::{Counted, per};
use super::{Reduction, multiply_add};
use crate::{Masked, Number};

/// The state of `Trend` and `LinearMean`: sums over the values, of their positions `x` and their deviations `y`.
#[derive(Clone, Copy)]
pub struct Positioned<T> {
    /// Nulls included.
    rows: Counted,
    count: Counted,
    x: f64,
    xx: f64,
    pivot: T,
    y: f64,
    xy: f64,
}

impl<T: Number> Positioned<T> {
    #[inline(always)]
    fn new(rows: Counted, count: Counted, pivot: T) -> Self {
        // Adding -0 changes nothing, so the optimiser drops it.
        Self { rows, count, x: -0.0, xx: -0.0, pivot, y: -0.0, xy: -0.0 }
    }

    #[inline(always)]
    fn join(self, later: Self) -> Self {
        let pivot = if self.count.is_none() { later.pivot } else { self.pivot };
        // The pivot of no values means nothing, and its distance from an infinite one would be NaN.
        let shift = if later.count.is_none() { 0.0 } else { later.pivot.minus(pivot) };
        let (rows, n) = (self.rows.get(), later.count.get());
        let (x, y) = (multiply_add(rows, n, later.x), multiply_add(shift, n, later.y));
        Self {
            rows: self.rows.and(later.rows),
            count: self.count.and_seen(later.count),
            x: self.x + x,
            xx: multiply_add(rows, later.x + x, self.xx + later.xx),
            pivot,
            y: self.y + y,
            xy: multiply_add(rows, y, multiply_add(shift, later.x, self.xy + later.xy)),
        }
    }
}

/// A straight line through a window's values. See [`Window::trend`](crate::Window::trend).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Line<T> {
    /// Its rise from one row to the next.
    pub slope: T,
    /// Its value at the window's oldest row.
    pub intercept: T,
    /// The part of the values' sample variance that it accounts for. Dividing it by `var()` gives R².
    pub explained_variance: T,
}

/// See [`Window::trend`](crate::Window::trend).
#[derive(Clone, Copy, Debug)]
pub struct Trend;

/// See [`Window::linear_mean`](crate::Window::linear_mean).
#[derive(Clone, Copy, Debug)]
pub struct LinearMean;

macro_rules! statistic {
    ($name:ident -> $output:ty, |$sums:ident| $finish:expr) => {
        impl<T: Number> Reduction<T> for $name {
            type State = Positioned<T>;
            type Output = $output;

            #[inline(always)]
            fn empty(self) -> Self::State {
                Positioned::new(Counted::NONE, Counted::NONE, T::ZERO)
            }

            #[inline(always)]
            fn lift(self, value: T) -> Self::State {
                Positioned::new(Counted::ONE, Counted::ONE, value)
            }

            #[inline(always)]
            fn null(self) -> Option<Self::State> {
                Some(Positioned::new(Counted::ONE, Counted::NONE, T::ZERO))
            }

            #[inline(always)]
            fn combine(self, earlier: Self::State, later: Self::State) -> Self::State {
                earlier.join(later)
            }

            #[inline(always)]
            fn known_to_have(self, state: Self::State, values: f64) -> Self::State {
                Positioned { rows: Counted::new(values), count: Counted::new(values), ..state }
            }

            #[inline(always)]
            fn finish(self, $sums: Self::State) -> Masked<$output> {
                $finish.into()
            }
        }
    };
}
statistic!(Trend -> Line<T::Real>, |sums| (sums.count.get() >= 2.0).then(|| {
    let n = sums.count.get();
    // An infinite value leaves an infinity or NaN here, depending on the order of the terms. This makes both NaN.
    let cospread = n * sums.xy - sums.x * sums.y;
    let cospread = multiply_add(cospread, 0.0, cospread);
    let slope = per(cospread, n * sums.xx - sums.x * sums.x);
    Line {
        slope: Number::from_f64(slope),
        intercept: Number::from_f64(sums.pivot.to_f64() + per(multiply_add(-slope, sums.x, sums.y), n)),
        explained_variance: Number::from_f64(per(slope * cospread, n * (n - 1.0))),
    }
}));
statistic!(LinearMean -> T::Real, |sums| (!sums.count.is_none()).then(|| {
    let deviation = per(sums.xy + sums.y, sums.x + sums.count.get());
    <T::Real>::from_f64(sums.pivot.to_f64() + multiply_add(deviation, 0.0, deviation))
}));
