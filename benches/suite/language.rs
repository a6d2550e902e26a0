//! Several columns, slices, row functions and several results.

use rolling::Result;
use rolling::prelude::*;

use crate::harness::{Data, last, milliseconds, record, record_both_forms};

#[rolling_udf]
fn regression(x: Window<f64>, y: Window<f64>) -> (f64, f64, f64) {
    let pairs = x.zip(y);
    let n = pairs.count() as f64;
    let sums = pairs.valid().fold((0.0, 0.0), |sums, (x, y)| (sums.0 + x, sums.1 + y));
    let (mean_x, mean_y) = (sums.0 / n, sums.1 / n);
    let (mut xx, mut xy, mut yy) = (0.0, 0.0, 0.0);
    for (x, y) in pairs.valid() {
        let (dx, dy) = (x - mean_x, y - mean_y);
        xx += dx * dx;
        xy += dx * dy;
        yy += dy * dy;
    }
    let beta = xy / xx;
    (beta, mean_y - beta * mean_x, beta * xy / yy)
}

#[rolling_udf]
fn weighted(w: Window<f64>, weights: &[f64]) -> f64 {
    let (mut total, mut scale) = (0.0, 0.0);
    for (x, weight) in w.iter().zip(weights) {
        if let Some(x) = x.get() {
            total += x * weight;
            scale += weight;
        }
    }
    total / scale
}

#[rolling_udf]
fn blend(x: Masked<f64>, y: Masked<f64>, share: f64) -> Masked<f64> {
    x * share + y
}

/// Mean, standard deviation, minimum, maximum, mean absolute deviation, z-score, rank and linear decay.
#[rolling_udf]
fn factors(w: Window<f64>) -> (f64, f64, f64, f64, f64, f64, f64, f64) {
    let (n, last) = (w.count() as f64, w.last().unwrap_or(f64::NAN));
    let (mut total, mut least, mut most, mut below) = (0.0, f64::INFINITY, f64::NEG_INFINITY, 0);
    let (mut decayed, mut weight) = (0.0, 0.0);
    for x in w.valid() {
        total += x;
        least = if x < least { x } else { least };
        most = if x > most { x } else { most };
        below += u32::from(x < last);
        weight += 1.0;
        decayed += weight * x;
    }
    let mean = total / n;
    let (mut squares, mut distance) = (0.0, 0.0);
    for x in w.valid() {
        squares += (x - mean) * (x - mean);
        distance += (x - mean).abs();
    }
    let std = (squares / (n - 1.0)).sqrt();
    (mean, std, least, most, distance / n, (last - mean) / std, below.into(), decayed / (n * (n + 1.0) / 2.0))
}

pub fn forms(device: &Device, rows: usize) -> Result<()> {
    let (data, window) = (Data::new(device, rows, 0.0)?, Rolling::rows(100).min_periods(1));
    let [x, y] = data.host.each_ref().map(|values| Window::from(&values[rows - 100..]));
    let weights: Vec<f64> = (1..=100).map(f64::from).collect();
    assert_eq!(last(&regression::apply(&data.x, &data.y, &window)?.0)?, regression(x, y).0);
    assert_eq!(last(&weighted::apply(&data.x, &weights, &window)?)?, weighted(x, &weights));
    assert_eq!(Some(last(&blend::apply(&data.x, &data.y, 0.5)?)?), blend(x.last(), y.last(), 0.5).get());
    record_both_forms("language", "regression, w=100", || regression::call(&data.x, &data.y, &window))?;
    record_both_forms("language", "mean weighted by a slice, w=100", || weighted::call(&data.x, &weights, &window))?;
    record_both_forms("language", "row function of two columns", || blend::call(&data.x, &data.y, 0.5))
}

pub fn several(device: &Device, rows: usize) -> Result<()> {
    let (data, [first, others @ ..]) =
        (Data::new(device, rows, 0.0)?, [5, 10, 20].map(|size| Rolling::rows(size).min_periods(1)));
    let together = || factors::call(&data.x, &first).run_also_over(&others);
    assert_eq!(last(&together()?[2].5)?, factors(data.host[0][rows - 20..].into()).5);
    record("several", "8 results at w=5, 10 and 20", "one call", milliseconds(together)?);
    Ok(())
}
