//! On a GPU, the built-in statistics run some types with another type's kernels. The CPU runs each type's own code.

use rand::Rng;
use rolling::generated::{Compiled, Udf};
use rolling::prelude::*;
use rolling::{Call, stats};

use crate::support::{self, Value, simulator::simulated};

/// Longer than any window that a tile of reductions holds.
const ROWS: usize = 4_500;

type Upload<'a, T> = &'a dyn Fn(&Device) -> Column<T>;

/// Runs the call through each of the GPU's kernels, on a column that starts at an odd address.
fn check<T: Element, U: Udf + Compiled>(
    columns: &[Upload<T>],
    tolerance: f64,
    call: impl Fn(&Column<T>, &Rolling) -> Call<U>,
) {
    let groups = |device: &Device| Groups::from_keys(device, (1..ROWS).map(|row| row / 97)).unwrap();
    let windows: [&dyn Fn(&Device) -> Rolling; 5] = [
        &|_| Rolling::rows(20),
        &|device| Rolling::rows(70).groups(&groups(device)),
        &|_| Rolling::rows(3_500),
        &|_| Rolling::expanding(),
        &|_| Rolling::rows(5).step(30),
    ];
    for (column, (index, window)) in
        columns.iter().flat_map(|column| windows.iter().enumerate().map(move |w| (column, w)))
    {
        let call = |device: &Device| call(&column(device).slice(1..).unwrap(), &window(device).min_periods(2));
        let (expected, mut routes) = (support::table(call(&Device::cpu())), support::faster_ways(call));
        routes.push(("the simulator, as written".into(), support::table(simulated(call(&Device::cpu())).as_written())));
        for (route, got) in routes {
            let is_close = |got: Value, expected| got.is_close(expected, tolerance, 0.0);
            support::assert_matches(&got, &expected, is_close, || format!("{} in window {index}, on {route}", T::TYPE));
        }
    }
}

macro_rules! tests {
    ($($name:ident: $draw:expr, $tolerance:literal $(, $extra:expr)?;)*) => {$(
        #[test]
        fn $name() {
            let with_nulls = |share| move |device: &Device| device.upload(&support::rows(1, ROWS, share, $draw)).unwrap();
            let columns: &[Upload<_>] = &[&with_nulls(0.0), &with_nulls(0.1) $(, &$extra)?];
            check(columns, 0.0, stats::max::call);
            check(columns, 0.0, |x, window| stats::nth::call(x, 1, window));
            check(columns, $tolerance, |x, window| stats::cov::call(x, x, 1, window));
        }
    )*};
}

tests! {
    f32_runs_as_f64: |random| random.random_range(-1e9..1e9f32), 1e-6, |device: &Device| {
        let values = Vec::from_iter((0..ROWS).map(|row| if row % 7 == 3 { f32::NAN } else { (row % 11) as f32 }));
        device.upload(&values).unwrap().nan_as_null().unwrap()
    };
    i32_runs_as_i64: |random| random.random::<i32>(), 1e-11;
    u64_runs_as_i64: |random| random.random::<u64>(), 1e-11;
}
