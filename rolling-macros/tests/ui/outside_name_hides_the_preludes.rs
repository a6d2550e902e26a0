use rolling::prelude::*;

const NULL: f64 = -999.0;

#[rolling_udf]
fn shifted(x: Masked<f64>) -> Masked<f64> {
    x + NULL
}

fn main() {}
