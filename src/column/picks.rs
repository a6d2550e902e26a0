//! Copies chosen rows of a column, as when rows are put in the order of their groups and back.

use rolling_kernels::{Gather, ListTransposed, Matrix, Transpose};

use super::Nulls;
use crate::buffer::Buffer;
use crate::{AnyColumn, Device, Result};

/// For each row of a copy, the row that it is taken from.
#[derive(Clone)]
pub(crate) enum Picks {
    /// A `usize` for each row.
    Listed(Buffer),
    /// The copy is this matrix's transpose.
    Transposed(Matrix),
}

impl Picks {
    /// A `usize` for each row, which is complete once `device` has done its queued work.
    pub fn list(&self, device: &Device) -> Result<Buffer> {
        match *self {
            Self::Listed(ref list) => Ok(list.clone()),
            Self::Transposed(matrix) => {
                let list = device.allocate(8 * matrix.rows())?;
                // SAFETY: the list has room for every row, and is freed in the order of the device's stream.
                unsafe { device.enqueue_task(ListTransposed { matrix, out: list.pointer.cast() }) }.map(|()| list)
            }
        }
    }
}

impl AnyColumn {
    /// Queues a copy of the picked rows on `device`.
    ///
    /// # Safety
    /// There are `count` picks, each within this column. Both are in `device`'s memory, and stay alive until it has
    /// done the work.
    pub(crate) unsafe fn gather(&self, device: &Device, picks: &Picks, count: usize) -> Result<Self> {
        let mut out = Self::uninitialised(device, self.element, count, matches!(self.nulls, Nulls::Bitmap(..)))?;
        out.zone = self.zone.clone();
        if let Nulls::Nan = self.nulls {
            out.nulls = Nulls::Nan;
        }
        // SAFETY: `out` is new, was made like this column, and has a row for each of the picks, which are in range.
        unsafe { self.gather_into(&out, device, picks) }.map(|()| out)
    }

    /// Queues a copy of the picked rows to `out`.
    ///
    /// # Safety
    /// `out` has this column's type and kind of nulls, and nothing else is using it. There is a pick within this column
    /// for each row of `out`. All three are in `device`'s memory, and outlive the work.
    pub(crate) unsafe fn gather_into(&self, out: &Self, device: &Device, picks: &Picks) -> Result<()> {
        let (values, validity, size) = (self.values.pointer.cast_const(), self.bitmap(), self.element.size());
        let (count, out_values, out_validity) = (out.len, out.values.pointer, out.bitmap().bytes.cast_mut().cast());
        // SAFETY: the picks are in range, `out` has room for as many rows of this size, and all outlive the work.
        unsafe {
            match *picks {
                Picks::Listed(ref list) => {
                    let picks = list.pointer.cast();
                    device.enqueue_task(Gather { values, validity, size, picks, count, out_values, out_validity })
                }
                Picks::Transposed(matrix) => {
                    device.enqueue_task(Transpose { matrix, values, validity, size, out_values, out_validity })
                }
            }
        }
    }
}
