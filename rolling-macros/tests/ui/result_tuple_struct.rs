use rolling::prelude::*;

#[rolling_helper]
#[derive(Output)]
struct Range(Masked<f64>, Masked<f64>);

#[rolling_udf]
fn f(w: Window<f64>) -> Range {
    Range(w.min(), w.max())
}

fn main() {
    let x = Device::cpu().upload(&[1.0]).unwrap();
    f::apply(&x, &Rolling::rows(1)).unwrap().0.to_vec().unwrap();
}
