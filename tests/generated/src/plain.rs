//! Calls a function on each window in a plain loop, and compares every route of the engine with that.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rand::Rng;
use rolling::generated::{Compiled, Udf};
use rolling::internal::{Walk, with_walk};
use rolling::prelude::*;
use rolling::{Call, Output};
use rolling_core::internal::Sink;

#[path = "../../support/routes.rs"]
#[allow(dead_code, reason = "the other tests use the rest")]
mod support;

use support::{Table, Value, assert_matches, assert_panics_at, device, every_way, random};

/// An odd number, which the simulator takes to fill its GPU.
const ROWS: usize = 1_201;

/// This many copies of the rows fill a real one.
const COPIES: usize = 901;

/// A value from a small number. Floats are quarters, so that sums of them are exact in any order.
pub trait Sample: Element {
    fn sample(small: i32, row: usize) -> Self;
}

macro_rules! samples {
    ($($ty:ty: |$small:pat_param, $row:pat_param| $value:expr;)*) => {$(
        impl Sample for $ty {
            fn sample($small: i32, $row: usize) -> Self {
                $value
            }
        }
    )*};
}
samples! {
    bool: |small, _| small % 2 == 0;
    u8: |small, _| small as u8;
    i32: |small, _| small;
    i64: |small, _| small.into();
    f32: |small, row| small as f32 + (row % 4) as f32 / 4.0;
    f64: |small, row| f64::from(small) + (row % 4) as f64 / 4.0;
    Timestamp<Seconds>: |_, row| Timestamp::new(row as i64 / 2);
}

/// One way to call the function.
pub struct Case {
    null_share: f64,
    name: &'static str,
    /// The first row of each row's window, and the least number of values in it.
    start: fn(usize) -> usize,
    min_periods: usize,
    window: fn(&Device) -> Rolling,
}

fn group_start(row: usize) -> usize {
    row.isqrt().pow(2)
}

fn time_of(row: usize) -> i64 {
    (row * row / 900 + row / 3) as i64
}

fn keys(device: &Device, key: fn(usize) -> i64) -> Column<i64> {
    device.upload(&Vec::from_iter((0..ROWS).map(key))).unwrap()
}

impl Case {
    pub fn all() -> impl Iterator<Item = Self> {
        type Shape = (&'static str, fn(usize) -> usize, usize, fn(&Device) -> Rolling);
        let shapes: [Shape; 5] = [
            ("3 rows", |row| row.saturating_sub(2), 1, |_| Rolling::rows(3)),
            ("20 rows", |row| row.saturating_sub(19), 19, |_| Rolling::rows(20)),
            ("70 rows", |row| row.saturating_sub(69), 4, |_| Rolling::rows(70)),
            (
                "groups",
                |row| row.saturating_sub(15).max(group_start(row)),
                2,
                |device| Rolling::rows(16).groups(&Groups::new(&keys(device, |row| group_start(row) as i64)).unwrap()),
            ),
            (
                "time",
                |row| (0..row).rev().find(|&old| time_of(old) <= time_of(row) - 25).map_or(0, |old| old + 1),
                1,
                |device| Rolling::time(&Order::ascending(&keys(device, time_of)).unwrap(), 25),
            ),
        ];
        let with = move |null_share| {
            shapes.map(|(name, start, min_periods, window)| Self { null_share, name, start, min_periods, window })
        };
        [0.0, 0.04].into_iter().flat_map(with)
    }

    /// Mostly from 1 to 5, so that guards pass, with stretches that also have 0 and 6 to 9, so that they fail.
    pub fn column<T: Sample>(&self, name: &str) -> Vec<Option<T>> {
        let mut random = random(name.bytes().map(u64::from).sum());
        let row = |row: usize| {
            let small = if row / 150 % 2 == 1 && random.random_bool(0.2) {
                random.random_range(0..10)
            } else {
                random.random_range(1..6)
            };
            (!random.random_bool(self.null_share)).then(|| T::sample(small, row))
        };
        (0..ROWS).map(row).collect()
    }

    /// `observed` tells whether a row is valid in every column, and `plain` calls the function on some rows.
    pub fn check<U: Udf + Compiled>(
        &self,
        tolerance: f64,
        observed: impl Fn(usize) -> bool,
        plain: impl Fn(std::ops::Range<usize>) -> U::Output,
        call: impl Fn(&Device, &Rolling, usize) -> Call<U>,
    ) {
        let context = format!("{} over {} with {} null", U::CODE.name, self.name, self.null_share);
        let call = |device: &Device, copies| call(device, &(self.window)(device).min_periods(self.min_periods), copies);
        let mut expected: Table = vec![Vec::new(); U::Output::COLUMNS.len];
        for row in 0..ROWS {
            let rows = (self.start)(row)..row + 1;
            let is_called = rows.clone().filter(|&row| observed(row)).count() >= self.min_periods;
            let Ok(result) = catch_unwind(AssertUnwindSafe(|| is_called.then(|| plain(rows)))) else {
                return assert_panics_at(row, &context, |device| call(device, 1));
            };
            Output::split(result, 0, &Recorder(std::cell::RefCell::new(&mut expected)));
        }
        let same = |got: Value, expected| got.is_close(expected, tolerance, 1.0);
        for (route, got) in every_way(|device| call(device, 1)) {
            assert_matches(&got, &expected, same, || format!("{context}, on {route}"));
        }
        // Only a full GPU gives each thread several crews. Past a window's length, each copy has the same results.
        if device().ordinal().is_some() && self.name == "20 rows" {
            let reruns = U::reruns().count();
            let columns = with_walk(call(&device(), COPIES).into(), Walk::Staggered).run().unwrap();
            let expected = expected.iter().map(|column| column[19..].to_vec()).collect();
            for first in [1, COPIES / 2, COPIES - 1].map(|copy| copy * ROWS) {
                let got =
                    columns.iter().map(|column| support::values(&column.slice(first + 19..first + ROWS).unwrap()));
                assert_matches(&got.collect(), &expected, same, || format!("{context}, from row {first}"));
            }
            assert_eq!(U::reruns().count(), reruns, "{context}");
        }
    }
}

struct Recorder<'a>(std::cell::RefCell<&'a mut Table>);

impl Sink for &Recorder<'_> {
    fn put<T: Element>(self, column: usize, value: Option<T>) {
        let one = Device::cpu().upload(&[value]).unwrap();
        self.0.borrow_mut()[column].extend(support::values(&one));
    }
}

/// A test of a function of these windows and other arguments. Floats must be equal, unless a tolerance is given.
macro_rules! agrees_with_plain_rust {
    ($test:ident: $($function:ident)::+($($window:ident $(: $ty:ty)?),+; $($other:expr),*) $(within $tolerance:literal)?) => {
        #[test]
        fn $test() {
            for case in $crate::plain::Case::all() {
                $(let $window = case.column$(::<$ty>)?(stringify!($window));)+
                case.check(
                    0.0 $(+ $tolerance)?,
                    |row| $($window[row].is_some())&&+,
                    |rows| $($function)::+($(Window::from(&$window[rows.clone()]),)+ $($other),*),
                    |device, window, copies| {
                        $(let $window = device.upload(&$window.repeat(copies)).unwrap();)+
                        $($function)::+::call($(&$window,)+ $($other,)* window)
                    },
                );
            }
        }
    };
}
