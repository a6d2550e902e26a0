//! The reductions that give a window's least and greatest value, and their indices.

use core::hint::select_unpredictable;

use super::Reduction;
use crate::{Masked, Number};

/// The state of `Min` and `Max`. NaNs are noted in `seen` and not in `number`, so combining takes one comparison.
#[derive(Clone, Copy)]
pub struct Best<T> {
    /// The best number so far. It starts as the worst possible one.
    number: T,
    seen: u32,
}

/// The bits of `Best::seen`.
const NUMBER: u32 = 1;
const NAN: u32 = 2;

/// The state of `ArgMin` and `ArgMax`: the best value among `rows` rows, and its index among them.
#[derive(Clone, Copy)]
pub struct Placed<T> {
    /// It starts as the worst possible value.
    value: T,
    /// Not a `bool`: the GPU's compiler would keep seven bytes of padding in memory.
    seen: u64,
    index: usize,
    rows: usize,
}

macro_rules! extreme {
    (
        $name:ident $arg:ident $method:literal: $worst:ident $worst_number:ident, $beats:tt,
        NaN if $seen:pat, $precedes:expr
    ) => {
        #[doc = concat!("See [`Window::", $method, "`](crate::Window::", $method, ").")]
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        impl<T: Number> Reduction<T> for $name {
            type State = Best<T>;
            type Output = T;

            #[inline(always)]
            fn empty(self) -> Best<T> {
                Best { number: T::$worst_number, seen: 0 }
            }

            #[inline(always)]
            fn lift(self, value: T) -> Best<T> {
                let number = select_unpredictable(value $beats T::$worst_number, value, T::$worst_number);
                Best { number, seen: if value.partial_cmp(&value).is_some() { NUMBER } else { NAN } }
            }

            #[inline(always)]
            fn combine(self, a: Best<T>, b: Best<T>) -> Best<T> {
                let number = select_unpredictable(b.number $beats a.number, b.number, a.number);
                Best { number, seen: a.seen | b.seen }
            }

            #[inline(always)]
            fn finish(self, best: Best<T>) -> Masked<T> {
                let value = select_unpredictable(matches!(best.seen, $seen), T::LAST, best.number);
                (best.seen != 0).then_some(value).into()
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
                Placed { value: T::$worst, seen: 0, index: 0, rows: 0 }
            }

            #[inline(always)]
            fn lift(self, value: T) -> Placed<T> {
                Placed { value, seen: 1, index: 0, rows: 1 }
            }

            #[inline(always)]
            fn null(self) -> Option<Placed<T>> {
                Some(Placed { rows: 1, ..self.empty() })
            }

            #[inline(always)]
            fn combine(self, a: Placed<T>, b: Placed<T>) -> Placed<T> {
                let beats: fn(T, T) -> bool = $precedes;
                let wins = beats(b.value, a.value) | (a.seen == 0);
                let (value, index) = select_unpredictable(wins, (b.value, a.rows + b.index), (a.value, a.index));
                Placed { value, seen: a.seen | b.seen, index, rows: a.rows + b.rows }
            }

            #[inline(always)]
            fn finish(self, placed: Placed<T>) -> Masked<usize> {
                (placed.seen != 0).then_some(placed.index).into()
            }
        }
    };
}
extreme!(Min ArgMin "min": LAST GREATEST, <, NaN if NAN, |challenger, holder| challenger.precedes(holder));
extreme!(Max ArgMax "max": FIRST FIRST, >, NaN if NAN.., |challenger, holder| holder.precedes(challenger));
