use rolling::prelude::*;

fn double(x: f64) -> f64 {
    2.0 * x
}

#[rolling_udf]
fn f(w: Window<f64>) -> f64 {
    w.valid().map(double).sum()
}

fn main() {
    let x = Device::cpu().upload(&[1.0]).unwrap();
    f::apply(&x, &Rolling::rows(1)).unwrap();
}
