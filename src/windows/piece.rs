//! Works out which rows must be carried over when a column is computed in pieces: a stream's batches, or the
//! partitions of a distributed table.

use std::ops::Range;

use rolling_kernels::{Cursor, Edge, Extent, Frame};

use super::Kind;
use crate::{Error, Result, Rolling};

/// The rows at the two ends of a piece of a column that windows of other pieces can reach. See [`Rolling::overlap`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Overlap {
    /// The first rows, which earlier pieces need.
    pub head: Range<usize>,
    /// The last rows, which later pieces need.
    pub tail: Range<usize>,
}

impl Rolling {
    /// For a column that is computed in pieces, gives the rows of one piece that must be handed to its neighbours.
    /// The piece has `rows` rows, and the window's keys, if it has any, are the piece's. Unless the piece is empty,
    /// each end has at least one row. Groups and custom bounds are refused.
    pub fn overlap(&self, rows: usize) -> Result<Overlap> {
        self.check()?;
        if self.effective_groups().is_some() {
            return Err(Error::BadWindow("the overlap of a window with groups is not at a piece's ends".into()));
        }
        if rows > MAX_PIECE_ROWS {
            return Err(Error::TooLarge { what: "a piece", limit: MAX_PIECE_ROWS, rows });
        }
        let keys = match self.order() {
            Some(order) if order.column.len != rows => {
                let what = "the order keys' column".into();
                return Err(Error::UnequalLengths { what, expected: rows, found: order.column.len });
            }
            // SAFETY: an order has an `i64` for each row of its column, on that column's device.
            Some(order) => unsafe { order.column.device.read(order.keys.pointer, rows) }?,
            None => Vec::new(),
        };
        let edges = self.edges_in_pieces()?;
        if rows == 0 {
            return Ok(Overlap { head: 0..0, tail: 0..0 });
        }
        let piece = edges.over(rows, &keys);
        Ok(Overlap { head: 0..piece.window(0).end.max(1), tail: piece.first_needed(rows)..rows })
    }

    /// The window's edges within one group whose length is not yet known.
    pub(crate) fn edges_in_pieces(&self) -> Result<Edges> {
        if let Kind::Custom(..) = self.kind {
            return Err(Error::BadWindow("custom bounds could reach anywhere, so they cannot be streamed".into()));
        }
        let (start, end) = self.edges(MAX_PIECE_ROWS)?;
        Ok(Edges { frame: Frame { start, end, ..Frame::NONE }, has_keys: self.order().is_some() })
    }
}

/// More rows than memory can hold, and few enough to add two such numbers in an `i64`.
const MAX_PIECE_ROWS: usize = usize::MAX / 8;

/// A window without groups or custom bounds. As the row advances, neither of its edges ever moves back.
pub(crate) struct Edges {
    frame: Frame,
    has_keys: bool,
}

impl Edges {
    /// `keys` are those of the `len` rows, if the window has keys. There is at least one row.
    pub fn over<'a>(&'a self, len: usize, keys: &'a [i64]) -> Piece<'a> {
        assert!(len > 0 && (!self.has_keys || keys.len() == len));
        Piece { frame: &self.frame, len, keys }
    }
}

/// Consecutive rows of one group, on the host.
pub(crate) struct Piece<'a> {
    frame: &'a Frame,
    len: usize,
    keys: &'a [i64],
}

impl Piece<'_> {
    /// The first row, of those from `from` on, whose window could still gain a row from a later piece.
    pub fn first_incomplete(&self, from: usize) -> usize {
        let is_complete = |row: usize| match self.frame.end {
            Edge::Rows(end) => row as i64 + end <= self.len as i64,
            _ => self.window(row).end < self.len,
        };
        let (mut low, mut high) = (from, self.len);
        while low < high {
            let middle = low.midpoint(high);
            if is_complete(middle) { low = middle + 1 } else { high = middle }
        }
        low
    }

    /// The first row that is needed to compute `next` and all the rows after it, in this piece and in later ones.
    pub fn first_needed(&self, next: usize) -> usize {
        // The window of a row that has not come yet starts no earlier than the last row's.
        let row = next.min(self.len - 1);
        self.window(row).start.min(row)
    }

    /// The part of a row's window that is in this piece.
    fn window(&self, row: usize) -> Range<usize> {
        assert!(row < self.len);
        let extent = Extent { origin: 0, len: self.len, keys: self.keys.as_ptr(), column_rows: self.len };
        // SAFETY: the row is in the extent, the frame points to no memory, and there is a key for each row if the
        // frame uses keys.
        let span = unsafe { Cursor::new(self.frame, extent).window(row) };
        span.start..span.end
    }
}
