//! A value that may be null.

mod cast;
mod compare;
mod operators;

use core::fmt;

pub use cast::Cast;

use crate::Element;

/// A value, or null. An operator gives null if either side is null, and is then not evaluated at all.
#[derive(Clone, Copy)]
pub struct Masked<T>(Option<T>);

/// The type of [`NULL`].
#[derive(Clone, Copy, Debug)]
pub struct Null;

/// A null of any type. It has arithmetic but no `==`; ask [`Masked::is_null`] instead.
pub const NULL: Null = Null;

impl<T> Masked<T> {
    /// A value that is not null.
    #[inline(always)]
    pub const fn new(value: T) -> Self {
        Self(Some(value))
    }

    /// Null.
    #[inline(always)]
    pub const fn null() -> Self {
        Self(None)
    }

    /// The value, or `None` for null.
    #[inline(always)]
    pub fn get(self) -> Option<T> {
        self.0
    }

    /// Whether this is null.
    #[inline(always)]
    pub const fn is_null(&self) -> bool {
        self.0.is_none()
    }

    /// The value, or `default` for null.
    #[inline(always)]
    pub fn unwrap_or(self, default: T) -> T {
        self.0.unwrap_or(default)
    }

    /// Applies `f` to the value. Null stays null, and `f` is not called.
    #[inline(always)]
    pub fn map<U>(self, f: impl FnOnce(T) -> U) -> Masked<U> {
        Masked(self.0.map(f))
    }

    /// Both values, or null if either is.
    #[inline(always)]
    pub fn zip<U>(self, other: Masked<U>) -> Masked<(T, U)> {
        Masked(self.0.zip(other.0))
    }

    /// Converts the value as `as` does.
    #[inline(always)]
    pub fn cast<U>(self) -> Masked<U>
    where
        T: Cast<U>,
    {
        self.map(T::cast)
    }
}

impl<T> Default for Masked<T> {
    #[inline(always)]
    fn default() -> Self {
        Self::null()
    }
}

impl<T: fmt::Debug> fmt::Debug for Masked<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(value) => value.fmt(f),
            None => f.write_str("null"),
        }
    }
}

impl<T: Element> From<T> for Masked<T> {
    #[inline(always)]
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T> From<Null> for Masked<T> {
    #[inline(always)]
    fn from(_: Null) -> Self {
        Self::null()
    }
}

impl<T> From<Option<T>> for Masked<T> {
    #[inline(always)]
    fn from(value: Option<T>) -> Self {
        Self(value)
    }
}

impl<T> From<Masked<T>> for Option<T> {
    #[inline(always)]
    fn from(value: Masked<T>) -> Self {
        value.0
    }
}
