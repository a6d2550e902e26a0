//! Shared reductions, rankings and the built-ins, against plain calculations.

mod order;
mod parts;
mod stand_ins;
#[path = "../support/mod.rs"]
mod support;

use rand::Rng;
use rolling::generated::{Compiled, Udf};
use rolling::prelude::*;
use rolling::{Call, Error, Strategy, stats};
use support::model::for_scenarios;
use support::{Value, assert_matches, device, every_way};

#[rolling_udf]
fn summary(w: Window<f64>, power: i32) -> (Masked<f64>, Masked<f64>, Masked<usize>) {
    let powers = w.map(|x| x.powi(power));
    (w.std(), powers.mean(), w.argmin())
}

#[rolling_udf]
fn ranked(w: Window<f64>) -> (Masked<f64>, Masked<f64>, Masked<f64>) {
    // `q` may depend on the row, since only the sorting is shared.
    (w.median(), w.quantile((w.len() % 11) as f64 / 10.0), w.rank())
}

#[test]
fn any_window_gives_what_a_plain_calculation_does() {
    for_scenarios(100, 4500, |model| {
        let scenario = model.scenario;
        let values = support::rows(scenario.seed, scenario.rows, scenario.null_share, |random| {
            f64::from(random.random_range(-40..40)) / 4.0
        });
        let expected = model.expect(&values, |window, _| {
            let mut sorted: Vec<f64> = window.iter().flatten().copied().collect();
            sorted.sort_by(f64::total_cmp);
            let (n, sum) =
                (sorted.len() as f64, |term: &dyn Fn(f64) -> f64| sorted.iter().map(|&x| term(x)).sum::<f64>());
            let mean = sum(&|x| x) / n;
            let quantile = |q: f64| {
                let at = q * (n - 1.0);
                (n > 0.0).then(|| sorted[at as usize] + at.fract() * (sorted[at.ceil() as usize] - sorted[at as usize]))
            };
            let rank = |last: f64| sum(&|x| f64::from(x < last) + f64::from(x == last) / 2.0) + 0.5;
            [
                (n > 1.0).then(|| (sum(&|x| (x - mean).powi(2)) / (n - 1.0)).sqrt()).map(Value::Float),
                (n > 0.0).then(|| sum(&|x| x.powi(3)) / n).map(Value::Float),
                sorted
                    .first()
                    .and_then(|least| window.iter().position(|x| *x == Some(*least)))
                    .map(|index| Value::Integer(index as i128)),
                quantile(0.5).map(Value::Float),
                quantile((window.len() % 11) as f64 / 10.0).map(Value::Float),
                window.last().copied().flatten().map(rank).map(Value::Float),
            ]
        });
        let columns = |range: std::ops::Range<usize>| {
            range.map(|column| expected.iter().map(|row| row.and_then(|row| row[column])).collect()).collect()
        };
        let folds = every_way(|device| summary::call(&device.upload(&values).unwrap(), 3, &model.rolling(device)));
        let ranks = every_way(|device| ranked::call(&device.upload(&values).unwrap(), &model.rolling(device)));
        for (results, expected) in [(folds, columns(0..3)), (ranks, columns(3..6))] {
            for (route, got) in results {
                assert_matches(
                    &got,
                    &expected,
                    |got, expected| got.is_close(expected, 1e-11, 1.0),
                    || format!("{scenario:?} on {route}"),
                );
            }
        }
    });
}

#[test]
fn an_expanding_median_comes_from_whole_column_tables() {
    // Of 0, -1, 2, -3 and so on, an odd count has the median 0.
    let values: Vec<f64> = (0..40_001).map(|row| f64::from(if row % 2 == 0 { row } else { -row })).collect();
    let x = device().upload(&values).unwrap();
    assert_eq!(stats::median::call(&x, &Rolling::expanding()).explain().unwrap().strategy, Strategy::WholeColumn);
    let expected: Vec<f64> = (0..40_001).map(|row| if row % 2 == 0 { 0.0 } else { -0.5 }).collect();
    assert_eq!(stats::median::apply(&x, &Rolling::expanding()).unwrap().to_values(9.0).unwrap(), expected);
}

#[rolling_udf]
fn zscore(w: Window<f64>) -> Masked<f64> {
    (w.last() - w.mean()) / w.std()
}

#[test]
fn a_constant_window_is_exact_and_a_spike_leaves_no_trace() {
    let mut values = vec![0.1; 30_000];
    (values[0], values[1], values[2]) = (1e100, f64::INFINITY, f64::NAN);
    let x = device().upload(&values).unwrap();
    for size in [3, 100, 2000, 20_000] {
        let window = Rolling::rows(size);
        let after = |column: Column<f64>| column.to_values(7.0).unwrap().split_off(size + 2);
        assert!(after(stats::mean::apply(&x, &window).unwrap()).iter().all(|&mean| mean == 0.1), "{size}");
        assert!(after(stats::std::apply(&x, 1, &window).unwrap()).iter().all(|&std| std == 0.0), "{size}");
        assert!(after(zscore::apply(&x, &window).unwrap()).iter().all(|z| z.is_nan()), "{size}");
    }
}

#[test]
fn a_mean_is_exact_wherever_it_can_be() {
    fn assert_means<T: Element>(
        values: &[T],
        size: usize,
        mean: impl Fn(&Device, &[T], &Rolling) -> Vec<f64>,
        expected: f64,
    ) {
        let values: Vec<T> = values.iter().cycle().take(4001).copied().collect();
        let means = mean(&device(), &values, &Rolling::rows(size));
        assert!(means[size..].iter().all(|mean| mean.to_bits() == expected.to_bits()), "{size} rows of {expected}");
    }
    let floats = |device: &Device, x: &[f64], window: &Rolling| {
        stats::mean::apply(&device.upload(x).unwrap(), window).unwrap().to_values(0.0).unwrap()
    };
    let integers = |device: &Device, x: &[i64], window: &Rolling| {
        stats::mean::apply(&device.upload(x).unwrap(), window).unwrap().to_values(0.0).unwrap()
    };
    let mut random = support::random(4);
    for size in [3, 21, 300, 3300] {
        for _ in 0..20 {
            let value = random.random_range(-1.0..1.0) * 10f64.powi(random.random_range(-300..308));
            assert_means(&[value], size, floats, value);
            let value: i64 = random.random::<i64>() >> random.random_range(0..12);
            assert_means(&[value], size, integers, value as f64);
        }
        for value in [f64::MAX, f64::MIN_POSITIVE, 5e-324, f64::INFINITY, 0.0] {
            assert_means(&[value], size, floats, value);
        }
        assert_means(&[(1 << 53) + 1], size, integers, ((1i64 << 53) + 1) as f64);
        assert_means(&[1e9 - 5000.0, 1e9 + 1.0, 1e9 + 5005.0], size, floats, 1e9 + 2.0);
        assert_means(&[f64::MAX, f64::MAX, f64::NEG_INFINITY], size, floats, f64::NEG_INFINITY);
    }
}

/// The values as digits of a number modulo a prime, which any change of order would alter.
#[rolling_udf]
fn digest(w: Window<u32>) -> (Masked<u64>, usize) {
    #[derive(Clone, Copy)]
    struct Digits;

    impl Reduction<u32> for Digits {
        type State = (u64, u64);
        type Output = u64;

        fn empty(self) -> (u64, u64) {
            (0, 1)
        }

        fn lift(self, digit: u32) -> (u64, u64) {
            (digit.into(), 1000)
        }

        fn combine(self, a: (u64, u64), b: (u64, u64)) -> (u64, u64) {
            ((a.0 * b.1 + b.0) % 65_521, a.1 * b.1 % 65_521)
        }

        fn finish(self, (number, _): (u64, u64)) -> Masked<u64> {
            Masked::new(number)
        }
    }

    (w.reduce(Digits), w.count())
}

#[test]
fn every_size_keeps_the_order_of_its_values() {
    // An odd and an even length, for both of the simulator's shapes.
    for (rows, null_share) in [(4001, 0.0), (4001, 0.1), (3400, 0.1)] {
        let values = support::rows(5, rows, null_share, |random| random.random_range(0..1000u32));
        let sizes = (0..50).chain([61, 195, 700]).map(|size| Rolling::rows(size).min_periods(size * 4 / 5));
        for window in sizes.chain([Rolling::expanding().min_periods(2000)]) {
            support::assert_same_bits(&format!("{window:?}"), |device| {
                digest::call(&device.upload(&values).unwrap(), &window)
            });
        }
    }
}

#[test]
fn every_size_of_page_ranks_ties_and_nans() {
    let values = support::rows(6, 1501, 0.05, |random| match random.random_range(-9..12) {
        10 => f64::NAN,
        11 => f64::NEG_INFINITY,
        small => f64::from(small),
    });
    for size in [1, 2, 8, 9, 16, 17, 32, 33, 64, 65, 128, 129] {
        let window = Rolling::rows(size).min_periods(0);
        support::assert_same_bits(&format!("{size} rows"), |device| {
            ranked::call(&device.upload(&values).unwrap(), &window)
        });
    }
}

#[test]
fn long_windows_keep_their_accuracy() {
    const ROWS: usize = 2_000_000;
    let last = |column: Column<f64>| column.slice(ROWS - 1..).unwrap().to_values(f64::NAN).unwrap()[0];
    let mut values = vec![0.0; ROWS];
    values[0] = 1e9 / 3.0;
    let variance = last(stats::var::apply(&device().upload(&values).unwrap(), 1, &Rolling::expanding()).unwrap());
    assert!((variance / (values[0] * values[0] / ROWS as f64) - 1.0).abs() < 1e-12, "{variance}");

    // Wherever a run of additions starts, one of these outliers is its first value.
    let spiked = |spike: usize| (0..33_000).map(|row| if row == spike { 777.7 } else { 0.1 }).collect::<Vec<f64>>();
    for spike in [15_999, 16_000, 16_001, 17_000] {
        let (x, window) = (device().upload(&spiked(spike)).unwrap(), Rolling::rows(16_000));
        let variances = stats::var::apply(&x, 1, &window).unwrap().to_values(0.0).unwrap();
        let error = |variance: &f64| (variance / (777.6 * 777.6 / 16_000.0) - 1.0).abs();
        assert!(variances[spike..spike + 16_000].iter().all(|variance| error(variance) < 1e-10), "{spike}");
    }

    let tenths = device().upload(&(0..ROWS).map(|row| [0.1f32, 0.3][row % 2]).collect::<Vec<_>>()).unwrap();
    let total = stats::sum::apply(&tenths, &Rolling::expanding()).unwrap().to_values(0.0).unwrap()[ROWS - 1];
    assert_eq!(total, ((f64::from(0.1f32) + f64::from(0.3f32)) * (ROWS / 2) as f64) as f32);
}

#[test]
fn integers_are_exact_or_an_error() {
    let big = 1i64 << 62;
    let x = device().upload(&[big + 1, big - 2, -big, big + 3, big + 5]).unwrap();
    let error = stats::sum::apply(&x, &Rolling::rows(2)).unwrap_err();
    assert!(
        matches!(&error, Error::Panic { function: "sum", row: 4, message: Some(text), .. } if text.contains("does not fit")),
        "{error}"
    );
    // The last window fits, though its last two values together would not.
    assert_eq!(
        stats::sum::apply(&x, &Rolling::rows(3)).unwrap().to_values(0).unwrap(),
        [0, 0, big - 1, big + 1, big + 8]
    );
    assert_eq!(
        stats::var::apply(&x.slice(3..).unwrap(), 1, &Rolling::rows(2)).unwrap().to_vec().unwrap(),
        [None, Some(2.0)]
    );

    let factors = device().upload(&[big, big, big, 0, -3, 5]).unwrap();
    assert_eq!(
        stats::product::apply(&factors.slice(..5).unwrap(), &Rolling::rows(4)).unwrap().to_vec().unwrap()[3..],
        [Some(0); 2]
    );
    assert_eq!(
        stats::product::apply(&factors.slice(3..).unwrap(), &Rolling::rows(2)).unwrap().to_vec().unwrap(),
        [None, Some(0), Some(-15)]
    );
    assert!(matches!(stats::product::apply(&factors, &Rolling::rows(3)), Err(Error::Panic { row: 2, .. })));
}

#[test]
fn nan_sorts_after_every_number() {
    let (x, window) = (device().upload(&[2.0, f64::NAN, f64::INFINITY]).unwrap(), Rolling::rows(3));
    let last = |column: rolling::Result<Column<f64>>| column.unwrap().to_values(0.0).unwrap()[2];
    assert!(last(stats::max::apply(&x, &window)).is_nan());
    assert_eq!((last(stats::min::apply(&x, &window)), last(stats::median::apply(&x, &window))), (2.0, f64::INFINITY));
    assert_eq!(last(stats::rank::apply(&x, &window)), 2.0);
    let least = stats::min::apply(&x, &Rolling::rows(1)).unwrap().to_values(0.0).unwrap();
    assert!(least[1].is_nan() && least[2] == f64::INFINITY);
    assert!(matches!(stats::quantile::apply(&x, 1.5, &window), Err(Error::Panic { row: 2, message: Some(_), .. })));
}

#[rolling_udf]
fn guarded(w: Window<i64>) -> Masked<i64> {
    if w.min() == 0 { Masked::null() } else { w.map(|x| 120 / x).sum() }
}

#[test]
fn a_map_computed_ahead_never_panics_on_a_value_that_the_function_avoids() {
    let values: Vec<i64> = (0..3000).map(|row| row % 6).collect();
    let x = device().upload(&values).unwrap();
    let call = guarded::call(&x, &Rolling::rows(2));
    assert_eq!(call.explain().unwrap().shared_reductions, 2);
    let expected: Vec<_> = values.iter().map(|&value| (value > 1).then(|| 120 / value + 120 / (value - 1))).collect();
    assert_eq!(call.run().unwrap().to_vec().unwrap(), expected);
    assert_eq!(
        guarded::apply(&x.slice(..9).unwrap(), &Rolling::expanding().step(40)).unwrap().to_vec().unwrap(),
        [None]
    );
}

#[test]
fn results_repeat_bit_for_bit() {
    let x = device().upload(&support::floats(1, 300_000, 0.01)).unwrap();
    let run = |size| support::values(&stats::kurt::apply(&x, &Rolling::rows(size).min_periods(4)).unwrap());
    assert!([50, 50_000].into_iter().all(|size| run(size) == run(size)));
}

#[test]
fn rows_move_within_their_groups() {
    let x = device().upload(&[Some(10i16), Some(20), None, Some(40), Some(50)]).unwrap();
    let groups = Groups::from_keys(x.device(), "abaab".chars()).unwrap();
    assert_eq!(stats::lag(&x, 1, Some(&groups)).unwrap().to_vec().unwrap(), [None, None, Some(10), None, Some(20)]);
    assert_eq!(stats::lead(&x, 2, None).unwrap().to_vec().unwrap(), [None, Some(40), Some(50), None, None]);
    assert_eq!(stats::row_number(&x, Some(&groups)).unwrap().to_values(0).unwrap(), [1, 1, 2, 3, 2]);
    let second =
        stats::nth::apply(&device().upload(&[1, 2, 3, 4]).unwrap(), 1, &Rolling::rows(3).min_periods(1)).unwrap();
    assert_eq!(second.to_vec().unwrap(), [None, Some(2), Some(2), Some(3)]);
}

/// Asserts that each route gives what the function as written does, with every NaN and infinity in its place.
fn assert_routes_agree<U: Udf + Compiled>(context: &str, call: impl Fn(&Device) -> Call<U>) {
    let expected = support::table(call(&Device::cpu()).as_written());
    for (route, got) in every_way(call) {
        let is_close = |got: Value, expected| got.is_close(expected, 1e-9, 1.0);
        assert_matches(&got, &expected, is_close, || format!("{context}, on {route}"));
    }
}

#[test]
fn infinities_and_nans_give_the_same_in_every_place_and_by_every_route() {
    let specials = [f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let ordinary = |row: usize| (row * row % 7) as f64 - 2.0;
    // Each special value alone, and each pair at two distances. Windows slide, so each comes to every place in them.
    let mut x = Vec::new();
    for (first, second) in specials.into_iter().flat_map(|a| specials.into_iter().chain([1.0]).map(move |b| (a, b))) {
        for distance in [1, 3] {
            let start = x.len();
            x.extend((start..start + 61).map(ordinary));
            (x[start + 55], x[start + 55 + distance]) = (first, second);
        }
    }
    let y: Vec<f64> = (0..x.len()).map(|row| ordinary(row + 2) + (row % 3) as f64).collect();
    let mut windows = Vec::from([1, 2, 4, 9, 50].map(|size| Rolling::rows(size).min_periods(1)));
    windows.extend([Rolling::expanding(), Rolling::rows(50).step(17), Rolling::rows(9).step(2)]);
    for window in &windows {
        macro_rules! check {
            ($($name:ident($($column:ident),* $(; $scalar:expr)?)),*) => {$(
                assert_routes_agree(&format!("{} over {window:?}", stringify!($name)), |device| {
                    stats::$name::call($(&device.upload(&$column).unwrap(),)* $($scalar,)? window)
                });
            )*};
        }
        check!(count(x), sum(x), product(x), mean(x), min(x), max(x), argmin(x), argmax(x), first(x), last(x));
        check!(var(x; 0), var(x; 1), std(x; 1), skew(x), kurt(x), median(x), quantile(x; 0.3), rank(x));
        check!(cov(x, y; 0), cov(y, x; 1), cov(x, x; 1), corr(x, y), corr(y, x));
    }
}

#[test]
fn a_covariance_with_an_infinite_value_is_nan() {
    let (x, y) = ([0.0, f64::INFINITY, 2.0, 3.0, 4.0, 5.0], [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]);
    let call = |device: &Device| {
        stats::cov::call(&device.upload(&x).unwrap(), &device.upload(&y).unwrap(), 1, &Rolling::rows(4))
    };
    for (route, got) in every_way(call) {
        assert_eq!(got[0][3..5], [Some(Value::Float(f64::NAN)); 2], "{route}");
    }
}

#[test]
fn a_statistic_without_a_unit_is_right_or_nan_at_any_scale() {
    #[track_caller]
    fn check<U: Udf + Compiled>(expected: f64, exponent: i32, call: impl Fn(&Device) -> Call<U>) {
        for (route, got) in every_way(call) {
            for value in got[0][3..].iter().map(|value| value.unwrap()) {
                let may_be_nan = exponent.abs() > 70 && value == Value::Float(f64::NAN);
                let is_right = value.is_close(Value::Float(expected), 1e-9, 1.0);
                assert!(is_right || may_be_nan, "{value:?} is not {expected}, at 1e{exponent} on {route}");
            }
        }
    }
    let window = Rolling::rows(4);
    for exponent in -305..=305 {
        let scaled = |device: &Device, values: [f64; 4], exponent: i32| {
            device.upload(&values.map(|value| value * 10f64.powi(exponent)).repeat(3)).unwrap()
        };
        let x = |device: &Device| scaled(device, [1.0, 2.0, 3.0, 10.0], exponent);
        check(3.228, exponent, |device| stats::kurt::call(&x(device), &window));
        check(1.763_632_614_803_888, exponent, |device| stats::skew::call(&x(device), &window));
        for other in [0, exponent, -exponent] {
            let y = |device: &Device| scaled(device, [2.0, 1.0, 4.0, 3.0], other);
            check(6.0 / 250f64.sqrt(), exponent, |device| stats::corr::call(&x(device), &y(device), &window));
        }
    }
}
