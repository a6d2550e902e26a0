//! The least and the greatest value, and where they are.

use core::hint::select_unpredictable;

use super::Reduction;
use crate::{Masked, Number};

#[derive(Clone, Copy)]
pub struct Best<T> {
    /// Until a value is seen, one that beats nothing.
    value: T,
    seen: bool,
}

#[derive(Clone, Copy)]
pub struct Placed<T> {
    best: Best<T>,
    index: usize,
    rows: usize,
}

macro_rules! extreme {
    ($name:ident $arg:ident $method:literal, $worst:ident, |$challenger:ident, $holder:ident| $beats:expr) => {
        #[doc = concat!("See [`Window::", $method, "`](crate::Window::", $method, ").")]
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        impl<T: Number> Reduction<T> for $name {
            type State = Best<T>;
            type Output = T;

            #[inline(always)]
            fn empty(self) -> Best<T> {
                Best { value: T::$worst, seen: false }
            }

            #[inline(always)]
            fn lift(self, value: T) -> Best<T> {
                Best { value, seen: true }
            }

            #[inline(always)]
            fn combine(self, a: Best<T>, b: Best<T>) -> Best<T> {
                let ($holder, $challenger) = (a.value, b.value);
                Best { value: select_unpredictable($beats, b.value, a.value), seen: a.seen | b.seen }
            }

            #[inline(always)]
            fn finish(self, best: Best<T>) -> Masked<T> {
                best.seen.then_some(best.value).into()
            }
        }

        #[doc = concat!("See [`Window::arg", $method, "`](crate::Window::arg", $method, ").")]
        #[derive(Clone, Copy, Debug)]
        pub struct $arg;

        impl<T: Number> Reduction<T> for $arg {
            type State = Placed<T>;
            type Output = usize;

            #[inline(always)]
            fn empty(self) -> Placed<T> {
                Placed { best: $name.empty(), index: 0, rows: 0 }
            }

            #[inline(always)]
            fn lift(self, value: T) -> Placed<T> {
                Placed { best: $name.lift(value), index: 0, rows: 1 }
            }

            #[inline(always)]
            fn null(self) -> Option<Placed<T>> {
                Some(Placed { rows: 1, ..self.empty() })
            }

            #[inline(always)]
            fn combine(self, a: Placed<T>, b: Placed<T>) -> Placed<T> {
                let ($holder, $challenger) = (a.best.value, b.best.value);
                let index = select_unpredictable($beats | !a.best.seen, a.rows + b.index, a.index);
                Placed { best: $name.combine(a.best, b.best), index, rows: a.rows + b.rows }
            }

            #[inline(always)]
            fn finish(self, placed: Placed<T>) -> Masked<usize> {
                placed.best.seen.then_some(placed.index).into()
            }
        }
    };
}
extreme!(Min ArgMin "min", LAST, |challenger, holder| challenger.precedes(holder));
extreme!(Max ArgMax "max", FIRST, |challenger, holder| holder.precedes(challenger));
