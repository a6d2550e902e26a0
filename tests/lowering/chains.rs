//! Iterator chains.

use rolling::prelude::*;

#[rolling_udf]
fn sums_and_counts(w: Window<f64>) -> (f64, usize, u64) {
    let mean = w.valid().sum::<f64>() / w.count() as f64;
    let product: u64 = w.iter().filter_map(Masked::get).take(9).map(|x| x as u64).product();
    (w.valid().map(move |x| (x - mean).abs()).sum(), w.valid().filter(|&x| x > mean).count(), product)
}

#[rolling_udf]
fn counting_adaptors(w: Window<f64>) -> (f64, f64) {
    let strided = w.valid().skip(2).step_by(3).enumerate().fold(0.0, |total, (i, x)| total * 0.5 + x * i as f64);
    let mut seen = 0.0;
    let taken = w.valid().inspect(|x| seen += x).skip_while(|&x| x < 4.0).take(3).last().unwrap_or(0.0);
    (strided, taken + seen)
}

#[rolling_udf]
fn stopping_adaptors(w: Window<f64>) -> (usize, Option<f64>, f64) {
    let run = w.iter().rev().take_while(|x| *x < 5.5).count();
    let rise = w.valid().scan(f64::MAX, |low, x| {
        *low = low.min(x);
        Some(x - *low)
    });
    let _ = rise.size_hint();
    let steps = w.valid().scan(0.0, |last, x| Some(x - core::mem::replace(last, x))).reduce(|a, b| a * 0.5 + b);
    (run, steps, w.iter().map_while(|x| x.get()).fold(0.0, |a, x| a * 0.5 + x))
}

#[rolling_udf]
fn searches(w: Window<f64>) -> (bool, Option<f64>, Option<usize>) {
    let verdict = w.valid().any(|x| x > 5.9) ^ w.iter().all(|x| !x.is_null());
    (verdict, w.valid().find(|&x| x < 1.5), (0..w.len()).rev().find_map(|i| (w.at(i) > 5.5).then_some(i + 1)))
}

/// Rounding makes ties, which `min` and `max` break differently.
#[rolling_udf]
fn extremes(w: Window<f64>) -> (Option<f64>, Option<f64>, Option<usize>, Option<i32>) {
    let by_floor = |a: &f64, b: &f64| a.floor().total_cmp(&b.floor());
    let newest_highest = w.valid().enumerate().max_by_key(|(_, x)| *x as i32).map(|(i, _)| i);
    (
        w.valid().max_by(by_floor),
        w.valid().min_by(|a, b| by_floor(a, b)),
        newest_highest,
        w.valid().map(|x| (x * 9.0) as i32).min(),
    )
}

#[rolling_udf]
fn weighted(w: Window<f64>, weights: &[f64], scale: f64) -> (f64, f64, f64) {
    let by_position = w.iter().zip(weights).map(|(x, weight)| x.unwrap_or(0.0) * weight).sum();
    let newest_first = w.iter().rev().zip(weights.iter().copied()).map(|(x, weight)| x.unwrap_or(scale) * weight).sum();
    let by_count = w.valid().zip(weights).zip(1..).map(|((x, weight), n)| x * weight * f64::from(n)).sum();
    (by_position, newest_first, by_count)
}

/// `Option`'s sum stops at the first `None`, which a running total would not.
#[rolling_udf]
fn sum_of_another_type(w: Window<f64>) -> (Option<f64>, u32) {
    let mut calls = 0;
    let total: Option<f64> = w.iter().inspect(|_| calls += 1).map(|x| x.get().filter(|&x| x < 5.9)).sum();
    (total, calls)
}

#[rolling_udf]
fn reduction_of_the_rows_own_variables(w: Window<f64>) -> Masked<f64> {
    let first = w.first().unwrap_or(0.0);
    w.map(|x| (x - first).abs()).mean()
}

crate::lowered!(
    sums_and_counts: 4,
    counting_adaptors: 2,
    stopping_adaptors: 3,
    searches: 4,
    extremes: 4,
    sum_of_another_type: 1,
    reduction_of_the_rows_own_variables: 1,
);

#[test]
fn slices_zip_by_position_and_by_count() {
    let weights: Vec<f64> = (0..20).map(|age| 0.9f64.powi(age)).collect();
    crate::check(3, |x, _, window| weighted::call(x, &weights, 0.25, window));
}

#[rolling_udf]
fn paired_quotients(x: Window<i64>, y: Window<i64>) -> i64 {
    x.map(|x| 100 / x).zip(y).valid().map(|(quotient, y)| quotient + y).sum()
}

#[test]
fn a_map_skips_a_row_whose_partner_is_null() {
    let x: Vec<i64> = (0..1001).map(|row| row % 5).collect();
    let y: Vec<Option<i64>> = x.iter().map(|&x| (x != 0).then_some(x)).collect();
    crate::support::assert_same_bits("a zero beside a null", |device| {
        paired_quotients::call(
            &device.upload(&x).unwrap(),
            &device.upload(&y).unwrap(),
            &Rolling::rows(12).min_periods(0),
        )
    });
}
