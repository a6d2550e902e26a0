use rolling::prelude::*;

#[rolling_udf]
fn f<T: Number>(w: Window<T>) -> Masked<T> {
    w.sum()
}

fn main() {
    let x = Device::cpu().upload(&[1.0]).unwrap();
    f::apply(&x, &Rolling::rows(1)).unwrap();
}
