use rolling::prelude::*;

trait Half {
    fn half(self) -> Self;
}

impl Half for f64 {
    fn half(self) -> f64 {
        self / 2.0
    }
}

#[rolling_udf]
fn halved(x: Masked<f64>) -> Masked<f64> {
    x.map(|x| x.half())
}

fn main() {}
