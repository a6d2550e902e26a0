//! Which rows each window holds. Every kind of window is two edges, clamped to the row's group.

mod groups;

use core::ops::Range;

pub use groups::{GroupLink, GroupStarts};

use crate::engine::team::Index;
use crate::number::Arithmetic;

/// Where a window starts, or the row past its end.
#[derive(Clone, Copy, Debug)]
#[repr(C, u8)]
pub enum Edge {
    /// This many rows after the current one. The host keeps it within the column's length, so sums cannot overflow.
    Rows(i64),
    /// The first row whose key is at least this much above the current one's.
    Key(i128),
    /// The same for float keys, which are added to in floating point; `past_equal` skips the keys that tie with the sum.
    FloatKey { offset: f64, past_equal: bool },
    /// A position within the group, for each row.
    Given(*const i64),
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Frame {
    pub start: Edge,
    pub end: Edge,
    pub groups: GroupStarts,
    pub min_periods: usize,
}

impl Frame {
    pub const NONE: Self = Self { start: Edge::Rows(0), end: Edge::Rows(0), groups: GroupStarts::NONE, min_periods: 0 };

    /// The offsets of both edges, if they are the same for every row of a group.
    #[inline(always)]
    pub fn offsets(&self) -> Option<(i64, i64)> {
        match (self.start, self.end) {
            (Edge::Rows(start), Edge::Rows(end)) => Some((start, end.max(start))),
            _ => None,
        }
    }
}

/// Float order keys are stored as integers that sort the same way.
#[inline(always)]
pub fn float_key(value: f64) -> i64 {
    i64::from_key(value.key())
}

/// One row's window, in a tile's own row numbers.
#[derive(Clone, Copy, Debug)]
pub struct Span<I> {
    pub start: I,
    pub end: I,
    pub row: I,
}

impl<I: Index> Span<I> {
    #[inline(always)]
    pub fn size(self) -> I {
        self.end - self.start
    }

    #[inline(always)]
    pub fn shifted(self, rows: usize) -> Self {
        let rows = I::new(rows);
        Self { start: self.start + rows, end: self.end + rows, row: self.row + rows }
    }
}

/// The rows of a column that are at hand.
#[derive(Clone, Copy)]
pub struct Extent<I> {
    pub origin: usize,
    pub len: I,
    /// The keys of those rows, ascending within each group.
    pub keys: *const i64,
    pub column_rows: usize,
}

/// Finds windows. Each search starts from the last answer, so neighbouring rows cost a few steps each.
pub struct Cursor<'a, I> {
    frame: &'a Frame,
    extent: Extent<I>,
    group_start: usize,
    /// The part of the group that is at hand, and whether it goes on past either end of that.
    group: Range<I>,
    cut: (bool, bool),
    last: (I, I),
}

impl<'a, I: Index> Cursor<'a, I> {
    #[inline(always)]
    pub fn new(frame: &'a Frame, extent: Extent<I>) -> Self {
        Self { frame, extent, group_start: 0, group: I::ZERO..I::ZERO, cut: (false, false), last: (I::ZERO, I::ZERO) }
    }

    /// The window of `row`, which never leaves the extent, and whether that is certainly the whole window.
    ///
    /// # Safety
    /// `row` is within the extent, and the frame and the keys are for this column.
    #[inline(always)]
    pub unsafe fn window(&mut self, row: I) -> (Span<I>, bool) {
        // SAFETY: the caller's promise.
        unsafe {
            let entered = self.enter(row);
            let hints = if entered { (row, row) } else { self.last };
            self.last = (self.locate(&self.frame.start, row, hints.0), self.locate(&self.frame.end, row, hints.1));
        }
        self.finish(self.last, row)
    }

    /// The same, given the frame's `offsets`.
    ///
    /// # Safety
    /// As for `window`.
    #[inline(always)]
    pub unsafe fn window_at_offsets(&mut self, row: I, offsets: (i64, i64)) -> (Span<I>, bool) {
        // SAFETY: the caller's promise.
        unsafe { self.enter(row) };
        self.finish((row.moved_within(offsets.0, &self.group), row.moved_within(offsets.1, &self.group)), row)
    }

    /// Moves to the group of `row`, and tells whether that is a new one.
    #[inline(always)]
    unsafe fn enter(&mut self, row: I) -> bool {
        let Extent { origin, len, column_rows, .. } = self.extent;
        let is_new = !self.group.contains(&row);
        if is_new {
            // SAFETY: the caller's promise.
            let group = unsafe { self.frame.groups.around(origin + row.get(), column_rows) };
            self.group_start = group.start;
            self.group = I::new(group.start.saturating_sub(origin))..I::new((group.end - origin).min(len.get()));
            self.cut = (group.start < origin, group.end > origin + len.get());
        }
        is_new
    }

    #[inline(always)]
    fn finish(&self, (start, end): (I, I), row: I) -> (Span<I>, bool) {
        let whole = ((start > I::ZERO) | !self.cut.0) & ((end < self.extent.len) | !self.cut.1);
        (Span { start, end: end.max(start), row }, whole)
    }

    /// The rows at hand of the group that the last window was in.
    #[inline(always)]
    pub fn group(&self) -> Range<I> {
        self.group.clone()
    }

    #[inline(always)]
    unsafe fn locate(&self, edge: &Edge, row: I, hint: I) -> I {
        let Range { start: low, end: high } = self.group;
        // SAFETY: `row` is at hand, and so is all of `low..high`.
        unsafe {
            let key = || *self.extent.keys.add(row.get());
            let target = match *edge {
                Edge::Rows(offset) => return row.moved_within(offset, &self.group),
                Edge::Given(positions) => {
                    let position = *positions.add(self.extent.origin + row.get());
                    let offset = position.wrapping_add(self.group_start as i64 - self.extent.origin as i64);
                    return I::ZERO.moved_within(offset, &self.group);
                }
                Edge::Key(offset) => i128::from(key()) + offset,
                Edge::FloatKey { offset, past_equal } => {
                    i128::from(float_key(f64::from_key(key().key()) + offset)) + i128::from(past_equal)
                }
            };
            match i64::try_from(target) {
                Ok(target) => first_at_least(self.extent.keys, low, high, hint, target),
                Err(_) if target < 0 => low,
                Err(_) => high,
            }
        }
    }
}

/// The first row of `low..high` whose key is at least `target`, or `high`. It gallops out from `hint`, then bisects.
///
/// # Safety
/// The keys of `low..high` are readable, and `hint` is from `low` to `high`.
#[inline(always)]
unsafe fn first_at_least<I: Index>(keys: *const i64, mut low: I, mut high: I, hint: I, target: i64) -> I {
    // SAFETY: only rows of `low..high` are probed.
    let is_below = |row: I| unsafe { *keys.add(row.get()) } < target;
    let mut stride = I::ONE;
    if hint < high && is_below(hint) {
        low = hint + I::ONE;
        // The next row's answer is mostly a step or two on.
        for _ in 0..4 {
            if low == high || !is_below(low) {
                return low;
            }
            low += I::ONE;
        }
        while stride <= high - low && is_below(low + stride - I::ONE) {
            low += stride;
            stride += stride;
        }
        high = high.min(low + stride - I::ONE);
    } else if hint == low || is_below(hint - I::ONE) {
        return hint;
    } else {
        stride = I::new(16);
        high = hint;
        while stride <= high - low && !is_below(high - stride) {
            high = high - stride;
            stride += stride;
        }
        low = high - (high - low).min(stride - I::ONE);
    }
    while low < high {
        let middle = low + (high - low).halved();
        if is_below(middle) { low = middle + I::ONE } else { high = middle }
    }
    low
}
