//! A project to copy: `pip install .`, and then `rolling_sample.drawdown(prices, window=30)`.

use rolling::prelude::*;
use rolling::time::{Microseconds, Nanoseconds, Time, Timestamp};

rolling_python::export!(
    rolling_sample: drawdown, spread, bar, above, weighted, age, peak_time, not_before, share, midpoint
);

/// The deepest fall from an earlier peak.
#[rolling_udf]
fn drawdown(prices: Window<f64>) -> f64 {
    let (mut peak, mut deepest) = (f64::MIN, 0.0f64);
    for price in prices.valid() {
        peak = peak.max(price);
        deepest = deepest.max(peak - price);
    }
    deepest
}

/// Several results become a tuple, and the column's type picks one of the listed types.
#[rolling_udf(types(f64, i64))]
fn spread<T: Number>(values: Window<T>) -> (Masked<T>, Masked<T>) {
    (values.min(), values.max())
}

/// A struct's fields name the columns of a DataFrame, or the arrays of a named tuple.
#[rolling_helper]
#[derive(Output)]
struct Bar {
    low: Masked<f64>,
    high: Masked<f64>,
    count: i64,
}

#[rolling_udf]
fn bar(prices: Window<f64>) -> Bar {
    Bar { low: prices.min(), high: prices.max(), count: prices.count() as i64 }
}

/// A scalar is given by position or by name.
#[rolling_udf]
fn above(values: Window<f64>, limit: f64) -> (i64, bool) {
    let count = values.valid().filter(|&value| value > limit).count();
    (count as i64, count > 0)
}

/// A slice takes any sequence of numbers.
#[rolling_udf]
fn weighted(values: Window<f64>, weights: &[f64]) -> f64 {
    let mut total = 0.0;
    for (index, value) in values.into_iter().enumerate() {
        total += value.get().unwrap_or(0.0) * weights[index];
    }
    total
}

/// The seconds from the window's first row to its last.
#[rolling_udf]
fn age(times: Window<Timestamp<Microseconds>>) -> Option<f64> {
    Some(times.last().get()?.seconds_since(times.first().get()?))
}

/// The time of the highest price, unless that is one of `ignored`. It comes back in the zone of `times`.
#[rolling_udf]
fn peak_time(
    prices: Window<f64>,
    times: Window<Timestamp<Nanoseconds>>,
    ignored: &[Timestamp<Nanoseconds>],
) -> Option<Timestamp<Nanoseconds>> {
    let time = times.at(prices.argmax().get()?).get()?;
    (!ignored.contains(&time)).then_some(time)
}

/// A timestamp scalar takes a `datetime`, a NumPy or pandas time, or an ISO string.
#[rolling_udf]
fn not_before(time: Masked<Timestamp<Nanoseconds>>, start: Timestamp<Nanoseconds>) -> Option<Timestamp<Nanoseconds>> {
    Some(time.get()?.max(start))
}

/// The newest value as a percentage of the window's sum. A sum of zero panics, which raises `PanicError`.
#[rolling_udf]
fn share(values: Window<i64>) -> Option<i64> {
    Some(100 * values.last().get()? / values.sum().get()?)
}

/// A function of one row takes no window.
#[rolling_udf]
fn midpoint(bid: Masked<f64>, ask: Masked<f64>) -> Masked<f64> {
    (bid + ask) / 2.0
}
