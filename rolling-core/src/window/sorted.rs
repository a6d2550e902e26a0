//! `Sorted`, a view of a window's values from least to greatest, and its iterator.

use core::fmt;
use core::iter::FusedIterator;
use core::marker::PhantomData;
use core::ops::Range;

use super::Window;
use crate::Number;
use crate::order::Selects;

/// The values of a window that are not null, from least to greatest. [`Window::sorted`] makes it, and copies nothing.
///
/// ```
/// # use rolling_core::Window;
/// let sorted = Window::<i32>::from(&[Some(7), None, Some(2), Some(5)]).sorted();
/// assert_eq!((sorted.len(), sorted.at(0)), (3, 2));
/// assert_eq!(sorted.iter().rev().take(2).sum::<i32>(), 12);
/// ```
#[derive(Clone, Copy)]
pub struct Sorted<'a, T, W = Window<'a, T>> {
    /// The window, or the tables that stand for it in a lowered function.
    keys: W,
    len: usize,
    values: PhantomData<(&'a (), T)>,
}

impl<'a, T: Number, W: Selects<Value = T>> Sorted<'a, T, W> {
    #[inline(always)]
    pub(crate) fn new(keys: W, len: usize) -> Self {
        Self { keys, len, values: PhantomData }
    }

    /// The number of values.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.len
    }

    /// Whether there are none.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// The value that has `index` others before it.
    ///
    /// # Panics
    /// If `index` is not below [`len`](Self::len).
    #[inline(always)]
    #[track_caller]
    pub fn at(self, index: usize) -> T {
        assert!(index < self.len, "the index is past the window's sorted values");
        T::from_key(self.keys.nth_keys(index, false).0)
    }

    /// Every value, least first. Skipping values costs nothing.
    #[inline(always)]
    pub fn iter(self) -> Ascending<'a, T, W> {
        Ascending { sorted: self, indices: 0..self.len, latest: None }
    }
}

impl<'a, T: Number, W: Selects<Value = T>> IntoIterator for Sorted<'a, T, W> {
    type Item = T;
    type IntoIter = Ascending<'a, T, W>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<T: Number + fmt::Debug, W: Selects<Value = T>> fmt::Debug for Sorted<'_, T, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

/// The iterator of [`Sorted::iter`].
#[derive(Clone)]
pub struct Ascending<'a, T, W: Selects = Window<'a, T>> {
    sorted: Sorted<'a, T, W>,
    indices: Range<usize>,
    /// The index and the trail of the value that it gave last.
    latest: Option<(usize, W::Trail)>,
}

impl<T: Number, W: Selects<Value = T>> Ascending<'_, T, W> {
    #[inline(always)]
    fn read(&mut self, index: usize) -> T {
        let (key, trail) = self.sorted.keys.nth_key_along(index, self.latest);
        self.latest = Some((index, trail));
        T::from_key(key)
    }
}

impl<T: Number, W: Selects<Value = T>> Iterator for Ascending<'_, T, W> {
    type Item = T;

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        self.nth(0)
    }

    #[inline(always)]
    fn nth(&mut self, skipped: usize) -> Option<T> {
        let index = self.indices.nth(skipped)?;
        Some(self.read(index))
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.indices.size_hint()
    }
}

impl<T: Number, W: Selects<Value = T>> DoubleEndedIterator for Ascending<'_, T, W> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<T> {
        self.nth_back(0)
    }

    #[inline(always)]
    fn nth_back(&mut self, skipped: usize) -> Option<T> {
        let index = self.indices.nth_back(skipped)?;
        Some(self.read(index))
    }
}

impl<T: Number, W: Selects<Value = T>> ExactSizeIterator for Ascending<'_, T, W> {}

impl<T: Number, W: Selects<Value = T>> FusedIterator for Ascending<'_, T, W> {}
