//! Ranks, sorted access and distinct counts, against full sorts of each window.

use std::cmp::Ordering;

use rand::Rng;
use rolling::prelude::*;
use rolling::window::Sorted;
use rolling::{Call, Strategy};

use crate::support::model::{Grouping, Kind, Model, Scenario, for_scenarios};
use crate::support::{self, Table, Value, assert_matches, device, every_way};

#[allow(clippy::type_complexity, reason = "one function builds sooner than five")]
#[rolling_udf(types(f64, i64))]
fn selections<T: Number>(w: Window<T>) -> (Masked<T::Real>, Masked<T>, Masked<T::Real>, Masked<T::Real>, Option<T>) {
    let sorted = w.sorted();
    let second_greatest = sorted.iter().rev().take(2).last();
    (w.median(), w.nth_smallest(w.len() / 3), w.median_deviation(), w.rank(), second_greatest)
}

/// It selects nothing, so its short windows are not sorted.
#[rolling_udf(types(f64, i64))]
fn counts<T: Number>(w: Window<T>, probe: T) -> (Masked<T::Real>, T::Real, usize, usize, usize) {
    let value = w.current().unwrap_or(probe);
    (w.rank(), w.rank_of(value), w.count_below(probe), w.count_equal(probe), w.distinct())
}

/// What the model needs of a number. It shares no code with the library's keys.
trait Plain: Number<Real = f64> {
    fn order(&self, other: &Self) -> Ordering;
    fn value(self) -> Value;
    /// The mean of two values, and the distance of a third from it.
    fn mean(low: Self, high: Self) -> f64;
    fn distance(self, low: Self, high: Self) -> f64;
}

impl Plain for f64 {
    fn order(&self, other: &Self) -> Ordering {
        self.partial_cmp(other).unwrap_or(self.is_nan().cmp(&other.is_nan()))
    }

    fn value(self) -> Value {
        Value::Float(self + 0.0)
    }

    fn mean(low: f64, high: f64) -> f64 {
        if (high - low).is_finite() { low + (high - low) / 2.0 } else { low / 2.0 + high / 2.0 }
    }

    fn distance(self, low: f64, high: f64) -> f64 {
        (self - Self::mean(low, high)).abs()
    }
}

impl Plain for i64 {
    fn order(&self, other: &Self) -> Ordering {
        self.cmp(other)
    }

    fn value(self) -> Value {
        Value::Integer(self.into())
    }

    fn mean(low: i64, high: i64) -> f64 {
        low as f64 + high.abs_diff(low) as f64 / 2.0
    }

    fn distance(self, low: i64, high: i64) -> f64 {
        (2 * i128::from(self) - i128::from(low) - i128::from(high)).abs() as f64 / 2.0
    }
}

/// The results of `selections`, and then those of `counts`.
fn by_sorting<T: Plain>(window: &[Option<T>], current: Option<T>, probe: T) -> [Option<Value>; 10] {
    fn middle<T: Copy>(sorted: &[T]) -> Option<(T, T)> {
        Some((*sorted.get(sorted.len().checked_sub(1)? / 2)?, sorted[sorted.len() / 2]))
    }
    let mut sorted: Vec<T> = window.iter().flatten().copied().collect();
    sorted.sort_by(T::order);
    let deviation = middle(&sorted).and_then(|(low, high)| {
        let mut distances: Vec<f64> = sorted.iter().map(|x| x.distance(low, high)).collect();
        distances.sort_by(f64::order);
        middle(&distances).map(|(low, high)| f64::mean(low, high))
    });
    let count = |value: T, wanted| sorted.iter().filter(|x| x.order(&value) == wanted).count();
    let rank_of = |value: T| {
        Value::Float(count(value, Ordering::Less) as f64 + (count(value, Ordering::Equal).max(1) + 1) as f64 / 2.0)
    };
    let (rank, whole) = (window.last().copied().flatten().map(rank_of), |n: usize| Some(Value::Integer(n as i128)));
    [
        middle(&sorted).map(|(low, high)| T::mean(low, high).value()),
        sorted.get(window.len() / 3).map(|x| x.value()),
        deviation.map(Value::Float),
        rank,
        sorted.get(sorted.len().saturating_sub(2)).map(|x| x.value()),
        rank,
        Some(rank_of(current.unwrap_or(probe))),
        whole(count(probe, Ordering::Less)),
        whole(count(probe, Ordering::Equal)),
        whole(sorted.chunk_by(|a, b| a.order(b).is_eq()).count()),
    ]
}

macro_rules! assert_agrees {
    ($model:expr, $values:expr, $probe:expr) => {{
        let (model, values, probe): (&Model, Vec<_>, _) = ($model, $values, $probe);
        let expected = model.expect(&values, |window, current| by_sorting(window, current, probe));
        let upload = |device: &Device| device.upload(&values).unwrap();
        let selected = every_way(|device| selections::call(&upload(device), &model.rolling(device)));
        let counted = every_way(|device| counts::call(&upload(device), probe, &model.rolling(device)));
        for (results, columns) in [(selected, 0..5), (counted, 5..10)] {
            let expected: Table =
                columns.map(|column| expected.iter().map(|row| row.and_then(|row| row[column])).collect()).collect();
            for (route, got) in results {
                let is_close = |got: Value, expected| got.is_close(expected, 1e-15, 0.0);
                assert_matches(&got, &expected, is_close, || format!("{:?} on {route}", model.scenario));
            }
        }
    }};
}

/// Each seed gives floats or integers, with few ties or many, and with or without the ends of their range.
fn assert_agrees_with_sorts(model: &Model) {
    let Scenario { seed, rows, null_share, .. } = model.scenario;
    let (spread, special_share) = ([3, 40, 100_000][(seed % 3) as usize], [0.0, 0.05, 0.6][(seed / 3 % 3) as usize]);
    if seed % 4 > 0 {
        // Some differ only in their last bits, which one core's sort at first leaves out.
        let specials = [f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0, 1f64.next_up(), 1f64.next_down()];
        let values = support::rows(seed, rows, null_share, |random| match random.random_bool(special_share) {
            true => specials[random.random_range(0..specials.len())],
            false => f64::from(random.random_range(-spread..spread)) / 2.0,
        });
        assert_agrees!(model, values, [1.0, 0.25, f64::NAN, 0.0, -1e9][(seed % 5) as usize]);
    } else {
        let base = [0, 1 << 60][(seed / 4 % 2) as usize];
        let values = support::rows(seed, rows, null_share, |random| match random.random_bool(special_share) {
            true => [i64::MIN, i64::MAX, i64::MAX - 1][random.random_range(0..3)],
            false => base + i64::from(random.random_range(-spread..spread)),
        });
        assert_agrees!(model, values, [base, i64::MAX, i64::MIN][(seed / 8 % 3) as usize]);
    }
}

#[test]
fn any_window_gives_what_a_sort_does() {
    for_scenarios(60, 1500, assert_agrees_with_sorts);
}

#[test]
fn sizes_on_both_sides_of_each_change_of_structure() {
    let sizes = [0, 1, 2, 3, 4, 5, 8, 9, 16, 17, 20, 21, 32, 33, 64, 65, 128, 129, 256, 257];
    for (seed, size) in (0..).zip(sizes) {
        let kind = Kind::Rows { size, center: false, closed: Closed::Right };
        let (grouping, null_share) = (Grouping::None, [0.0, 0.1][size % 2]);
        let scenario =
            Scenario { seed, rows: 1301, kind, grouping, descending: false, step: 1, min_periods: 0, null_share };
        assert_agrees_with_sorts(&Model::new(scenario));
    }
}

#[test]
fn long_windows_give_what_a_sort_does() {
    let values = support::rows(7, 22_000, 0.02, |random| f64::from(random.random_range(-3000..3000)));
    let x = device().upload(&values).unwrap();
    // The first has the deepest tree that a CPU's tile can need, and the second is too long for a tile.
    for size in [6000, 17_000] {
        let window = Rolling::rows(size).min_periods(1);
        let (selected, counted) = (selections::call(&x, &window), counts::call(&x, 5.0, &window));
        assert!(size < 17_000 || counted.explain().unwrap().strategy == Strategy::WholeColumn);
        let got = [support::table(selected), support::table(counted)].concat();
        for row in (1..values.len()).step_by(997) {
            let expected = by_sorting(&values[(row + 1).saturating_sub(size)..=row], values[row], 5.0);
            assert_eq!(Vec::from_iter(got.iter().map(|column| column[row])), expected, "row {row} of {size}");
        }
    }
}

#[rolling_helper]
fn range_of(sorted: Sorted<f64>) -> f64 {
    sorted.iter().next_back().zip(sorted.iter().next()).map_or(0.0, |(greatest, least)| greatest - least)
}

#[rolling_udf]
fn views(w: Window<f64>) -> (f64, f64, f64, Masked<i64>, f64) {
    let (sorted, negated) = (w.sorted(), w.map(|x| -x).sorted());
    let cut = sorted.len() / 4;
    let mut weighted = 0.0;
    for (place, x) in sorted.iter().enumerate().skip(cut) {
        weighted += x * place as f64 + negated.at(place);
    }
    weighted += sorted.iter().zip(sorted.iter().skip(1)).map(|(low, high)| high - low).sum::<f64>();
    let mut ascending = sorted.iter();
    for x in w.valid() {
        weighted += x * ascending.next().unwrap_or(f64::NAN);
    }
    let ranks: f64 = w.valid().map(|x| w.rank_of(x) * sorted.at(cut)).sum();
    let typed: Sorted<f64, _> = w.map(|x| x * 2.0).sorted();
    let quotient = if w.min() > 0.0 { w.map(|x| 60 / x as i64).nth_smallest(1) } else { Masked::null() };
    let same = w;
    (weighted, ranks, typed.iter().sum(), quotient, range_of(same.sorted()))
}

#[test]
fn a_sorted_view_is_shared_unless_its_type_can_be_seen() {
    let values = support::rows(8, 701, 0.1, |random| f64::from(random.random_range(0..40)));
    let call = |device: &Device, size| -> Call<_> {
        views::call(&device.upload(&values).unwrap(), &Rolling::rows(size).min_periods(0))
    };
    for size in [1, 6, 40] {
        support::assert_same_bits(&format!("{size} rows"), |device| call(device, size));
    }
    let explanation = call(&device(), 6).explain().unwrap();
    assert_eq!(explanation.to_string().matches("this sorted view is handed on").count(), 2, "{explanation}");
    // The three rankings, the count that checks the quotients, and the minimum.
    assert_eq!(explanation.shared_reductions, 5, "{explanation}");

    let by_hand = views(Window::from(&[Some(4.0), None, Some(1.0), Some(3.0), Some(2.0)]));
    assert_eq!((by_hand.0, by_hand.1, by_hand.2, by_hand.3.get(), by_hand.4), (40.0, 20.0, 20.0, Some(20), 3.0));
}

/// Rows in lockstep take turns to ask about their own windows.
#[rolling_udf]
fn in_turns(w: Window<f64>) -> f64 {
    let mut total = 0.0;
    for x in w.valid() {
        total += x * w.rank_of(x) + w.nth_smallest(x as usize).unwrap_or(0.5);
    }
    total
}

#[test]
fn rows_in_lockstep_each_get_their_own_order() {
    let values = support::rows(9, 401, 0.1, |random| f64::from(random.random_range(0..20)));
    for window in [7, 30].map(|size| Rolling::rows(size).min_periods(1)) {
        let call = |device: &Device| in_turns::call(&device.upload(&values).unwrap(), &window);
        assert_eq!(call(&device()).explain().unwrap().lockstep_loops, 1);
        support::assert_same_bits(&format!("{window:?}"), call);
    }
}

#[rolling_udf]
fn third(w: Window<i32>) -> i32 {
    w.sorted().at(2)
}

#[test]
fn an_index_past_the_sorted_values_panics() {
    let values = [Some(1), Some(2), Some(3), Some(4), None, Some(6)];
    support::assert_panics_at(2, "two values", |device| {
        third::call(&device.upload(&values).unwrap(), &Rolling::forward(3).min_periods(0))
    });
}
