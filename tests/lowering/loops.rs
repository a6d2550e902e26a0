//! `for` loops and their control flow.

use rolling::prelude::*;

#[rolling_udf]
fn two_passes(w: Window<f64>) -> f64 {
    let mut total = 0.0;
    for x in w.valid() {
        total += x;
    }
    let (mean, mut spread) = (total / w.count() as f64, 0.0);
    for x in w.iter() {
        spread += (x - mean).abs().unwrap_or(0.5);
    }
    spread
}

#[rolling_udf]
fn early_return(w: Window<f64>) -> i64 {
    let mut count = 0;
    for x in w {
        let Some(x) = x.get() else { return -count };
        if x > 5.9 {
            return 1000 + count;
        }
        count += i64::from(x > 3.0);
    }
    count
}

#[rolling_udf]
fn question_marks(w: Window<f64>) -> Option<f64> {
    let last = w.last().get()?;
    let mut product = 1.0;
    for x in w {
        product = product * 0.5 + x.get()? / last;
    }
    Some(product)
}

#[rolling_udf]
fn break_and_continue(w: Window<f64>) -> f64 {
    let mut total = 0.0;
    for x in w.valid() {
        if x < 2.0 {
            continue;
        }
        if x > 5.8 {
            break;
        }
        total = total * 0.9 + x;
    }
    for x in w.valid().rev() {
        total = total * 0.9 - x;
    }
    total
}

#[rolling_udf]
fn indices(x: Window<f64>, y: Window<f64>) -> f64 {
    let (n, mut total) = (x.len(), 0.0);
    for i in 0..x.len() {
        total += (x.at(i) * i as f64).unwrap_or(-1.0) + y.at(i).unwrap_or(n as f64);
    }
    let len = y.len();
    for i in (1..len).rev() {
        total = total * 0.5 + (x.at(i) - x.at(i - 1)).unwrap_or(0.25);
    }
    total
}

#[rolling_udf]
fn nested_and_labelled(w: Window<f64>) -> f64 {
    let mut total = 0.0;
    'outer: for lag in 1..4 {
        for x in w.valid() {
            if x > 5.9 {
                continue 'outer;
            }
            if x < 1.02 {
                break 'outer;
            }
            for power in 0..lag {
                total += x * f64::from(power);
            }
        }
        total *= 0.5;
    }
    total
}

#[rolling_udf]
fn window_inside_window(w: Window<f64>) -> u32 {
    let mut inversions = 0;
    for (i, earlier) in w.iter().enumerate().take(6) {
        for later in w.slice(i + 1..) {
            inversions += u32::from(later < earlier);
        }
    }
    inversions
}

#[rolling_udf]
fn loops_in_branches(w: Window<f64>) -> f64 {
    let mut total = 0.0;
    if w.first() > 3.0 {
        for x in w.valid() {
            total += x;
        }
    } else {
        match w.last().get() {
            Some(last) => w.valid().for_each(|x| total -= x * last),
            None => return -1.0,
        }
    }
    while total > 40.0 {
        total -= w.valid().fold(1.0, f64::max) * 9.0;
    }
    total
}

#[rolling_udf]
fn parts_of_the_window(w: Window<f64>) -> f64 {
    let half = w.len() / 2;
    let (older, newer) = (w.slice(..half), w.slice(half..));
    let mut trend = 0.0;
    for x in newer.valid() {
        trend = trend * 0.9 + x;
    }
    let start = w.valid().position(|x| x > 5.0).unwrap_or(0).min(half);
    trend - older.slice(start..).iter().rev().enumerate().map(|(age, x)| x.unwrap_or(0.0) * age as f64).sum::<f64>()
}

#[rolling_udf]
fn rows_valid_in_both(x: Window<f64>, y: Window<f64>) -> (f64, usize, f64) {
    let pairs = x.zip(y);
    let mut dot = 0.0;
    for (x, y) in pairs.valid() {
        dot = dot * 0.99 + x * y;
    }
    let mut either = 0.0;
    for (x, y) in x.iter().zip(y.iter()) {
        either = either * 0.99 + x.unwrap_or(10.0) - y.unwrap_or(20.0);
    }
    (dot, pairs.count() * 1000 + y.count(), either)
}

crate::lowered!(
    two_passes: 2,
    early_return: 1,
    question_marks: 1,
    break_and_continue: 2,
    indices(y): 2,
    nested_and_labelled: 1,
    window_inside_window: 1,
    loops_in_branches: 3,
    parts_of_the_window: 3,
    rows_valid_in_both(y): 2,
);
