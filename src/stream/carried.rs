//! The rows that a stream holds for one group.

use std::ops::Range;

use rolling_core::engine::{Cursor, Edge, Extent, Frame};

use super::chunk::Chunk;
use crate::column::Nulls;
use crate::engine::Request;
use crate::{AnyColumn, ElementType, Error, Groups, Result};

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

/// A batch with each group's rows together.
pub(super) struct Arranged {
    rows: Rows,
    first_number: usize,
    groups: Option<Groups>,
}

impl Arranged {
    pub fn new(request: &Request, first_number: usize) -> Result<Self> {
        let (first, windows) = request.resolve()?;
        if first.device.ordinal().is_some() {
            return Err(Error::BadArgument(
                "a stream takes batches on the CPU, and moves them to its own device".into(),
            ));
        }
        let (window, cpu) = (&windows[0], &first.device);
        // SAFETY: the permutation and the keys have an entry for each of the batch's rows.
        let (sources, keys) = unsafe {
            let sources = Groups::permutation(window.groups.as_ref())
                .map(|moved| cpu.read::<usize>(moved.sources.pointer, first.len));
            (sources.transpose()?, window.keys.as_ref().map(|keys| cpu.read(keys.pointer, first.len)).transpose()?)
        };
        let mut numbers = sources.unwrap_or_else(|| (0..first.len).collect());
        numbers.iter_mut().for_each(|number| *number += first_number);
        let fields = request.columns().map(|(_, column)| field(&Groups::arrange(window.groups.as_ref(), column)?.0));
        let rows = Rows { numbers, keys: keys.unwrap_or_default(), fields: fields.collect::<Result<_>>()? };
        Ok(Self { rows, first_number, groups: window.groups.clone() })
    }

    pub fn len(&self) -> usize {
        self.rows.numbers.len()
    }

    pub fn batch_row(&self, place: usize) -> usize {
        self.rows.numbers[place] - self.first_number
    }

    /// The places of each group.
    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        let (starts, rows) = (Groups::starts(self.groups.as_ref()), self.len());
        // SAFETY: the groups are this batch's, on the CPU.
        let run_at = move |place: usize| (place < rows).then(|| unsafe { starts.around(place, rows) });
        std::iter::successors(run_at(0), move |run| run_at(run.end))
    }
}

fn field(column: &AnyColumn) -> Result<Field> {
    // SAFETY: the column has these bytes.
    let bytes: Vec<u8> = unsafe { column.device.read(column.values.pointer, column.len * column.element.size()) }?;
    let valid = match (&column.nulls, column.element) {
        (Nulls::None, _) => vec![true; column.len],
        (Nulls::Nan, ElementType::F32) => {
            bytes.as_chunks().0.iter().map(|value| !f32::from_ne_bytes(*value).is_nan()).collect()
        }
        (Nulls::Nan, _) => bytes.as_chunks().0.iter().map(|value| !f64::from_ne_bytes(*value).is_nan()).collect(),
        (Nulls::Bitmap(..), _) => {
            let validity = column.read_validity()?;
            (0..column.len).map(|row| validity.at(row, true)).collect()
        }
    };
    Ok(Field { bytes, valid })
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
        (self.rows.keys.last()? > batch.rows.keys.get(place)?).then(|| batch.rows.numbers[place])
    }

    pub fn append(&mut self, batch: &Arranged, places: Range<usize>) {
        self.rows.append(&batch.rows, places);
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
