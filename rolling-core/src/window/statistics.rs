//! A window's statistics: `sum`, `mean`, `median` and the rest. Inside a `#[rolling_udf]` function the macro replaces
//! these calls with work that overlapping windows share. The bodies here define the results, and run wherever it
//! cannot.

use super::{Source, Window};
use crate::order::{self, Sorted};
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
}

shorthands! { [X: Number, Y: Number] (X, Y):
    /// The sample covariance of zipped windows; null below two pairs. [`reduce::Cov`] takes any `ddof`.
    cov = reduce::Cov::default() => X::Real;
    /// The correlation of zipped windows; null below two pairs.
    corr = reduce::Corr => X::Real;
}

impl<T: Number, S: Source<Value = T>> Window<'_, T, S> {
    /// The middle value, or the mean of the middle two; null without values.
    #[inline(always)]
    pub fn median(self) -> Masked<T::Real> {
        order::median(self, self.count())
    }

    /// The quantile `q`, interpolated linearly; null without values.
    ///
    /// # Panics
    /// If `q` is not from 0 to 1.
    #[inline(always)]
    #[track_caller]
    pub fn quantile(self, q: f64) -> Masked<T::Real> {
        order::quantile(self, self.count(), q)
    }

    /// The rank of the newest row among the values, from 1, with ties sharing their mean rank; null if that row is.
    #[inline(always)]
    pub fn rank(self) -> Masked<T::Real> {
        order::rank(self, self.count(), self.last())
    }
}

impl<T: Number, S: Source<Value = T>> Window<'_, T, S> {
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
}

impl<T: Number, S: Source<Value = T>> Sorted for Window<'_, T, S> {
    type Value = T;

    #[inline(always)]
    fn nth_keys(self, n: usize, with_next: bool) -> (u64, u64) {
        let key = self.nth_key(n);
        (key, if with_next { self.nth_key(n + 1) } else { key })
    }

    #[inline]
    fn count_below_and_equal(self, key: u64) -> (usize, usize) {
        let tally = |(below, equal), other| (below + usize::from(other < key), equal + usize::from(other == key));
        self.valid().map(T::key).fold((0, 0), tally)
    }
}
