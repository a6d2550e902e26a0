//! Gives each distinct group key a *label*: a number from 0, in order of first appearance.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;

use crate::buffer::Buffer;
use crate::column::Nulls;
use crate::host::{interrupt, memory};
use crate::{AnyColumn, Device, Element, Result};

/// The rows between checks for an interruption.
const PIECE: usize = 4096;

/// The keys so far, with their labels.
pub(super) struct Known<K>(HashMap<K, usize>);

impl<K: Hash + Eq> Known<K> {
    pub fn new() -> Self {
        Self(HashMap::default())
    }

    #[inline]
    fn label(&mut self, key: K) -> Result<usize> {
        if self.0.len() == self.0.capacity() {
            memory::reserve_entries(&mut self.0, 1)?;
        }
        Ok(self.label_with_room(key))
    }

    /// Room must have been made for a new key.
    #[inline]
    fn label_with_room(&mut self, key: K) -> usize {
        let next = self.0.len();
        *self.0.entry(key).or_insert(next)
    }
}

#[cfg(feature = "arrow")]
impl Known<Vec<u8>> {
    /// Copies the key only if it is new.
    pub fn label_bytes(&mut self, key: &[u8]) -> Result<usize> {
        if let Some(&label) = self.0.get(key) {
            return Ok(label);
        }
        let mut copy = Vec::new();
        memory::extend_from_slice(&mut copy, key)?;
        self.label(copy)
    }
}

pub(super) fn labels<K: Hash + Eq>(keys: impl IntoIterator<Item = K>) -> Result<Vec<usize>> {
    let (mut known, keys) = (Known::new(), keys.into_iter());
    let mut labels = memory::with_capacity(keys.size_hint().0)?;
    for key in keys {
        if labels.len().is_multiple_of(PIECE) {
            interrupt::check()?;
        }
        memory::push(&mut labels, known.label(key)?)?;
    }
    Ok(labels)
}

/// The labels as a column of keys.
pub(super) fn as_column(device: &Device, mut labels: Vec<usize>) -> Result<AnyColumn> {
    let (rows, pointer) = (labels.len(), labels.as_mut_ptr().cast());
    let values = Buffer { pointer, owner: Arc::new(labels) };
    AnyColumn::new(&Device::cpu(), i64::TYPE, rows, values, Nulls::None).to_device(device)
}

/// Labels a column's keys by their bits, which for every type but the floats are equal only if the keys are. Keys of
/// one or two bytes are small enough already.
pub(super) fn label_column(keys: &AnyColumn) -> Result<AnyColumn> {
    fn by_bits<T: Element + Hash + Eq>(keys: &AnyColumn) -> Result<Vec<usize>> {
        let (keys, validity) = keys.read::<T>()?;
        labels(keys.into_iter().enumerate().map(|(row, key)| validity.at(row).then_some(key)))
    }
    let labels = match keys.element.size() {
        4 => by_bits::<u32>(keys)?,
        8 => {
            let (mut words, validity) = keys.read::<usize>()?;
            label_in_place(&mut words, |row| validity.at(row)).map(|()| words)?
        }
        16 => by_bits::<u128>(keys)?,
        _ => return Ok(keys.clone()),
    };
    as_column(&keys.device, labels)
}

/// Writes each key's label over it, which halves the memory that is needed. All null keys get one label.
fn label_in_place(keys: &mut [usize], is_valid: impl Fn(usize) -> bool) -> Result<()> {
    let mut known = Known::new();
    for (index, piece) in keys.chunks_mut(PIECE).enumerate() {
        interrupt::check()?;
        // Making room first takes the check out of the loop, so that several rows' lookups can wait for memory at once.
        memory::reserve_entries(&mut known.0, piece.len())?;
        for (row, key) in (index * PIECE..).zip(piece) {
            *key = known.label_with_room(is_valid(row).then_some(*key));
        }
    }
    Ok(())
}
