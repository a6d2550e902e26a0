//! Columns: values on a device, with an optional validity bitmap, laid out as in Arrow.

mod any;
#[cfg(feature = "arrow-columns")]
pub(crate) mod arrow;
#[cfg(feature = "cudarc")]
mod cudarc;
mod picks;
mod raw;
mod validity;

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, RangeBounds};

pub use any::AnyColumn;
pub(crate) use any::Nulls;
pub(crate) use picks::Picks;
pub use raw::RawColumn;
pub(crate) use validity::{Validity, pack_bits};

use crate::buffer::bytes_of;
use crate::host::memory;
use crate::{Device, Element, Float, Groups, Result, Row};

/// A column of `T` on a device. Clones share their memory.
#[repr(transparent)]
pub struct Column<T>(pub(crate) AnyColumn, PhantomData<fn() -> T>);

impl<T: Element> Column<T> {
    /// `column` holds `T`.
    pub(crate) fn wrap(column: AnyColumn) -> Self {
        assert_eq!(column.element, T::TYPE);
        Self(column, PhantomData)
    }

    pub(crate) fn upload<R: Row<Element = T>>(device: &Device, rows: &[R]) -> Result<Self> {
        let column = |values: &[T], nulls| {
            Ok(Self::wrap(AnyColumn::new(device, T::TYPE, values.len(), device.store(bytes_of(values))?, nulls)))
        };
        if let Some(values) = R::plain(rows) {
            return column(values, Nulls::None);
        }
        let values = memory::from_fn(rows.len(), |row| rows[row].value().unwrap_or_default())?;
        if rows.iter().all(|row| row.value().is_some()) {
            return column(&values, Nulls::None);
        }
        column(&values, Nulls::Bitmap(device.store(&pack_bits(rows, |row| row.value().is_some())?)?, 0))
    }

    /// Copies the rows to the host.
    pub fn to_vec(&self) -> Result<Vec<Option<T>>> {
        let (values, validity) = self.0.read::<T>()?;
        memory::from_fn(values.len(), |row| validity.at(row).then_some(values[row]))
    }

    /// Copies the rows to the host, with `fill` for each null.
    pub fn to_values(&self, fill: T) -> Result<Vec<T>> {
        let (mut values, validity) = self.0.read::<T>()?;
        validity.fill(&mut values, fill);
        Ok(values)
    }

    /// The same rows on another device. If it is this column's own, nothing is copied.
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        self.0.to_device(device).map(Self::wrap)
    }

    /// The rows with each group's together, for calls over [`Groups::arranged`]. If they are so already, nothing is
    /// copied.
    pub fn to_group_order(&self, groups: &Groups) -> Result<Self> {
        self.0.to_group_order(groups).map(Self::wrap)
    }

    /// Undoes [`to_group_order`](Self::to_group_order), for such a column or a result that was computed from some.
    pub fn to_row_order(&self, groups: &Groups) -> Result<Self> {
        self.0.to_row_order(groups).map(Self::wrap)
    }

    /// Some of the rows, without a copy.
    pub fn slice(&self, rows: impl RangeBounds<usize>) -> Result<Self> {
        self.0.slice(rows).map(Self::wrap)
    }
}

impl<T: Float> Column<T> {
    /// The same values with NaN as null, as in NumPy and pandas. It is an error if the column has a bitmap too.
    pub fn nan_as_null(&self) -> Result<Self> {
        self.0.nan_as_null().map(Self::wrap)
    }
}

impl<T> Clone for Column<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<T> Deref for Column<T> {
    type Target = AnyColumn;

    fn deref(&self) -> &AnyColumn {
        &self.0
    }
}

impl<T> AsRef<AnyColumn> for Column<T> {
    fn as_ref(&self) -> &AnyColumn {
        &self.0
    }
}

impl AsRef<Self> for AnyColumn {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl<T> From<Column<T>> for AnyColumn {
    fn from(column: Column<T>) -> Self {
        column.0
    }
}

impl<T> fmt::Debug for Column<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
