//! Covariance and correlation: the moments of each side, and the sum of their deviations' products.

use super::moments::{Moments, RECENTRE_ABOVE, rarely};
use super::{Reduction, multiply_add};
use crate::{Float, Masked, Number};

#[derive(Clone, Copy)]
pub struct Comoments<X, Y> {
    x: Moments<X, 2>,
    y: Moments<Y, 2>,
    products: f64,
}

impl<X: Number, Y: Number> Comoments<X, Y> {
    /// The sum of products with every deviation moved.
    #[inline(always)]
    fn shifted_products(self, shift_x: f64, shift_y: f64) -> f64 {
        let shifted_y = multiply_add(self.x.n(), shift_y, self.y.sums[0]);
        multiply_add(shift_x, shifted_y, multiply_add(shift_y, self.x.sums[0], self.products))
    }

    /// Both sides have one count; saying so saves computing it twice.
    #[inline(always)]
    fn y(self) -> Moments<Y, 2> {
        Moments { count: self.x.count, ..self.y }
    }

    #[inline(always)]
    fn recentred(self) -> Self {
        let ((x, shift_x), (y, shift_y)) = (self.x.recentred(), self.y().recentred());
        Self { x, y, products: self.shifted_products(shift_x, shift_y) }
    }

    #[inline(always)]
    fn combine(self, other: Self) -> Self {
        let (base, other) =
            if other.x.count > RECENTRE_ABOVE { rarely(|| (other.recentred(), self)) } else { (self, other) };
        let ((x, shift_x), (y, shift_y)) = (base.x.join(other.x), base.y().join(other.y()));
        Self { x, y, products: base.products + other.shifted_products(shift_x, shift_y) }
    }

    /// The count times the sum of products about the means.
    #[inline(always)]
    fn cospread(self) -> f64 {
        multiply_add(self.x.n(), self.products, -self.x.sums[0] * self.y.sums[0])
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
                Comoments { x: Moments::EMPTY, y: Moments::EMPTY, products: -0.0 }
            }

            #[inline(always)]
            fn lift(self, (x, y): (X, Y)) -> Self::State {
                Comoments { x: Moments::of(x), y: Moments::of(y), products: -0.0 }
            }

            #[inline(always)]
            fn combine(self, earlier: Self::State, later: Self::State) -> Self::State {
                earlier.combine(later)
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
    (pairs.x.count > ddof as usize).then(|| pairs.cospread() / (pairs.x.n() * (pairs.x.n() - f64::from(ddof))))
});
statistic!(Corr, |Corr, pairs| (pairs.x.count >= 2).then(|| {
    let (x, y) = (pairs.x.spread(), pairs.y().spread());
    // The product can leave `f64`'s range when neither side does.
    let scale = if (x * y).is_normal() { Float::sqrt(x * y) } else { rarely(|| Float::sqrt(x) * Float::sqrt(y)) };
    (pairs.cospread() / scale).clamp(-1.0, 1.0)
}));
