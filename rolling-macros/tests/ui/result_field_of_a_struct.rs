use rolling::prelude::*;

#[rolling_helper]
struct Low(Masked<f64>);

#[rolling_helper]
#[derive(Output)]
struct Range {
    low: Low,
}

#[rolling_udf]
fn f(w: Window<f64>) -> Range {
    Range { low: Low(w.min()) }
}

fn main() {
    let x = Device::cpu().upload(&[1.0]).unwrap();
    f::apply(&x, &Rolling::rows(1)).unwrap().low.to_vec().unwrap();
}
