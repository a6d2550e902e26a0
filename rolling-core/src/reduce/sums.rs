//! Counts, sums, products and means.

use super::Reduction;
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
    count: usize,
    /// The OR and the AND of the values' bits. They agree only in a constant window, whose mean must be its value:
    /// a rounded one would make a z-score infinite.
    any_bits: u64,
    all_bits: u64,
}

impl<T: Number> Reduction<T> for Mean {
    type State = Tally<T::Wide>;
    type Output = T::Real;

    #[inline(always)]
    fn empty(self) -> Self::State {
        Tally { sum: Wide::ZERO, count: 0, any_bits: 0, all_bits: u64::MAX }
    }

    #[inline(always)]
    fn lift(self, value: T) -> Self::State {
        Tally { sum: value.widen(), count: 1, any_bits: value.bits(), all_bits: value.bits() }
    }

    #[inline(always)]
    fn combine(self, a: Self::State, b: Self::State) -> Self::State {
        let (any_bits, all_bits) = (a.any_bits | b.any_bits, a.all_bits & b.all_bits);
        Tally { sum: a.sum + b.sum, count: a.count + b.count, any_bits, all_bits }
    }

    #[inline(always)]
    fn finish(self, tally: Self::State) -> Masked<T::Real> {
        let constant = tally.any_bits == tally.all_bits;
        let mean =
            if constant { T::with_bits(tally.any_bits).to_f64() } else { tally.sum.approximate() / tally.count as f64 };
        (tally.count > 0).then_some(T::Real::from_f64(mean)).into()
    }
}
