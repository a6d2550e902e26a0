//! Arranges a batch so that each group's rows are together. A row's index in that order is its *place*.

use std::ops::Range;
use std::slice::from_raw_parts;
use std::sync::Arc;

use super::carried::Rows;
use crate::buffer::Buffer;
use crate::column::Validity;
use crate::host::memory;
use crate::windows::Resolved;
use crate::{AnyCall, AnyColumn, Error, Groups, Result};

/// An arranged batch. All its memory is on the host.
pub(super) struct Arranged {
    columns: Vec<(AnyColumn, Validity)>,
    window: Arc<Resolved>,
    sources: Option<Buffer>,
    /// The number in the stream of the batch's first row.
    first_number: usize,
}

impl Arranged {
    pub fn new(batch: &AnyCall, first_number: usize) -> Result<Self> {
        let (first, mut windows) = batch.resolve()?;
        if first.device.ordinal().is_some() {
            return Err(Error::BadArgument(
                "a stream takes batches on the CPU, and moves them to its own device".into(),
            ));
        }
        let window = windows.swap_remove(0);
        let arranged = |column: &AnyColumn| {
            let column = Groups::arrange(window.groups.as_ref(), column)?;
            column.read_validity(column.host_bytes()).map(|validity| (column, validity))
        };
        let columns = batch.columns().map(|(_, column)| arranged(column)).collect::<Result<_>>()?;
        let sources = Groups::sources(window.groups.as_ref(), &first.device)?;
        Ok(Self { columns, window, sources, first_number })
    }

    pub fn len(&self) -> usize {
        self.columns[0].0.len
    }

    /// # Safety
    /// `table` is on the host, and holds a `T` for each of the batch's rows.
    unsafe fn table<'a, T>(&self, table: Option<&'a Buffer>) -> &'a [T] {
        // SAFETY: the table holds that many values. An empty one is left alone, since its pointer need not be aligned.
        table
            .filter(|_| self.len() > 0)
            .map_or(&[], |table| unsafe { from_raw_parts(table.pointer.cast(), self.len()) })
    }

    /// The batch's row at each place, or nothing if no row has moved.
    fn sources(&self) -> &[usize] {
        // SAFETY: the groups were checked to be on the CPU with the batch's rows, and have a source for each.
        unsafe { self.table(self.sources.as_ref()) }
    }

    /// The order key at each place, or nothing if the window has none.
    pub fn keys(&self) -> &[i64] {
        // SAFETY: the order was checked to be on the CPU with the batch's rows, and has an `i64` for each.
        unsafe { self.table(self.window.keys.as_ref()) }
    }

    /// The index that the row at `place` had in the batch.
    pub fn batch_row(&self, place: usize) -> usize {
        self.sources().get(place).copied().unwrap_or(place)
    }

    /// The row's number in the stream.
    pub fn number(&self, place: usize) -> usize {
        self.first_number + self.batch_row(place)
    }

    /// The places of each group.
    pub fn groups(&self) -> impl Iterator<Item = Range<usize>> {
        let (starts, rows) = (Groups::starts(self.window.groups.as_ref()), self.len());
        // SAFETY: the groups were checked to have this batch's rows, on the CPU, and `place` is one of those rows.
        let group_at = move |place: usize| (place < rows).then(|| unsafe { starts.around(place, rows) });
        std::iter::successors(group_at(0), move |group| group_at(group.end))
    }

    /// Copies some places, of which there is at least one, to the end of `rows`.
    pub fn append_to(&self, rows: &mut Rows, places: Range<usize>) -> Result<()> {
        match self.sources().get(places.clone()) {
            Some(sources) => memory::extend(&mut rows.numbers, sources.iter().map(|row| self.first_number + row))?,
            None => {
                memory::extend(&mut rows.numbers, self.first_number + places.start..self.first_number + places.end)?
            }
        }
        memory::extend_from_slice(&mut rows.keys, self.keys().get(places.clone()).unwrap_or_default())?;
        rows.make_fields(self.columns.len())?;
        for (field, (column, validity)) in rows.fields.iter_mut().zip(&self.columns) {
            let size = column.element.size();
            field.size = size;
            memory::extend_from_slice(&mut field.bytes, &column.host_bytes()[places.start * size..places.end * size])?;
            validity.append_to(&mut field.valid, places.clone())?;
        }
        Ok(())
    }
}
