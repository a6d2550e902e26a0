//! A `Cursor` finds the windows of one row after another, anywhere in a column. The CPU and the GPU's untiled kernels
//! use it.

use core::ops::Range;

use super::{Edge, Extent, Frame, Span, given_offset};
use crate::hint::{keep_rolled, opaque};
use crate::team::Index;

/// Each search starts from the last answer, so neighbouring rows cost a few steps each.
pub struct Cursor<'a> {
    frame: &'a Frame,
    extent: Extent<usize>,
    group_start: usize,
    /// The part of the current group that lies in the extent, in the extent's row numbers.
    group: Range<usize>,
    /// The start and the end of the last window.
    last: (usize, usize),
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn new(frame: &'a Frame, extent: Extent<usize>) -> Self {
        Self { frame, extent, group_start: 0, group: 0..0, last: (0, 0) }
    }

    /// The window of `row`, cut off where it would leave the extent.
    ///
    /// # Safety
    /// `row` is within the extent, and the frame and the keys are for this column.
    #[inline(always)]
    pub unsafe fn window(&mut self, row: usize) -> Span<usize> {
        let Extent { origin, len, column_rows, .. } = self.extent;
        // SAFETY: `row` is in the extent, so in the column that the groups and keys are for. `group` is made to hold
        // it, and both hints lie within `group`.
        unsafe {
            if !self.group.contains(&row) {
                let group = self.frame.groups.around(origin + row, column_rows);
                self.group_start = group.start;
                self.group = group.start.saturating_sub(origin)..(group.end - origin).min(len);
                self.last = (row, row);
            }
            // On a GPU this stays a loop, since the driver takes long over each copy of the search.
            for side in 0..opaque(2) {
                keep_rolled();
                let (edge, hint) =
                    if side == 0 { (self.frame.start, self.last.0) } else { (self.frame.end, self.last.1) };
                let found = self.locate(edge, row, hint);
                self.last = if side == 0 { (found, self.last.1) } else { (self.last.0, found) };
            }
        }
        Span { start: self.last.0, end: self.last.1.max(self.last.0), row }
    }

    /// The rows of the last window's group that lie in the extent.
    #[inline(always)]
    pub fn group(&self) -> Range<usize> {
        self.group.clone()
    }

    /// The position of one edge of `row`'s window.
    ///
    /// # Safety
    /// `row` is in `self.group`, `hint` is in it or at its end, and the edge and the keys are for this column.
    #[inline(always)]
    unsafe fn locate(&self, edge: Edge, row: usize, hint: usize) -> usize {
        let Range { start: low, end: high } = self.group;
        // SAFETY: `row` and all of `low..high` are in the extent, so their keys and given positions are readable.
        unsafe {
            let target = match edge {
                Edge::Rows(offset) => return row.moved_within(offset, &self.group),
                Edge::Given(positions) => {
                    let position = *positions.add(self.extent.origin + row);
                    return 0.moved_within(given_offset(position, self.group_start, self.extent.origin), &self.group);
                }
                Edge::Key(_) | Edge::FloatKey { .. } => edge.target(*self.extent.keys.add(row)),
            };
            match i64::try_from(target) {
                Ok(target) => first_at_least(self.extent.keys, low, high, hint, target),
                Err(_) if target < 0 => low,
                Err(_) => high,
            }
        }
    }
}

/// The first row of `low..high` whose key is at least `target`, or `high`. It steps away from `hint` in doubling
/// strides, then bisects.
///
/// # Safety
/// The keys of `low..high` are readable, and `hint` is from `low` to `high`.
#[inline(always)]
unsafe fn first_at_least(keys: *const i64, mut low: usize, mut high: usize, hint: usize, target: i64) -> usize {
    // SAFETY: only rows of `low..high` are probed.
    let is_below = |row: usize| unsafe { *keys.add(row) } < target;
    let mut stride = 1;
    if hint < high && is_below(hint) {
        low = hint + 1;
        // The next row's answer is mostly a step or two on.
        for _ in 0..opaque(4) {
            keep_rolled();
            if low == high || !is_below(low) {
                return low;
            }
            low += 1;
        }
        while stride <= high - low && is_below(low + stride - 1) {
            keep_rolled();
            low += stride;
            stride += stride;
        }
        high = high.min(low + stride - 1);
    } else if hint == low || is_below(hint - 1) {
        return hint;
    } else {
        stride = 16;
        high = hint;
        while stride <= high - low && !is_below(high - stride) {
            keep_rolled();
            high -= stride;
            stride += stride;
        }
        low = high - (high - low).min(stride - 1);
    }
    while low < high {
        keep_rolled();
        let middle = low + (high - low) / 2;
        if is_below(middle) { low = middle + 1 } else { high = middle }
    }
    low
}
