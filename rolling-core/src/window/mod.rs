//! `Window`, the rows of a column that a rolling function is called with, and the views and iterators over it.

mod iter;
mod sorted;
mod source;
mod statistics;

use core::fmt;
use core::marker::PhantomData;
use core::ops::{Bound, RangeBounds};

pub use iter::{Iter, Unpaired, Valid};
pub use sorted::{Ascending, Sorted};
pub use source::{Mapped, Source, Stored, Validity, Zipped};

use crate::Masked;

/// Consecutive rows of a column, oldest first. [`slice`](Self::slice), [`zip`](Self::zip) and [`map`](Self::map)
/// give other windows, and copy nothing.
///
/// To test a function, build one from a slice:
///
/// ```
/// # use rolling_core::Window;
/// let window: Window<f64> = Window::from(&[Some(1.0), None, Some(4.0)]);
/// assert_eq!((window.len(), window.count(), window.mean().get()), (3, 2, Some(2.5)));
/// ```
#[derive(Clone, Copy)]
pub struct Window<'a, T, S = Stored<'a, T>> {
    source: S,
    place: Place,
    /// The number of rows that are not null, if the kernel has counted them already.
    count: Option<usize>,
    values: PhantomData<(&'a (), T)>,
}

/// Where a window lies within the one that the function was given.
#[derive(Clone, Copy)]
struct Place {
    /// The index there of its first row. Of rows that are zipped together, the newest counts.
    offset: usize,
    len: usize,
    /// Counted from its own first row.
    current_row: isize,
    nominal_len: usize,
}

/// Stands for the nominal length of windows that have none.
#[doc(hidden)]
pub const NO_NOMINAL_LEN: usize = usize::MAX;

impl<'a, T: Copy, S: Source<Value = T>> Window<'a, T, S> {
    /// # Safety
    /// `source` has `len` rows, which outlive the window. If it has a bitmap, the word after the last row's is
    /// readable.
    #[inline(always)]
    #[doc(hidden)]
    pub unsafe fn over(source: S, len: usize, nominal_len: usize, count: Option<usize>, current_row: isize) -> Self {
        Self { source, place: Place { offset: 0, len, current_row, nominal_len }, count, values: PhantomData }
    }

    /// The indices that this window's rows have in the window that the function was given.
    #[inline(always)]
    #[doc(hidden)]
    pub fn offsets(self) -> core::ops::Range<usize> {
        self.place.offset..self.place.offset + self.len()
    }

    /// The number of rows, nulls included.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.place.len
    }

    /// The rows that the function's window has where no end of the column or of a group cuts it short: 20 for
    /// `Rolling::rows(20)`. It is `None` for time, range, expanding and custom windows.
    #[inline(always)]
    pub fn nominal_len(self) -> Option<usize> {
        Some(self.place.nominal_len).filter(|&len| len != NO_NOMINAL_LEN)
    }

    /// Whether there are no rows.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The number of rows that are not null.
    #[inline(always)]
    pub fn count(self) -> usize {
        // SAFETY: the source has `len` rows.
        self.count.unwrap_or_else(|| unsafe { self.source.count(self.len()) })
    }

    /// Row `index`, counted from the oldest.
    ///
    /// # Panics
    /// If `index` is not below [`len`](Self::len).
    #[inline(always)]
    #[track_caller]
    pub fn at(self, index: usize) -> Masked<T> {
        assert!(index < self.len(), "the index is outside the window");
        // SAFETY: `index` is below `len`, and the source has that many rows.
        unsafe { self.source.at(index) }
    }

    /// The oldest row, or null if there is none. `valid().next()` is the oldest that is not null.
    #[inline(always)]
    pub fn first(self) -> Masked<T> {
        self.iter().next().unwrap_or_default()
    }

    /// The newest row, or null if there is none. `valid().next_back()` is the newest that is not null.
    #[inline(always)]
    pub fn last(self) -> Masked<T> {
        self.iter().next_back().unwrap_or_default()
    }

    /// The row whose result is being computed, even where the window leaves it out.
    #[inline(always)]
    pub fn current(self) -> Masked<T> {
        self.source.current()
    }

    /// The index of the current row, if the window holds it.
    #[inline(always)]
    pub fn position(self) -> Option<usize> {
        let index = self.place.current_row as usize;
        (index < self.len()).then_some(index)
    }

    /// Every row, oldest first.
    #[inline(always)]
    pub fn iter(self) -> Iter<'a, T, S> {
        Iter::new(self)
    }

    /// The values that are not null, oldest first.
    #[inline(always)]
    pub fn valid(self) -> Valid<'a, T, S> {
        Valid::new(self)
    }

    /// Some of the rows.
    ///
    /// # Panics
    /// If `range` is backwards or reaches outside the window.
    #[inline(always)]
    #[track_caller]
    pub fn slice(self, range: impl RangeBounds<usize>) -> Self {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len(),
        };
        assert!(start <= end && end <= self.len(), "the range is outside the window");
        let (offset, current_row) = (self.place.offset + start, self.place.current_row - start as isize);
        let place = Place { offset, len: end - start, current_row, ..self.place };
        // SAFETY: `start` is at most `len`, and the source has that many rows.
        Self { source: unsafe { self.source.skip(start) }, place, count: None, values: PhantomData }
    }

    /// Pairs rows with those of `other`, as far as the shorter goes. A pair is null if either side is, so
    /// `x.zip(y).valid()` walks the rows that are valid in both.
    #[inline(always)]
    pub fn zip<U: Copy, R: Source<Value = U>>(self, other: Window<'a, U, R>) -> Window<'a, (T, U), Zipped<S, R>> {
        let place =
            Place { offset: self.place.offset.max(other.place.offset), len: self.len().min(other.len()), ..self.place };
        Window { source: Zipped(self.source, other.source), place, count: None, values: PhantomData }
    }

    /// Pairs each row with the one `lag` rows before it, as `(earlier, later)`. The first `lag` rows have no such pair,
    /// and a pair is null if either side is. `w.pairs(1).map(|(a, b)| b - a)` is a window of differences.
    #[inline(always)]
    pub fn pairs(self, lag: usize) -> Window<'a, (T, T), Zipped<S, S>> {
        let later = self.slice(lag.min(self.len())..);
        Window { source: Zipped(self.source, later.source), place: later.place, count: None, values: PhantomData }
    }

    /// Applies `f` to each value that is not null, when it is read.
    #[inline(always)]
    pub fn map<U: Copy, F: Fn(T) -> U + Copy>(self, f: F) -> Window<'a, U, Mapped<S, F>> {
        Window { source: Mapped(self.source, f), place: self.place, count: self.count, values: PhantomData }
    }
}

macro_rules! from_slices {
    ($($row:ty => $source:path),*) => {$(
        /// The last row is the current one, and the window is taken to be whole.
        #[cfg(not(target_arch = "nvptx64"))]
        impl<'a, T: crate::Element> From<&'a [$row]> for Window<'a, T> {
            fn from(rows: &'a [$row]) -> Self {
                // SAFETY: the source borrows all of `rows`.
                unsafe { Self::over($source(rows), rows.len(), rows.len(), None, rows.len() as isize - 1) }
            }
        }

        #[cfg(not(target_arch = "nvptx64"))]
        impl<'a, T: crate::Element, const N: usize> From<&'a [$row; N]> for Window<'a, T> {
            fn from(rows: &'a [$row; N]) -> Self {
                rows.as_slice().into()
            }
        }
    )*};
}
from_slices!(T => Stored::values, Option<T> => Stored::options);

impl<'a, T: Copy, S: Source<Value = T>> IntoIterator for Window<'a, T, S> {
    type Item = Masked<T>;
    type IntoIter = Iter<'a, T, S>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<T: Copy + fmt::Debug, S: Source<Value = T>> fmt::Debug for Window<'_, T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
