use rolling::prelude::*;

#[rolling_helper]
struct Price(f64);

macro_rules! implement {
    ($name:ty) => {
        impl Drop for $name {
            fn drop(&mut self) {}
        }
    };
}

implement!(Price);

#[rolling_udf]
fn f(x: Masked<f64>) -> Masked<f64> {
    x.map(|x| Price(x).0)
}

fn main() {}
