//! Finds the group that a row is in, in constant time, from tables that take three bits per row.

use core::ops::Range;

/// The positions of the nearest set bits before and after one word.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct GroupLink {
    pub before: usize,
    pub after: usize,
}

/// A bit for the first row of each group and one for the row past the end, with a link for each word.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct GroupStarts {
    /// Null if all rows are one group.
    pub words: *mut u64,
    pub links: *mut GroupLink,
}

impl GroupStarts {
    pub const NONE: Self = Self { words: core::ptr::null_mut(), links: core::ptr::null_mut() };

    /// The bits of the 32 rows from `first`, which is a multiple of 32.
    ///
    /// # Safety
    /// The tables are for a column that has that row.
    #[inline(always)]
    pub unsafe fn word(self, first: usize) -> u32 {
        // SAFETY: there is a word for every 64 rows of the column, which has the row `first`.
        if self.words.is_null() { 0 } else { (unsafe { *self.words.add(first / 64) } >> (first % 64)) as u32 }
    }

    /// The rows of the group that holds `row`.
    ///
    /// # Safety
    /// The tables are for a column of `rows` rows, and `row` is below that.
    #[inline(always)]
    pub unsafe fn around(self, row: usize, rows: usize) -> Range<usize> {
        if self.words.is_null() {
            return 0..rows;
        }
        // SAFETY: there is a word and a link for every 64 rows of the column, and `row` is below `rows`.
        let (word, link) = unsafe { (*self.words.add(row / 64), *self.links.add(row / 64)) };
        let (up_to_row, past_row) = (word << (63 - row % 64), word >> (row % 64) >> 1);
        let start = if up_to_row == 0 { link.before } else { row - up_to_row.leading_zeros() as usize };
        let end = if past_row == 0 { link.after } else { row + 1 + past_row.trailing_zeros() as usize };
        start..end
    }
}
