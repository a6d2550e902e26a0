//! Looks for cliffs: a function outside the suite, lowered and as written, which is one thread per row.

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rolling::prelude::*;
use rolling::{Call, Function, Number, Result};

use crate::harness::{Data, record_both_forms};

/// How often the values reach a new high.
#[rolling_udf(types(f64, f32, i32, i64))]
fn highs<T: Number>(w: Window<T>) -> u32 {
    let (mut high, mut count) = (None, 0);
    for x in w.valid() {
        if high.is_none_or(|high| x > high) {
            high = Some(x);
            count += 1;
        }
    }
    count
}

fn compare<F: Function<Output = u32>>(case: &str, call: impl Fn() -> Call<F>) -> Result<()> {
    let tail = |counts: Column<u32>| counts.slice(counts.len() - 1000..)?.to_vec();
    assert_eq!(tail(call().run()?)?, tail(call().as_written().run()?)?, "{case}");
    record_both_forms("sweep", case, call)
}

pub fn all(device: &Device, rows: usize) -> Result<()> {
    let rows = rows / 8;
    let (data, window) = (Data::new(device, rows, 0.0)?, |size| Rolling::rows(size).min_periods(1));
    for size in [1, 3, 17, 250, 3000, 100_000] {
        let x = data.x.slice(..if size > 250 { rows / 16 } else { rows })?;
        compare(&format!("w={size}, {} rows", x.len()), || highs::call(&x, &window(size)))?;
    }
    for percent in [10, 50, 99] {
        let x = Data::new(device, rows, f64::from(percent) / 100.0)?.x;
        compare(&format!("w=45, {percent}% null"), || highs::call(&x, &window(45)))?;
    }
    let mut random = SmallRng::seed_from_u64(3);
    let floats = device.upload(&(0..rows).map(|_| random.random()).collect::<Vec<f32>>())?;
    let narrow = device.upload(&(0..rows).map(|_| random.random()).collect::<Vec<i32>>())?;
    let wide = device.upload(&(0..rows).map(|_| random.random()).collect::<Vec<i64>>())?;
    compare("w=45, f32", || highs::call(&floats, &window(45)))?;
    compare("w=45, i32", || highs::call(&narrow, &window(45)))?;
    compare("w=45, i64", || highs::call(&wide, &window(45)))?;
    for step in [2, 50] {
        compare(&format!("w=45, step {step}"), || highs::call(&data.x, &window(45).step(step)))?;
    }
    for size in [1, 20, 5000, rows] {
        let groups = Groups::new(&device.upload(&(0..rows).map(|row| (row / size) as i64).collect::<Vec<_>>())?)?;
        compare(&format!("w=45, groups of {size}"), || highs::call(&data.x, &window(45).groups(&groups)))?;
    }
    Ok(())
}
