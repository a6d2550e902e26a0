//! The float functions on the host. Each is std's own where std has one, so that a rolling function gives the same
//! result whether it is called directly or through `apply`.

macro_rules! backend {
    ($t:ident: $($std:ident($($arg:ident),*)),*) => {
        pub mod $t {
            $(
                #[inline(always)]
                pub fn $std(x: $t, $($arg: $t),*) -> $t {
                    x.$std($($arg),*)
                }
            )*

            #[inline(always)]
            pub fn powi(x: $t, exponent: i32) -> $t {
                x.powi(exponent)
            }

            #[inline(always)]
            pub fn fmod(x: $t, divisor: $t) -> $t {
                x % divisor
            }

            backend!(@libm $t: erf = erf, erfc = erfc, gamma = tgamma, ln_gamma = lgamma);
        }
    };
    (@libm $t:ident: $($name:ident = $libm:ident),*) => {$(
        #[inline]
        pub fn $name(x: $t) -> $t {
            libm::Libm::<$t>::$libm(x)
        }
    )*};
    ($($t:ident),*) => {$(
        backend!($t:
            floor(), ceil(), round(), round_ties_even(), trunc(), fract(), mul_add(a, b), div_euclid(y), rem_euclid(y),
            sqrt(), cbrt(), hypot(y), powf(y), exp(), exp2(), exp_m1(), ln(), ln_1p(), log(y), log2(), log10(), sin(),
            cos(), tan(), asin(), acos(), atan(), atan2(y), sinh(), cosh(), tanh(), asinh(), acosh(), atanh()
        );
    )*};
}
backend!(f32, f64);
