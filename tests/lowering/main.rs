//! The lowered form of a function against the function as written, bit for bit.

mod chains;
mod early;
mod everyday;
mod hoisted;
mod launches;
mod loops;
mod meaning;
mod scopes;
#[path = "../support/mod.rs"]
mod support;
mod unlowered;

use rand::Rng;
use rolling::Call;
use rolling::generated::{Compiled, Udf};
use rolling::prelude::*;

/// Long enough for several tiles of the widest kind, and not a whole number of anything.
const ROWS: usize = 4_321;

/// Asserts that the function has `loops` lowered loops, and gives the same bits over every kind of walk.
#[track_caller]
pub fn check<U: Udf + Compiled>(loops: usize, call: impl Fn(&Column<f64>, &Column<f64>, &Rolling) -> Call<U>) {
    let labels: Vec<u32> = (0..ROWS)
        .scan((support::random(3), 0), |(random, label), _| {
            *label += u32::from(random.random_bool(0.03));
            Some(*label)
        })
        .collect();
    let times: Vec<i64> = (0..ROWS as i64).map(|row| 3 * row + row % 5).map(|time| time / 4 * 4).collect();
    let mut times = times;
    times.sort_unstable();
    let scattered: Vec<(usize, usize)> = (0..ROWS)
        .map(|row| row.saturating_sub(row * 7 % 300))
        .map(|start| (start, ROWS.min(start + start % 9)))
        .collect();
    type MakeWindow<'a> = &'a dyn Fn(&Device) -> Rolling;
    let windows: [(&str, MakeWindow); 7] = [
        ("short", &|_| Rolling::rows(3).min_periods(0)),
        ("ordinary", &|_| Rolling::rows(23).min_periods(1)),
        ("with rows that min_periods excludes", &|_| Rolling::rows(17).center()),
        ("long", &|_| Rolling::rows(90).min_periods(85)),
        ("grouped", &|device| {
            Rolling::rows(20).min_periods(3).groups(&Groups::new(&device.upload(&labels).unwrap()).unwrap())
        }),
        ("time", &|device| Rolling::time(&Order::ascending(&device.upload(&times).unwrap()).unwrap(), 140)),
        ("scattered", &|device| {
            let (starts, ends): (Vec<_>, Vec<_>) = scattered.iter().copied().unzip();
            Rolling::custom(&device.upload(&starts).unwrap(), &device.upload(&ends).unwrap())
        }),
    ];
    for null_share in [0.0, 0.02] {
        let (x, y) = (support::floats(1, ROWS, null_share), support::floats(2, ROWS, 2.0 * null_share));
        for (name, window) in windows {
            let call =
                |device: &Device| call(&device.upload(&x).unwrap(), &device.upload(&y).unwrap(), &window(device));
            let explanation = call(&Device::cpu()).explain().unwrap();
            assert_eq!(explanation.lockstep_loops, loops, "{explanation}");
            support::assert_same_bits(
                &format!("{} over {name} windows with {null_share} null", explanation.function),
                call,
            );
        }
    }
}

/// A test for each function of one window, or of two, with the number of loops that must have been lowered.
#[macro_export]
macro_rules! lowered {
    ($($name:ident$(($y:ident))?: $loops:literal),* $(,)?) => {
        mod is_lowered_and_exact {
            $(#[test]
            fn $name() {
                $crate::check($loops, |x, _y, window| {
                    $(let $y = _y;)?
                    super::$name::call(x, $($y,)? window)
                });
            })*
        }
    };
}
