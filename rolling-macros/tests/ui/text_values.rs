use rolling::prelude::*;

#[rolling_udf]
fn f(_names: Window<&str>) -> usize {
    0
}

fn main() {
    let x = Device::cpu().upload(&[1.0]).unwrap();
    f::apply(&x, &Rolling::rows(1)).unwrap();
}
