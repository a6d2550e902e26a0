//! Which rows each window holds. A *frame* is the rule for that: two edges, clamped to the row's group. A *span* is
//! what the rule gives for one row: its window's start and end.

mod cursor;
mod groups;
mod tiled;

pub use cursor::Cursor;
pub use groups::{GroupLink, GroupStarts};
pub use tiled::{FrameTables, TileFrame};

use crate::launch::Reach;
use crate::team::Index;
use rolling_core::internal::Arithmetic;
use rolling_core::window::NO_NOMINAL_LEN;

/// Where a window starts, or the row past its end.
#[derive(Clone, Copy, Debug)]
#[repr(C, u8)]
pub enum Edge {
    /// This many rows after the current one. The host keeps it within the column's length, so sums cannot overflow.
    Rows(i64),
    /// The first row whose key is at least this much above the current one's.
    Key(i128),
    /// Like `Key`, for float keys, to which the offset is added in floating point. With `past_equal`, keys that equal
    /// the sum lie before the edge.
    FloatKey { offset: f64, past_equal: bool },
    /// A position within the group, for each row.
    Given(*const i64),
}

impl Edge {
    /// The key to search for, given the current row's: the edge is at the first row whose key is at least this.
    #[inline(always)]
    fn target(self, key: i64) -> i128 {
        match self {
            Self::Key(offset) => i128::from(key) + offset,
            Self::FloatKey { offset, past_equal } => {
                i128::from(float_key(f64::from_key(key.key()) + offset)) + i128::from(past_equal)
            }
            Self::Rows(_) | Self::Given(_) => key.into(),
        }
    }
}

/// Converts a position that counts from the start of its group to one that counts from the row `origin`.
#[inline(always)]
fn given_offset(position: i64, group_start: usize, origin: usize) -> i64 {
    position.wrapping_add(group_start as i64 - origin as i64)
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Frame {
    pub start: Edge,
    pub end: Edge,
    pub groups: GroupStarts,
    pub min_periods: usize,
    /// The rows of a window that nothing cuts short, or `NO_NOMINAL_LEN` if that varies.
    pub nominal_rows: usize,
}

impl Frame {
    pub const NONE: Self = Self {
        start: Edge::Rows(0),
        end: Edge::Rows(0),
        groups: GroupStarts::NONE,
        min_periods: 0,
        nominal_rows: NO_NOMINAL_LEN,
    };

    /// The offsets of both edges, if they are the same for every row of a group.
    #[inline(always)]
    pub fn offsets(&self) -> Option<(i64, i64)> {
        match (self.start, self.end) {
            (Edge::Rows(start), Edge::Rows(end)) => Some((start, end.max(start))),
            _ => None,
        }
    }

    /// How far the windows extend past their own rows, if their edges are offsets.
    pub fn reach(&self) -> Option<Reach> {
        self.offsets().map(|(start, end)| Reach { before: (-start).max(0) as usize, after: (end - 1).max(0) as usize })
    }

    /// For the start and for the end, whether it must be searched for or looked up, as it is not an offset in rows.
    pub fn searched(&self) -> [bool; 2] {
        [self.start, self.end].map(|edge| !matches!(edge, Edge::Rows(_)))
    }

    /// No window has more rows than this.
    pub fn longest(&self) -> usize {
        self.offsets().map_or(usize::MAX, |(start, end)| (end - start) as usize)
    }
}

/// Float order keys are stored as integers that sort the same way.
#[inline(always)]
pub fn float_key(value: f64) -> i64 {
    i64::from_key(value.key())
}

/// One row's window, in a tile's own row numbers.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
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

/// The rows of a column that a tile covers: `len` of them, from `origin`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Extent<I> {
    pub origin: usize,
    pub len: I,
    /// The keys of those rows, ascending within each group.
    pub keys: *const i64,
    pub column_rows: usize,
}
