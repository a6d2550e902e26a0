use rolling::prelude::*;

#[rolling_udf]
fn first(_: Masked<f64>, table: &'static [f64]) -> f64 {
    table[0]
}

fn main() {}
