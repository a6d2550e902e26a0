use rolling::prelude::*;

#[rolling_helper]
struct Price(f64);

use Price as Renamed;

const _: () = {
    impl Drop for Renamed {
        fn drop(&mut self) {}
    }
};

#[rolling_udf]
fn f(x: Masked<f64>) -> Masked<f64> {
    x.map(|x| Price(x).0)
}

fn main() {}
