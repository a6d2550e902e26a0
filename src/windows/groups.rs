//! Finds the groups of a column's rows, once for any number of calls.
//!
//! Kernels need each group's rows to be together. If they are not, calls work on a copy in which they are, and a row's
//! index in that copy is its *place*.

use std::fmt;
use std::hash::Hash;
use std::sync::Arc;

use rolling_kernels::{GroupStarts, GroupTables, LinkStarts, MarkEvery, MarkStarts, Matrix};

use super::labels::{as_column, label_column, labels};
use super::sort::{Sorted, sort};
use crate::buffer::{Buffer, bytes_of};
use crate::column::Picks;
use crate::host::memory;
use crate::{AnyColumn, Device, Error, Result};

/// No device has the memory for a column with more rows.
const MAX_ROWS: usize = 1 << 48;

/// Which rows belong together. Rows with equal keys need not be adjacent, and null is a key like any other.
/// It is cheap to clone.
#[derive(Clone)]
pub struct Groups(Arc<Tables>);

struct Tables {
    device: Device,
    rows: usize,
    /// The `GroupTables` that mark the place at which each group starts.
    starts: Buffer,
    /// `None` if each group's rows are together already.
    permutation: Option<Permutation>,
}

/// Brings each group's rows together, in their own order.
#[derive(Clone)]
pub(crate) struct Permutation {
    /// The input row at each place.
    pub sources: Picks,
    /// The place of each input row.
    pub places: Picks,
}

impl Groups {
    /// Groups by a column of integers, `bool`s, dates or timestamps.
    pub fn new(keys: &impl AsRef<AnyColumn>) -> Result<Self> {
        Self::by(&[keys.as_ref()])
    }

    /// Groups by several such columns at once.
    pub fn by(columns: &[&AnyColumn]) -> Result<Self> {
        let first = columns.first().ok_or_else(|| Error::BadArgument("groups need at least one key column".into()))?;
        let (device, rows, mut narrow) = (&first.device, first.len, Vec::new());
        for (index, &column) in columns.iter().enumerate() {
            check_key_type(column)?;
            first.admit(&column.device, column.len, || format!("key column {}", index + 1))?;
            let column = AnyColumn { device: device.clone(), ..column.clone() };
            narrow.push(if column.element.size() <= 8 { column } else { label_column(&column)? });
        }
        let starts = device.allocate(GroupTables::bytes(rows))?;
        let (tables, mut may_interleave) = (GroupTables { base: starts.pointer, rows }, false);
        for (index, keys) in narrow.iter().enumerate() {
            // SAFETY: the tables are sized for these keys, and the first column sets all their marks.
            let found = unsafe { device.run_task(MarkStarts { keys: keys.as_keys(false), tables, adds: index > 0 }) }?;
            // Keys that never rise, or never fall, have all their equal values together.
            may_interleave |= found[MarkStarts::RISES] > 0 && found[MarkStarts::FALLS] > 0;
        }
        // A sort that fails may have queued work that reads the keys.
        let sorted = may_interleave.then(|| sort(device, &narrow).inspect_err(|_| _ = device.wait()));
        match sorted.transpose()?.flatten() {
            None => Self::link(device, rows, starts, None),
            Some(Sorted { sources, places, starts }) => {
                let moved = Permutation { sources: Picks::Listed(sources), places: Picks::Listed(places) };
                Self::link(device, rows, starts, Some(moved))
            }
        }
    }

    /// Groups by any keys on the host: strings, `Option`s, or tuples for several columns.
    pub fn from_keys<K: Hash + Eq>(device: &Device, keys: impl IntoIterator<Item = K>) -> Result<Self> {
        Self::new(&as_column(device, labels(keys)?)?)
    }

    /// A group for each row of a matrix that is stored row by row, as C and NumPy store one. `shape` is its numbers of
    /// rows and of columns.
    pub fn matrix_rows(device: &Device, shape: [usize; 2]) -> Result<Self> {
        let matrix = checked_matrix(shape)?;
        Self::of_equal_size(device, matrix.rows(), matrix.width, None)
    }

    /// A group for each column of such a matrix.
    pub fn matrix_columns(device: &Device, shape: [usize; 2]) -> Result<Self> {
        let matrix = checked_matrix(shape)?;
        let moved = Permutation { sources: Picks::Transposed(matrix), places: Picks::Transposed(matrix.transposed()) };
        Self::of_equal_size(
            device,
            matrix.rows(),
            matrix.lines,
            (matrix.lines > 1 && matrix.width > 1).then_some(moved),
        )
    }

    /// The same groups, for columns that have been through [`to_group_order`](crate::Column::to_group_order). Calls
    /// over them move no rows.
    pub fn arranged(&self) -> Self {
        let Tables { device, rows, starts, .. } = &*self.0;
        Self(Arc::new(Tables { device: device.clone(), rows: *rows, starts: starts.clone(), permutation: None }))
    }

    fn of_equal_size(device: &Device, rows: usize, size: usize, permutation: Option<Permutation>) -> Result<Self> {
        let starts = device.allocate(GroupTables::bytes(rows))?;
        let tables = GroupTables { base: starts.pointer, rows };
        // SAFETY: the tables are new, and are freed in the order of the device's stream.
        unsafe { device.enqueue_task(MarkEvery { period: size.max(1), tables }) }?;
        Self::link(device, rows, starts, permutation)
    }

    /// `firsts` has the first row of each group, starting with 0.
    pub(crate) fn from_starts(device: &Device, firsts: &[usize], rows: usize) -> Result<Self> {
        let mut words = memory::from_fn(rows / 64 + 1, |_| 0u64)?;
        firsts.iter().chain([&rows]).for_each(|first| words[first / 64] |= 1 << (first % 64));
        let starts = device.allocate(GroupTables::bytes(rows))?;
        // SAFETY: the tables are new, and begin with these words.
        unsafe { device.write(bytes_of(&words), starts.pointer) }?;
        Self::link(device, rows, starts, None)
    }

    /// Builds the rest of the tables, given their bitmap of starts.
    fn link(device: &Device, rows: usize, starts: Buffer, permutation: Option<Permutation>) -> Result<Self> {
        // SAFETY: the starts are marked, with a bit for the first row and one past the last.
        unsafe { device.enqueue_task(LinkStarts(GroupTables { base: starts.pointer, rows })) }?;
        device.wait()?;
        Ok(Self(Arc::new(Tables { device: device.clone(), rows, starts, permutation })))
    }

    pub(crate) fn check_against(&self, column: &AnyColumn) -> Result<()> {
        column.admit(&self.0.device, self.0.rows, || "the group keys' column".into())
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn permutation(groups: Option<&Self>) -> Option<&Permutation> {
        groups?.0.permutation.as_ref()
    }

    pub(crate) fn starts(groups: Option<&Self>) -> GroupStarts {
        groups.map_or(GroupStarts::NONE, |groups| {
            GroupTables { base: groups.0.starts.pointer, rows: groups.0.rows }.level(0)
        })
    }

    /// Queues a copy of `column` with each group's rows together, if they are not. The caller must wait for the column's
    /// device before it drops the column or the groups.
    pub(crate) fn arrange(groups: Option<&Self>, column: &AnyColumn) -> Result<AnyColumn> {
        groups.map_or(Ok(column.clone()), |groups| groups.enqueue_copy(column, |moved| &moved.sources))
    }

    /// Lists the input row at each place, if any row has moved. `device` has admitted the groups.
    pub(crate) fn sources(groups: Option<&Self>, device: &Device) -> Result<Option<Buffer>> {
        Self::permutation(groups).map(|moved| moved.sources.list(device)).transpose()
    }

    /// Moves a column's rows in one of the permutation's two directions, and waits.
    pub(crate) fn reorder(&self, column: &AnyColumn, direction: fn(&Permutation) -> &Picks) -> Result<AnyColumn> {
        let copy = self.enqueue_copy(column, direction);
        column.device.wait().and(copy)
    }

    fn enqueue_copy(&self, column: &AnyColumn, direction: fn(&Permutation) -> &Picks) -> Result<AnyColumn> {
        self.check_against(column)?;
        let Some(moved) = &self.0.permutation else { return Ok(column.clone()) };
        // SAFETY: the column was just checked to be on the permutation's device, and to have as many rows.
        unsafe { column.gather(&column.device, direction(moved), column.len) }
    }
}

fn checked_matrix([lines, width]: [usize; 2]) -> Result<Matrix> {
    match lines.saturating_mul(width) {
        0 => Ok(Matrix { lines: 0, width: 0 }),
        1..=MAX_ROWS => Ok(Matrix { lines, width }),
        rows => Err(Error::TooLarge { what: "a matrix", limit: MAX_ROWS, rows }),
    }
}

fn check_key_type(keys: &AnyColumn) -> Result<()> {
    let wrong = || Error::WrongType {
        what: "the group keys' column".into(),
        expected: "a type other than a float".into(),
        found: keys.element,
    };
    if keys.element.is_float() { Err(wrong()) } else { Ok(()) }
}

impl fmt::Debug for Groups {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Groups({} rows on {})", self.0.rows, self.0.device)
    }
}
