//! Ranges of indices, and rows near the one that a loop is at.

use rolling::generated::Udf;
use rolling::prelude::*;

use crate::support::assert_panics_at;

#[rolling_udf]
fn ranges(w: Window<f64>, taps: &[f64]) -> f64 {
    let (n, mut total) = (w.len(), 0.0);
    let half = n / 2;
    for i in (0..half).rev() {
        total = 0.5 * total + w.at(i).unwrap_or(1.0) * w.at(n - 1 - i).unwrap_or(2.0);
    }
    for k in 1..=n {
        total += k as f64 * w.at(k - 1).unwrap_or(0.5);
    }
    for i in 0..=n - 1 {
        total = 0.75 * total + w.at(i).unwrap_or(3.0);
    }
    total += (0..taps.len().min(w.count())).map(|i| taps[i] * w.at(i).unwrap_or(0.0)).sum::<f64>();
    total
}

#[rolling_udf]
fn neighbours(w: Window<f64>, lag: usize) -> (usize, f64) {
    let (n, mut total) = (w.len(), 0.0);
    for i in lag..n {
        total = 0.5 * total + (w.at(i) * w.at(i - lag)).unwrap_or(1.0);
    }
    for i in 0..n.saturating_sub(lag) {
        let lag_before = lag;
        let lag = 0;
        total = 0.5 * total + (w.at(lag_before + i) - w.at(i + lag)).unwrap_or(1.0);
    }
    for i in 0..n {
        if i > 1 {
            let earlier = i - 2;
            total += w.zip(w).at(earlier).map(|(a, b)| a * b).unwrap_or(0.25);
        }
    }
    ((1..n - 1).filter(|&i| w.at(i) > w.at(i - 1) && w.at(i) > w.at(i + 1)).count(), total)
}

#[rolling_udf]
fn up_to_an_outer_index(w: Window<f64>) -> u32 {
    let mut inversions = 0;
    for i in 0..w.len() {
        for j in 0..i {
            inversions += u32::from(w.at(j) > w.at(i));
        }
    }
    inversions
}

#[rolling_udf]
fn beyond_the_window(w: Window<f64>, k: usize) -> f64 {
    let mut total = 0.0;
    for i in 0..=w.len() {
        total += if i < w.len() { w.at(i).unwrap_or(0.0) } else { 7.0 };
    }
    for i in 0..=w.len().saturating_sub(2) {
        total += w.at(i).unwrap_or(0.0);
    }
    total + (0..k).map(|i| w.at(i % w.len()).unwrap_or(0.0)).sum::<f64>()
}

super::checked!(
    ranges(&[0.5, 2.0, 0.25]): [4, 0, 0, 0],
    neighbours(3): [4, 0, 0, 0],
    up_to_an_outer_index(): [1, 0, 0, 2],
    beyond_the_window(20): [0, 0, 0, 3],
);

#[test]
fn rows_near_the_step_do_not_make_a_loop_bulky() {
    fn is_bulky<U: Udf>(_: rolling::Call<U>) -> bool {
        U::IS_BULKY
    }
    let (x, window) = (Device::cpu().upload(&[1.0]).unwrap(), Rolling::rows(1));
    assert!(!is_bulky(neighbours::call(&x, 1, &window)) && is_bulky(ranges::call(&x, &[], &window)));
}

#[rolling_udf]
fn one_too_far(w: Window<f64>, lag: usize) -> f64 {
    let mut total = 0.0;
    for i in 0..w.len().saturating_sub(lag) {
        let lag = lag + usize::from(w.last() == 0.0);
        total += w.at(i + lag).unwrap_or(0.0);
    }
    total
}

#[test]
fn a_row_past_the_window_still_panics() {
    let values = Vec::from_iter((0..super::ROWS).map(|row| f64::from(row != 100)));
    assert_panics_at(100, "a lag that hides the range's", |device| {
        one_too_far::call(&device.upload(&values).unwrap(), 2, &Rolling::rows(9))
    });
}
