use rolling::prelude::*;

const NULL: f64 = -999.0;

#[rolling_helper]
struct Price(f64);

impl Price {
    fn shifted(self) -> Masked<f64> {
        Masked::new(self.0) + NULL
    }
}

#[rolling_udf]
fn f(x: Masked<f64>) -> Masked<f64> {
    Price(x.unwrap_or(0.0)).shifted()
}

fn main() {}
