//! `while` over an index.

use rolling::prelude::*;

#[rolling_udf]
fn upwards(w: Window<f64>, lag: usize) -> (f64, usize) {
    let (n, mut total, mut i) = (w.len(), 0.0, 1);
    while i < w.len() && w.at(i - 1) != 9.0 && total < 15.0 {
        total += w.at(i).unwrap_or(0.5);
        i += 1;
    }
    // It goes on from where the first loop stopped.
    'rest: while i < n {
        let before = w.at(i);
        i += 1;
        if before < 2.0 {
            continue 'rest;
        }
        if i < n && w.at(i) > 5.5 {
            break;
        }
        total = 0.5 * total + (before * w.at(i - 1)).unwrap_or(1.0);
    }
    let mut j = 0;
    while j + lag < n {
        total += (w.at(j + lag) - w.at(j)).unwrap_or(0.0);
        j += 1;
    }
    let mut k = 1;
    while k <= n {
        total += w.at(k - 1).unwrap_or(0.0) * k as f64;
        k += 1;
    }
    (total, 10_000 * k + 100 * j + i)
}

#[rolling_udf]
fn downwards(w: Window<f64>) -> (f64, usize) {
    let (mut total, mut i) = (0.0, w.len());
    while i > 0 {
        i -= 1;
        if w.at(i) > 5.5 {
            break;
        }
        total = 0.5 * total + w.at(i).unwrap_or(0.25);
    }
    let mut j = w.len() - 1;
    while j >= 1 && w.at(j) != 9.0 {
        total = 0.5 * total + (w.at(j) - w.at(j - 1)).unwrap_or(0.25);
        j -= 1;
    }
    (total, 100 * j + i)
}

#[rolling_udf]
fn irregular(w: Window<f64>) -> f64 {
    let (mut total, mut i, mut j, mut k, mut end) = (0.0, 0, 0, 0, w.len());
    while i < w.len() {
        total += w.at(i).unwrap_or(1.0);
        if total % 2.0 < 0.5 {
            continue;
        }
        i += 1;
    }
    while j < w.len() {
        if w.at(j) > 4.0 {
            j += 2;
        }
        j += 1;
    }
    while k < end {
        end -= usize::from(w.at(k) > 4.0);
        k += 1;
    }
    total + (100 * j + k) as f64
}

super::checked!(upwards(2): [4, 0, 0, 0], downwards(): [2, 0, 0, 0], irregular(): [0, 0, 0, 3]);
