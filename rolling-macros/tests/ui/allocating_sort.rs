use rolling::prelude::*;

#[rolling_udf]
fn f(w: Window<f64>) -> f64 {
    let mut values: Scratch<f64, 9> = w.valid().collect();
    values.sort_by(f64::total_cmp);
    values[0]
}

fn main() {
    let x = Device::cpu().upload(&[1.0]).unwrap();
    f::apply(&x, &Rolling::rows(1)).unwrap();
}
