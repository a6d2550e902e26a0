//! A column whose type is known only at run time. It does all the work of the typed `Column`, which wraps it.

use std::fmt;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use rolling_kernels::{Bitmap, KeyColumn};

use super::Validity;
use crate::buffer::{Buffer, bytes_of};
use crate::{Column, Device, Element, ElementType, Error, Groups, Result};

/// A [`Column`] of any type. A `&Column<T>` coerces to a `&AnyColumn`.
#[derive(Clone)]
pub struct AnyColumn {
    pub(crate) device: Device,
    pub(crate) element: ElementType,
    pub(crate) len: usize,
    pub(crate) values: Buffer,
    pub(crate) nulls: Nulls,
    /// The time zone that timestamps are shown in. They count from UTC whatever it is.
    pub(crate) zone: Option<Arc<str>>,
}

/// How a column marks its null rows.
#[derive(Clone)]
pub(crate) enum Nulls {
    None,
    /// An Arrow validity bitmap, and the bit of the first row.
    Bitmap(Buffer, usize),
    /// A float is null if it is NaN.
    Nan,
}

impl AnyColumn {
    /// `values` holds `len` initialised values, or will once the device's queued work is done.
    pub(crate) fn new(device: &Device, element: ElementType, len: usize, values: Buffer, nulls: Nulls) -> Self {
        Self { device: device.clone(), element, len, values, nulls, zone: None }
    }

    /// A column that the caller must fill before anyone reads it. Its bitmap, if `nullable`, is whole 32-bit words.
    pub(crate) fn uninitialised(device: &Device, element: ElementType, len: usize, nullable: bool) -> Result<Self> {
        let value_bytes = (len * element.size()).next_multiple_of(64);
        let values = device.allocate(value_bytes + if nullable { len.div_ceil(32) * 4 } else { 0 })?;
        let nulls = if nullable { Nulls::Bitmap(values.offset(value_bytes), 0) } else { Nulls::None };
        Ok(Self::new(device, element, len, values, nulls))
    }

    /// A column for the caller to fill, over the memory of this one's values. The caller must have this one borrowed
    /// mutably. It is an error if anyone else could be reading that memory.
    pub(crate) fn reused(&self, device: &Device, element: ElementType, len: usize, nullable: bool) -> Result<Self> {
        let what = || String::from("the column to write into");
        device.admit(&self.device, what)?;
        if self.element != element {
            return Err(Error::WrongType { what: what(), expected: element.to_string(), found: self.element });
        }
        if self.len != len {
            return Err(Error::BadArgument(format!("{} has {} rows, but the result has {len}", what(), self.len)));
        }
        // A bitmap in the same allocation as the values holds a second handle to their owner.
        let own_bitmap =
            matches!(&self.nulls, Nulls::Bitmap(bytes, _) if Arc::ptr_eq(&bytes.owner, &self.values.owner));
        if !self.values.is_writable(1 + usize::from(own_bitmap)) {
            return Err(Error::BadArgument(format!(
                "{} shares its memory, with a clone, a slice or its source",
                what()
            )));
        }
        #[cfg(feature = "cudarc")]
        self.wait_for_cudarc_readers()?;
        let nulls = if nullable { Nulls::Bitmap(device.allocate(len.div_ceil(32) * 4)?, 0) } else { Nulls::None };
        Ok(Self { nulls, ..self.clone() })
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Where the column lives.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// What the column holds.
    pub fn element_type(&self) -> ElementType {
        self.element
    }

    /// The same column with its type, or an error if that is not `T`.
    pub fn typed<T: Element>(&self) -> Result<Column<T>> {
        if self.element != T::TYPE {
            return Err(Error::WrongType {
                what: "the column".into(),
                expected: T::TYPE.to_string(),
                found: self.element,
            });
        }
        Ok(Column::wrap(self.clone()))
    }

    /// Some of the rows, without a copy.
    pub fn slice(&self, rows: impl RangeBounds<usize>) -> Result<Self> {
        let edge = |bound: Bound<&usize>, included: usize, unbounded| match bound {
            Bound::Included(row) => row.saturating_add(included),
            Bound::Excluded(row) => row.saturating_add(1 - included),
            Bound::Unbounded => unbounded,
        };
        let (start, end) = (edge(rows.start_bound(), 0, 0), edge(rows.end_bound(), 1, self.len));
        if start > end || end > self.len {
            return Err(Error::BadArgument(format!("rows {start}..{end} are not in a column of {}", self.len)));
        }
        let nulls = match &self.nulls {
            Nulls::Bitmap(bytes, first) => Nulls::Bitmap(bytes.offset((first + start) / 8), (first + start) % 8),
            other => other.clone(),
        };
        let values = self.values.offset(start * self.element.size());
        Ok(Self { device: self.device.clone(), len: end - start, values, nulls, zone: self.zone.clone(), ..*self })
    }

    /// The same rows on another device. If it is this column's own, nothing is copied.
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        if device.ordinal() == self.device.ordinal() {
            return Ok(self.clone());
        }
        // SAFETY: this is used only for the column's own buffers, with the bytes that its rows take in them.
        let moved = |buffer: &Buffer, bytes| unsafe { device.copy_from(&self.device, buffer.pointer, bytes) };
        let nulls = match &self.nulls {
            Nulls::Bitmap(bytes, first) => Nulls::Bitmap(moved(bytes, (first + self.len).div_ceil(8))?, *first),
            other => other.clone(),
        };
        let values = moved(&self.values, self.len * self.element.size())?;
        Ok(Self { device: device.clone(), values, nulls, zone: self.zone.clone(), ..*self })
    }

    /// See [`Column::to_group_order`].
    pub fn to_group_order(&self, groups: &Groups) -> Result<Self> {
        groups.reorder(self, |moved| &moved.sources)
    }

    /// See [`Column::to_row_order`].
    pub fn to_row_order(&self, groups: &Groups) -> Result<Self> {
        groups.reorder(self, |moved| &moved.places)
    }

    /// See [`Column::nan_as_null`]. A column that is not of floats is returned as it is.
    pub fn nan_as_null(&self) -> Result<Self> {
        match self.nulls {
            _ if !self.element.is_float() => Ok(self.clone()),
            Nulls::Bitmap(..) => {
                Err(Error::BadArgument("a column with a validity bitmap cannot also take NaN as null".into()))
            }
            _ => Ok(Self { nulls: Nulls::Nan, ..self.clone() }),
        }
    }

    pub(crate) fn bitmap(&self) -> Bitmap {
        match &self.nulls {
            Nulls::Bitmap(bytes, offset) => Bitmap { bytes: bytes.pointer, offset: *offset },
            _ => Bitmap::ALL_SET,
        }
    }

    pub(crate) fn as_keys(&self, descending: bool) -> KeyColumn {
        KeyColumn { values: self.values.pointer, validity: self.bitmap(), element: self.element, descending }
    }

    /// Checks that `what`, which has `len` rows on `device`, can be used beside this column, and makes this column's
    /// device wait for it.
    pub(crate) fn admit(&self, device: &Device, len: usize, what: impl Fn() -> String) -> Result<()> {
        self.device.admit(device, &what)?;
        if len == self.len {
            Ok(())
        } else {
            Err(Error::UnequalLengths { what: what(), expected: self.len, found: len })
        }
    }

    /// Copies the rows to the host. `T` has the size of the values, and each of them is a valid `T`.
    pub(crate) fn read<T: Element>(&self) -> Result<(Vec<T>, Validity)> {
        assert_eq!(size_of::<T>(), self.element.size());
        // SAFETY: the column holds `len` initialised values of that size, on its device.
        let values = unsafe { self.device.read(self.values.pointer, self.len) }?;
        let validity = self.read_validity(bytes_of(&values))?;
        Ok((values, validity))
    }

    /// The bytes of the values. The column must be on the CPU.
    pub(crate) fn host_bytes(&self) -> &[u8] {
        assert!(self.device.ordinal().is_none());
        // SAFETY: the column holds that many initialised bytes on the host, and nothing writes to a borrowed column.
        unsafe { std::slice::from_raw_parts(self.values.pointer, self.len * self.element.size()) }
    }
}

impl fmt::Debug for AnyColumn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Column<{}>({} rows on {})", self.element, self.len, self.device)
    }
}
