//! Helpers for lowered iterator chains. The macro rewrites a chain over a window, such as `valid().map(..).sum()`, as a
//! loop that handles one item at a time. These stand in for the adaptors and consumers that carry state between items.

use core::iter::{Product, Sum, once};
use core::marker::PhantomData;
use core::mem::transmute_copy;
use core::ops::{Add, ControlFlow, Mul};

use crate::hint::keep_branch;
use crate::params::Params;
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

/// One step of `Iterator::is_sorted_by`: whether `item` may follow the `last` one, whose place it takes.
#[inline(always)]
pub fn follows<T>(last: &mut Option<T>, item: T, in_order: impl FnOnce(&T, &T) -> bool) -> bool {
    let follows = last.as_ref().is_none_or(|last| in_order(last, &item));
    *last = Some(item);
    follows
}

/// What the closure of a `try_fold` gives. std's own trait for this is unstable.
pub trait Attempt: Sized {
    type Total;

    /// The total to go on with, or else the result.
    fn branch(self) -> ControlFlow<Self, Self::Total>;

    fn conclude(state: ControlFlow<Self, Self::Total>) -> Self;
}

macro_rules! attempts {
    ($(<$($param:ident),*> $type:ty: $success:path;)*) => {$(
        impl<$($param),*> Attempt for $type {
            type Total = T;

            #[inline(always)]
            fn branch(self) -> ControlFlow<Self, T> {
                if let $success(total) = self { ControlFlow::Continue(total) } else { ControlFlow::Break(self) }
            }

            #[inline(always)]
            fn conclude(state: ControlFlow<Self, T>) -> Self {
                match state {
                    ControlFlow::Continue(total) => $success(total),
                    ControlFlow::Break(result) => result,
                }
            }
        }
    )*};
}
attempts! {
    <T> Option<T>: Some;
    <T, E> Result<T, E>: Ok;
    <B, T> ControlFlow<B, T>: ControlFlow::Continue;
}

/// Gives its argument's type to a closure that computes a local from the function's scalars.
#[inline(always)]
pub fn uniform<P: Params, T, F: Fn(P::Args) -> T>(compute: F) -> F {
    compute
}

/// Makes the compiler give that closure's result and the local one type.
#[inline(always)]
pub fn result_of<P: Params, T, F: Fn(P::Args) -> T>(_: F, local: T) -> T {
    local
}

/// `sum` and `product`, an item at a time. An implementation of `Sum` or `Product` may consume its iterator in any way,
/// so this is known to match only for primitive numbers and their `Option`s. For other types the macro keeps the chain
/// as written.
pub struct Stepwise<S, A>(PhantomData<fn(A) -> S>);

// The tests of sizes spare the build from looking at most of the types.
macro_rules! stepwise {
    ($($number:ty),*) => {
        impl<S, A> Stepwise<S, A> {
            /// `None` unless the result is a primitive number and the items are that number or references to it, or both
            /// are `Option`s of one.
            #[inline(always)]
            pub fn new() -> Option<Self> {
                $(if const { size_of::<S>() == size_of::<$number>() } {
                    if same_type::<S, $number>() && (same_type::<A, $number>() || same_type::<A, &$number>()) {
                        return Some(Self(PhantomData));
                    }
                } else if const { size_of::<S>() == size_of::<Option<$number>>() } {
                    if same_type::<S, Option<$number>>() && same_type::<A, Option<$number>>() {
                        return Some(Self(PhantomData));
                    }
                })*
                None
            }

            /// Whether the total is `None`, after which no more items are taken.
            #[inline(always)]
            pub fn has_ended(&self, total: &S) -> bool {
                $(if const { size_of::<S>() == size_of::<Option<$number>>() } {
                    if let Some(total) = downcast::<S, Option<$number>>(total) {
                        return total.is_none();
                    }
                })*
                false
            }

            #[inline(always)]
            #[track_caller]
            fn step(total: S, item: A, multiply: bool) -> S {
                $(if const { size_of::<S>() == size_of::<$number>() } {
                    if let (Some(a), Some(b)) = (downcast::<S, $number>(&total), downcast::<A, $number>(&item)) {
                        // SAFETY: `new` has ruled out a reference, so the downcast shows that `S` is `$number`.
                        return unsafe { transmute_copy(&combine(a, b, multiply)) };
                    }
                } else if const { size_of::<S>() == size_of::<Option<$number>>() } {
                    if let Some((a, b)) = downcast::<S, Option<$number>>(&total).zip(downcast::<A, Option<$number>>(&item)) {
                        let total = if let (Some(a), Some(b)) = (a, b) { Some(combine(a, b, multiply)) } else { None };
                        // SAFETY: `new` has ruled out a reference, so the downcast shows that `S` is this `Option`.
                        return unsafe { transmute_copy(&total) };
                    }
                })*
                total
            }
        }
    };
}
stepwise!(f64, f32, i64, i32, usize, u64, u32, isize, i16, i8, u16, u8, i128, u128);

/// Called through the traits, these check for overflow only if the user's crate does.
#[inline(always)]
#[track_caller]
fn combine<N: Add<Output = N> + Mul<Output = N>>(a: N, b: N, multiply: bool) -> N {
    if multiply { a * b } else { a + b }
}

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
