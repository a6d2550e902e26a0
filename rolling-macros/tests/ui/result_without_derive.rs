use rolling::prelude::*;

#[rolling_helper]
struct Range {
    low: Masked<f64>,
}

#[rolling_udf]
fn f(w: Window<f64>) -> Range {
    Range { low: w.min() }
}

fn main() {
    let x = Device::cpu().upload(&[1.0]).unwrap();
    f::apply(&x, &Rolling::rows(1)).unwrap().low.to_vec().unwrap();
}
