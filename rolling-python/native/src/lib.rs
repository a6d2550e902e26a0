//! The built-in statistics, exported as any user's functions are.

use rolling::stats::{self, argmax, argmin, corr, count, cov, first, kurt, last, max, mean, median, min, nth};
use rolling::stats::{product, quantile, rank, skew, sum, var};

rolling_python::export!(
    _native: argmax, argmin, corr, count, cov, first, kurt, last, max, mean, median, min, nth, product, quantile, rank,
    skew, stats::std, sum, var
);
