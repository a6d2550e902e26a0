use rolling::prelude::*;

#[rolling_helper]
struct Price<'a, T: Copy = f64>(&'a T);

macro_rules! write_item {
    ($($rest:tt)*) => { impl $($rest)* };
}

write_item!(<T: Copy> Drop for Price<'_, T> { fn drop(&mut self) {} });

#[rolling_udf]
fn f(x: Masked<f64>) -> Masked<f64> {
    x.map(|x| *Price(&x).0)
}

fn main() {}
