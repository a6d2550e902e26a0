//! Lets the plan use closures that are written inside the function's body.
//!
//! The plan is made before the function runs. If the user's closures were moved there, their names could mean other
//! things, and the compiler would infer their types afresh. So each plan entry is written where the user wrote its
//! closures, with its types tied to theirs, and the plan is made from the entry's type alone.

use core::marker::PhantomData;

use crate::params::Params;
use rolling_core::Masked;
use rolling_core::window::{Source, Window};

/// Stands for a type that the compiler infers from its uses. Its methods do nothing at run time: they only make the
/// compiler unify some other type with `T`.
pub struct Inferred<T>(PhantomData<fn() -> T>);

impl<T> Clone for Inferred<T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Inferred<T> {}

impl<T> Inferred<T> {
    pub const NEW: Self = Self(PhantomData);

    #[inline(always)]
    pub fn value(self, value: T) -> T {
        value
    }

    #[inline(always)]
    pub fn window<'a, S: Source<Value = T>>(self, window: Window<'a, T, S>) -> Window<'a, T, S> {
        window
    }

    /// `recipe` makes one row's value, from the function's scalars and that row of each window.
    #[inline(always)]
    pub fn recipe<P: Params, F: Fn(P::Args, P::Items) -> Masked<T>>(self, recipe: F) -> F {
        recipe
    }

    #[inline(always)]
    pub fn optional(self) -> Inferred<Option<T>> {
        Inferred::NEW
    }

    /// Makes the one value of a type that has no size.
    ///
    /// # Safety
    /// `T` is a plan entry whose closures capture nothing but `Inferred`s and other such closures, so that its value is
    /// valid wherever it is made.
    #[inline(always)]
    pub unsafe fn conjure(self) -> T {
        const { assert!(size_of::<T>() == 0, "a plan entry holds no data") };
        // SAFETY: `T` has no bytes, and a plan entry is a type that has a value.
        unsafe { core::mem::zeroed() }
    }
}
