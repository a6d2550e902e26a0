//! Counts, sums, products and means.

use super::Reduction;
use super::count::{Counted, per};
use crate::engine::fault::{Fault, raise};
use crate::number::Wide;
use crate::{Masked, Number};

/// The number of values.
#[derive(Clone, Copy, Debug)]
pub struct Count;

impl<T> Reduction<T> for Count {
    type State = usize;
    type Output = usize;

    #[inline(always)]
    fn empty(self) -> usize {
        0
    }

    #[inline(always)]
    fn lift(self, _: T) -> usize {
        1
    }

    #[inline(always)]
    fn combine(self, earlier: usize, later: usize) -> usize {
        earlier + later
    }

    #[inline(always)]
    fn finish(self, count: usize) -> Masked<usize> {
        Masked::new(count)
    }
}

macro_rules! exact {
    ($(#[$doc:meta])* $name:ident, $empty:expr, $combine:path) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        impl<T: Number> Reduction<T> for $name {
            type State = T::Wide;
            type Output = T;

            #[inline(always)]
            fn empty(self) -> T::Wide {
                $empty
            }

            #[inline(always)]
            fn lift(self, value: T) -> T::Wide {
                value.widen()
            }

            #[inline(always)]
            fn combine(self, earlier: T::Wide, later: T::Wide) -> T::Wide {
                $combine(earlier, later)
            }

            #[inline(always)]
            #[track_caller]
            fn finish(self, total: T::Wide) -> Masked<T> {
                let Some(total) = T::narrow(total) else { raise(Fault::Overflow) };
                Masked::new(total)
            }
        }
    };
}
exact!(
    /// See [`Window::sum`](crate::Window::sum).
    Sum, Wide::ZERO, core::ops::Add::add
);
exact!(
    /// See [`Window::product`](crate::Window::product).
    Product, Wide::ONE, Wide::times
);

/// See [`Window::mean`](crate::Window::mean).
#[derive(Clone, Copy, Debug)]
pub struct Mean;

#[derive(Clone, Copy)]
pub struct Tally<W> {
    sum: W,
    count: Counted,
    /// The first value, and whether any other differs. A constant window's mean must be its value: a rounded one would
    /// make a z-score infinite.
    first: f64,
    /// Not a `bool`: the GPU's compiler would keep seven bytes of padding in memory.
    varies: u32,
}

impl<T: Number> Reduction<T> for Mean {
    type State = Tally<T::Wide>;
    type Output = T::Real;
    const COMMUTES: bool = true;

    #[inline(always)]
    fn empty(self) -> Tally<T::Wide> {
        Tally { sum: Wide::ZERO, count: Counted::NONE, first: 0.0, varies: 0 }
    }

    #[inline(always)]
    fn lift(self, value: T) -> Tally<T::Wide> {
        Tally { sum: value.widen(), count: Counted::ONE, first: value.to_f64(), varies: 0 }
    }

    #[inline(always)]
    fn combine(self, a: Tally<T::Wide>, b: Tally<T::Wide>) -> Tally<T::Wide> {
        let first = if a.count.is_none() { b.first } else { a.first };
        let varies = a.varies | b.varies | u32::from(!b.count.is_none() & (b.first != first));
        Tally { sum: a.sum + b.sum, count: a.count.and(b.count), first, varies }
    }

    #[inline(always)]
    fn finish(self, tally: Tally<T::Wide>) -> Masked<T::Real> {
        let mean = per(tally.sum.approximate(), tally.count.get());
        let mean = core::hint::select_unpredictable(tally.varies != 0, mean, tally.first);
        (!tally.count.is_none()).then_some(T::Real::from_f64(mean)).into()
    }
}
