//! Long, expanding, grouped and time windows.

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rolling::Result;
use rolling::prelude::*;

use crate::harness::{Data, last, milliseconds, record};
use crate::{LOOPS, REDUCTIONS, case, reductions};

pub fn long(device: &Device, rows: usize) -> Result<()> {
    let year_of_seconds = Data::new(device, rows.min(31_536_000), 0.0)?;
    record("long", "mean", 86_400, year_of_seconds.time_rows(&case!(reductions::mean), 86_400)?);
    let data = Data::new(device, rows, 0.0)?;
    let total = last(&reductions::sum::apply(&data.x, &Rolling::expanding())?)?;
    assert!((total / data.host[0].iter().sum::<f64>() - 1.0).abs() < 1e-9);
    record("long", "sum", "expanding", milliseconds(|| reductions::sum::apply(&data.x, &Rolling::expanding()))?);
    Ok(())
}

/// Groups of 1 to 193 rows, with keys 1 to 19 apart. Each time window is new, so finding it is timed.
pub fn groups(device: &Device, rows: usize) -> Result<()> {
    let rows = if device.ordinal().is_some() { 155_000_000 } else { rows };
    let (mut random, mut labels) = (SmallRng::seed_from_u64(2), Vec::<i64>::new());
    while labels.len() < rows {
        let (first, size) = (labels.len(), random.random_range(1..194));
        labels.resize(rows.min(first + size), first as i64);
    }
    let times: Vec<i64> =
        (0..rows).scan(0, |time, _| Some(std::mem::replace(time, *time + random.random_range(1..20)))).collect();
    let (data, keys, time_keys) = (Data::new(device, rows, 0.0)?, device.upload(&labels)?, device.upload(&times)?);
    record("prepare", "groups", "sorted keys", milliseconds(|| Groups::new(&keys))?);
    let groups = Groups::new(&keys)?;
    record("prepare", "order", "sorted keys", milliseconds(|| Order::ascending_within(&time_keys, &groups))?);
    let order = Order::ascending_within(&time_keys, &groups)?;

    let by_rows = |row: usize| (row + 1).saturating_sub(30).max(labels[row] as usize);
    let by_time = |row: usize| times.partition_point(|&time| time <= times[row] - 300).max(labels[row] as usize);
    for (form, case) in
        [("loop", &LOOPS[1]), ("loop", &LOOPS[4]), ("reduction", &REDUCTIONS[0]), ("reduction", &REDUCTIONS[2])]
    {
        let name = format!("{} {form}", case.name);
        record("groups", &name, "rows", data.time(case, || Rolling::rows(30).min_periods(1).groups(&groups), by_rows)?);
        record("groups", &name, "time", data.time(case, || Rolling::time(&order, 300), by_time)?);
    }

    let mixed = device.upload(&(0..rows).map(|_| random.random_range(0..rows as i64 / 97)).collect::<Vec<_>>())?;
    record("prepare", "groups", "interleaved keys", milliseconds(|| Groups::new(&mixed))?);
    Ok(())
}
