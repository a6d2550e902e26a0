//! Covariance and correlation: the moments of each side, and the sum of their deviations' products.

use super::count::Counted;
use super::moments::{Powers, join_with_care, rarely, sample};
use super::{Reduction, multiply_add};
use crate::{Float, Masked, Number};

/// A smaller spread than this may be a sum of squares that have underflowed.
const LEAST_SPREAD: f64 = 1e-290;

/// The state of `Cov` and `Corr`. Deviations are measured from each side's pivot, as `moments` explains.
#[derive(Clone, Copy)]
pub struct Comoments<X, Y> {
    count: Counted,
    x: Powers<X, 2>,
    y: Powers<Y, 2>,
    products: f64,
}

impl<X: Number, Y: Number> Comoments<X, Y> {
    #[inline(always)]
    fn n(self) -> f64 {
        self.count.get()
    }

    /// `onto` plus what `products` would be if the shifts were added to every deviation of `x` and of `y`.
    #[inline(always)]
    fn shifted_products(self, shift_x: f64, shift_y: f64, onto: f64) -> f64 {
        let shifted_y = multiply_add(shift_y, self.n(), self.y.sums[0]);
        multiply_add(shift_x, shifted_y, multiply_add(shift_y, self.x.sums[0], onto + self.products))
    }

    #[inline(always)]
    fn recentred(self) -> Self {
        let ((x, shift_x), (y, shift_y)) = (self.x.recentred(self.n()), self.y.recentred(self.n()));
        Self { x, y, products: self.shifted_products(shift_x, shift_y, -0.0), ..self }
    }

    #[inline(always)]
    fn join(self, other: Self) -> Self {
        let (x, shift_x) = self.x.join(self.count, other.x, other.count);
        let (y, shift_y) = self.y.join(self.count, other.y, other.count);
        Self {
            count: self.count.and_seen(other.count),
            x,
            y,
            products: other.shifted_products(shift_x, shift_y, self.products),
        }
    }

    /// The count times the sum of products about the means.
    #[inline(always)]
    fn cospread(self) -> f64 {
        multiply_add(self.n(), self.products, -self.x.sums[0] * self.y.sums[0])
    }
}

/// The covariance of zipped windows, dividing by the count less `ddof`. The default `ddof` is 1.
#[derive(Clone, Copy, Debug)]
pub struct Cov {
    /// Degrees of freedom to take off the count.
    pub ddof: u32,
}

/// See [`Window::corr`](crate::Window::corr).
#[derive(Clone, Copy, Debug)]
pub struct Corr;

macro_rules! statistic {
    ($name:ident, |$this:pat_param, $pairs:ident| $finish:expr) => {
        impl<X: Number, Y: Number> Reduction<(X, Y)> for $name {
            type State = Comoments<X, Y>;
            type Output = X::Real;
            const COMMUTES: bool = true;

            #[inline(always)]
            fn empty(self) -> Self::State {
                Comoments { count: Counted::NONE, x: Powers::of(X::ZERO), y: Powers::of(Y::ZERO), products: -0.0 }
            }

            #[inline(always)]
            fn lift(self, (x, y): (X, Y)) -> Self::State {
                Comoments { count: Counted::ONE, x: Powers::of(x), y: Powers::of(y), products: -0.0 }
            }

            #[inline(always)]
            fn combine(self, earlier: Self::State, later: Self::State) -> Self::State {
                join_with_care(earlier, later, Comoments::n, Comoments::recentred, Comoments::join)
            }

            #[inline(always)]
            fn combine_few(self, earlier: Self::State, later: Self::State) -> Self::State {
                earlier.join(later)
            }

            #[inline(always)]
            fn known_to_have(self, state: Self::State, values: f64) -> Self::State {
                Comoments { count: Counted::new(values), ..state }
            }

            #[inline(always)]
            fn finish(self, $pairs: Self::State) -> Masked<X::Real> {
                let $this = self;
                $finish.map(X::Real::from_f64).into()
            }
        }
    };
}
statistic!(Cov, |Cov { ddof }, pairs| {
    // An infinite value leaves an infinity or NaN here, depending on the order of the terms. This makes both NaN.
    let cospread = pairs.cospread();
    sample(multiply_add(cospread, 0.0, cospread), pairs.n(), ddof)
});
statistic!(Corr, |Corr, pairs| (pairs.n() >= 2.0).then(|| {
    let (x, y) = (pairs.x.spread(pairs.n()), pairs.y.spread(pairs.n()));
    let is_precise = (x >= LEAST_SPREAD) & (y >= LEAST_SPREAD);
    let scale = if is_precise & (x * y).is_normal() {
        Float::sqrt(x * y)
    } else {
        // The product can leave `f64`'s range when neither side does.
        rarely(|| if is_precise & x.is_finite() & y.is_finite() { Float::sqrt(x) * Float::sqrt(y) } else { f64::NAN })
    };
    (pairs.cospread() / scale).clamp(-1.0, 1.0)
}));
