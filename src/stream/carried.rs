//! Carries one group's rows from batch to batch: those whose windows are not complete, and those that later windows
//! will reach.

use std::ops::Range;

use super::arranged::Arranged;
use super::chunk::Chunk;
use crate::Result;
use crate::host::memory;
use crate::windows::Edges;

/// One column's rows on the host.
#[derive(Clone, Default)]
pub(super) struct Field {
    /// The bytes of one value.
    pub size: usize,
    pub bytes: Vec<u8>,
    pub valid: Vec<bool>,
}

/// Rows on the host: their numbers in the stream, their order keys if the window has any, and each column's values.
#[derive(Default)]
pub(super) struct Rows {
    pub numbers: Vec<usize>,
    pub keys: Vec<i64>,
    pub fields: Vec<Field>,
}

impl Rows {
    pub fn make_fields(&mut self, count: usize) -> Result<()> {
        let missing = self.fields.len()..count;
        memory::extend(&mut self.fields, missing.map(|_| Field::default()))
    }

    fn copy_of(&self, rows: Range<usize>) -> Result<Self> {
        let mut copy = Self::default();
        if !rows.is_empty() {
            copy.append(self, rows)?;
        }
        Ok(copy)
    }

    fn truncate(&mut self, len: usize) {
        self.numbers.truncate(len);
        self.keys.truncate(len);
        for field in &mut self.fields {
            field.bytes.truncate(len * field.size);
            field.valid.truncate(len);
        }
    }

    pub fn append(&mut self, other: &Self, rows: Range<usize>) -> Result<()> {
        memory::extend_from_slice(&mut self.numbers, &other.numbers[rows.clone()])?;
        memory::extend_from_slice(&mut self.keys, other.keys.get(rows.clone()).unwrap_or_default())?;
        self.make_fields(other.fields.len())?;
        for (own, field) in self.fields.iter_mut().zip(&other.fields) {
            let size = field.size;
            own.size = size;
            memory::extend_from_slice(&mut own.bytes, &field.bytes[rows.start * size..rows.end * size])?;
            memory::extend_from_slice(&mut own.valid, &field.valid[rows.clone()])?;
        }
        Ok(())
    }
}

/// One group's rows. A batch is taken in two steps, `offer` and `accept`, so that it can be refused in between and
/// leave no trace.
#[derive(Default)]
pub(super) struct Carried {
    rows: Rows,
    /// Any rows from this one on have only been offered.
    accepted: usize,
    /// The rows before this one have been computed, and are held only for later windows.
    pending: usize,
}

impl Carried {
    /// The number of the row at `place`, if its key comes before this group's last.
    pub fn unsorted_row(&self, batch: &Arranged, place: usize) -> Option<usize> {
        (self.rows.keys.get(self.accepted.checked_sub(1)?)? > batch.keys().get(place)?).then(|| batch.number(place))
    }

    /// Appends some of a batch's rows. If any windows are then complete, it hands the rows to `chunk`, and gives what
    /// is to be carried afterwards. What has been accepted so far is unchanged.
    pub fn offer(
        &mut self,
        batch: &Arranged,
        places: Range<usize>,
        edges: &Edges,
        chunk: &mut Chunk,
    ) -> Result<Option<Self>> {
        self.rows.truncate(self.accepted);
        batch.append_to(&mut self.rows, places)?;
        let piece = edges.over(self.rows.numbers.len(), &self.rows.keys);
        let ready = piece.first_incomplete(self.pending);
        if ready == self.pending {
            return Ok(None);
        }
        let needed = piece.first_needed(ready);
        let (left, accepted) =
            (self.rows.copy_of(needed..self.rows.numbers.len())?, self.rows.copy_of(0..self.accepted)?);
        chunk.add(std::mem::replace(&mut self.rows, accepted), self.pending..ready)?;
        Ok(Some(Self { rows: left, accepted: 0, pending: ready - needed }))
    }

    /// Makes the last offer final. `left` is what `offer` gave.
    pub fn accept(&mut self, left: Option<Self>) {
        if let Some(left) = left {
            *self = left;
        }
        self.accepted = self.rows.numbers.len();
    }

    /// Hands `chunk` the rows that were waiting for later ones.
    pub fn finish(mut self, chunk: &mut Chunk) -> Result<()> {
        self.rows.truncate(self.accepted);
        if self.pending < self.accepted { chunk.add(self.rows, self.pending..self.accepted) } else { Ok(()) }
    }
}
