//! std's float functions for code without std, and their forms on [`Masked`].

#[cfg_attr(target_arch = "nvptx64", path = "device.rs")]
#[cfg_attr(not(target_arch = "nvptx64"), path = "host.rs")]
pub(crate) mod backend;

use core::ops::Neg;

use crate::{Masked, Number};

macro_rules! float_functions {
    (core: $core:tt backend: $backend:tt) => {
        /// `f32` or `f64`. It supplies std's methods on the GPU, where std is absent, and to generic functions.
        /// Each method exists on `Masked` too.
        pub trait Float: Number<Real = Self> + Neg<Output = Self> {
            float_functions!(@declare $core);
            float_functions!(@declare $backend);

            /// `self` to an integer power.
            fn powi(self, exponent: i32) -> Self;

            /// Whether this is NaN.
            fn is_nan(self) -> bool;

            /// Whether this is neither infinite nor NaN.
            fn is_finite(self) -> bool;

            /// The sine and the cosine.
            #[inline(always)]
            fn sin_cos(self) -> (Self, Self) {
                (self.sin(), self.cos())
            }
        }
        float_functions!(@implement f32 $core $backend);
        float_functions!(@implement f64 $core $backend);
        float_functions!(@masked $core);
        float_functions!(@masked $backend);
    };
    (@declare [$($name:ident($($arg:ident),*) $doc:literal,)*]) => {$(
        #[doc = $doc]
        fn $name(self, $($arg: Self),*) -> Self;
    )*};
    (@implement $t:ident
        [$($core:ident($($core_arg:ident),*) $core_doc:literal,)*] [$($name:ident($($arg:ident),*) $doc:literal,)*]
    ) => {
        impl Float for $t {
            $(
                #[inline(always)]
                fn $core(self, $($core_arg: Self),*) -> Self {
                    $t::$core(self, $($core_arg),*)
                }
            )*
            $(
                #[inline(always)]
                fn $name(self, $($arg: Self),*) -> Self {
                    backend::$t::$name(self, $($arg),*)
                }
            )*
            #[inline(always)]
            fn powi(self, exponent: i32) -> Self {
                backend::$t::powi(self, exponent)
            }
            #[inline(always)]
            fn is_nan(self) -> bool {
                $t::is_nan(self)
            }
            #[inline(always)]
            fn is_finite(self) -> bool {
                $t::is_finite(self)
            }
        }
    };
    (@masked [$($name:ident($($arg:ident),*) $doc:literal,)*]) => {
        impl<T: Float> Masked<T> {$(
            #[doc = $doc]
            #[inline(always)]
            pub fn $name(self, $($arg: impl Into<Self>),*) -> Self {
                let (Some(value), $(Some($arg)),*) = (self.get(), $($arg.into().get()),*) else { return Self::null() };
                Self::new(value.$name($($arg),*))
            }
        )*}
    };
}

float_functions! {
    core: [
        abs() "The absolute value.",
        signum() "1 or -1 by the sign, or NaN.",
        copysign(sign) "This magnitude with the sign of `sign`.",
        recip() "`1 / self`.",
        min(other) "The lesser value, ignoring NaN.",
        max(other) "The greater value, ignoring NaN.",
        clamp(min, max) "The nearest value from `min` to `max`.",
        to_degrees() "Radians to degrees.",
        to_radians() "Degrees to radians.",
    ]
    backend: [
        floor() "Rounds down.",
        ceil() "Rounds up.",
        round() "Rounds to the nearest integer, halves away from zero.",
        round_ties_even() "Rounds to the nearest integer, halves to even.",
        trunc() "Rounds towards zero.",
        fract() "`self - self.trunc()`.",
        mul_add(a, b) "`self * a + b`, rounded once.",
        div_euclid(divisor) "The quotient that goes with `rem_euclid`.",
        rem_euclid(divisor) "The least remainder that is not negative.",
        sqrt() "The square root.",
        cbrt() "The cube root.",
        hypot(other) "`sqrt(self² + other²)`, without overflow on the way.",
        powf(exponent) "`self` to a power.",
        exp() "`e` to this power.",
        exp2() "2 to this power.",
        exp_m1() "`exp(self) - 1`, accurate near zero.",
        ln() "The natural logarithm.",
        ln_1p() "`ln(1 + self)`, accurate near zero.",
        log(base) "The logarithm to any base.",
        log2() "The logarithm to base 2.",
        log10() "The logarithm to base 10.",
        sin() "The sine.",
        cos() "The cosine.",
        tan() "The tangent.",
        asin() "The inverse sine.",
        acos() "The inverse cosine.",
        atan() "The inverse tangent.",
        atan2(x) "The angle of the point `(x, self)`.",
        sinh() "The hyperbolic sine.",
        cosh() "The hyperbolic cosine.",
        tanh() "The hyperbolic tangent.",
        asinh() "The inverse hyperbolic sine.",
        acosh() "The inverse hyperbolic cosine.",
        atanh() "The inverse hyperbolic tangent.",
        erf() "The error function.",
        erfc() "`1 - erf(self)`, accurate for large values.",
        gamma() "The gamma function.",
        ln_gamma() "The natural logarithm of the gamma function's absolute value.",
    ]
}

impl<T: Float> Masked<T> {
    /// `self` to an integer power.
    #[inline(always)]
    pub fn powi(self, exponent: i32) -> Self {
        self.map(|value| value.powi(exponent))
    }
}
