//! Loops in closures that run at most once.

use rolling::prelude::*;

#[rolling_udf]
fn once(w: Window<f64>) -> (Option<f64>, Masked<f64>, Option<f64>, usize) {
    let squares = (w.count() > 2).then(|| w.valid().map(|x| x * x).sum());
    let spread = w.max().map(|high| -> f64 {
        if high < 5.0 {
            return -1.0;
        }
        w.valid().map(|x| high - x).sum()
    });
    let last = w.last().get();
    let product = last.and_then(|last| {
        let mut product = last;
        for x in w {
            product = 0.5 * product * x.get()?;
        }
        Some(product)
    });
    (squares, spread, product, w.valid().next().map_or(99, |first| w.valid().filter(|&x| x > first).count()))
}

#[rolling_udf]
fn not_known_to_run_once(w: Window<f64>) -> (f64, bool, f64) {
    let powers = [1, 2].map(|power| w.valid().map(|x| x.powi(power)).sum::<f64>());
    let mut own_copy = 0.0;
    let ran = (w.len() > 1).then(move || {
        w.valid().for_each(|x| own_copy += x);
        own_copy > 9.0
    });
    (powers[1] - powers[0], ran == Some(true), own_copy)
}

super::checked!(once(): [4, 1, 0, 0], not_known_to_run_once(): [0, 0, 0, 2]);
