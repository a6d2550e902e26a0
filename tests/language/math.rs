//! Each float function against the host's own. `--nocapture` prints the greatest differences.

use rand::Rng;
use rolling::prelude::*;

use crate::support::{device, random};

/// Each function has its other arguments, the range of its first, and its bound in units in the last place.
macro_rules! functions {
    ($y:ident: $($name:ident($($argument:ident),*) $low:literal..$high:literal $ulps:literal,)*) => {
        #[rolling_udf(types(f32, f64))]
        fn evaluate<T: Float>(x: Masked<T>, $y: Masked<T>, choice: usize) -> Masked<T> {
            let mut index = 0;
            $(
                if index == choice {
                    return x.$name($($argument),*);
                }
                index += 1;
            )*
            x.powi($y.unwrap_or(T::ZERO).to_f64() as i32 * 3 - index as i32 / 4)
        }

        const FUNCTIONS: &[(&str, f64, f64, f64)] = &[$((stringify!($name), $low, $high, $ulps),)* ("powi", -9.0, 9.0, 0.0)];
    };
}

functions! { y:
    abs() -9.0..9.0 0.0, signum() -9.0..9.0 0.0, copysign(y) -9.0..9.0 0.0, recip() -9.0..9.0 0.0,
    min(y) -9.0..9.0 0.0, max(y) -9.0..9.0 0.0, to_degrees() -9.0..9.0 0.0, to_radians() -9.0..9.0 0.0,
    floor() -99.0..99.0 0.0, ceil() -99.0..99.0 0.0, round() -99.0..99.0 0.0, round_ties_even() -99.0..99.0 0.0,
    trunc() -99.0..99.0 0.0, fract() -99.0..99.0 0.0, mul_add(y, y) -9.0..9.0 0.0, sqrt() 0.0..1e9 0.0,
    div_euclid(y) -1e18..1e18 0.0, rem_euclid(y) -1e18..1e18 0.0,
    cbrt() -1e9..1e9 1.0, hypot(y) -9.0..9.0 1.0, powf(y) 0.0..99.0 1.0,
    exp() -80.0..80.0 1.0, exp2() -99.0..99.0 1.0, exp_m1() -9.0..9.0 1.0,
    ln() 0.0..1e9 1.0, ln_1p() -1.0..9.0 1.0, log(y) 0.0..99.0 4.0, log2() 0.0..99.0 1.0, log10() 0.0..99.0 2.0,
    sin() -1e6..1e6 1.0, cos() -1e6..1e6 1.0, tan() -1e6..1e6 1.0,
    asin() -1.0..1.0 1.0, acos() -1.0..1.0 1.0, atan() -99.0..99.0 1.0, atan2(y) -9.0..9.0 1.0,
    sinh() -20.0..20.0 2.0, cosh() -20.0..20.0 2.0, tanh() -9.0..9.0 3.0,
    asinh() -99.0..99.0 2.0, acosh() 1.1..99.0 3.0, atanh() -0.9..0.9 5.0,
    erf() -4.0..4.0 0.0, erfc() -4.0..9.0 0.0, gamma() 0.0..30.0 0.0, ln_gamma() 0.0..99.0 0.0,
}

/// `ulp` is the gap above a positive value.
fn check<T: Float>(apply: impl Fn(&Column<T>, &Column<T>, usize) -> Column<T>, ulp: impl Fn(T) -> T) {
    let special = [
        0.0,
        -0.0,
        0.5,
        -0.5,
        1.0,
        1.5,
        2.5,
        0.499_999_999_999_999_94,
        1e-40,
        1e-310,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::NAN,
    ];
    for (choice, &(name, low, high, bound)) in FUNCTIONS.iter().enumerate() {
        let mut random = random(choice as u64);
        // Half are spread evenly, and half over the magnitudes below the top of the range.
        let mut draw = |index: i32| {
            if index % 2 == 0 {
                random.random_range(low..high)
            } else {
                low.max(high * random.random_range(-25.0..0.0f64).exp())
            }
        };
        let x: Vec<T> = (0..200_000).map(&mut draw).chain(special).map(T::from_f64).collect();
        let y: Vec<T> = (0..x.len()).map(|_| T::from_f64(random.random_range(1.5..9.0))).collect();
        let got = apply(&device().upload(&x).unwrap(), &device().upload(&y).unwrap(), choice).to_vec().unwrap();
        let mut worst = 0.0f64;
        for ((x, y), got) in x.into_iter().zip(y).zip(got) {
            let (got, expected) = (got.unwrap(), evaluate(Masked::new(x), Masked::new(y), choice).get().unwrap());
            let same = got == expected || got.is_nan() && expected.is_nan();
            let error = if same { 0.0 } else { ((got - expected).abs() / ulp(expected.abs())).to_f64() };
            assert!(error <= bound, "{name}({x:?}, {y:?}) is {got:?}, not {expected:?}");
            worst = worst.max(error);
        }
        println!("{} {name}: {worst}", T::TYPE);
    }
}

#[test]
fn the_device_agrees_with_the_host_within_each_bound() {
    check::<f64>(|x, y, choice| evaluate::apply(x, y, choice).unwrap(), |x| x.next_up() - x);
    check::<f32>(|x, y, choice| evaluate::apply(x, y, choice).unwrap(), |x| x.next_up() - x);
}

#[rolling_udf]
fn special_functions(x: Masked<f64>) -> Option<(f64, f64, f64, f64)> {
    let x = x.get()?;
    Some((x.erf(), x.erfc(), (x + 4.5).gamma(), f64::ln_gamma(x)))
}

#[test]
fn the_functions_that_std_lacks_have_their_known_values() {
    let got = special_functions::apply(&device().upload(&[0.5]).unwrap()).unwrap();
    let expected = [0.520_499_877_813_046_5, 0.479_500_122_186_953_5, 24.0, std::f64::consts::PI.ln() / 2.0];
    for (got, expected) in [got.0, got.1, got.2, got.3].iter().zip(expected) {
        assert!((got.to_values(0.0).unwrap()[0] / expected - 1.0).abs() < 1e-15);
    }
}
