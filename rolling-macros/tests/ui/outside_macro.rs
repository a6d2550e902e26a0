use rolling::prelude::*;

macro_rules! matches {
    ($value:expr, $other:expr) => {
        $value != $other
    };
}

#[rolling_udf]
fn is_one(x: Masked<i32>) -> bool {
    matches!(x.unwrap_or(0), 1)
}

fn main() {}
