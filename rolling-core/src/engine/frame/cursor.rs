//! Finds the windows of rows that are taken one after another, anywhere in a column.

use core::ops::Range;

use super::{Edge, Extent, Frame, Span, given_offset};
use crate::engine::team::Index;

/// Each search starts from the last answer, so neighbouring rows cost a few steps each.
pub struct Cursor<'a, I> {
    frame: &'a Frame,
    extent: Extent<I>,
    group_start: usize,
    /// The part of the group that is at hand.
    group: Range<I>,
    last: (I, I),
}

impl<'a, I: Index> Cursor<'a, I> {
    #[inline(always)]
    pub fn new(frame: &'a Frame, extent: Extent<I>) -> Self {
        Self { frame, extent, group_start: 0, group: I::ZERO..I::ZERO, last: (I::ZERO, I::ZERO) }
    }

    /// The window of `row`, cut off where it would leave the extent.
    ///
    /// # Safety
    /// `row` is within the extent, and the frame and the keys are for this column.
    #[inline(always)]
    pub unsafe fn window(&mut self, row: I) -> Span<I> {
        let Extent { origin, len, column_rows, .. } = self.extent;
        // SAFETY: the caller's promise.
        unsafe {
            if !self.group.contains(&row) {
                let group = self.frame.groups.around(origin + row.get(), column_rows);
                self.group_start = group.start;
                self.group = I::new(group.start.saturating_sub(origin))..I::new((group.end - origin).min(len.get()));
                self.last = (row, row);
            }
            self.last =
                (self.locate(self.frame.start, row, self.last.0), self.locate(self.frame.end, row, self.last.1));
        }
        Span { start: self.last.0, end: self.last.1.max(self.last.0), row }
    }

    /// The rows at hand of the group that the last window was in.
    #[inline(always)]
    pub fn group(&self) -> Range<I> {
        self.group.clone()
    }

    #[inline(always)]
    unsafe fn locate(&self, edge: Edge, row: I, hint: I) -> I {
        let Range { start: low, end: high } = self.group;
        // SAFETY: `row` is at hand, and so is all of `low..high`.
        unsafe {
            let target = match edge {
                Edge::Rows(offset) => return row.moved_within(offset, &self.group),
                Edge::Given(positions) => {
                    let position = *positions.add(self.extent.origin + row.get());
                    return I::ZERO
                        .moved_within(given_offset(position, self.group_start, self.extent.origin), &self.group);
                }
                Edge::Key(_) | Edge::FloatKey { .. } => edge.target(*self.extent.keys.add(row.get())),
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
