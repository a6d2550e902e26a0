use rolling::prelude::*;

#[rolling_helper]
struct Price(f64);

#[rolling_helper]
impl std::ops::Deref for Price {
    type Target = f64;

    fn deref(&self) -> &f64 {
        &self.0
    }
}

trait Size {
    fn abs(self) -> f64;
}

impl Size for Price {
    fn abs(self) -> f64 {
        1.0
    }
}

#[rolling_udf]
fn f(x: Masked<f64>) -> Masked<f64> {
    x.map(|x| Price(x).abs())
}

fn main() {}
