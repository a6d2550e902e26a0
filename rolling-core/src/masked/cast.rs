//! Numeric conversion with `as`, as a trait, so that it works on `Masked` values and in generic code.

use crate::portable::Widen;

/// A conversion between elements, for [`Masked::cast`](crate::Masked::cast) and generic functions.
pub trait Cast<U> {
    /// `self as U`. A `bool` counts as 0 or 1.
    fn cast(self) -> U;
}

macro_rules! cast {
    ($from:ty, $($to:ty),* => |$x:ident| $body:expr) => {$(
        impl Cast<$to> for $from {
            #[inline(always)]
            fn cast(self) -> $to {
                type To = $to;
                let $x = self;
                $body
            }
        }
    )*};
}

macro_rules! casts_from {
    ($($from:ty),*) => {$(
        cast!($from, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64 => |x| x as To);
        cast!($from, i128, u128 => |x| To::from_float(&x).unwrap_or_else(|| x as To));
    )*};
}
casts_from!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize, f32, f64);
cast!(bool, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize, f32, f64 => |x| To::from(x));
