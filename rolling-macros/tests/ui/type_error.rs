use rolling::prelude::*;

#[rolling_udf]
fn f(w: Window<f64>) -> f64 {
    let mut total = 0.0;
    for x in w {
        total += x;
    }
    total
}

fn main() {
    let x = Device::cpu().upload(&[1.0]).unwrap();
    f::apply(&x, &Rolling::rows(1)).unwrap();
}
