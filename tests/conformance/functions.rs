//! The corpus's functions as a user would write them.

use rolling::prelude::*;

/// Over a column of row numbers, a window's own values tell its bounds, if they are consecutive.
#[rolling_udf]
pub fn bounds(rows: Window<i64>) -> (i64, i64) {
    let start = rows.first().unwrap_or(0);
    let mut end = start;
    for row in rows.valid() {
        end += if row == end { 1 } else { 1000 };
    }
    (start, end)
}

#[rolling_udf(types(f64, i64))]
pub fn sum<T: Number>(w: Window<T>) -> Masked<T> {
    w.sum()
}

#[rolling_udf(types(f64, i64))]
#[allow(clippy::type_complexity, reason = "one call checks many")]
pub fn plain<T: Number>(
    w: Window<T>,
) -> (i64, Masked<T::Real>, Masked<T>, Masked<T>, Masked<i64>, Option<T>, Option<T>) {
    (w.count() as i64, w.mean(), w.min(), w.max(), w.argmax().cast(), w.valid().next(), w.valid().next_back())
}

#[rolling_udf(types(f64, i64))]
#[allow(clippy::type_complexity, reason = "one call checks many")]
pub fn moments<T: Number<Real = f64>>(
    x: Window<T>,
    y: Window<T>,
) -> (Masked<f64>, Masked<f64>, Masked<f64>, Masked<f64>, Masked<f64>, Masked<f64>) {
    (x.var(), x.std(), x.skew(), x.kurt(), x.zip(y).cov(), x.zip(y).corr())
}

#[rolling_udf(types(f64, i64))]
pub fn order<T: Number<Real = f64>>(w: Window<T>, q: f64) -> (Masked<f64>, Masked<f64>, Masked<f64>) {
    (w.median(), w.quantile(q), w.rank())
}

/// Counting, mean absolute deviation, z-score, drawdown and a decaying mean.
#[rolling_udf(types(f64, i64))]
#[allow(clippy::type_complexity, reason = "one call checks many")]
pub fn loops<T: Number<Real = f64>>(w: Window<T>) -> (i64, Masked<f64>, Masked<f64>, Option<f64>, Option<f64>) {
    let above = if w.count() < w.len() { -1 } else { w.valid().filter(|x| x.to_f64() > 3.0).count() as i64 };
    let Some(first) = w.valid().next() else { return (above, NULL.into(), NULL.into(), None, None) };
    // Differences from a value of the window are exact where the values themselves would round.
    let from_first = move |x: T| (x - first).to_f64();
    let mean = w.map(from_first).mean();
    let deviation = w.map(|x| (from_first(x) - mean.unwrap_or(0.0)).abs()).mean();
    let zscore = (Masked::from(w.valid().next_back().map(from_first)) - mean) / w.std();
    let (mut peak, mut fall, mut total, mut weights) = (first, T::ZERO, 0.0, 0.0);
    for (offset, x) in w.iter().enumerate() {
        let Some(x) = x.get() else { continue };
        peak = if x > peak { x } else { peak };
        fall = if peak - x > fall { peak - x } else { fall };
        total += (offset + 1) as f64 * x.to_f64();
        weights += (offset + 1) as f64;
    }
    (above, deviation, zscore, Some(fall.to_f64()), Some(total / weights))
}
