//! Finds the groups of a column's rows, once for any number of calls.
//!
//! Kernels need each group's rows to be together. If they are not, calls work on a copy in which they are, and a row's
//! index in that copy is its *place*.

use std::fmt;
use std::hash::Hash;
use std::sync::Arc;

use rolling_kernels::{GroupStarts, GroupTables, LinkStarts, MarkStarts};

use super::labels::{label_in_place, labels};
use crate::buffer::{Buffer, bytes_of};
use crate::host::{interrupt, memory};
use crate::{AnyColumn, Device, Element, Error, Result};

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
    pub sources: Buffer,
    /// The place of each input row.
    pub places: Buffer,
}

impl Groups {
    /// Groups by a column of integers, `bool`s, dates or timestamps. Sorted keys never leave their device.
    pub fn new(keys: &impl AsRef<AnyColumn>) -> Result<Self> {
        let keys = keys.as_ref();
        check_key_type(keys)?;
        if keys.element.size() <= 8 {
            let (device, rows) = (&keys.device, keys.len);
            let starts = device.allocate(GroupTables::bytes(rows))?;
            let tables = GroupTables { base: starts.pointer, rows };
            // SAFETY: the tables are new, and sized for these keys.
            let found = unsafe { device.run_task(MarkStarts { keys: keys.as_keys(false), tables }) }?;
            // Keys that never rise, or never fall, have all their equal values together.
            if found[MarkStarts::RISES] == 0 || found[MarkStarts::FALLS] == 0 {
                return Self::link(device, rows, starts, None);
            }
        }
        Self::from_labels(&keys.device, column_labels(keys)?)
    }

    /// Groups by several columns at once.
    pub fn by(columns: &[&AnyColumn]) -> Result<Self> {
        let [first, rest @ ..] = columns else {
            return Err(Error::BadArgument("groups need at least one key column".into()));
        };
        if rest.is_empty() {
            return Self::new(first);
        }
        let mut combined = column_labels(first)?;
        for (index, column) in rest.iter().enumerate() {
            first.admit(&column.device, column.len, || format!("key column {}", index + 2))?;
            combined = labels(combined.into_iter().zip(column_labels(column)?))?;
        }
        Self::from_labels(&first.device, combined)
    }

    /// Groups by any keys on the host: strings, `Option`s, or tuples for several columns.
    pub fn from_keys<K: Hash + Eq>(device: &Device, keys: impl IntoIterator<Item = K>) -> Result<Self> {
        Self::from_labels(device, labels(keys)?)
    }

    /// Sorts the rows by label, with a counting sort. The labels count up from 0 in order of first appearance.
    pub(super) fn from_labels(device: &Device, mut labels: Vec<usize>) -> Result<Self> {
        let (rows, mut count, mut is_sorted) = (labels.len(), 0, true);
        interrupt::in_pieces(rows, |piece| {
            for &label in &labels[piece] {
                count = count.max(label + 1);
                is_sorted &= label + 1 == count;
            }
        })?;
        let mut next_place = memory::from_fn(count, |_| 0)?;
        interrupt::in_pieces(rows, |piece| labels[piece].iter().for_each(|&label| next_place[label] += 1))?;
        let mut start = 0;
        let starts = memory::from_fn(count, |label| {
            start += std::mem::replace(&mut next_place[label], start);
            next_place[label]
        })?;

        let mut permutation = None;
        if !is_sorted {
            let mut sources = memory::from_fn(rows, |_| 0)?;
            interrupt::in_pieces(rows, |piece| {
                for (row, label) in piece.clone().zip(&mut labels[piece]) {
                    let place = next_place[*label];
                    next_place[*label] += 1;
                    (sources[place], *label) = (row, place);
                }
            })?;
            permutation = Some(Permutation {
                sources: device.store(bytes_of(&sources))?,
                places: device.store(bytes_of(&labels))?,
            });
        }
        Self::from_starts(device, &starts, rows, permutation)
    }

    /// `firsts` has the first place of each group, starting with 0.
    pub(crate) fn from_starts(
        device: &Device,
        firsts: &[usize],
        rows: usize,
        permutation: Option<Permutation>,
    ) -> Result<Self> {
        let mut words = memory::from_fn(rows / 64 + 1, |_| 0u64)?;
        firsts.iter().chain([&rows]).for_each(|first| words[first / 64] |= 1 << (first % 64));
        let starts = device.allocate(GroupTables::bytes(rows))?;
        // SAFETY: the tables are new, and begin with these words.
        unsafe { device.write(bytes_of(&words), starts.pointer) }?;
        Self::link(device, rows, starts, permutation)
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

    /// Gives `column` with each group's rows together, and a pointer to the input row at each place, which is null if
    /// no row has moved. The caller must wait for the column's device before it drops the column or the groups.
    pub(crate) fn arrange(groups: Option<&Self>, column: &AnyColumn) -> Result<(AnyColumn, *const usize)> {
        groups.map_or(Ok(()), |groups| groups.check_against(column))?;
        match Self::permutation(groups) {
            Some(Permutation { sources, .. }) => {
                // SAFETY: the column was just checked to be on the permutation's device, and to have as many rows.
                Ok((unsafe { column.gather(&column.device, sources, column.len) }?, sources.pointer.cast()))
            }
            None => Ok((column.clone(), std::ptr::null())),
        }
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

/// Labels the keys by their bits, which for every type but the floats are equal only if the keys are.
fn column_labels(keys: &AnyColumn) -> Result<Vec<usize>> {
    fn by_bits<T: Element + Hash + Eq>(keys: &AnyColumn) -> Result<Vec<usize>> {
        let (keys, validity) = keys.read::<T>()?;
        labels(keys.into_iter().enumerate().map(|(row, key)| validity.at(row).then_some(key)))
    }
    check_key_type(keys)?;
    match keys.element.size() {
        1 => by_bits::<u8>(keys),
        2 => by_bits::<u16>(keys),
        4 => by_bits::<u32>(keys),
        size if size == size_of::<usize>() => {
            let (mut words, validity) = keys.read::<usize>()?;
            label_in_place(&mut words, |row| validity.at(row)).map(|()| words)
        }
        8 => by_bits::<u64>(keys),
        _ => by_bits::<u128>(keys),
    }
}

impl fmt::Debug for Groups {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Groups({} rows on {})", self.0.rows, self.0.device)
    }
}
