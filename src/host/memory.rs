//! Grows vectors and maps whose size depends on the input. The standard methods abort the process when memory runs
//! out, and these give an error instead.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash};

use super::interrupt;
use crate::{Error, Result};

#[cold]
fn no_room_for<T>(count: usize) -> Error {
    Error::OutOfMemory { bytes: count.saturating_mul(size_of::<T>()) }
}

/// Makes room for `more` items, so that adding them cannot fail.
pub(crate) fn reserve<T>(list: &mut Vec<T>, more: usize) -> Result<()> {
    list.try_reserve(more).map_err(|_| no_room_for::<T>(more.max(list.capacity())))
}

/// Makes room for `more` entries, so that adding them cannot fail.
pub(crate) fn reserve_entries<K: Hash + Eq, V>(map: &mut HashMap<K, V, impl BuildHasher>, more: usize) -> Result<()> {
    map.try_reserve(more).map_err(|_| no_room_for::<(K, V)>(more.max(map.capacity())))
}

pub(crate) fn with_capacity<T>(count: usize) -> Result<Vec<T>> {
    let mut list = Vec::new();
    list.try_reserve_exact(count).map_err(|_| no_room_for::<T>(count))?;
    Ok(list)
}

#[inline]
pub(crate) fn push<T>(list: &mut Vec<T>, item: T) -> Result<()> {
    if list.len() == list.capacity() {
        reserve(list, 1)?;
    }
    list.push(item);
    Ok(())
}

pub(crate) fn extend_from_slice<T: Copy>(list: &mut Vec<T>, items: &[T]) -> Result<()> {
    reserve(list, items.len()).map(|()| list.extend_from_slice(items))
}

pub(crate) fn extend<T>(list: &mut Vec<T>, items: impl ExactSizeIterator<Item = T>) -> Result<()> {
    reserve(list, items.len()).map(|()| list.extend(items))
}

/// A vector of `item(0)`, `item(1)` and so on. Making it can be interrupted.
pub(crate) fn from_fn<T>(count: usize, mut item: impl FnMut(usize) -> T) -> Result<Vec<T>> {
    let mut list = with_capacity(count)?;
    interrupt::in_pieces(count, |piece| list.extend(piece.map(&mut item)))?;
    Ok(list)
}

/// A vector of the items, or the first error among them.
pub(crate) fn collect<T>(items: impl Iterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut list = with_capacity(items.size_hint().0)?;
    for item in items {
        push(&mut list, item?)?;
    }
    Ok(list)
}
