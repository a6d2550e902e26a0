//! Inputs, records and checks.

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rolling::prelude::*;
use rolling::{AnyColumn, Call, Function, Result};

pub use crate::timing::milliseconds;

/// Prints one measurement, for `report.py` to read.
pub fn record(section: &str, case: &str, variant: impl std::fmt::Display, milliseconds: f64) {
    println!("{section}\t{case}\t{variant}\t{milliseconds:.4}");
}

pub fn record_both_forms<F: Function>(section: &str, case: &str, call: impl Fn() -> Call<F>) -> Result<()> {
    record(section, case, "lowered", milliseconds(|| call().run())?);
    record(section, case, "as written", milliseconds(|| call().as_written().run())?);
    Ok(())
}

/// A null is NaN, so that it passes no check.
pub fn last(column: &Column<f64>) -> Result<f64> {
    Ok(column.slice(column.len() - 1..)?.to_values(f64::NAN)?[0])
}

/// Two columns, uniform in [1, 6), with the same nulls.
pub struct Data {
    pub x: Column<f64>,
    pub y: Column<f64>,
    pub host: [Vec<f64>; 2],
    valid: Vec<bool>,
}

impl Data {
    pub fn new(device: &Device, rows: usize, null_share: f64) -> Result<Self> {
        let mut random = SmallRng::seed_from_u64(1);
        let host = [(); 2].map(|()| (0..rows).map(|_| random.random_range(1.0..6.0)).collect::<Vec<f64>>());
        let valid: Vec<bool> = (0..rows).map(|_| null_share == 0.0 || !random.random_bool(null_share)).collect();
        let upload = |values: &[f64]| match null_share {
            0.0 => device.upload(values),
            _ => device.upload(&values.iter().zip(&valid).map(|(x, valid)| valid.then_some(*x)).collect::<Vec<_>>()),
        };
        Ok(Self { x: upload(&host[0])?, y: upload(&host[1])?, host, valid })
    }

    /// Compares `result` with `case` called on the host, at both ends of the column and in between.
    pub fn check(&self, case: &Case, result: &AnyColumn, start_of: impl Fn(usize) -> usize) -> Result<()> {
        let rows = self.valid.len();
        for first in [0, rows / 3, rows.saturating_sub(20)] {
            let part = result.slice(first..rows.min(first + 20))?;
            let got: Vec<Option<f64>> = match part.typed::<i64>() {
                Ok(integers) => integers.to_vec()?.into_iter().map(|count| count.map(|count| count as f64)).collect(),
                Err(_) => part.typed()?.to_vec()?,
            };
            for (row, got) in (first..).zip(got) {
                let window = |values: &[f64]| {
                    (start_of(row)..=row).map(|i| self.valid[i].then_some(values[i])).collect::<Vec<_>>()
                };
                let (x, y) = (window(&self.host[0]), window(&self.host[1]));
                let expected =
                    x.iter().any(Option::is_some).then(|| (case.on_host)(x[..].into(), y[..].into())).flatten();
                let close = |(a, b): (f64, f64)| (a - b).abs() <= 1e-9 * b.abs().max(1.0) || a.is_nan() && b.is_nan();
                assert!(
                    got == expected || got.zip(expected).is_some_and(close),
                    "{} at row {row}: {got:?}, not {expected:?}",
                    case.name
                );
            }
        }
        Ok(())
    }

    /// Times and checks one function over a window that ends at the current row.
    pub fn time(&self, case: &Case, window: impl Fn() -> Rolling, start_of: impl Fn(usize) -> usize) -> Result<f64> {
        self.check(case, &(case.apply)(self, &window())?, start_of)?;
        milliseconds(|| (case.apply)(self, &window()))
    }

    pub fn time_rows(&self, case: &Case, size: usize) -> Result<f64> {
        self.time(case, || Rolling::rows(size).min_periods(1), |row| (row + 1).saturating_sub(size))
    }
}

pub struct Case {
    pub name: &'static str,
    pub apply: fn(&Data, &Rolling) -> Result<AnyColumn>,
    pub on_host: fn(Window<f64>, Window<f64>) -> Option<f64>,
}

/// The [`Case`] of a function of one window, or of two.
#[macro_export]
macro_rules! case {
    ($module:ident::$name:ident $(, $y:ident)?) => {
        $crate::harness::Case {
            name: stringify!($name),
            apply: |data, window| Ok($module::$name::apply(&data.x, $(&data.$y,)? window)?.into()),
            on_host: |x, _y| {
                $(let $y = _y;)?
                $crate::harness::AsFloat::as_float($module::$name(x $(, $y)?))
            },
        }
    };
}

pub trait AsFloat: Copy {
    fn as_float(self) -> Option<f64>;
}

impl AsFloat for f64 {
    fn as_float(self) -> Option<f64> {
        Some(self)
    }
}

impl AsFloat for i64 {
    fn as_float(self) -> Option<f64> {
        Some(self as f64)
    }
}

impl AsFloat for Masked<f64> {
    fn as_float(self) -> Option<f64> {
        self.get()
    }
}
