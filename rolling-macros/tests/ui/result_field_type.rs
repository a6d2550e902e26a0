use rolling::prelude::*;

#[rolling_helper]
#[derive(Output)]
struct Range {
    ends: [Masked<f64>; 2],
}

#[rolling_udf]
fn f(w: Window<f64>) -> Range {
    Range { ends: [w.min(), w.max()] }
}

fn main() {
    let x = Device::cpu().upload(&[1.0]).unwrap();
    f::apply(&x, &Rolling::rows(1)).unwrap().ends.to_vec().unwrap();
}
