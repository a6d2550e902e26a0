//! Helpers for lowered iterator chains. The macro rewrites a chain over a window, such as `valid().map(..).sum()`, as a
//! loop that handles one item at a time. These stand in for the adaptors and consumers that carry state between items.

use core::iter::{Product, Sum, once};
use core::marker::PhantomData;
use core::mem::transmute_copy;
use core::ops::{Add, Mul};

use crate::hint::keep_branch;
use rolling_core::internal::{downcast, same_type};
use rolling_core::{Masked, Reduction};

/// One step of `Iterator::scan`. Passing the closure through here lets the compiler infer its parameters' types.
#[inline(always)]
pub fn scan<S, T, U>(state: &mut S, item: T, step: impl FnOnce(&mut S, T) -> Option<U>) -> Option<U> {
    step(state, item)
}

/// The best item so far and the next, for `max_by` and its kin to choose between by their own rules.
#[inline(always)]
pub fn both<T>(best: Option<T>, next: T) -> impl Iterator<Item = T> {
    best.into_iter().chain(once(next))
}

/// Pairs an item with its key, so that `max_by_key` and `min_by_key` compute each key once.
#[inline(always)]
pub fn keyed<T, K: Ord>(item: T, mut key: impl FnMut(&T) -> K) -> (K, T) {
    (key(&item), item)
}

#[inline(always)]
pub fn by_key<K: Ord, T>(a: &(K, T), b: &(K, T)) -> core::cmp::Ordering {
    a.0.cmp(&b.0)
}

/// `sum` and `product`, an item at a time. An implementation of `Sum` or `Product` may consume its iterator in any way,
/// so this is known to match only for primitive numbers. For other types the macro keeps the chain as written.
pub struct Stepwise<S, A>(PhantomData<fn(A) -> S>);

macro_rules! stepwise {
    ($($number:ty),*) => {
        impl<S, A> Stepwise<S, A> {
            /// `None` unless the result is a primitive number, and the items are that number or references to it.
            #[inline(always)]
            pub fn new() -> Option<Self> {
                let plain = $(same_type::<S, $number>() && (same_type::<A, $number>() || same_type::<A, &$number>()))||*;
                plain.then_some(Self(PhantomData))
            }

            #[inline(always)]
            #[track_caller]
            fn step(total: S, item: A, multiply: bool) -> S {
                $(if let (Some(a), Some(b)) = (downcast::<S, $number>(&total), downcast::<A, $number>(&item)) {
                    // Called through the traits, these check for overflow only if the user's crate does.
                    let total = if multiply { Mul::mul(a, b) } else { Add::add(a, b) };
                    // SAFETY: `new` has ruled out a reference, so the downcast shows that `S` is `$number`.
                    return unsafe { transmute_copy(&total) };
                })*
                total
            }
        }
    };
}
stepwise!(f64, f32, i64, i32, usize, u64, u32, isize, i16, i8, u16, u8, i128, u128);

impl<S: Sum<A>, A> Stepwise<S, A> {
    #[inline(always)]
    pub fn empty_sum(&self) -> S {
        core::iter::empty::<A>().sum()
    }

    #[inline(always)]
    #[track_caller]
    pub fn sum(&self, total: S, item: A) -> S {
        Self::step(total, item, false)
    }
}

impl<S: Product<A>, A> Stepwise<S, A> {
    #[inline(always)]
    pub fn empty_product(&self) -> S {
        core::iter::empty::<A>().product()
    }

    #[inline(always)]
    #[track_caller]
    pub fn product(&self, total: S, item: A) -> S {
        Self::step(total, item, true)
    }
}

/// Reduces a window a row at a time, for a reduction that cannot go in the plan and so is not shared between windows.
pub struct RowByRow<T, R: Reduction<T>>(R, R::State);

impl<T, R: Reduction<T>> RowByRow<T, R> {
    #[inline(always)]
    pub fn new(reduction: R) -> Self {
        Self(reduction, reduction.empty())
    }

    #[inline(always)]
    pub fn with(self, row: Masked<T>) -> Self {
        Self(self.0, rolling_core::reduce::append(self.0, self.1, row))
    }

    #[inline(always)]
    #[track_caller]
    pub fn finish(self) -> Masked<R::Output> {
        self.0.finish(self.1)
    }
}

/// Counts a loop's items. On the GPU it has 32 bits, which add quicker; no lowered loop there covers more rows.
#[derive(Clone, Copy)]
pub struct Counter(#[cfg(target_arch = "nvptx64")] u32, #[cfg(not(target_arch = "nvptx64"))] u64);

impl Counter {
    pub const ZERO: Self = Self(0);

    #[inline(always)]
    pub fn next(self) -> Self {
        // After a filter, one predicated addition is quicker than an addition and a selection.
        keep_branch();
        Self(self.0 + 1)
    }

    #[inline(always)]
    pub fn get(self) -> usize {
        self.0 as usize
    }
}
