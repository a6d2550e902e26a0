use rolling::prelude::*;

const RATE: f64 = 0.5;

#[rolling_helper]
fn discounted(x: f64) -> f64 {
    x * RATE
}

#[rolling_udf]
fn total(w: Window<f64>) -> f64 {
    w.valid().map(discounted).sum()
}

#[rolling_udf]
fn newest(w: Window<f64>) -> Masked<f64> {
    w.last().map(discounted)
}

fn main() {}
