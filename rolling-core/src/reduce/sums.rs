//! The reductions that count, add and multiply a window's values.

use super::Reduction;
use crate::fault::{Fault, raise};
use crate::number::Wide;
use crate::{Masked, Number};

/// The number of values.
#[derive(Clone, Copy, Debug)]
pub struct Count;

impl<T> Reduction<T> for Count {
    type State = usize;
    type Output = usize;
    const COMMUTES: bool = true;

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
            const COMMUTES: bool = true;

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
