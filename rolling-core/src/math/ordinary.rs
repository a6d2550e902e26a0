//! A GPU's exponentials and logarithms, for ordinary arguments; each gives `None` for any other. They are the commonest
//! functions in rolling work, and `libm`'s take twice as long, since it may neither fuse operations nor approximate a
//! reciprocal.

use core::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, LOG10_2, LOG10_E};

use super::reciprocal;
use crate::aids::f64::mul_add;

/// Adding this to a small number rounds that to an integer, which is then in the sum's lowest bits.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

/// What `LN_2` and `LOG2_E` lack of their true values.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
const LOG2_E_REST: f64 = 2.035_527_374_093_103_3e-17;

#[inline(always)]
fn high_word(x: f64) -> u32 {
    (x.to_bits() >> 32) as u32
}

#[inline(always)]
fn with_high_word(x: f64, high: u32) -> f64 {
    f64::from_bits(u64::from(high) << 32 | x.to_bits() & 0xffff_ffff)
}

/// Whether `x` is a number whose size is below `limit`. An integer comparison spares the scarce `f64` units.
#[inline(always)]
fn is_within(x: f64, limit: f64) -> bool {
    high_word(x) & 0x7fff_ffff < high_word(limit)
}

#[inline(always)]
pub fn exp(x: f64) -> Option<f64> {
    let rounded = mul_add(x, LOG2_E, ROUNDER);
    let k = rounded - ROUNDER;
    is_within(x, 700.0).then(|| scaled_exp(mul_add(k, -LN_2_REST, mul_add(k, -LN_2, x)), rounded))
}

#[inline(always)]
pub fn exp2(x: f64) -> Option<f64> {
    let rounded = x + ROUNDER;
    let fraction = x - (rounded - ROUNDER);
    is_within(x, 1000.0).then(|| scaled_exp(mul_add(fraction, LN_2, fraction * LN_2_REST), rounded))
}

/// `exp(r)` times 2 to the integer that `rounded` holds, for `r` within ±ln(2)/2. The result must be a normal number.
#[inline(always)]
fn scaled_exp(r: f64, rounded: f64) -> f64 {
    /// A Chebyshev fit of `(exp(r) - 1 - r) / r²`, from the highest power. Its error is under 2^-55 of the result.
    const TERMS: [f64; 10] = [
        2.510038549551032e-8,
        2.7620088445409746e-7,
        2.7557268459997064e-6,
        2.4801521295954376e-5,
        1.9841269863053618e-4,
        1.3888888917213717e-3,
        8.333333333330062e-3,
        4.166666666662413e-2,
        1.6666666666666669e-1,
        5.000000000000001e-1,
    ];
    let tail = (1..TERMS.len()).fold(TERMS[0], |sum, index| mul_add(sum, r, TERMS[index]));
    let exp = mul_add(mul_add(tail, r, 1.0), r, 1.0);
    with_high_word(exp, high_word(exp).wrapping_add((rounded.to_bits() as u32) << 20))
}

/// The logarithm `k ln(2) + f + small`.
struct Logarithm {
    k: f64,
    f: f64,
    small: f64,
}

impl Logarithm {
    /// `None` unless `x` is positive and normal.
    #[inline(always)]
    fn of(x: f64) -> Option<Self> {
        if !(0x0010_0000..0x7ff0_0000).contains(&high_word(x)) {
            return None;
        }
        // x = 2^k (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
        let k = high_word(x).wrapping_sub(high_word(FRAC_1_SQRT_2)) as i32 >> 20;
        let f = with_high_word(x, high_word(x).wrapping_sub((k << 20) as u32)) - 1.0;
        let s = f * reciprocal(f + 2.0);
        // ln(1 + f) = 2 atanh(s) = f - f²/2 + s (f²/2 + tail). Terms of the tail after the tenth are below 2^-60. The last
        // few coefficients are cut to 32 bits, which is enough for them and fits in an instruction.
        let term = |n: i32| {
            f64::from_bits((2.0 / f64::from(2 * n + 1)).to_bits() & if n < 7 { u64::MAX } else { u64::MAX << 32 })
        };
        let tail = s * s * (1..10).rev().fold(term(10), |sum, n| mul_add(sum, s * s, term(n)));
        let half_square = 0.5 * f * f;
        Some(Self { k: k.into(), f, small: mul_add(s, half_square + tail, -half_square) })
    }

    #[inline(always)]
    fn natural(self) -> f64 {
        mul_add(self.k, LN_2, mul_add(self.k, LN_2_REST, self.small) + self.f)
    }
}

#[inline(always)]
pub fn ln(x: f64) -> Option<f64> {
    Logarithm::of(x).map(Logarithm::natural)
}

#[inline(always)]
pub fn ln_1p(x: f64) -> Option<f64> {
    let sum = 1.0 + x;
    let ln = Logarithm::of(sum).filter(|_| is_within(x, 1e15) && x != 0.0)?;
    // This makes up for what rounding has taken from the sum.
    Some(Logarithm { small: mul_add(x - (sum - 1.0), reciprocal(sum), ln.small), ..ln }.natural())
}

#[inline(always)]
pub fn log2(x: f64) -> Option<f64> {
    Logarithm::of(x).map(|Logarithm { k, f, small }| k + mul_add(f, LOG2_E, mul_add(small, LOG2_E, f * LOG2_E_REST)))
}

#[inline(always)]
pub fn log10(x: f64) -> Option<f64> {
    /// What `LOG10_2` lacks of its true value.
    const REST: f64 = -2.803_728_127_785_170_4e-18;
    let of = |Logarithm { k, f, small }| mul_add(k, LOG10_2, mul_add(f, LOG10_E, mul_add(small, LOG10_E, k * REST)));
    Logarithm::of(x).map(of)
}
