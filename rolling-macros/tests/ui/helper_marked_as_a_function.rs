use rolling::prelude::*;

#[rolling_udf]
const RATE: f64 = 0.5;

fn main() {}
