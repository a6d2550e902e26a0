//! Reductions of pairs, of slices and against position, and the sheets in which the CPU runs equal windows.

use rand::Rng;
use rolling::prelude::*;

use crate::support::model::for_scenarios;
use crate::support::{self, Value, assert_matches, assert_same_bits, device, every_way};

#[rolling_udf]
fn fitted(w: Window<f64>) -> (Masked<(f64, f64, f64)>, Masked<f64>) {
    (w.trend().map(|line| (line.slope, line.intercept, line.explained_variance)), w.linear_mean())
}

#[test]
fn a_fit_gives_what_a_plain_calculation_does() {
    assert_eq!(fitted::call(&device().upload(&[0.0]).unwrap(), &Rolling::rows(1)).explain().unwrap().missed, []);
    for_scenarios(30, 2500, |model| {
        let scenario = model.scenario;
        // The offset would cost an uncentred fit nine of its digits.
        let values = support::rows(scenario.seed, scenario.rows, scenario.null_share, |random| {
            1e9 + f64::from(random.random_range(-40..40)) / 4.0
        });
        let expected = model.expect(&values, |window, _| {
            let points = Vec::from_iter((0..).zip(window).filter_map(|(x, y)| Some((f64::from(x), (*y)? - 1e9))));
            let sum = |term: &dyn Fn(f64, f64) -> f64| points.iter().map(|&(x, y)| term(x, y)).sum::<f64>();
            let n = points.len() as f64;
            let (mean_x, mean_y) = (sum(&|x, _| x) / n, sum(&|_, y| y) / n);
            let spread = sum(&|x, _| (x - mean_x).powi(2));
            let slope = sum(&|x, y| (x - mean_x) * (y - mean_y)) / spread;
            let line = [slope, 1e9 + (mean_y - slope * mean_x), slope * slope * spread / (n - 1.0)];
            let [slope, intercept, explained] = line.map(|value| (n > 1.0).then_some(value));
            [slope, intercept, explained, (n > 0.0).then(|| 1e9 + sum(&|x, y| (x + 1.0) * y) / sum(&|x, _| x + 1.0))]
        });
        let column =
            |index: usize| expected.iter().map(|row| row.and_then(|row| row[index]).map(Value::Float)).collect();
        let (expected, is_close) = ((0..4).map(column).collect(), |got: Value, exact| got.is_close(exact, 1e-11, 1.0));
        for (route, got) in every_way(|device| fitted::call(&device.upload(&values).unwrap(), &model.rolling(device))) {
            assert_matches(&got, &expected, is_close, || format!("{scenario:?} on {route}"));
        }
    });
}

#[test]
fn a_constant_window_has_no_slope_and_a_spike_leaves_none() {
    let mut values = vec![0.1; 9000];
    (values[0], values[1], values[2]) = (1e100, f64::INFINITY, f64::NAN);
    let x = device().upload(&values).unwrap();
    for size in [3, 100, 4000] {
        let ((slope, intercept, _), mean) = fitted::apply(&x, &Rolling::rows(size)).unwrap();
        for (column, expected) in [(slope, 0.0), (intercept, 0.1), (mean, 0.1)] {
            assert!(column.to_values(7.0).unwrap()[size + 2..].iter().all(|&value| value == expected), "{size}");
        }
    }
}

/// Integers are exact, and the indices and the ends depend on every row being in its place.
#[rolling_udf]
fn margins(
    x: Window<i32>,
    y: Window<i32>,
    lag: usize,
) -> (Masked<i32>, Masked<usize>, Masked<i32>, Masked<i32>, usize) {
    let n = x.len();
    let changes = x.pairs(lag).map(|(earlier, later)| later - 2 * earlier);
    let crossed = if n > 0 { x.slice(..n - 1).zip(y.slice(1..)).map(|(a, b)| a * b).max() } else { Masked::null() };
    let inner = if n > 3 { y.slice(1..n - 2).reduce(reduce::Last) } else { Masked::null() };
    (changes.sum(), changes.argmax(), crossed + x.min(), inner, changes.count())
}

#[test]
fn pairs_and_slices_are_shared_and_give_what_they_do_as_written() {
    let one = device().upload(&[0]).unwrap();
    let explanation = margins::call(&one, &one, 1, &Rolling::rows(1)).explain().unwrap();
    assert_eq!((explanation.shared_reductions, explanation.lockstep_loops, explanation.missed), (5, 0, vec![]));
    for_scenarios(40, 2500, |model| {
        let scenario = model.scenario;
        let [x, y] = [0, 1].map(|column| {
            support::rows(scenario.seed ^ column, scenario.rows, scenario.null_share, |random| {
                random.random_range(-99..99)
            })
        });
        let lag = [1, 2, 0, 9, 70, usize::MAX][scenario.seed as usize % 6];
        assert_same_bits(&format!("{scenario:?}, lag {lag}"), |device| {
            margins::call(&device.upload(&x).unwrap(), &device.upload(&y).unwrap(), lag, &model.rolling(device))
        });
    });
}

/// Pairs of pairs, in a reduction, a ranking and a loop.
#[rolling_udf]
fn changes(w: Window<i32>, lag: u32) -> (Masked<i32>, Masked<f64>, usize, Masked<i32>) {
    let lag = lag as usize;
    let steps = w.pairs(1).map(|(a, b)| b.wrapping_sub(a));
    let turns = steps.pairs(lag).valid().filter(|(a, b)| a < b).count();
    let jerk = steps.pairs(lag).map(|(a, b)| b.wrapping_sub(a)).max();
    (jerk, steps.median(), turns, w.slice(..w.len().saturating_sub(1)).nth_smallest(1))
}

#[rolling_udf]
fn crossover(w: Window<i32>, fast: usize) -> (Masked<i32>, Masked<usize>, Masked<i32>) {
    let (n, first) = (w.len(), fast.min(w.len()));
    let recent = w.slice(n - first..);
    (recent.sum() - w.sum(), w.slice(..first).argmin(), recent.pairs(1).map(|(a, b)| a - b).min())
}

#[test]
fn nested_pairs_and_slices_of_a_fixed_length_are_shared_too() {
    let (one, window) = (device().upload(&[0]).unwrap(), Rolling::rows(1));
    let shared = |call: rolling::Explanation| (call.shared_reductions, call.lockstep_loops, call.missed);
    assert_eq!(shared(changes::call(&one, 1, &window).explain().unwrap()), (3, 1, vec![]));
    assert_eq!(shared(crossover::call(&one, 1, &window).explain().unwrap()), (4, 0, vec![]));
    for_scenarios(40, 2500, |model| {
        let scenario = model.scenario;
        let x = support::rows(scenario.seed, scenario.rows, scenario.null_share, |random| random.random_range(-99..99));
        let rows = [1, 2, 0, 9, 70, u32::MAX][scenario.seed as usize % 6];
        let case = format!("{scenario:?}, {rows} rows");
        assert_same_bits(&case, |device| changes::call(&device.upload(&x).unwrap(), rows, &model.rolling(device)));
        assert_same_bits(&case, |device| {
            crossover::call(&device.upload(&x).unwrap(), rows as usize, &model.rolling(device))
        });
    });
}

#[test]
fn pairs_are_the_earlier_and_the_later_row() {
    let window: Window<i32> = Window::from(&[Some(1), Some(2), None, Some(4), Some(5)]);
    let pairs = |lag| Vec::from_iter(window.pairs(lag).iter().map(Masked::get));
    assert_eq!(pairs(1), [Some((1, 2)), None, None, Some((4, 5))]);
    assert_eq!((pairs(4), pairs(5), pairs(usize::MAX)), (vec![Some((1, 5))], vec![], vec![]));
}

#[rolling_udf]
fn mixed(x: Window<u8>, y: Window<i64>, now: Masked<i16>) -> (Masked<u8>, Masked<i64>, Masked<i16>, Option<usize>) {
    (x.max(), y.sum() + y.first(), now, x.nominal_len())
}

#[test]
fn sheets_serve_every_width_of_value_within_groups() {
    const ROWS: usize = 9_000;
    for null_share in [0.0, 0.0005, 0.3] {
        let x = support::rows(1, ROWS, null_share, |random| random.random());
        let y = support::rows(2, ROWS, null_share, |random| random.random_range(-999..999));
        let now = support::rows(3, ROWS, null_share, |random| random.random());
        let labels = Vec::from_iter(
            (0..ROWS as i32).map(|row| [700, 1000, 1300, 4001].partition_point(|&end| end <= row) as i32),
        );
        for (before, after) in [(0, 0), (2, 0), (6, 3), (-2, 20), (150, -9), (600, 0)] {
            assert_same_bits(&format!("{before} before, {after} after, {null_share} null"), |device| {
                let groups = Groups::new(&device.upload(&labels).unwrap()).unwrap();
                let window = Rolling::rows_between(before, after).groups(&groups);
                let (x, y) = (device.upload(&x).unwrap(), device.upload(&y).unwrap());
                mixed::call(&x, &y, &device.upload(&now).unwrap(), &window)
            });
        }
    }
}

#[test]
fn only_windows_of_so_many_rows_have_a_nominal_length() {
    let device = device();
    let (x, y, now) =
        (device.upload(&[1; 3]).unwrap(), device.upload(&[1; 3]).unwrap(), device.upload(&[1; 3]).unwrap());
    let order = Order::ascending(&y).unwrap();
    for (window, expected) in [
        (Rolling::rows(20), Some(20)),
        (Rolling::rows(2).closed(Closed::Both), Some(3)),
        (Rolling::rows_between(4, 5), Some(10)),
        (Rolling::expanding(), None),
        (Rolling::time(&order, 5), None),
    ] {
        let (.., lengths) = mixed::apply(&x, &y, &now, &window.min_periods(1)).unwrap();
        assert_eq!(lengths.to_vec().unwrap(), [expected; 3]);
    }
}
