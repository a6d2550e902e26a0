//! Reads on the host which rows of a column are null, whether the column marks them in a bitmap or with NaN.

use std::ops::Range;

use super::{AnyColumn, Nulls};
use crate::host::memory;
use crate::{Element, ElementType, Result};

/// Which rows of a column are valid, that is, not null.
pub(crate) enum Validity {
    All,
    /// A bitmap, and the bit of the first row.
    Bits(Vec<u8>, usize),
}

impl AnyColumn {
    /// `values` are the bytes of this column's values, on the host.
    pub(crate) fn read_validity(&self, values: &[u8]) -> Result<Validity> {
        Ok(match &self.nulls {
            Nulls::None => Validity::All,
            Nulls::Bitmap(bytes, first) => {
                // SAFETY: the bitmap is on the column's device, and has a bit for every row after its first `first`.
                Validity::Bits(unsafe { self.device.read(bytes.pointer, (first + self.len).div_ceil(8)) }?, *first)
            }
            Nulls::Nan if self.element == ElementType::F32 => {
                Validity::Bits(pack_bits(values.as_chunks().0, |&value| !f32::from_ne_bytes(value).is_nan())?, 0)
            }
            Nulls::Nan => {
                Validity::Bits(pack_bits(values.as_chunks().0, |&value| !f64::from_ne_bytes(value).is_nan())?, 0)
            }
        })
    }
}

impl Validity {
    #[inline]
    pub fn at(&self, row: usize) -> bool {
        match self {
            Self::All => true,
            Self::Bits(bytes, first) => bytes[(first + row) / 8] >> ((first + row) % 8) & 1 != 0,
        }
    }

    /// Writes `fill` over the value of each null row.
    pub fn fill<T: Element>(&self, values: &mut [T], fill: T) {
        // Nulls are mostly few, so a stretch of this many rows is skipped if its bytes of the bitmap are all ones.
        const STRETCH: usize = 512;
        let Self::Bits(bytes, _) = self else { return };
        for (start, stretch) in (0..).step_by(STRETCH).zip(values.chunks_mut(STRETCH)) {
            if bytes[start / 8..].iter().take(STRETCH / 8 + 1).fold(0xff, |all, byte| all & byte) != 0xff {
                for (row, value) in (start..).zip(stretch) {
                    *value = if self.at(row) { *value } else { fill };
                }
            }
        }
    }

    /// Adds a flag for each of `rows` to `list`.
    pub fn append_to(&self, list: &mut Vec<bool>, rows: Range<usize>) -> Result<()> {
        memory::reserve(list, rows.len())?;
        let Self::Bits(bytes, first) = self else {
            list.resize(list.len() + rows.len(), true);
            return Ok(());
        };
        // The whole bytes in the middle are unpacked apart, since the compiler does those several bits at a time.
        let start = ((first + rows.start).next_multiple_of(8) - first).min(rows.end);
        let end = start + (rows.end - start) / 8 * 8;
        let unpacked = |byte: &u8| std::array::from_fn::<bool, 8, _>(|index| byte >> index & 1 != 0);
        list.extend((rows.start..start).map(|row| self.at(row)));
        list.extend(bytes[(first + start) / 8..(first + end) / 8].iter().flat_map(unpacked));
        list.extend((end..rows.end).map(|row| self.at(row)));
        Ok(())
    }
}

/// A bitmap with a bit for each row.
pub(crate) fn pack_bits<R>(rows: &[R], is_set: impl Fn(&R) -> bool) -> Result<Vec<u8>> {
    let pack = |rows: &[R]| rows.iter().rev().fold(0, |byte, row| byte << 1 | u8::from(is_set(row)));
    // The compiler unrolls and vectorises the bytes that it knows to have eight rows.
    let (whole, rest) = rows.as_chunks::<8>();
    memory::from_fn(rows.len().div_ceil(8), |byte| whole.get(byte).map_or_else(|| pack(rest), |rows| pack(rows)))
}
