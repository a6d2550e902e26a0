use rolling::prelude::*;

#[rolling_helper]
fn doubled(x: f64) -> f64 {
    vec![x; 2].iter().sum()
}

#[rolling_udf]
fn total(w: Window<f64>) -> f64 {
    w.valid().map(doubled).sum()
}

fn main() {}
