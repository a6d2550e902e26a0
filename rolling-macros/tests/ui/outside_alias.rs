use rolling::prelude::*;

type Price = f64;

#[rolling_udf]
fn highest(w: Window<Price>) -> Masked<f64> {
    w.max()
}

fn main() {}
