use rolling::prelude::*;

#[cfg_attr(all(), path = "modules/tuned.rs")]
mod tuning;

#[rolling_udf]
fn f(x: Masked<f64>) -> Masked<f64> {
    x * tuning::RATE
}

fn main() {}
