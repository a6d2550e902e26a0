use rolling::prelude::*;

#[rolling_udf]
fn f(w: Window<f64>) -> String {
    w.len().to_string()
}

fn main() {
    let x = Device::cpu().upload(&[1.0]).unwrap();
    f::apply(&x, &Rolling::rows(1)).unwrap();
}
