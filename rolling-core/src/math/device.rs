//! The float functions on the GPU. Those with an exact result are PTX instructions, and the rest come from `libm`
//! or from `ordinary`.

#[path = "ordinary.rs"]
mod ordinary;

/// Calls a `libm` function out of line, through assembly that is marked pure. The optimiser then evaluates it once
/// for all the rows that meet the same value, which it would not do for an inlined body or one with volatile reads.
macro_rules! out_of_line {
    ($t:ident $register:ident $bits:literal: $($name:ident($($arg:ident),*) = $libm:ident $(unless $shortcut:expr)?),*) => {$(
        #[inline(always)]
        pub fn $name($($arg: $t),*) -> $t {
            // Exporting it means that it is compiled once, with this crate, and linked into the kernels that call it.
            #[unsafe(export_name = concat!("rolling_", stringify!($name), "_", stringify!($t)))]
            extern "C" fn body($($arg: $t),*) -> $t {
                $(if let Some(quick) = $shortcut {
                    return quick as $t;
                })?
                libm::Libm::<$t>::$libm($($arg),*)
            }
            let result;
            // SAFETY: this is PTX's calling sequence for `body`, which has no effect but its result. The braces are
            // indented so that code which scans the PTX does not take them for a function's own.
            unsafe {
                core::arch::asm!(
                    " {{",
                    $(concat!(".param .b", $bits, " ", stringify!($arg), ";"),)*
                    concat!(".param .b", $bits, " result;"),
                    $(concat!("st.param.b", $bits, " [", stringify!($arg), "], {", stringify!($arg), "};"),)*
                    concat!("call (result), {body}, ", stringify!(($($arg),*)), ";"),
                    concat!("ld.param.b", $bits, " {result}, [result];"),
                    " }}",
                    $($arg = in($register) $arg,)*
                    result = out($register) result,
                    body = sym body,
                    options(pure, nomem, nostack),
                );
            }
            result
        }
    )*};
}

/// `1 / x` to within a unit in the last place, for a normal `x` whose reciprocal is normal.
#[inline(always)]
pub fn reciprocal(x: core::primitive::f64) -> core::primitive::f64 {
    use crate::aids::f64::mul_add;
    let rough;
    // SAFETY: the instruction touches only its operands.
    unsafe {
        core::arch::asm!("rcp.approx.ftz.f64 {}, {};", out(reg64) rough, in(reg64) x, options(pure, nomem, nostack))
    };
    let error = mul_add(-x, rough, 1.0);
    mul_add(rough, mul_add(error, error, error), rough)
}

macro_rules! backend {
    ($t:ident $register:ident $bits:literal) => {
        pub mod $t {
            pub use crate::aids::$t::*;

            out_of_line!($t $register $bits:
                exp(x) = exp unless super::ordinary::exp(x.into()).filter(|_| size_of::<$t>() == 8),
                exp2(x) = exp2 unless super::ordinary::exp2(x.into()).filter(|_| size_of::<$t>() == 8),
                ln(x) = log unless super::ordinary::ln(x.into()),
                ln_1p(x) = log1p unless super::ordinary::ln_1p(x.into()),
                log2(x) = log2 unless super::ordinary::log2(x.into()),
                log10(x) = log10 unless super::ordinary::log10(x.into()),
                fmod(x, y) = fmod, cbrt(x) = cbrt, hypot(x, y) = hypot, powf(x, y) = pow, exp_m1(x) = expm1, sin(x) = sin,
                cos(x) = cos, tan(x) = tan, asin(x) = asin, acos(x) = acos, atan(x) = atan, atan2(x, y) = atan2,
                sinh(x) = sinh, cosh(x) = cosh, tanh(x) = tanh, asinh(x) = asinh, acosh(x) = acosh, atanh(x) = atanh,
                erf(x) = erf, erfc(x) = erfc, gamma(x) = tgamma, ln_gamma(x) = lgamma
            );

            /// Adds just under 0.5, since adding 0.5 itself would round the greatest number below 0.5 up to 1.
            #[inline(always)]
            pub fn round(x: $t) -> $t {
                trunc(x + const { $t::next_down(0.5) }.copysign(x))
            }

            #[inline(always)]
            pub fn fract(x: $t) -> $t {
                x - trunc(x)
            }

            #[inline(always)]
            pub fn log(x: $t, base: $t) -> $t {
                ln(x) / ln(base)
            }

            #[inline(always)]
            pub fn rem_euclid(x: $t, divisor: $t) -> $t {
                let rest = fmod(x, divisor);
                if rest < 0.0 { rest + divisor.abs() } else { rest }
            }

            #[inline(always)]
            pub fn div_euclid(x: $t, divisor: $t) -> $t {
                let quotient = trunc(x / divisor);
                if fmod(x, divisor) < 0.0 { quotient - divisor.signum() } else { quotient }
            }

            /// Squares from the low bit up, in the order of the host's routine, so that the bits agree.
            #[inline(always)]
            pub fn powi(mut x: $t, exponent: i32) -> $t {
                let (mut bits, mut power) = (exponent.unsigned_abs(), 1.0);
                while bits != 0 {
                    if bits & 1 != 0 {
                        power *= x;
                    }
                    x *= x;
                    bits >>= 1;
                }
                if exponent < 0 { 1.0 / power } else { power }
            }
        }
    };
}
backend!(f32 reg32 "32");
backend!(f64 reg64 "64");
