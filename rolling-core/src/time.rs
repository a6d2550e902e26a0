//! Dates and timestamps, laid out as in Arrow. The unit is part of the type, so a function cannot misread it.

use core::fmt::Debug;
use core::marker::PhantomData;

use crate::element::{Element, ElementType, sealed};

/// What one tick of a [`Timestamp`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each variant is its unit's name")]
pub enum TimeUnit {
    Seconds,
    Milliseconds,
    Microseconds,
    Nanoseconds,
}

impl TimeUnit {
    /// Ticks in one second.
    pub const fn per_second(self) -> i64 {
        match self {
            Self::Seconds => 1,
            Self::Milliseconds => 1_000,
            Self::Microseconds => 1_000_000,
            Self::Nanoseconds => 1_000_000_000,
        }
    }
}

/// A [`TimeUnit`] as a type.
pub trait Unit: Copy + Default + Ord + Debug + Send + Sync + 'static {
    /// This unit, as a value.
    const UNIT: TimeUnit;
}

macro_rules! units {
    ($($name:ident),*) => {$(
        /// A unit for [`Timestamp`].
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name;
        impl Unit for $name {
            const UNIT: TimeUnit = TimeUnit::$name;
        }
    )*};
}
units!(Seconds, Milliseconds, Microseconds, Nanoseconds);

/// A point in time: a [`Date`], or a [`Timestamp`] in any unit.
pub trait Time: Element {
    /// The seconds from `earlier` to `self`. Ticks are subtracted exactly, before any rounding.
    fn seconds_since(self, earlier: Self) -> f64;
}

/// Ticks of `U` since 1970-01-01 UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Timestamp<U>(i64, PhantomData<U>);

impl<U: Unit> Timestamp<U> {
    /// The time `ticks` after the epoch.
    #[inline]
    pub const fn new(ticks: i64) -> Self {
        Self(ticks, PhantomData)
    }

    /// Ticks since the epoch.
    #[inline]
    pub const fn ticks(self) -> i64 {
        self.0
    }
}

impl<U: Unit> sealed::Plain for Timestamp<U> {}

impl<U: Unit> Element for Timestamp<U> {
    const TYPE: ElementType = ElementType::Timestamp(U::UNIT);
}

impl<U: Unit> Time for Timestamp<U> {
    #[inline]
    fn seconds_since(self, earlier: Self) -> f64 {
        // Only times that are centuries apart, in nanoseconds, need the slower subtraction.
        let ticks = match self.0.checked_sub(earlier.0) {
            Some(ticks) => ticks as f64,
            None => crate::reduce::rarely(|| crate::number::Arithmetic::minus(self.0, earlier.0)),
        };
        ticks / U::UNIT.per_second() as f64
    }
}

/// Days since 1970-01-01.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Date(i32);

impl Date {
    /// The date `days` after the epoch.
    #[inline]
    pub const fn new(days: i32) -> Self {
        Self(days)
    }

    /// Days since the epoch.
    #[inline]
    pub const fn days(self) -> i32 {
        self.0
    }
}

impl Time for Date {
    #[inline]
    fn seconds_since(self, earlier: Self) -> f64 {
        (f64::from(self.0) - f64::from(earlier.0)) * 86_400.0
    }
}
