//! The built-in statistics. Each is an ordinary rolling function, so `stats::std::apply(&x, &window)` runs one, and
//! each is built for `f32`, `f64`, `i32`, `i64` and `u64`. For other types, or for several at once from one reading
//! of the column, write the same line in a function of your own.
//!
//! They skip nulls, and give null where too few values are left.

pub(crate) mod ranking;

pub use self::ranking::{Ranking, Ties, rank_within};
use crate::column::Nulls;
use crate::prelude::*;
use crate::{AnyColumn, Result};

/// On a GPU, the types listed first are converted as they are loaded, and run by the other type's kernels.
macro_rules! statistics {
    ($stand_ins:tt $($(#[$doc:meta])* $name:ident($($param:ident: $ty:ty),*) -> $output:ty $body:block)*) => {$(
        $(#[$doc])*
        #[rolling_udf(types(f32, f64, i32, i64, u64), __stand_ins $stand_ins)]
        pub fn $name<T: Number>($($param: $ty),*) -> $output $body
    )*};
}

// These depend only on the values' order and differences, so `u64`s can be shifted into the range of `i64`.
statistics! {
    (f32 = f64, i32 = i64, u64 = i64)
    /// The number of values that are not null.
    count(w: Window<T>) -> i64 { w.count() as i64 }
    /// The least value.
    min(w: Window<T>) -> Masked<T> { w.min() }
    /// The greatest value.
    max(w: Window<T>) -> Masked<T> { w.max() }
    /// The index in the window of the first least value.
    argmin(w: Window<T>) -> Masked<i64> { w.argmin().cast() }
    /// The index in the window of the first greatest value.
    argmax(w: Window<T>) -> Masked<i64> { w.argmax().cast() }
    /// The oldest value that is not null.
    first(w: Window<T>) -> Masked<T> { w.reduce(reduce::First) }
    /// The newest value that is not null.
    last(w: Window<T>) -> Masked<T> { w.reduce(reduce::Last) }
    /// The variance, dividing by the count less `ddof`.
    var(w: Window<T>, ddof: u32) -> Masked<T::Real> { w.reduce(reduce::Var { ddof }) }
    /// The standard deviation, dividing by the count less `ddof`.
    std(w: Window<T>, ddof: u32) -> Masked<T::Real> { w.reduce(reduce::Std { ddof }) }
    /// The sample skewness.
    skew(w: Window<T>) -> Masked<T::Real> { w.skew() }
    /// The sample excess kurtosis.
    kurt(w: Window<T>) -> Masked<T::Real> { w.kurt() }
    /// The covariance over the rows that are valid in both, dividing by their count less `ddof`.
    cov(x: Window<T>, y: Window<T>, ddof: u32) -> Masked<T::Real> { x.zip(y).reduce(reduce::Cov { ddof }) }
    /// The correlation over the rows that are valid in both.
    corr(x: Window<T>, y: Window<T>) -> Masked<T::Real> { x.zip(y).corr() }
    /// The rank of the window's newest row among its values, from 1, with ties sharing their mean rank.
    rank(w: Window<T>) -> Masked<T::Real> { w.rank() }
    /// Row `n` of the window, counted from 0; null if it is null or the window is shorter.
    nth(w: Window<T>, n: usize) -> Masked<T> { if n < w.len() { w.at(n) } else { Masked::null() } }
}

statistics! {
    (f32 = f64, i32 = i64)
    /// The mean.
    mean(w: Window<T>) -> Masked<T::Real> { w.mean() }
    /// The median.
    median(w: Window<T>) -> Masked<T::Real> { w.median() }
    /// The quantile `q`, interpolated linearly.
    quantile(w: Window<T>, q: f64) -> Masked<T::Real> { w.quantile(q) }
}

// Whether these overflow depends on the integer's own type.
statistics! {
    (f32 = f64)
    /// The sum. Integers are exact, and a sum that does not fit is an error.
    sum(w: Window<T>) -> Masked<T> { w.sum() }
    /// The product. Integers are exact, and a product that does not fit is an error.
    product(w: Window<T>) -> Masked<T> { w.product() }
}

/// Any column can be moved as the unsigned type of its size, but floats may have NaN for null.
#[rolling_udf(types(u8, u16, u32, u64, u128, f32, f64))]
fn oldest<T: Element>(w: Window<T>) -> Masked<T> {
    w.first()
}

#[rolling_udf]
fn rows_so_far(w: Window<u8>) -> i64 {
    w.len() as i64
}

fn within(window: Rolling, groups: Option<&Groups>) -> Rolling {
    groups.into_iter().fold(window.min_periods(0), Rolling::groups)
}

fn shifted<T: Element>(column: &Column<T>, back: Offset, groups: Option<&Groups>) -> Result<Column<T>> {
    let window = within(Rolling::rows_between(back, -back), groups);
    macro_rules! moved_as {
        ($bits:ty) => {
            oldest::apply(&AnyColumn { element: <$bits>::TYPE, ..column.0.clone() }.typed::<$bits>()?, &window)?.0
        };
    }
    let moved = match size_of::<T>() {
        4 if T::TYPE.is_float() => moved_as!(f32),
        8 if T::TYPE.is_float() => moved_as!(f64),
        1 => moved_as!(u8),
        2 => moved_as!(u16),
        4 => moved_as!(u32),
        8 => moved_as!(u64),
        _ => moved_as!(u128),
    };
    AnyColumn { element: T::TYPE, zone: column.0.zone.clone(), ..moved }.typed()
}

/// Each row's value from `rows` rows earlier in its group, or null where there is none.
pub fn lag<T: Element>(column: &Column<T>, rows: usize, groups: Option<&Groups>) -> Result<Column<T>> {
    shifted(column, rows.into(), groups)
}

/// Each row's value from `rows` rows later in its group, or null where there is none.
pub fn lead<T: Element>(column: &Column<T>, rows: usize, groups: Option<&Groups>) -> Result<Column<T>> {
    shifted(column, -Offset::from(rows), groups)
}

/// Each row's number in its group, from 1. Only the column's length and device matter.
pub fn row_number(column: &AnyColumn, groups: Option<&Groups>) -> Result<Column<i64>> {
    // Any column's first bytes will do, since no value is looked at.
    let rows = AnyColumn { element: u8::TYPE, nulls: Nulls::None, ..column.clone() };
    rows_so_far::apply(&rows.typed()?, &within(Rolling::expanding(), groups))
}
