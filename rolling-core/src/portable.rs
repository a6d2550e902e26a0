//! Operations that the NVPTX backend gets wrong or cannot compile: float `%`, and casts from floats to 128-bit
//! integers. The macro routes device code through the replacements here.
//!
//! The macro does not know types, so they take values of any type and act only on floats. Wrapping an expression in
//! them therefore changes no type inference.

use core::any::TypeId;
use core::marker::PhantomData;
use core::mem::{transmute, transmute_copy};
use core::ops::Rem;

/// Whether `T` is `U`, ignoring lifetimes. The optimiser reduces it to a constant.
#[inline(always)]
pub fn same_type<T, U: 'static>() -> bool {
    trait Identified {
        fn id(&self) -> TypeId
        where
            Self: 'static;
    }
    impl<T> Identified for PhantomData<T> {
        #[inline(always)]
        fn id(&self) -> TypeId
        where
            Self: 'static,
        {
            TypeId::of::<T>()
        }
    }
    // SAFETY: the lifetime is widened on a value that holds nothing, only to ask for an id that ignores lifetimes.
    let marker = unsafe { transmute::<&dyn Identified, &(dyn Identified + 'static)>(&PhantomData::<T>) };
    marker.id() == TypeId::of::<U>()
}

/// A copy of `value` if `T` is `P` or `&P`. `P` must contain no lifetime, since the test of types ignores them.
#[inline(always)]
pub fn downcast<T, P: Copy + 'static>(value: &T) -> Option<P> {
    // SAFETY: each branch has just established the type that it reads.
    unsafe {
        if same_type::<T, P>() {
            Some(transmute_copy(value))
        } else if same_type::<T, &P>() {
            Some(*transmute_copy::<T, &P>(value))
        } else {
            None
        }
    }
}

/// The exact `a % b`, where both sides are floats of one type.
#[derive(Clone, Copy)]
pub struct FloatRemainder(Option<f32>, Option<f64>);

impl FloatRemainder {
    #[inline(always)]
    pub fn of<A, B>(a: &A, b: &B) -> Self {
        Self(
            downcast(a).zip(downcast(b)).map(|(a, b)| crate::math::backend::f32::fmod(a, b)),
            downcast(a).zip(downcast(b)).map(|(a, b)| crate::math::backend::f64::fmod(a, b)),
        )
    }

    /// Overwrites the result of `%` with the exact one, for floats. The optimiser then drops the `%`.
    #[inline(always)]
    pub fn correct<T>(self, result: &mut T) {
        match self {
            // SAFETY: `T` is `f32`.
            Self(Some(exact), _) if same_type::<T, f32>() => *result = unsafe { transmute_copy(&exact) },
            // SAFETY: `T` is `f64`.
            Self(_, Some(exact)) if same_type::<T, f64>() => *result = unsafe { transmute_copy(&exact) },
            _ => {}
        }
    }
}

/// `a % b`, exact on every device.
#[inline(always)]
#[track_caller]
pub fn remainder<A: Rem<B>, B>(a: A, b: B) -> A::Output {
    let exact = FloatRemainder::of(&a, &b);
    let mut result = a % b;
    exact.correct(&mut result);
    result
}

/// Casts from floats to the 128-bit integers.
pub trait Widen: Sized {
    /// `value as Self`, if `value` is a float.
    fn from_float<T>(value: &T) -> Option<Self>;
}

#[inline(always)]
fn as_f64<T>(value: &T) -> Option<f64> {
    downcast(value).or(downcast::<T, f32>(value).map(f64::from))
}

impl Widen for u128 {
    #[inline(always)]
    fn from_float<T>(value: &T) -> Option<Self> {
        const HALF: f64 = (1u128 << 64) as f64;
        let value = as_f64(value)?;
        let high = (value / HALF) as u64;
        // Exact, since `high` has at most 53 significant bits; for a value out of range, both halves saturate.
        let low = if value >= HALF * HALF { u64::MAX } else { (value - high as f64 * HALF) as u64 };
        Some(u128::from(high) << 64 | u128::from(low))
    }
}

impl Widen for i128 {
    #[inline(always)]
    fn from_float<T>(value: &T) -> Option<Self> {
        let value = as_f64(value)?;
        let magnitude = u128::from_float(&value.abs())?;
        Some(if value < 0.0 {
            0i128.saturating_sub_unsigned(magnitude)
        } else {
            0i128.saturating_add_unsigned(magnitude)
        })
    }
}
