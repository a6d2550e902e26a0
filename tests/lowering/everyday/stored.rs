//! Iterators and mapped windows that are put in variables.

use rolling::prelude::*;

#[rolling_udf]
#[allow(clippy::while_let_on_iterator)]
fn stepped(w: Window<f64>) -> Option<f64> {
    let mut values = w.valid();
    let (mut level, newest) = (values.next()?, values.next_back()?);
    for x in values {
        level = 0.5 * level + x;
    }
    let mut rows = w.slice(1..).iter();
    rows.next();
    while let Some(x) = rows.next() {
        level = 0.5 * level + x.unwrap_or(newest);
    }
    let squares = w.valid().map(|x| x * newest).skip(1);
    let start = level / 2.0;
    Some(squares.fold(start, |total, x| 0.5 * total + x))
}

#[rolling_udf]
fn used_again(w: Window<f64>) -> (bool, Option<f64>, f64, u32) {
    let mut values = w.valid();
    let any = values.any(|x| x > 4.0);
    let factor = w.last().unwrap_or(1.0);
    let scaled = w.valid().map(|x| x * factor);
    let factor = 100.0;
    let (mut rest, mut found) = (w.valid(), 0);
    let mut later = w.valid();
    for _ in 0..3 {
        found += u32::from(rest.any(|x| x > 5.0)) + u32::from(later.any(|x| x < 2.0));
    }
    (any, values.next(), scaled.sum::<f64>() + factor, found)
}

#[rolling_udf]
fn named_maps(w: Window<f64>, k: f64) -> (f64, u64) {
    let (roots, scaled) = (w.map(f64::sqrt), w.map(|x| x * k));
    let quotients = w.map(|x| 100 / (x as u64 - 1));
    let k = roots.max().unwrap_or(0.0);
    let mut total = roots.zip(scaled).valid().map(|(root, scaled)| k - root * scaled).sum::<f64>();
    for i in 0..w.len() {
        total = 0.5 * total + roots.at(i).unwrap_or(1.0);
    }
    (total, if w.min() >= 2.0 { quotients.slice(1..).valid().sum() } else { 0 })
}

#[rolling_udf]
fn maps_of_the_rows_own_variables(w: Window<f64>) -> (f64, Masked<u64>, f64) {
    let first = w.first().unwrap_or(0.0);
    let (changes, bits) = (w.map(|x| x - first), w.map(|x| 1 << (9.0 * (x - first).abs()) as u32));
    let squares = changes.map(|change| change * change);
    let total = changes.valid().sum::<f64>() + squares.valid().sum::<f64>() + bits.valid().count() as f64;
    let highest = bits.last();
    let first = 100.0;
    (total, highest, changes.valid().sum::<f64>() + first)
}

#[rolling_udf]
fn narrowed(mut w: Window<f64>) -> f64 {
    let mut total = 0.0;
    while w.len() > 1 {
        let before = w.valid();
        w = w.slice(w.len() / 2..);
        total += before.sum::<f64>();
        for x in w {
            w = w.slice(..w.len().min(3));
            total = 0.5 * total + x.unwrap_or(1.0);
        }
    }
    total
}

super::checked!(
    narrowed(): [1, 0, 0, 1],
    stepped(): [3, 0, 0, 0],
    used_again(): [0, 0, 0, 4],
    named_maps(1.5): [3, 2, 1, 0],
    maps_of_the_rows_own_variables(): [3, 0, 0, 1],
);
