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
        let shifted_y = multiply_add(self.x.count, shift_y, self.y.sums[0]);
        multiply_add(shift_x, shifted_y, multiply_add(shift_y, self.x.sums[0], self.products))
    }

    /// Both sides have one count; saying so saves computing it twice.
    #[inline(always)]
    fn y(self) -> Moments<Y, 2> {
        Moments { count: self.x.count, ..self.y }
    }

    #[inline(always)]
    fn combine(self, later: Self) -> Self {
        let ((x, shift_x), (y, shift_y)) = (self.x.join(later.x), self.y().join(later.y()));
        let joined = Self { x, y, products: self.products + later.shifted_products(shift_x, shift_y) };
        if x.count <= RECENTRE_ABOVE {
            return joined;
        }
        rarely(|| {
            let ((x, shift_x), (y, shift_y)) = (x.recentred(), y.recentred());
            Self { x, y, products: joined.shifted_products(shift_x, shift_y) }
        })
    }

    #[inline(always)]
    fn products_about_means(self) -> f64 {
        self.products - self.y.sums[0] * (self.x.sums[0] / self.x.count)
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
    let freedom = pairs.x.count - f64::from(ddof);
    (freedom > 0.0).then(|| pairs.products_about_means() / freedom)
});
statistic!(Corr, |Corr, pairs| (pairs.x.count >= 2.0).then(|| {
    // Two roots, since the product of the squares can leave `f64`'s range when neither does.
    let spread = Float::sqrt(pairs.x.squares()) * Float::sqrt(pairs.y().squares());
    (pairs.products_about_means() / spread).clamp(-1.0, 1.0)
}));
