//! How far a window extends, and that distance in rows or in the units of its keys.

use std::ops::Neg;
use std::time::Duration;

use crate::{ElementType, Error, Result};

/// How far a window extends: an integer, a float or a [`Duration`], each through `From`. Negate it for a negative
/// duration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Offset(pub(crate) Distance);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Distance {
    Unbounded,
    Integer(i128),
    Float(f64),
    Nanoseconds(i128),
}

/// Stands for an unbounded distance. It is more than any two keys differ by, and adding it to one cannot overflow.
pub(crate) const FAR: i128 = 1 << 66;

impl Offset {
    /// To the end of the group.
    pub const UNBOUNDED: Self = Self(Distance::Unbounded);

    /// The distance in integer keys of this type, divided by `parts`, rounded down and up.
    pub(crate) fn ticks(self, key: ElementType, parts: i128) -> Result<(i128, i128)> {
        let nanoseconds_per_tick = match key {
            ElementType::Date => Some(86_400_000_000_000),
            ElementType::Timestamp(unit) => Some(1_000_000_000 / i128::from(unit.per_second())),
            _ => None,
        };
        let divide = |amount: i128, by: i128| (amount.div_euclid(by), -(-amount).div_euclid(by));
        let (down, up) = match (self.0, nanoseconds_per_tick) {
            (Distance::Unbounded, _) => (FAR, FAR),
            (Distance::Integer(amount), None) => divide(amount, parts),
            (Distance::Nanoseconds(amount), Some(tick)) => divide(amount, tick * parts),
            (Distance::Float(_), None) => {
                let amount = self.float(key)? / parts as f64;
                (amount.floor() as i128, amount.ceil() as i128)
            }
            (Distance::Nanoseconds(_), None) => return Err(no_unit(key)),
            (_, Some(_)) => {
                return Err(Error::BadWindow(format!(
                    "the keys are {key}, so the window's extent must be a `Duration`"
                )));
            }
        };
        Ok((down.clamp(-FAR, FAR), up.clamp(-FAR, FAR)))
    }

    /// The distance between float keys. Unbounded is infinite.
    pub(crate) fn float(self, key: ElementType) -> Result<f64> {
        match self.0 {
            Distance::Unbounded => Ok(f64::INFINITY),
            Distance::Integer(amount) => Ok(amount as f64),
            Distance::Float(amount) if amount.is_nan() => Err(Error::BadWindow("the window's extent is NaN".into())),
            Distance::Float(amount) => Ok(amount),
            Distance::Nanoseconds(_) => Err(no_unit(key)),
        }
    }

    pub(crate) fn rows(self) -> Result<i128> {
        match self.0 {
            Distance::Unbounded => Ok(FAR),
            Distance::Integer(rows) => Ok(rows),
            _ => Err(Error::BadWindow(
                "`rows_between` counts rows, so it takes integers; use `range_between` for keys".into(),
            )),
        }
    }
}

fn no_unit(key: ElementType) -> Error {
    Error::BadWindow(format!("the keys are {key}, which has no unit of time; give a number, or use `Timestamp` keys"))
}

macro_rules! from_integers {
    ($($t:ty),*) => {$(
        impl From<$t> for Offset {
            fn from(amount: $t) -> Self {
                Self(Distance::Integer(amount as i128))
            }
        }
    )*};
}
from_integers!(i32, i64, u32, u64, usize);

impl From<f64> for Offset {
    fn from(amount: f64) -> Self {
        Self(Distance::Float(amount))
    }
}

impl From<Duration> for Offset {
    fn from(duration: Duration) -> Self {
        Self(Distance::Nanoseconds(duration.as_nanos() as i128))
    }
}

impl Neg for Offset {
    type Output = Self;

    /// [`Offset::UNBOUNDED`] stays as it is.
    fn neg(self) -> Self {
        Self(match self.0 {
            Distance::Unbounded => Distance::Unbounded,
            Distance::Integer(amount) => Distance::Integer(-amount),
            Distance::Float(amount) => Distance::Float(-amount),
            Distance::Nanoseconds(amount) => Distance::Nanoseconds(-amount),
        })
    }
}
