//! Exchanges columns with other libraries by pointer: borrows their memory, and lends ours.

use std::any::Any;
use std::sync::Arc;

use super::{AnyColumn, Nulls};
use crate::buffer::Buffer;
use crate::{Device, ElementType, Error, Result};

/// Where a column's memory is, on its device.
#[derive(Clone, Copy, Debug)]
pub struct RawColumn {
    /// What the values are. A `bool` is a byte.
    pub element: ElementType,
    /// The number of rows.
    pub len: usize,
    /// The first value.
    pub values: *mut u8,
    /// An Arrow validity bitmap, or null if no row is null.
    pub validity: *const u8,
    /// The bit of the first row.
    pub validity_offset: usize,
}

impl AnyColumn {
    /// A column over memory that is never copied or freed here. `owner` is dropped once nothing uses it any more.
    ///
    /// # Safety
    /// `raw` describes initialised memory of `device`, with valid values even under nulls. It is ready in the order
    /// of the device's stream, and stays alive and unchanged for as long as `owner` does, or, if that is `()`, as long
    /// as the column and its clones. If the column is written into, nothing else may be using that memory.
    pub unsafe fn from_raw(device: &Device, raw: RawColumn, owner: impl Any + Send + Sync) -> Result<Self> {
        // An empty column is never read, but even an empty slice must be aligned.
        let values = if raw.len == 0 { std::ptr::dangling_mut::<u128>().cast() } else { raw.values };
        if values.is_null() || values.addr() % raw.element.size() != 0 {
            return Err(Error::BadArgument(format!(
                "the values are at {values:p}, which is not aligned for {}",
                raw.element
            )));
        }
        let values = Buffer { pointer: values, owner: Arc::new(owner) };
        let bitmap =
            Buffer { pointer: raw.validity.cast_mut().wrapping_add(raw.validity_offset / 8), ..values.clone() };
        let nulls = if raw.validity.is_null() { Nulls::None } else { Nulls::Bitmap(bitmap, raw.validity_offset % 8) };
        Ok(Self::new(device, raw.element, raw.len, values, nulls))
    }

    /// The column's memory, for another library to read while the column lives. Under a null, a result holds NaN or 0.
    pub fn as_raw(&self) -> RawColumn {
        let bitmap = self.bitmap();
        RawColumn {
            element: self.element,
            len: self.len,
            values: self.values.pointer,
            validity: bitmap.bytes,
            validity_offset: bitmap.offset,
        }
    }
}
