//! The rows that a stream holds for one group.

use std::ops::Range;

use rolling_core::engine::{Cursor, Edge, Extent, Frame};

use super::arranged::Arranged;
use super::chunk::Chunk;

/// One column's rows on the host.
#[derive(Clone, Default)]
pub(super) struct Field {
    pub bytes: Vec<u8>,
    pub valid: Vec<bool>,
}

/// Rows on the host. Each list that is in use has an entry for every row.
#[derive(Default)]
pub(super) struct Rows {
    pub numbers: Vec<usize>,
    pub keys: Vec<i64>,
    pub fields: Vec<Field>,
}

impl Rows {
    pub fn append(&mut self, other: &Self, rows: Range<usize>) {
        self.numbers.extend_from_slice(&other.numbers[rows.clone()]);
        self.keys.extend_from_slice(other.keys.get(rows.clone()).unwrap_or_default());
        self.fields.resize_with(other.fields.len(), Field::default);
        for (own, field) in self.fields.iter_mut().zip(&other.fields) {
            let size = field.bytes.len() / field.valid.len();
            own.bytes.extend_from_slice(&field.bytes[rows.start * size..rows.end * size]);
            own.valid.extend_from_slice(&field.valid[rows.clone()]);
        }
    }
}

#[derive(Default)]
pub(super) struct Carried {
    rows: Rows,
    /// The rows before this one have been computed, and are held only for later windows.
    pending: usize,
}

impl Carried {
    /// The number of the row at `place`, if its key comes before this group's last.
    pub fn unsorted_row(&self, batch: &Arranged, place: usize) -> Option<usize> {
        (self.rows.keys.last()? > batch.keys().get(place)?).then(|| batch.number(place))
    }

    pub fn append(&mut self, batch: &Arranged, places: Range<usize>) {
        batch.append_to(&mut self.rows, places);
    }

    /// Hands `chunk` the rows whose windows no later row can join, and lets go of those that no window needs any more.
    pub fn release(&mut self, frame: &Frame, is_last: bool, chunk: &mut Chunk) {
        let len = self.rows.numbers.len();
        let extent = Extent { origin: 0, len, keys: self.rows.keys.as_ptr(), column_rows: len };
        // SAFETY: the row is one of these, which have keys if the frame uses any.
        let window = |row: usize| unsafe { Cursor::new(frame, extent).window(row) };
        let is_ready = |row: usize| match frame.end {
            Edge::Rows(end) => row as i64 + end <= len as i64,
            _ => window(row).end < len,
        };
        let (mut ready, mut unready) = (self.pending, len);
        while ready < unready {
            let middle = ready.midpoint(unready);
            if is_last || is_ready(middle) { ready = middle + 1 } else { unready = middle }
        }
        if ready == self.pending {
            return;
        }
        // Windows never move back, so the next row's starts no earlier than the newest's.
        let next = ready.min(len - 1);
        let needed = window(next).start.min(next);
        let mut kept = Rows::default();
        kept.append(&self.rows, needed..len);
        chunk.add(std::mem::replace(&mut self.rows, kept), self.pending..ready);
        self.pending = ready - needed;
    }
}
