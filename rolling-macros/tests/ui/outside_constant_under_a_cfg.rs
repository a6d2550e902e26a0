use rolling::prelude::*;

const HALT: i32 = 7;

#[rolling_udf]
fn f(x: Masked<i32>) -> bool {
    #[cfg(all())]
    let halts = matches!(x.get(), Some(HALT));
    halts
}

fn main() {}
