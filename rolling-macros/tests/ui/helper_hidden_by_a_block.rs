use rolling::prelude::*;

#[rolling_helper]
const RATE: f64 = 0.5;

fn outer() {
    const RATE: f64 = 0.25;

    #[rolling_udf]
    fn discounted(x: Masked<f64>) -> Masked<f64> {
        x * RATE
    }
}

fn main() {}
