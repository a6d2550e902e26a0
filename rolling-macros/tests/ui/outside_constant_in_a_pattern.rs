use rolling::prelude::*;

const HALT: i32 = 7;

#[rolling_udf]
fn halts(x: Masked<i32>) -> bool {
    match x.get() {
        Some(HALT) => true,
        _ => false,
    }
}

fn main() {}
