//! The statistics of a window's sorted values: quantiles, ranks and the like. They are written once, against `Ranks`
//! and `Selects`, which both a plain window and the kernels' tables implement.

use crate::fault::{Fault, raise};
use crate::number::Arithmetic;
use crate::window::Sorted;
use crate::{Element, Masked, Number};

/// A window's values, compared by their `Arithmetic::key`. Nulls may be among them, with the greatest key.
pub trait Ranks: Copy {
    type Value: Number;

    fn count_below_and_equal(self, key: u64) -> (usize, usize);
}

/// Such values in sorted order, counted from 0. A key past the end is unspecified.
pub trait Selects: Ranks {
    /// What finding a key leaves behind, from which its neighbour is found sooner.
    type Trail: Copy;

    /// The `n`th key, and with `with_next` the one after it.
    fn nth_keys(self, n: usize, with_next: bool) -> (u64, u64);

    /// The `n`th key, and its trail. `latest` is the index and the trail of one that was found earlier.
    fn nth_key_along(self, n: usize, latest: Option<(usize, Self::Trail)>) -> (u64, Self::Trail);

    /// The keys of the two middle distances of `count` values from their median. Only for an even count does the second
    /// mean anything.
    ///
    /// The values nearest to the median are consecutive, so this bisects for where that half of them starts.
    #[inline(always)]
    fn middle_distances(self, count: usize, median: Median<Self::Value>) -> (u64, u64) {
        let distance = |value| median.distance(value).key();
        let nearest = count.div_ceil(2);
        // Each edge of the half has a distance just inside it, and one just outside.
        let (mut lower, mut upper) = ((distance(median.high), u64::MAX), (distance(median.low), u64::MAX));
        let (mut low, mut high) = (0, count - nearest);
        while low < high {
            let start = low + (high - low) / 2;
            let first = distance(Self::Value::from_key(self.nth_keys(start, false).0));
            let beyond = distance(Self::Value::from_key(self.nth_keys(start + nearest, false).0));
            let moves_up = beyond < first;
            (low, lower.1, upper.0) =
                core::hint::select_unpredictable(moves_up, (start + 1, first, beyond), (low, lower.1, upper.0));
            (high, lower.0, upper.1) =
                core::hint::select_unpredictable(moves_up, (high, lower.0, upper.1), (start, first, beyond));
        }
        (lower.0.max(upper.0), lower.1.min(upper.1))
    }
}

/// The two middle values, which are the same for an odd count, and their mean.
#[derive(Clone, Copy)]
pub struct Median<T> {
    low: T,
    high: T,
    mean: f64,
}

impl<T: Number> Median<T> {
    /// Integers are subtracted before they are rounded, so that large ones keep their small differences.
    #[inline(always)]
    pub fn distance(self, value: T) -> f64 {
        let Self { low, high, mean } = self;
        if <T as Element>::TYPE.is_float() { value.to_f64() - mean } else { value.minus(low) - high.minus(low) / 2.0 }
            .abs()
    }
}

/// The number that is `share` of the way from one key's value to the next's, which is ignored if `share` is 0.
#[inline(always)]
fn interpolate<T: Number>(keys: (u64, u64), share: f64) -> f64 {
    let low = T::from_key(keys.0);
    let mut value = low.to_f64();
    if share > 0.0 {
        let high = T::from_key(keys.1);
        let gap = high.minus(low);
        value = if gap.is_finite() { value + share * gap } else { value * (1.0 - share) + high.to_f64() * share };
    }
    value
}

/// A window's keys, and how many of them are not null. Its methods are those of `Window` that have the same names.
#[derive(Clone, Copy)]
pub struct InOrder<K> {
    keys: K,
    count: usize,
}

type Real<K> = <<K as Ranks>::Value as Number>::Real;

impl<K: Ranks> InOrder<K> {
    #[inline(always)]
    pub fn new(keys: K, count: usize) -> Self {
        Self { keys, count }
    }

    #[inline(always)]
    fn count_below_and_equal(self, value: K::Value) -> (usize, usize) {
        let (below, equal) = self.keys.count_below_and_equal(value.key());
        (below, equal.min(self.count - below))
    }

    #[inline(always)]
    pub fn count_below(self, value: K::Value) -> usize {
        self.count_below_and_equal(value).0
    }

    #[inline(always)]
    pub fn count_equal(self, value: K::Value) -> usize {
        self.count_below_and_equal(value).1
    }

    #[inline(always)]
    pub fn rank_of(self, value: K::Value) -> Real<K> {
        let (below, equal) = self.count_below_and_equal(value);
        Number::from_f64((2 * below + equal.max(1) + 1) as i64 as f64 / 2.0)
    }

    #[inline(always)]
    pub fn rank(self, newest: Masked<K::Value>) -> Masked<Real<K>> {
        let Some(value) = newest.get() else { return Masked::null() };
        Masked::new(self.rank_of(value))
    }
}

impl<K: Selects> InOrder<K> {
    /// The keys around the median, and its share of the way between them.
    #[inline(always)]
    fn middle(self) -> Option<((u64, u64), f64)> {
        let is_even = self.count.is_multiple_of(2);
        let (low, high) = self.keys.nth_keys(self.count.checked_sub(1)? / 2, is_even);
        Some(if is_even { ((low, high), 0.5) } else { ((low, low), 0.0) })
    }

    #[inline(always)]
    pub fn median(self) -> Masked<Real<K>> {
        self.middle().map(|(keys, share)| Number::from_f64(interpolate::<K::Value>(keys, share))).into()
    }

    #[inline(always)]
    #[track_caller]
    pub fn quantile(self, q: f64) -> Masked<Real<K>> {
        if !(0.0..=1.0).contains(&q) {
            raise(Fault::BadQuantile);
        }
        let Some(last) = self.count.checked_sub(1) else { return Masked::null() };
        let position = q * last as i64 as f64;
        let index = position as i64;
        let share = position - index as f64;
        Masked::new(Number::from_f64(interpolate::<K::Value>(self.keys.nth_keys(index as usize, share > 0.0), share)))
    }

    #[inline(always)]
    pub fn median_deviation(self) -> Masked<Real<K>> {
        let Some((keys, share)) = self.middle() else { return Masked::null() };
        let (low, high) = (K::Value::from_key(keys.0), K::Value::from_key(keys.1));
        let median = Median { low, high, mean: interpolate::<K::Value>(keys, share) };
        if !median.mean.is_finite() {
            return Masked::new(Number::from_f64(f64::NAN));
        }
        Masked::new(Number::from_f64(interpolate::<f64>(self.keys.middle_distances(self.count, median), share)))
    }

    #[inline(always)]
    pub fn nth_smallest(self, n: usize) -> Masked<K::Value> {
        if n < self.count { Masked::new(self.sorted().at(n)) } else { Masked::null() }
    }

    #[inline(always)]
    pub fn sorted<'a>(self) -> Sorted<'a, K::Value, K> {
        Sorted::new(self.keys, self.count)
    }
}
