//! Times the speed suite through `apply`, allocation included, and checks each result. It prints one line for each
//! measurement; `report.py` sets them beside the baselines. Arguments name the sections to run.

mod harness;
mod loops;
mod reductions;

use harness::{Case, Data, milliseconds, record};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rolling::Result;
use rolling::prelude::*;

const LOOPS: [Case; 9] = [
    case!(loops::count),
    case!(loops::mean),
    case!(loops::rootlog),
    case!(loops::mad),
    case!(loops::zscore),
    case!(loops::drawdown),
    case!(loops::rank),
    case!(loops::decay),
    case!(loops::corr, y),
];

const REDUCTIONS: [Case; 6] = [
    case!(reductions::mean),
    case!(reductions::rootlog),
    case!(reductions::zscore),
    case!(reductions::drawdown),
    case!(reductions::corr, y),
    case!(reductions::median),
];

fn main() -> Result<()> {
    let device = Device::auto()?;
    let rows = if device.ordinal().is_some() { 1 << 27 } else { 1 << 22 };
    let rows = std::env::var("TUNE_ONCE").map_or(rows, |_| 1 << 24);
    let asked: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let wants = |section: &str| asked.is_empty() || asked.iter().any(|word| word == section);
    println!("# {device}, {rows} rows");

    for (nulls, share) in [("dense", 0.0), ("nulls", 0.01)] {
        if !wants("loops") && !wants("reductions") {
            break;
        }
        let data = Data::new(&device, rows, share)?;
        for (section, cases, sizes) in
            [("loops", &LOOPS[..], &[5, 30, 100, 500][..]), ("reductions", &REDUCTIONS, &[5, 12, 30, 100, 500, 1000])]
        {
            for (case, size) in
                cases.iter().filter(|_| wants(section)).flat_map(|case| sizes.iter().map(move |size| (case, *size)))
            {
                record(section, &format!("{} {nulls}", case.name), size, data.time_rows(case, size)?);
            }
        }
    }
    if wants("long") {
        long_windows(&device, rows)?;
    }
    if wants("groups") {
        groups(&device, if rows == 1 << 27 { 155_000_000 } else { rows })?;
    }
    Ok(())
}

fn long_windows(device: &Device, rows: usize) -> Result<()> {
    record(
        "long",
        "mean",
        86_400,
        Data::new(device, rows.min(31_536_000), 0.0)?.time_rows(&case!(reductions::mean), 86_400)?,
    );
    let data = Data::new(device, rows, 0.0)?;
    let total = reductions::sum::apply(&data.x, &Rolling::expanding())?.slice(rows - 1..)?.to_values(0.0)?[0];
    assert!((total / data.host[0].iter().sum::<f64>() - 1.0).abs() < 1e-9);
    record("long", "sum", "expanding", milliseconds(|| reductions::sum::apply(&data.x, &Rolling::expanding()))?);
    Ok(())
}

/// Groups of 1 to 193 rows, with keys 1 to 19 apart. Each time window is new, so finding it is timed.
fn groups(device: &Device, rows: usize) -> Result<()> {
    let (mut random, mut labels) = (SmallRng::seed_from_u64(2), Vec::<i64>::new());
    while labels.len() < rows {
        let (first, size) = (labels.len(), random.random_range(1..194));
        labels.resize(rows.min(first + size), first as i64);
    }
    let times: Vec<i64> =
        (0..rows).scan(0, |time, _| Some(std::mem::replace(time, *time + random.random_range(1..20)))).collect();
    let (data, keys, time_keys) = (Data::new(device, rows, 0.0)?, device.upload(&labels)?, device.upload(&times)?);
    record("groups", "prepare", "sorted keys", milliseconds(|| Groups::new(&keys))?);
    let groups = Groups::new(&keys)?;
    record("groups", "prepare", "order", milliseconds(|| Order::ascending_within(&time_keys, &groups))?);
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
    Ok(())
}
