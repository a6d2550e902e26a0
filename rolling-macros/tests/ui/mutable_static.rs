use rolling::prelude::*;

#[rolling_udf]
fn f(w: Window<f64>) -> f64 {
    static mut TOTAL: f64 = 0.0;
    w.len() as f64 + unsafe { TOTAL }
}

fn main() {
    let x = Device::cpu().upload(&[1.0]).unwrap();
    f::apply(&x, &Rolling::rows(1)).unwrap();
}
