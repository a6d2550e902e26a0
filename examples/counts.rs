//! The smallest whole program: a function that sees nulls, and a window that needs two values.

use rolling::prelude::*;

#[rolling_udf]
fn count_if_gt_3(window: Window<i64>) -> i64 {
    let mut count = 0;
    for x in window {
        let Some(x) = x.get() else { return -1 };
        if x > 3 {
            count += 1;
        }
    }
    count
}

fn main() -> rolling::Result<()> {
    let device = Device::auto()?;
    let x = device.upload(&[Some(5), Some(1), Some(7), None, Some(9)])?;
    let counts = count_if_gt_3::apply(&x, &Rolling::rows(3).min_periods(2))?;
    assert_eq!(counts.to_vec()?, [None, Some(1), Some(2), Some(-1), Some(-1)]);
    println!("{:?} on {device}", counts.to_vec()?);
    Ok(())
}
