use std::hint::black_box;
use std::time::{Duration, Instant};

use rolling::internal::interruptible;
use rolling::prelude::*;
use rolling::{Error, Result};

use crate::{alone, median, ramp, total};

fn stopped_after<T>(delay: Duration, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let (start, caller) = (Instant::now(), std::thread::current().id());
    let should_stop = || {
        assert_eq!(std::thread::current().id(), caller);
        start.elapsed() >= delay
    };
    interruptible(should_stop, work)
}

#[rolling_udf]
fn laborious(x: Masked<f64>, rounds: u64) -> f64 {
    (0..rounds).fold(x.unwrap_or(0.0), |x, _| x * 0.5 + 1.0)
}

#[rolling_udf]
fn nested_roots(w: Window<f64>) -> f64 {
    w.valid().fold(0.0, |root, x| (root + x).sqrt())
}

#[test]
fn a_very_long_call_ends_at_once() {
    let (_alone, x, delay) = (alone(), ramp(3_000_000), Duration::from_millis(60));
    for window in [Rolling::expanding(), Rolling::rows(16_000)] {
        for call in [nested_roots::call(&x, &window), nested_roots::call(&x, &window).as_written()] {
            assert!(matches!(stopped_after(delay, || call.run()), Err(Error::Interrupted)), "{window:?}");
        }
    }
    assert_eq!(total::apply(&ramp(3), &Rolling::expanding()).unwrap().to_values(0.0).unwrap(), [0.0, 1.0, 3.0]);
}

#[test]
fn a_single_tile_on_the_calling_thread_can_be_stopped() {
    let (_alone, x) = (alone(), ramp(1000));
    let outcome = stopped_after(Duration::ZERO, || laborious::apply(&x, 1_000_000));
    assert!(matches!(outcome, Err(Error::Interrupted)));
}

#[test]
fn grouping_can_be_stopped() {
    let _alone = alone();
    let slow_keys = (0..100_000_000).map(|row| black_box(row) % 3);
    let outcome = stopped_after(Duration::ZERO, || Groups::from_keys(&Device::cpu(), slow_keys));
    assert!(matches!(outcome, Err(Error::Interrupted)));
}

#[test]
fn tables_that_were_cut_short_at_any_point_are_never_read() {
    const ROWS: usize = 200_000;
    let (_alone, x) = (alone(), ramp(ROWS));
    let medians = || {
        let groups = Groups::from_keys(x.device(), (0..ROWS).map(|row| row % 2))?;
        median::apply(&x, &Rolling::expanding().groups(&groups))?.to_values(-1.0)
    };
    let mut delay = Duration::from_millis(10);
    let medians = loop {
        match stopped_after(delay, medians) {
            Err(Error::Interrupted) => delay = delay * 3 / 2,
            outcome => break outcome.unwrap(),
        }
    };
    assert!((0..ROWS).all(|row| medians[row] == (row + row % 2) as f64 / 2.0));
}
