//! Chains that may stop early, and those that have the window on the right of a `zip`.

use core::ops::ControlFlow;

use rolling::prelude::*;

use crate::support::assert_panics_at;

#[rolling_udf]
fn stopping(w: Window<f64>) -> (Option<u16>, f64, Option<usize>, bool, Option<f64>) {
    let product = w.valid().try_fold(1u16, |product, x| product.checked_mul(x as u16 + 1));
    let mut seen = 0.0;
    let large = w.valid().try_for_each(|x| {
        seen += x;
        if x > 5.5 { Err(x) } else { Ok(()) }
    });
    let is_sorted = w.valid().take(3).is_sorted() ^ w.iter().is_sorted_by(|a, b| *a < *b + 3.0);
    let total = w.iter().map(|x| x.get()).sum();
    (product, seen - large.err().unwrap_or(0.0), w.iter().rposition(|x| x > 5.0), is_sorted, total)
}

#[rolling_udf]
fn until_a_break(w: Window<f64>) -> f64 {
    let add =
        |total: f64, x: f64| if total > 20.0 { ControlFlow::Break(-total) } else { ControlFlow::Continue(total + x) };
    let (ControlFlow::Break(total) | ControlFlow::Continue(total)) = w.valid().try_fold(0.0, add);
    total
}

#[rolling_udf]
fn on_the_right(w: Window<f64>, taps: &[f64]) -> (f64, f64, f64, u32) {
    let filtered = taps.iter().zip(w.iter().rev()).map(|(tap, x)| tap * x.unwrap_or(0.0)).sum();
    let weighted = (1..).zip(w.valid()).map(|(weight, x)| x * f64::from(weight)).sum();
    let (mut total, mut calls) = (0.0, 0);
    for (i, x) in (0..w.len() / 2).zip(w) {
        total += x.unwrap_or(1.0) * i as f64;
    }
    // If the sides were swapped, this closure would be called once more.
    taps.iter().zip(w.valid().inspect(|_| calls += 1)).for_each(|(tap, x)| total += tap * x);
    (filtered, weighted, total, calls)
}

super::checked!(stopping(): [6, 0, 0, 0], until_a_break(): [1, 0, 0, 0], on_the_right(&[0.5, 2.0, 0.25]): [3, 0, 0, 2]);

#[rolling_udf]
fn numbered(w: Window<f64>) -> u32 {
    (250u8..).zip(w.valid()).map(|(number, _)| u32::from(number)).sum()
}

#[test]
#[cfg(debug_assertions)]
fn a_range_on_the_left_still_overflows_after_the_last_row() {
    assert_panics_at(4, "five rows take six numbers", |device| {
        numbered::call(&device.upload(&[1.0; super::ROWS]).unwrap(), &Rolling::rows(5))
    });
}
