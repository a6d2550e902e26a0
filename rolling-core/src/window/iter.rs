//! Iterators over a window.

use core::iter::{self, FusedIterator};
use core::marker::PhantomData;
use core::ops::{Range, RangeFrom, RangeInclusive};

use super::{Source, Stored, Window};
use crate::Masked;

/// Every row of a window. See [`Window::iter`].
#[derive(Clone)]
pub struct Iter<'a, T, S = Stored<'a, T>> {
    source: S,
    /// Always within the source's rows.
    left: Range<usize>,
    values: PhantomData<(&'a (), T)>,
}

impl<'a, T: Copy, S: Source<Value = T>> Iter<'a, T, S> {
    #[inline(always)]
    pub(super) fn new(window: Window<'a, T, S>) -> Self {
        Self { source: window.source, left: 0..window.len(), values: PhantomData }
    }

    /// The indices of the rows that are left.
    #[doc(hidden)]
    #[inline(always)]
    pub fn unvisited(self) -> Range<usize> {
        self.left
    }
}

impl<T: Copy, S: Source<Value = T>> Iterator for Iter<'_, T, S> {
    type Item = Masked<T>;

    #[inline(always)]
    fn next(&mut self) -> Option<Masked<T>> {
        // This avoids `?` and `map`, since the GPU's compiler does not turn nested `Option`s back into branches.
        if self.left.is_empty() {
            return None;
        }
        self.left.start += 1;
        // SAFETY: the index was in `left`, which is within the source's rows.
        Some(unsafe { self.source.at(self.left.start - 1) })
    }

    #[inline(always)]
    fn fold<B, F: FnMut(B, Masked<T>) -> B>(self, mut total: B, mut f: F) -> B {
        let Self { source, left: Range { mut start, end }, .. } = self;
        while start < end {
            let stop = if source.has_nulls() { end.min(start + 32) } else { end };
            // SAFETY: these rows were in `left`, which is within the source's rows, and only valid ones are read.
            unsafe {
                let mut valid = source.validity(start, end);
                for index in start..stop {
                    total = f(
                        total,
                        if !source.has_nulls() || valid & 1 != 0 {
                            Masked::new(source.value(index))
                        } else {
                            Masked::null()
                        },
                    );
                    valid >>= 1;
                }
            }
            start = stop;
        }
        total
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.left.size_hint()
    }
}

impl<T: Copy, S: Source<Value = T>> DoubleEndedIterator for Iter<'_, T, S> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<Masked<T>> {
        let index = self.left.next_back()?;
        // SAFETY: the index was in `left`, which is within the source's rows.
        Some(unsafe { self.source.at(index) })
    }
}

impl<T: Copy, S: Source<Value = T>> ExactSizeIterator for Iter<'_, T, S> {}

impl<T: Copy, S: Source<Value = T>> FusedIterator for Iter<'_, T, S> {}

/// The values of a window that are not null. See [`Window::valid`].
#[derive(Clone)]
pub struct Valid<'a, T, S = Stored<'a, T>> {
    rows: Iter<'a, T, S>,
    /// A bit for each valid row that is still to be yielded, among the 32 rows before `unread`.
    ahead: u32,
    /// The first row whose validity has not been loaded.
    unread: usize,
}

impl<'a, T: Copy, S: Source<Value = T>> Valid<'a, T, S> {
    #[inline(always)]
    pub(super) fn new(window: Window<'a, T, S>) -> Self {
        Self { rows: window.iter(), ahead: 0, unread: 0 }
    }

    /// The indices of some rows whose values are those that are left.
    #[doc(hidden)]
    #[inline(always)]
    pub fn unvisited(self) -> Range<usize> {
        self.rows.unvisited()
    }

    /// Like [`Iterator::zip`], but it refuses another window's rows at compile time: each side would skip its own
    /// nulls, and the rows would drift apart. Use [`Window::zip`] for that.
    #[inline(always)]
    pub fn zip<U: IntoIterator + Unpaired>(self, other: U) -> iter::Zip<Self, U::IntoIter> {
        Iterator::zip(self, other)
    }
}

impl<T: Copy, S: Source<Value = T>> Iterator for Valid<'_, T, S> {
    type Item = T;

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        let Iter { source, left, .. } = &mut self.rows;
        let mut index = left.start;
        if source.has_nulls() {
            while self.ahead == 0 {
                if self.unread >= left.end {
                    return None;
                }
                // SAFETY: that row is in `left`.
                (self.ahead, self.unread) = (unsafe { source.validity(self.unread, left.end) }, self.unread + 32);
            }
            index = self.unread - 32 + self.ahead.trailing_zeros() as usize;
            self.ahead &= self.ahead - 1;
        } else if index >= left.end {
            return None;
        }
        left.start = index + 1;
        // SAFETY: the row was in `left`, and is valid.
        Some(unsafe { source.value(index) })
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, Some(self.rows.len()))
    }

    #[inline(always)]
    fn fold<B, F: FnMut(B, T) -> B>(self, init: B, f: F) -> B {
        self.rows.filter_map(Masked::get).fold(init, f)
    }
}

impl<T: Copy, S: Source<Value = T>> DoubleEndedIterator for Valid<'_, T, S> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<T> {
        (self.ahead, self.unread) = (0, self.rows.left.start);
        self.rows.by_ref().rev().find_map(Masked::get)
    }
}

impl<T: Copy, S: Source<Value = T>> FusedIterator for Valid<'_, T, S> {}

/// A sequence that is not a window's rows, such as a slice or a range. See [`Valid::zip`].
#[diagnostic::on_unimplemented(
    message = "`valid()` skips nulls, so zipping it with `{Self}` would not keep rows paired",
    label = "write `x.zip(y).valid()` to walk the rows that are valid in both"
)]
pub trait Unpaired {}

impl<T> Unpaired for &[T] {}
impl<T, const N: usize> Unpaired for [T; N] {}
impl<T, const N: usize> Unpaired for &[T; N] {}
impl<T> Unpaired for core::slice::Iter<'_, T> {}
impl<T> Unpaired for core::slice::IterMut<'_, T> {}
impl<T> Unpaired for Range<T> {}
impl<T> Unpaired for RangeFrom<T> {}
impl<T> Unpaired for RangeInclusive<T> {}
impl<T> Unpaired for iter::Repeat<T> {}
impl<T, F> Unpaired for iter::Successors<T, F> {}
impl<I: Unpaired, F> Unpaired for iter::Map<I, F> {}

macro_rules! adaptors {
    ($($name:ident),*) => {$(impl<I: Unpaired> Unpaired for iter::$name<I> {})*};
}
adaptors!(Cloned, Copied, Cycle, Enumerate, Rev, Skip, StepBy, Take);
