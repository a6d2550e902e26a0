//! Launches whose shape the host must get right for the GPU.

use rolling::prelude::*;

use crate::support::{assert_panics_at, assert_same_bits, device};

/// Its futures have different sizes on the host and on the GPU, which once gave each a layout of its own.
#[rolling_udf]
fn two_counts(w: Window<i32>) -> usize {
    w.map(|x| 100 / x).valid().count() + w.map(|x| 100 / x).iter().count()
}

#[test]
fn the_host_shapes_its_launches_as_the_gpus_build_says() {
    let values: Vec<i32> = (0..5003).map(|row| 1 + row % 4).collect();
    let call = |device: &Device| two_counts::call(&device.upload(&values).unwrap(), &Rolling::rows(20).min_periods(4));
    assert_same_bits("two counts", call);
    assert_eq!(call(&device()).run().unwrap().to_values(0).unwrap()[..5], [0, 0, 0, 8, 10]);
}

#[test]
fn wide_results_fit_the_shared_memory_of_the_oldest_card() {
    #[rolling_udf]
    fn multiples(w: Window<i64>) -> (i128, i128, i128, i128, i128, i128, i128, i128, i128, i128) {
        let n = i128::from(w.sum().unwrap_or(0));
        (n, 2 * n, 3 * n, 4 * n, 5 * n, 6 * n, 7 * n, 8 * n, 9 * n, 10 * n)
    }
    let values: Vec<i64> = (0..9007).collect();
    for window in [Rolling::rows(20), Rolling::rows(9000), Rolling::expanding()] {
        assert_same_bits("multiples", |device| multiples::call(&device.upload(&values).unwrap(), &window));
    }
}

/// Launches this large are timed in two forms first, and as written each thread takes several rows.
#[test]
fn a_timed_launch_gives_the_same_results_and_the_same_panic() {
    let (mut values, window) = (Vec::from_iter((0..33_001).map(|row| 1 + row % 4)), Rolling::rows(260));
    assert_same_bits("two counts", |device| two_counts::call(&device.upload(&values).unwrap(), &window));
    values[20_300] = 0;
    let other_case = Rolling::rows(520);
    assert_panics_at(20_300, "two counts", |device| two_counts::call(&device.upload(&values).unwrap(), &other_case));
}
