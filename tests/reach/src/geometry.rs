//! Helpers in a file of their own. They use each other, private items and the crate's root.

use std::fmt;
use std::ops::*;

use rolling::prelude::*;

use crate::SCALE;

#[rolling_helper]
#[derive(Clone, Copy)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

#[rolling_helper]
impl Point {
    pub const ORIGIN: Self = Self { x: 0.0, y: 0.0 };

    pub fn length(self) -> f64 {
        (square(self.x) + square(self.y)).sqrt() * SCALE
    }

    /// Only the host can run this.
    pub fn coordinates(self) -> Vec<f64> {
        vec![self.x, self.y]
    }
}

#[rolling_helper]
impl Add for Point {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y }
    }
}

#[rolling_helper]
impl FromIterator<f64> for Point {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        values.into_iter().fold(Self::ORIGIN, |at, x| Self { x: at.y, y: x })
    }
}

#[rolling_helper]
impl TryFrom<f64> for Point {
    type Error = ();

    fn try_from(x: f64) -> Result<Self, ()> {
        if x < 0.0 { Err(()) } else { Ok(Self { x, y: x }) }
    }
}

/// The host alone needs this.
impl From<&str> for Point {
    fn from(text: &str) -> Self {
        Vec::from_iter(text.split(',')).iter().flat_map(|number| number.parse::<f64>()).collect()
    }
}

impl fmt::Display for Point {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("{:?}", self.coordinates()))
    }
}

#[rolling_helper]
fn square(x: f64) -> f64 {
    x * x
}

#[rolling_helper]
pub trait Wrap {
    fn wrapped(self) -> Self;
}

#[rolling_helper]
impl Wrap for f64 {
    fn wrapped(self) -> f64 {
        self % 0.3
    }
}

#[rolling_helper]
pub mod parity {
    macro_rules! less {
        ($n:expr) => {
            $n - 1
        };
    }

    pub fn is_even(n: u32) -> bool {
        n == 0 || is_odd(less!(n))
    }

    fn is_odd(n: u32) -> bool {
        n != 0 && is_even(less!(n))
    }
}
