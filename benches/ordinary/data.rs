//! The input columns: a level that wanders, with noise on it, so that loops leave early at varied places. They are made
//! with integers, from a hash of the row, so that `ordinary_peers.py` has the very same values.

use std::collections::HashMap;

use rolling::prelude::*;
use rolling::{AnyColumn, ElementType, Result};

/// The level goes straight from one random height to the next in this many rows.
const STRETCH: u64 = 64;

/// 24 random bits. Each `stream` has its own.
fn hash(stream: u64, index: u64) -> u64 {
    let mixed = (index + (stream << 40) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 32).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 40
}

/// A number below 2^32: three parts of level, and one of noise.
fn height(column: u64, row: u64) -> u64 {
    let (stretch, along) = (row / STRETCH, row % STRETCH);
    let level = hash(2 * column + 1, stretch) * (STRETCH - along) + hash(2 * column + 1, stretch + 1) * along;
    3 * level + STRETCH * hash(2 * column + 2, row)
}

pub trait Sample: Element {
    fn sample(height: u64, row: u64) -> Self;
}

macro_rules! samples {
    ($($ty:ty: |$height:pat_param, $row:pat_param| $value:expr;)*) => {$(
        impl Sample for $ty {
            fn sample($height: u64, $row: u64) -> Self {
                $value
            }
        }
    )*};
}
samples! {
    bool: |height, _| height >> 31 == 1;
    u8: |height, _| (height >> 29) as u8;
    i32: |height, _| ((height * 40) >> 32) as i32 - 4;
    i64: |height, _| height as i64;
    f32: |height, row| f64::sample(height, row) as f32;
    f64: |height, _| 1.0 + (height * 5) as f64 / (1_u64 << 32) as f64;
    Timestamp<Seconds>: |_, row| Timestamp::new(row as i64 / 2);
}

/// The columns that have been asked for so far. All have the same nulls.
pub struct Data {
    device: Device,
    rows: usize,
    pub has_nulls: bool,
    columns: HashMap<(u64, ElementType), AnyColumn>,
}

impl Data {
    pub fn new(device: Device, rows: usize, has_nulls: bool) -> Self {
        Self { device, rows, has_nulls, columns: HashMap::new() }
    }

    /// The first `rows` of a column for each of a function's windows in turn.
    pub fn inputs(&mut self, rows: usize) -> Inputs<'_> {
        Inputs { data: self, rows, given: 0 }
    }

    fn upload<T: Sample>(&self, column: u64) -> Result<Column<T>> {
        let values = (0..self.rows as u64).map(|row| T::sample(height(column, row), row));
        if !self.has_nulls {
            return self.device.upload(&Vec::from_iter(values));
        }
        let rows = values.zip(0..).map(|(value, row)| (!hash(0, row).is_multiple_of(100)).then_some(value));
        self.device.upload(&Vec::from_iter(rows))
    }
}

pub struct Inputs<'a> {
    data: &'a mut Data,
    rows: usize,
    given: u64,
}

impl Inputs<'_> {
    pub fn next<T: Sample>(&mut self) -> Result<Column<T>> {
        let key = (self.given, T::TYPE);
        if !self.data.columns.contains_key(&key) {
            self.data.columns.insert(key, self.data.upload::<T>(self.given)?.into());
        }
        self.given += 1;
        self.data.columns[&key].slice(..self.rows)?.typed()
    }
}
