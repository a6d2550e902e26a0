//! Finds windows in a GPU's tile. A warp pays for every branch that any of its threads takes, so this avoids branching
//! on the data: groups are looked up in a small table for the tile, and keys are bisected for several rows at once.

use core::array::from_fn;
use core::hint::select_unpredictable;
use core::ops::Range;

use super::{Edge, Extent, Frame, GroupStarts, Span, given_offset};
use crate::arena::Arena;
use crate::entries::MAX_THREAD_ROWS;
use crate::hint::{keep_branch, keep_rolled, opaque, small};
use crate::launch::{Launch, Reach};
use crate::routine::routine;
use crate::team::{Block, Index, Team};
use rolling_core::internal::low_bits;

/// The group boundaries of 32 rows of a tile.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub struct GroupWord {
    /// A bit for each row that starts a group.
    starts: u32,
    /// In the low half, where the first row's group starts; in the high half, where the last row's group ends.
    outer: u32,
}

/// A frame over one tile, with its tables. The tile starts at a multiple of 32 rows, and has fewer than 2^16.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TileFrame {
    tables: FrameTables,
    extent: Extent<u32>,
    /// The row of the tile's first output, the rows from each output to the next, and the number of outputs.
    first_row: u32,
    step: u32,
    outputs: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct FrameTables {
    /// A copy of the frame in shared memory, which is read when it is needed and so takes no registers meanwhile.
    frame: *mut Frame,
    groups: *mut GroupWord,
    /// For the start and for the end, its position for each output. An edge that is an offset in rows has no table.
    edges: [*mut u16; 2],
}

impl FrameTables {
    /// With no `rows`, they take next to no memory.
    #[inline(always)]
    pub fn layout(arena: &mut Arena, launch: &Launch, rows: usize, outputs: usize) -> Self {
        let (frame, groups) = (arena.take(rows.min(1)), arena.take(rows.div_ceil(32)));
        Self { frame, groups, edges: launch.searched.map(|searched| arena.take(if searched { outputs } else { 0 })) }
    }
}

/// The outputs whose edges a thread searches for at once.
const SEARCHED: usize = 5;

type Each<T> = [T; MAX_THREAD_ROWS];

impl TileFrame {
    /// For `outputs` of the launch's outputs, from `first`.
    #[inline(always)]
    pub fn new(tables: FrameTables, extent: Extent<u32>, launch: &Launch, first: usize, outputs: u32) -> Self {
        Self {
            tables,
            extent,
            first_row: (launch.unpicked_row_of(first) - extent.origin) as u32,
            step: launch.step as u32,
            outputs,
        }
    }

    /// # Safety
    /// `load` has run, and the team has synchronised since.
    #[inline(always)]
    pub unsafe fn frame(&self) -> &Frame {
        // SAFETY: `load` has written the frame, and nothing writes it again.
        unsafe { &*self.tables.frame }
    }

    /// Fills in the frame and the groups. They can be used after the next sync.
    ///
    /// # Safety
    /// The frame is for this column, and the tables are laid out for this tile and are the team's alone.
    #[inline(always)]
    pub unsafe fn load(&self, team: impl Team, frame: impl Fn() -> Frame) {
        // SAFETY: the tables are this tile's, and the groups are its column's.
        unsafe {
            team.spread(1, |_| self.tables.frame.write(frame()));
            index_groups(team, frame().groups, self.extent, self.tables.groups);
        }
    }

    #[inline(always)]
    fn row_of(&self, slot: u32) -> u32 {
        small(self.first_row + slot * self.step)
    }

    /// The rows of `row`'s group that lie in the tile.
    ///
    /// # Safety
    /// The groups are loaded, and `row` is in the tile.
    #[inline(always)]
    unsafe fn group(&self, row: u32) -> Range<u32> {
        // SAFETY: the table has a word for every 32 rows of the tile, and `row` is in the tile.
        let GroupWord { starts, outer } = unsafe { *self.tables.groups.add(row as usize / 32) };
        let (up_to_row, first) = (low_bits(row % 32 + 1), row & !31);
        let (before, after) = (starts & up_to_row, starts & !up_to_row);
        let start = select_unpredictable(before == 0, outer & 0xffff, first + (before | 1).ilog2());
        start..select_unpredictable(after == 0, outer >> 16, first + after.trailing_zeros())
    }

    /// The windows of `count` outputs from `slot`, and how many of those outputs exist and are in the first one's
    /// group. The other entries repeat the last such window. A window that leaves the tile may be cut off.
    ///
    /// # Safety
    /// `load` and `search` have run, and the slot is below `outputs`.
    #[inline(always)]
    pub unsafe fn windows(&self, slot: u32, count: usize) -> (Each<Span<u32>>, u32) {
        let (mut rows, mut found) = ([self.row_of(slot); MAX_THREAD_ROWS], 1);
        let mut spans = [Span { start: 0, end: 0, row: 0 }; MAX_THREAD_ROWS];
        // SAFETY: the frame, the groups and the tables of edges are filled in, and only outputs that exist are looked
        // up. Their rows and edges lie within the tile.
        unsafe {
            let group = self.group(rows[0]);
            let end = group.end.min(self.row_of(self.outputs - 1) + 1);
            for r in 1..count {
                let follows = rows[r - 1] + self.step < end;
                (rows[r], found) = if follows { (rows[r - 1] + self.step, r as u32 + 1) } else { (rows[r - 1], found) };
            }
            let edge = |edge: &Edge, table: *mut u16| {
                let mut places = [0; MAX_THREAD_ROWS];
                match *edge {
                    Edge::Rows(offset) => (0..count).for_each(|r| places[r] = rows[r].moved_within(offset, &group)),
                    _ => (0..count)
                        .for_each(|r| places[r] = (*table.add((slot + (found - 1).min(r as u32)) as usize)).into()),
                }
                places
            };
            let (starts, ends) =
                (edge(&self.frame().start, self.tables.edges[0]), edge(&self.frame().end, self.tables.edges[1]));
            for r in 0..count {
                let start = starts[r].bounded();
                spans[r] = Span { start, end: ends[r].bounded().max(start), row: rows[r].bounded() };
            }
        }
        (spans, found)
    }

    /// Whether the first `count` spans from `windows` are certainly whole, and not cut off at an end of the tile.
    #[inline(always)]
    pub fn are_whole(&self, spans: &Each<Span<u32>>, count: usize) -> bool {
        keep_branch();
        let Extent { origin, len, column_rows, .. } = self.extent;
        let (start, end) =
            (0..count).fold((len, 0), |(start, end), r| (spans[r].start.min(start), spans[r].end.max(end)));
        (start > 0 || origin == 0) && (end < len || origin + len as usize == column_rows)
    }

    /// Fills in the edges that are not offsets in rows, and synchronises if there are any. After that, the keys' memory
    /// may be reused.
    ///
    /// # Safety
    /// The frame, the groups and the keys are loaded.
    #[inline(always)]
    pub unsafe fn search(&self, block: impl Block, launch: &Launch) {
        if !launch.variant().searches {
            return;
        }
        // SAFETY: the frame, the groups and the keys are loaded.
        unsafe { search_edges(block, *self, launch.reach, block.threads()) };
        block.sync();
    }

    /// The position of `edge` for each of `rows`.
    ///
    /// # Safety
    /// The frame, the groups and the keys are loaded, `edge` is the frame's, and the rows are in the tile.
    #[inline(always)]
    unsafe fn locate(&self, edge: Edge, rows: [u32; SEARCHED], reach: Reach) -> [u32; SEARCHED] {
        let extent = self.extent;
        // SAFETY: the rows are in the tile, whose groups and keys are loaded, and a search probes only the keys of its
        // row's group. Given positions exist for every row of the column.
        unsafe {
            let key = |r: usize| *extent.keys.add(rows[r] as usize);
            let (ranges, keys): ([Range<u32>; SEARCHED], [i64; SEARCHED]) = match edge {
                // The usual edge lies behind its row, and has no use for the group's end.
                Edge::Key(offset) if (i128::from(i64::MIN)..=0).contains(&offset) => {
                    (rows.map(|row| self.group(row).start..row + 1), from_fn(|r| key(r).saturating_add(offset as i64)))
                }
                Edge::Given(positions) => {
                    return rows.map(|row| {
                        let (group, row) = (self.group(row), extent.origin + row as usize);
                        let group_start = self.frame().groups.around(row, extent.column_rows).start;
                        0.moved_within(given_offset(*positions.add(row), group_start, extent.origin), &group)
                    });
                }
                _ => {
                    let targets: [i128; SEARCHED] = from_fn(|r| edge.target(key(r)));
                    let range = |r: usize| match self.group(rows[r]) {
                        group if targets[r] > i128::from(i64::MAX) => group.end..group.end,
                        group => group,
                    };
                    (from_fn(range), targets.map(|target| target.max(i64::MIN.into()) as i64))
                }
            };
            // Most edges lie within the reach of their own row. If one may not, the whole group is searched.
            let (mut behind, mut width) = (reach.before as u32, reach.width() as u32);
            loop {
                keep_rolled();
                let lowest: [u32; SEARCHED] = from_fn(|r| ranges[r].start.max(rows[r].saturating_sub(behind)));
                let (mut found, top) = (lowest, 1 << (width | 1).ilog2());
                let mut stride = top;
                while stride > 0 {
                    keep_rolled();
                    for r in 0..SEARCHED {
                        let next = ranges[r].end.min(found[r] + stride);
                        found[r] =
                            select_unpredictable(*extent.keys.add(next as usize).sub(1) < keys[r], next, found[r]);
                    }
                    stride /= 2;
                }
                let is_sure = |r: usize| {
                    ((found[r] > lowest[r]) | (found[r] == ranges[r].start)) & (found[r] - lowest[r] < 2 * top - 1)
                };
                if behind.min(width) >= extent.len || (0..SEARCHED).fold(true, |sure, r| sure & is_sure(r)) {
                    return found;
                }
                (behind, width) = (extent.len, extent.len);
            }
        }
    }
}

routine! {
    /// Fills in a `GroupWord` for each 32 rows of a tile.
    ///
    /// # Safety
    /// The groups are those of the extent's column, and `table` is the team's own, with room.
    unsafe fn index_groups(team, groups: GroupStarts, extent: Extent<u32>, table: *mut GroupWord) {
        let Extent { origin, len, column_rows, .. } = extent;
        // SAFETY: only the tile's rows are looked up, and each call writes a word of its own.
        unsafe {
            let table = team.own(table);
            team.spread(len.div_ceil(32) as usize, |word| {
                let first = origin + 32 * word;
                let start = groups.around(first, column_rows).start.saturating_sub(origin);
                let end = (groups.around(column_rows.min(first + 32) - 1, column_rows).end - origin).min(len as usize);
                let starts = groups.word(first) & low_bits(len - 32 * word as u32);
                *table.add(word) = GroupWord { starts, outer: start as u32 | (end as u32) << 16 };
            });
        }
    }
}

routine! {
    /// Fills in the tables of the edges that are not offsets in rows.
    ///
    /// # Safety
    /// As for `TileFrame::search`, and the team is a block of that many `threads`.
    unsafe fn search_edges(team, tile: TileFrame, reach: Reach, threads: u32) {
        let FrameTables { frame, groups, edges } = tile.tables;
        let (frame, groups, edges) = (team.own(frame), team.own(groups), edges.map(|table| team.own(table)));
        let extent = Extent { keys: team.own(tile.extent.keys.cast_mut()), ..tile.extent };
        let tile = TileFrame { tables: FrameTables { frame, groups, edges }, extent, ..tile };
        // SAFETY: the tables and the keys are in the block's memory, and each thread writes only its own slots' edges.
        unsafe {
            team.spread(threads as usize, |thread| {
                for side in 0..opaque(2) {
                    keep_rolled();
                    let (edge, table) = if side == 0 { (&(*frame).start, edges[0]) } else { (&(*frame).end, edges[1]) };
                    // Neighbouring threads take neighbouring rows, and so probe different banks.
                    let mut first = thread as u32;
                    while first < tile.outputs && !matches!(edge, Edge::Rows(_)) {
                        keep_rolled();
                        let slots: [u32; SEARCHED] = from_fn(|r| first + r as u32 * threads);
                        let places = tile.locate(*edge, slots.map(|slot| tile.row_of(slot.min(tile.outputs - 1))), reach);
                        for r in 0..SEARCHED {
                            if slots[r] < tile.outputs {
                                *table.add(slots[r] as usize) = places[r] as u16;
                            }
                        }
                        first += SEARCHED as u32 * threads;
                    }
                }
            });
        }
    }
}
