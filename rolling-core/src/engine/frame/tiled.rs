//! Finds windows in a GPU's tile. A warp pays for every branch that any of its threads takes, so this has none that
//! depend on the data: groups come from a table of the tile's own, and keys are bisected, several rows at once.

use core::hint::select_unpredictable;
use core::ops::Range;

use super::{Edge, Extent, Frame, Span, given_offset};
use crate::engine::abi::{GRANULE, Reach};
use crate::engine::arena::Arena;
use crate::engine::bitmap::low_bits;
use crate::engine::hint::{bounded, keep_branch, keep_rolled, small};
use crate::engine::kernel::MAX_ROWS;
use crate::engine::team::{Index, Team};

/// The groups of 32 rows.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub struct GroupWord {
    starts: u32,
    /// Where the first row's group starts and, in the high half, where the last one's ends.
    outer: u32,
}

/// A frame over one tile. The tile starts at a multiple of 32 rows, and has fewer than 2^16.
pub struct TileFrame<'a> {
    pub frame: &'a Frame,
    pub extent: Extent<u32>,
    pub groups: *mut GroupWord,
    pub reach: Reach,
    /// The row of the tile's first output, the rows from each output to the next, and the number of outputs.
    pub first_row: u32,
    pub step: u32,
    pub outputs: u32,
}

type Each<T> = [T; MAX_ROWS];

impl TileFrame<'_> {
    #[inline(always)]
    pub fn layout(arena: &mut Arena, capacity: usize) -> *mut GroupWord {
        arena.take(capacity.div_ceil(32))
    }

    /// Fills in the groups. They can be used after the next sync.
    ///
    /// # Safety
    /// The frame is for this column, and the table is laid out for this tile and is the team's alone.
    #[inline(always)]
    pub unsafe fn load(&self, team: impl Team) {
        let (Extent { origin, len, column_rows, .. }, groups) = (self.extent, self.frame.groups);
        // SAFETY: the caller's promise; only the tile's rows are looked up.
        unsafe {
            team.spread(len.div_ceil(32) as usize, |word| {
                let first = origin + 32 * word;
                let start = groups.around(first, column_rows).start.saturating_sub(origin);
                let end = (groups.around(column_rows.min(first + 32) - 1, column_rows).end - origin).min(len as usize);
                let starts = groups.word(first) & low_bits(len - 32 * word as u32);
                *self.groups.add(word) = GroupWord { starts, outer: start as u32 | (end as u32) << 16 };
            });
        }
    }

    #[inline(always)]
    fn row_of(&self, slot: u32) -> u32 {
        small(self.first_row + slot * self.step)
    }

    #[inline(always)]
    unsafe fn group(&self, row: u32) -> Range<u32> {
        // SAFETY: the caller has the row in the tile.
        let GroupWord { starts, outer } = unsafe { *self.groups.add(row as usize / 32) };
        let (up_to_row, first) = (low_bits(row % 32 + 1), row & !31);
        let (before, after) = (starts & up_to_row, starts & !up_to_row);
        let start = select_unpredictable(before == 0, outer & 0xffff, first + (before | 1).ilog2());
        start..select_unpredictable(after == 0, outer >> 16, first + after.trailing_zeros())
    }

    /// The windows of `count` outputs from `slot`, and how many of those outputs exist and are in the first one's group.
    /// The rest repeat the last of those. A window that leaves the reach may be cut off.
    ///
    /// # Safety
    /// The tile and the groups are loaded, and the slot is below `outputs`.
    #[inline(always)]
    pub unsafe fn windows(&self, slot: u32, count: usize) -> (Each<Span<u32>>, u32) {
        let (mut rows, mut found) = ([self.row_of(slot); MAX_ROWS], 1);
        let mut spans = [Span { start: 0, end: 0, row: 0 }; MAX_ROWS];
        // SAFETY: the caller's promise.
        unsafe {
            let group = self.group(rows[0]);
            let end = group.end.min(self.row_of(self.outputs - 1) + 1);
            for r in 1..count {
                let follows = rows[r - 1] + self.step < end;
                (rows[r], found) = if follows { (rows[r - 1] + self.step, r as u32 + 1) } else { (rows[r - 1], found) };
            }
            let starts = self.locate(self.frame.start, slot, &rows, count, &group);
            let ends = self.locate(self.frame.end, slot, &rows, count, &group);
            for r in 0..count {
                let start = bounded(starts[r]);
                spans[r] = Span { start, end: bounded(ends[r]).max(start), row: bounded(rows[r]) };
            }
        }
        (spans, found)
    }

    /// The rows that the windows of these outputs stay within, if the launch's reach is enough for them.
    #[inline(always)]
    fn within_reach(&self, slot: u32, count: usize) -> Range<u32> {
        let granule = GRANULE as u32;
        let (first, last) = (slot / granule * granule, (self.outputs - 1).min((slot + count as u32 - 1) | (granule - 1)));
        self.row_of(first).saturating_sub(self.reach.before as u32)..self.extent.len.min(self.row_of(last) + 1 + self.reach.after as u32)
    }

    /// Whether what `windows` gave was certainly not cut off.
    #[inline(always)]
    pub fn are_whole(&self, slot: u32, spans: &Each<Span<u32>>, count: usize) -> bool {
        keep_branch();
        let (reach, Extent { origin, len, column_rows, .. }) = (self.within_reach(slot, count), self.extent);
        let (at_first_row, at_last_row) = (origin + reach.start as usize == 0, reach.end == len && origin + len as usize == column_rows);
        (0..count).fold(true, |whole, r| whole & (at_first_row | (spans[r].start > reach.start)) & (at_last_row | (spans[r].end < reach.end)))
    }

    #[inline(always)]
    unsafe fn locate(&self, edge: Edge, slot: u32, rows: &Each<u32>, count: usize, group: &Range<u32>) -> Each<u32> {
        let (mut found, extent) = ([0; MAX_ROWS], self.extent);
        if let Edge::Rows(offset) = edge {
            (0..count).for_each(|r| found[r] = rows[r].moved_within(offset, group));
            return found;
        }
        // Tests in turn are quicker than a jump through a table.
        keep_branch();
        // SAFETY: the caller's promise; a search stays within the group.
        unsafe {
            if let Edge::Given(positions) = edge {
                let group_start = self.frame.groups.around(extent.origin + rows[0] as usize, extent.column_rows).start;
                for r in 0..count {
                    let position = *positions.add(extent.origin + rows[r] as usize);
                    found[r] = 0.moved_within(given_offset(position, group_start, extent.origin), group);
                }
                return found;
            }
            keep_branch();
            let reach = self.within_reach(slot, count);
            let (low, mut high, mut keys) = (group.start.max(reach.start), group.end.min(reach.end), [0; MAX_ROWS]);
            let key = |r: usize| *extent.keys.add(rows[r] as usize);
            match edge {
                Edge::Key(offset) if (i128::from(i64::MIN)..=0).contains(&offset) => {
                    high = rows[count - 1] + 1;
                    (0..count).for_each(|r| (keys[r], found[r]) = (key(r).saturating_add(offset as i64), low));
                }
                _ => {
                    keep_branch();
                    for r in 0..count {
                        let target = edge.target(key(r));
                        let (key, is_past) = (target.max(i64::MIN.into()) as i64, target > i128::from(i64::MAX));
                        (keys[r], found[r]) = (key, if is_past { high } else { low });
                    }
                }
            }
            let mut stride = 1 << ((high - low) | 1).ilog2();
            while stride > 0 {
                keep_rolled();
                for r in 0..count {
                    let next = high.min(found[r] + stride);
                    found[r] = select_unpredictable(*extent.keys.add(next as usize).sub(1) < keys[r], next, found[r]);
                }
                stride /= 2;
            }
        }
        found
    }
}
