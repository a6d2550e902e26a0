use rolling::prelude::*;

mod defaults {
    #[rolling::rolling_helper]
    pub const RATE: f64 = 0.5;
}

#[allow(unused_imports)]
use defaults::*;

macro_rules! set {
    ($name:ident = $value:expr) => {
        const $name: f64 = $value;
    };
}

set!(RATE = 0.25);

#[rolling_udf]
fn f(x: Masked<f64>) -> Masked<f64> {
    x * RATE
}

fn main() {}
