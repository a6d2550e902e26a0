//! Interleaved keys, panels, cross-sections and arithmetic on columns.

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rolling::Result;
use rolling::prelude::*;
use rolling::stats::{Ranking, rank_within};

use crate::harness::{Data, last, milliseconds, record};
use crate::reductions::mean;

const WINDOW: usize = 30;

pub fn all(device: &Device, rows: usize) -> Result<()> {
    let rows = rows.min(1 << 25);
    let (data, mut random) = (Data::new(device, rows, 0.0)?, SmallRng::seed_from_u64(3));
    let (x, y, host) = (&data.x, &data.y, &data.host[0]);
    // Times a grouped mean, with the finding of its groups, and checks its last row.
    let time_mean = |case: &str, groups: &dyn Fn() -> Result<Groups>, key: &dyn Fn(usize) -> i64| {
        let work = || mean::apply(x, &Rolling::rows(WINDOW).min_periods(1).groups(&groups()?));
        let window = Vec::from_iter((0..rows).rev().filter(|&row| key(row) == key(rows - 1)).take(WINDOW));
        let expected = window.iter().map(|&row| host[row]).sum::<f64>() / window.len() as f64;
        assert!((last(&work()?)? - expected).abs() < 1e-9);
        record("tables", case, "groups", milliseconds(groups)?);
        milliseconds(work).map(|time| record("tables", case, "groups and mean", time))
    };
    let in_turn = Vec::from_iter((0..rows as i64).map(|row| row % 3000));
    let at_random = Vec::from_iter((0..rows).map(|_| random.random_range(0..3000)));
    let far_apart = Vec::from_iter(at_random.iter().map(|key: &i64| key.wrapping_mul(0x1234_5678_9abc_def1)));
    for (case, keys) in [("keys in turn", in_turn), ("keys at random", at_random), ("64-bit keys", far_apart)] {
        let column = device.upload(&keys)?;
        time_mean(case, &|| Groups::new(&column), &|row| keys[row])?;
    }
    let (series, length) = (1024, rows / 1024);
    time_mean("a panel by series", &|| Groups::matrix_rows(device, [series, length]), &|row| (row / length) as i64)?;
    time_mean("a panel by time", &|| Groups::matrix_columns(device, [length, series]), &|row| (row % series) as i64)?;

    let sections = Groups::matrix_rows(device, [length, series])?;
    let rank = || rank_within(x, Ranking::default(), Some(&sections));
    let below = host[rows - series..].iter().filter(|&&value| value < host[rows - 1]).count();
    assert_eq!(last(&rank()?)?, below as f64 + 1.0);
    record("tables", "sections of 1024", "rank", milliseconds(rank)?);
    record("tables", "sections of 1024", "mean", milliseconds(|| mean::apply(x, &Rolling::all().groups(&sections)))?);

    let (a, b) = (host[rows - 1], data.host[1][rows - 1]);
    let formula = ((x - y) / (x + y + 0.001)).max(0.0);
    for (case, expr, expected) in
        [("a sum", x + y, a + b), ("five operations", formula, ((a - b) / (a + b + 0.001)).max(0.0))]
    {
        assert_eq!(last(&expr.run()?)?, expected);
        record("tables", case, "arithmetic", milliseconds(|| expr.run())?);
    }
    Ok(())
}
