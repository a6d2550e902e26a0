//! The error that every fallible call of this crate gives.

use std::fmt;

use crate::ElementType;

/// A result whose error is this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Its inputs are intact and its device is usable afterwards.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message explains its fields")]
pub enum Error {
    /// The function panicked. `row` is the lowest row for which it did. The GPU keeps only this crate's own messages.
    #[error("`{function}` panicked at row {row}, at {location}{}", message.as_ref().map_or(String::new(), |text| format!(": {text}")))]
    Panic { function: &'static str, row: usize, location: Location, message: Option<String> },

    /// From an [`Expr`](crate::Expr).
    #[error("integer arithmetic overflowed or divided by zero at row {row}")]
    Arithmetic { row: usize },

    #[error("the order key at row {row} is null or NaN")]
    MissingKey { row: usize },

    #[error("the order key at row {row} is {} the one before it in its group", if *descending { "above" } else { "below" })]
    UnsortedKey { row: usize, descending: bool },

    #[error("the bounds at row {row} are null, backwards, or outside its group or column")]
    BadBounds { row: usize },

    #[error("{what} has {found} rows, but the first column has {expected}")]
    UnequalLengths { what: String, expected: usize, found: usize },

    #[error("{what} is on {found}, but the first column is on {expected}")]
    MixedDevices { what: String, expected: String, found: String },

    #[error("min_periods is {min_periods}, but the window has only {size} rows")]
    MinPeriods { min_periods: usize, size: usize },

    #[error("the step is 0; it must be at least 1")]
    ZeroStep,

    /// The window's settings do not go together.
    #[error("{0}")]
    BadWindow(String),

    #[error("{what} holds {found}, but {expected} is needed")]
    WrongType { what: String, expected: String, found: ElementType },

    /// An argument cannot be used, for the stated reason.
    #[error("{0}")]
    BadArgument(String),

    #[error("{what} is limited to {limit} rows, and this has {rows}")]
    TooLarge { what: &'static str, limit: usize, rows: usize },

    #[error("the host has no room for {bytes} more bytes")]
    OutOfMemory { bytes: usize },

    /// Only inside `internal::interruptible`.
    #[doc(hidden)]
    #[error("the call was interrupted")]
    Interrupted,

    #[error("ROLLING_DEVICE is `{0}`; it must be `cpu` or `gpu`")]
    UnknownDevice(String),

    #[error("this program was built without GPU code; turn on the `gpu` feature of `rolling`")]
    NoGpuCode,

    #[error(transparent)]
    Gpu(#[from] rolling_gpu::GpuError),
}

/// A place in the user's source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// As `file!()` gives it.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// From 1.
    pub column: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}
