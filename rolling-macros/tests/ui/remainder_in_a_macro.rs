use rolling::prelude::*;

#[rolling_udf]
fn f(w: Window<f64>) -> f64 {
    macro_rules! wrap {
        ($x:expr) => {
            $x % 0.3
        };
    }
    wrap!(w.first().unwrap_or(0.0))
}

fn main() {
    let x = Device::cpu().upload(&[1.0]).unwrap();
    f::apply(&x, &Rolling::rows(1)).unwrap();
}
