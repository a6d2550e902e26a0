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

    #[inline(always)]
    fn take_row(&mut self, choose: impl FnOnce(&mut Range<usize>) -> Option<usize>) -> Option<Masked<T>> {
        let index = choose(&mut self.left)?;
        // SAFETY: the index came out of `left`.
        Some(unsafe { self.source.at(index) })
    }
}

impl<T: Copy, S: Source<Value = T>> Iterator for Iter<'_, T, S> {
    type Item = Masked<T>;

    #[inline(always)]
    fn next(&mut self) -> Option<Masked<T>> {
        self.take_row(Range::next)
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.left.size_hint()
    }
}

impl<T: Copy, S: Source<Value = T>> DoubleEndedIterator for Iter<'_, T, S> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<Masked<T>> {
        self.take_row(Range::next_back)
    }
}

impl<T: Copy, S: Source<Value = T>> ExactSizeIterator for Iter<'_, T, S> {}

impl<T: Copy, S: Source<Value = T>> FusedIterator for Iter<'_, T, S> {}

/// The values of a window that are not null. See [`Window::valid`].
#[derive(Clone)]
pub struct Valid<'a, T, S = Stored<'a, T>>(Iter<'a, T, S>);

impl<'a, T: Copy, S: Source<Value = T>> Valid<'a, T, S> {
    #[inline(always)]
    pub(super) fn new(window: Window<'a, T, S>) -> Self {
        Self(window.iter())
    }

    /// [`Iterator::zip`], except with another window's rows: each side would skip its own nulls, and the rows would
    /// drift apart. Use [`Window::zip`] for that.
    #[inline(always)]
    pub fn zip<U: IntoIterator + Unpaired>(self, other: U) -> iter::Zip<Self, U::IntoIter> {
        Iterator::zip(self, other)
    }
}

impl<T: Copy, S: Source<Value = T>> Iterator for Valid<'_, T, S> {
    type Item = T;

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        // Not `find_map`, whose flags the GPU's compiler does not turn back into branches.
        loop {
            if let Some(value) = self.0.next()?.get() {
                return Some(value);
            }
        }
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, Some(self.0.len()))
    }

    #[inline(always)]
    fn fold<B, F: FnMut(B, T) -> B>(self, init: B, f: F) -> B {
        self.0.filter_map(Masked::get).fold(init, f)
    }
}

impl<T: Copy, S: Source<Value = T>> DoubleEndedIterator for Valid<'_, T, S> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<T> {
        self.0.by_ref().rev().find_map(Masked::get)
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
