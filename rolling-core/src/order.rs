//! Quantiles and ranks. They are written once, against `Sorted`, which both a plain window and the kernels' sorted
//! tables implement.

use crate::fault::{Fault, raise};
use crate::number::Arithmetic;
use crate::{Masked, Number};

/// A window's values in sorted order, by their `Arithmetic::key`. Nulls may follow them, with the greatest key.
pub trait Sorted: Copy {
    type Value: Number;

    /// The `n`th least key, counted from 0, and with `with_next` the one after it. A key past the end is unspecified.
    fn nth_keys(self, n: usize, with_next: bool) -> (u64, u64);

    fn count_below_and_equal(self, key: u64) -> (usize, usize);
}

type Real<S> = <<S as Sorted>::Value as Number>::Real;

#[inline(always)]
pub fn median<S: Sorted>(sorted: S, count: usize) -> Masked<Real<S>> {
    quantile(sorted, count, 0.5)
}

#[inline(always)]
#[track_caller]
pub fn quantile<S: Sorted>(sorted: S, count: usize, q: f64) -> Masked<Real<S>> {
    if !(0.0..=1.0).contains(&q) {
        raise(Fault::BadQuantile);
    }
    let Some(last) = count.checked_sub(1) else { return Masked::null() };
    let position = q * last as i64 as f64;
    let index = position as i64;
    let share = position - index as f64;
    let keys = sorted.nth_keys(index as usize, share > 0.0);
    let low = S::Value::from_key(keys.0);
    let mut value = low.to_f64();
    if share > 0.0 {
        let high = S::Value::from_key(keys.1);
        let gap = high.minus(low);
        value = if gap.is_finite() { value + share * gap } else { value * (1.0 - share) + high.to_f64() * share };
    }
    Masked::new(Number::from_f64(value))
}

#[inline(always)]
pub fn rank<S: Sorted>(sorted: S, count: usize, of: Masked<S::Value>) -> Masked<Real<S>> {
    of.map(|value| {
        let (below, equal) = sorted.count_below_and_equal(value.key());
        Number::from_f64(below as f64 + (equal.min(count - below) + 1) as f64 / 2.0)
    })
}
