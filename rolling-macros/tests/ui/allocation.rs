use rolling::prelude::*;

#[rolling_udf]
fn f(w: Window<f64>) -> f64 {
    let mut values: Vec<f64> = Vec::new();
    values.extend(w.valid());
    values[0]
}

fn main() {
    let x = Device::cpu().upload(&[1.0]).unwrap();
    f::apply(&x, &Rolling::rows(1)).unwrap();
}
