//! The rows that one lane computes together. Whatever its type, each value is held in 64 bits.

use core::ops::Range;

use crate::bitmap::Bitmap;
use crate::task::strand::{LANES, Lane};

pub const GPU_LANE_ROWS: usize = 4;
const LANE_ROWS: usize = if LANES > 1 { GPU_LANE_ROWS } else { 64 };
pub const STRAND_ROWS: usize = LANES * LANE_ROWS;

/// Value `i` is that of row `i * LANES + lane.index`, counted from the strand's first.
#[repr(C, align(32))]
pub struct Batch {
    pub values: [u64; LANE_ROWS],
    /// A bit for each value.
    pub valid: u64,
}

/// A bit for each of a batch's values.
#[inline(always)]
pub fn mask(bit: impl Fn(usize) -> bool) -> u64 {
    let mut mask = 0;
    for index in 0..LANE_ROWS {
        mask |= u64::from(bit(index)) << index;
    }
    mask
}

/// Calls `work` with the index and the row of each of a lane's values that is within `rows`.
#[inline(always)]
fn each_row(lane: Lane, rows: Range<usize>, mut work: impl FnMut(usize, usize)) {
    let mut up_to = |count| (0..count).for_each(|index| work(index, rows.start + lane.index + index * LANES));
    // With a constant count, the accesses overlap.
    if rows.len() >= STRAND_ROWS {
        up_to(LANE_ROWS)
    } else {
        up_to(rows.len().saturating_sub(lane.index).div_ceil(LANES))
    }
}

macro_rules! by_size {
    ($size:expr, $word:ident => $body:expr) => {
        by_size!(@ $size, $word, $body; 1 => u8, 2 => u16, 4 => u32, _ => u64)
    };
    (@ $size:expr, $word:ident, $body:expr; $($bytes:pat => $type:ty),*) => {
        match $size {
            $($bytes => {
                type $word = $type;
                $body
            })*
        }
    };
}

impl Batch {
    #[inline(always)]
    pub fn of(bits: u64, is_valid: bool) -> Self {
        Self { values: [bits; LANE_ROWS], valid: mask(|_| is_valid) }
    }

    /// Replaces each value by what `new` gives for it and its index.
    #[inline(always)]
    pub fn update(&mut self, new: impl Fn(u64, usize) -> u64) {
        for index in 0..LANE_ROWS {
            self.values[index] = new(self.values[index], index);
        }
    }

    /// Fills `to` from the start of `rows`, which end with the column.
    ///
    /// # Safety
    /// `to` is writable. The column and its bitmap have those rows, of 1, 2, 4 or 8 bytes.
    #[inline(always)]
    pub unsafe fn load(to: *mut Self, lane: Lane, rows: Range<usize>, column: (*const u8, usize), validity: Bitmap) {
        let mut batch = Self::of(0, validity.bytes.is_null());
        // SAFETY: only rows of the column are read, as words of their own size.
        unsafe {
            by_size!(column.1, Word => each_row(lane, rows.clone(), |index, row| {
                batch.values[index] = *column.0.cast::<Word>().add(row) as _;
            }));
            if LANES == 1 {
                batch.valid = u64::from(validity.word(rows.start + 32, rows.end)) << 32;
                batch.valid |= u64::from(validity.word(rows.start, rows.end));
            } else if !validity.bytes.is_null() {
                each_row(lane, rows, |index, row| batch.valid |= u64::from(validity.get(row)) << index);
            }
            to.write(batch);
        }
    }

    /// Stores the values from the start of `rows`, which end with the column. A null's value becomes 0.
    ///
    /// # Safety
    /// All the strand's lanes call this. The column has room for the rows, of 1, 2, 4 or 8 bytes, and so has the bitmap
    /// unless it is null. The rows start at one of its words, and the batch's are this strand's alone.
    #[inline(always)]
    pub unsafe fn store(&mut self, lane: Lane, rows: Range<usize>, column: (*mut u8, usize), validity: *mut u32) {
        let valid = self.valid;
        if valid != mask(|_| true) {
            self.update(|value, index| if valid >> index & 1 == 1 { value } else { 0 });
        }
        // SAFETY: only this strand's rows and words are written, and only those within the column.
        unsafe {
            by_size!(column.1, Word => each_row(lane, rows.clone(), |index, row| {
                *column.0.cast::<Word>().add(row) = self.values[index] as _;
            }));
            for word in 0..if validity.is_null() { 0 } else { STRAND_ROWS / 32 } {
                let bits = if LANES == 1 { (valid >> (32 * word)) as u32 } else { lane.vote(valid >> word & 1 == 1) };
                if lane.index == 0 && 32 * word < rows.len() {
                    let present = rolling_core::internal::low_bits((rows.len() - 32 * word).min(32) as u32);
                    *validity.add(rows.start / 32 + word) = bits & present;
                }
            }
        }
    }
}
