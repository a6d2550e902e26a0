//! A window's statistics: `sum`, `mean`, `median` and the rest. Inside a `#[rolling_udf]` function the macro replaces
//! these calls with work that overlapping windows share. The bodies here define the results, and run wherever it
//! cannot.

use super::{Sorted, Source, Window};
use crate::order::{InOrder, Median, Ranks, Selects};
use crate::reduce::{self, Reduction};
use crate::{Masked, Number};

impl<T: Copy, S: Source<Value = T>> Window<'_, T, S> {
    /// Reduces the values that are not null.
    #[inline(always)]
    #[track_caller]
    pub fn reduce<R: Reduction<T>>(self, reduction: R) -> Masked<R::Output> {
        let state = self.iter().fold(reduction.empty(), |state, row| reduce::append(reduction, state, row));
        reduction.finish(state)
    }
}

macro_rules! shorthands {
    ([$($generics:tt)*] $value:ty: $($(#[$doc:meta])* $name:ident = $reduction:expr => $output:ty;)*) => {
        impl<$($generics)*, S: Source<Value = $value>> Window<'_, $value, S> {$(
            $(#[$doc])*
            #[inline(always)]
            #[track_caller]
            pub fn $name(self) -> Masked<$output> {
                self.reduce($reduction)
            }
        )*}
    };
}

shorthands! { [T: Number] T:
    /// The sum; 0 without values. Integers are exact, and panic if the sum does not fit.
    sum = reduce::Sum => T;
    /// The product; 1 without values. Integers are exact, and panic if the product does not fit.
    product = reduce::Product => T;
    /// The mean; null without values.
    mean = reduce::Mean => T::Real;
    /// The least value; null without values. NaN sorts after every number.
    min = reduce::Min => T;
    /// The greatest value; null without values. NaN sorts after every number.
    max = reduce::Max => T;
    /// The index of the first least value; null without values.
    argmin = reduce::ArgMin => usize;
    /// The index of the first greatest value; null without values.
    argmax = reduce::ArgMax => usize;
    /// The sample variance; null below two values. [`reduce::Var`] takes any `ddof`.
    var = reduce::Var::default() => T::Real;
    /// The sample standard deviation; null below two values. [`reduce::Std`] takes any `ddof`.
    std = reduce::Std::default() => T::Real;
    /// The sample skewness; null below three values.
    skew = reduce::Skew => T::Real;
    /// The sample excess kurtosis; null below four values.
    kurt = reduce::Kurt => T::Real;
    /// The least-squares line through the values against their indices; null below two values.
    trend = reduce::Trend => reduce::Line<T::Real>;
    /// The mean with weights 1, 2, 3 and so on from the oldest row; null without values.
    linear_mean = reduce::LinearMean => T::Real;
}

shorthands! { [X: Number, Y: Number] (X, Y):
    /// The sample covariance of zipped windows; null below two pairs. [`reduce::Cov`] takes any `ddof`.
    cov = reduce::Cov::default() => X::Real;
    /// The correlation of zipped windows; null below two pairs.
    corr = reduce::Corr => X::Real;
}

impl<'a, T: Number, S: Source<Value = T>> Window<'a, T, S> {
    #[inline(always)]
    fn in_order(self) -> InOrder<Self> {
        InOrder::new(self, self.count())
    }

    /// The middle value, or the mean of the middle two; null without values.
    #[inline(always)]
    pub fn median(self) -> Masked<T::Real> {
        self.in_order().median()
    }

    /// The quantile `q`, interpolated linearly; null without values.
    ///
    /// # Panics
    /// If `q` is not from 0 to 1.
    #[inline(always)]
    #[track_caller]
    pub fn quantile(self, q: f64) -> Masked<T::Real> {
        self.in_order().quantile(q)
    }

    /// The median of the values' distances from their median, not scaled; null without values.
    #[inline(always)]
    pub fn median_deviation(self) -> Masked<T::Real> {
        self.in_order().median_deviation()
    }

    /// The value that has `n` others before it in sorted order; null unless there are more than `n`.
    #[inline(always)]
    pub fn nth_smallest(self, n: usize) -> Masked<T> {
        self.in_order().nth_smallest(n)
    }

    /// The values from least to greatest.
    #[inline(always)]
    pub fn sorted(self) -> Sorted<'a, T, Self> {
        self.in_order().sorted()
    }

    /// The rank of the newest row among the values, from 1, with ties sharing their mean rank; null if that row is.
    #[inline(always)]
    pub fn rank(self) -> Masked<T::Real> {
        self.in_order().rank(self.last())
    }

    /// The rank that `value` has among the values, as for [`rank`](Self::rank), or would have if it were added.
    #[inline(always)]
    pub fn rank_of(self, value: T) -> T::Real {
        self.in_order().rank_of(value)
    }

    /// The number of values that sort before `value`.
    #[inline(always)]
    pub fn count_below(self, value: T) -> usize {
        self.in_order().count_below(value)
    }

    /// The number of values that tie with `value`. NaNs tie with each other.
    #[inline(always)]
    pub fn count_equal(self, value: T) -> usize {
        self.in_order().count_equal(value)
    }

    /// The number of different values. All NaNs are one value, and so are -0 and 0.
    #[inline]
    pub fn distinct(self) -> usize {
        /// Each pass over the window finds this many more, from the least up.
        const BATCH: usize = 32;
        let (mut found, mut counted_up_to) = (0, None);
        loop {
            let (mut least, mut len) = ([0; BATCH], 0);
            for key in self.valid().map(T::key).filter(|&key| Some(key) > counted_up_to) {
                if len == BATCH && key >= least[BATCH - 1] || least[..len].contains(&key) {
                    continue;
                }
                len = BATCH.min(len + 1);
                let mut place = len - 1;
                while place > 0 && least[place - 1] > key {
                    (least[place], place) = (least[place - 1], place - 1);
                }
                least[place] = key;
            }
            if len < BATCH {
                return found + len;
            }
            (found, counted_up_to) = (found + BATCH, Some(least[BATCH - 1]));
        }
    }

    /// The `n`th least key. It bisects the range of keys, with a pass over the window for each step, so it needs no
    /// memory. Each pass also narrows the range to keys that occur.
    #[inline]
    fn nth_key(self, n: usize) -> u64 {
        let keys = || self.valid().map(T::key);
        let (mut low, mut high) = keys().fold((u64::MAX, 0), |(low, high), key| (low.min(key), high.max(key)));
        while low < high {
            let middle = low.midpoint(high);
            let (count, below, above) = keys().fold((0, low, high), |(count, below, above), key| {
                if key <= middle { (count + 1, below.max(key), above) } else { (count, below, above.min(key)) }
            });
            if n < count { high = below } else { low = above }
        }
        low
    }

    /// The same in one pass, given the key just before or just after it.
    #[inline]
    fn nth_key_from(self, n: usize, neighbour: u64) -> u64 {
        let (mut below, mut up_to, mut previous, mut next) = (0, 0, 0, u64::MAX);
        for key in self.valid().map(T::key) {
            (below, up_to) = (below + usize::from(key < neighbour), up_to + usize::from(key <= neighbour));
            previous = previous.max(if key < neighbour { key } else { 0 });
            next = next.min(if key > neighbour { key } else { u64::MAX });
        }
        match n {
            _ if n < below => previous,
            _ if n < up_to => neighbour,
            _ => next,
        }
    }
}

impl<T: Number, S: Source<Value = T>> Ranks for Window<'_, T, S> {
    type Value = T;

    #[inline]
    fn count_below_and_equal(self, key: u64) -> (usize, usize) {
        let tally = |(below, equal), other| (below + usize::from(other < key), equal + usize::from(other == key));
        self.valid().map(T::key).fold((0, 0), tally)
    }
}

impl<T: Number, S: Source<Value = T>> Selects for Window<'_, T, S> {
    type Trail = u64;

    #[inline(always)]
    fn nth_keys(self, n: usize, with_next: bool) -> (u64, u64) {
        let key = self.nth_key(n);
        (key, if with_next { self.nth_key_from(n + 1, key) } else { key })
    }

    #[inline(always)]
    fn nth_key_along(self, n: usize, latest: Option<(usize, u64)>) -> (u64, u64) {
        let key = match latest {
            Some((index, neighbour)) if index.abs_diff(n) == 1 => self.nth_key_from(n, neighbour),
            _ => self.nth_key(n),
        };
        (key, key)
    }

    #[inline(always)]
    fn middle_distances(self, count: usize, median: Median<T>) -> (u64, u64) {
        self.map(move |value| median.distance(value)).nth_keys((count - 1) / 2, count.is_multiple_of(2))
    }
}
