//! Where a window's values come from: rows in memory, two sources zipped together, or a source with a function applied.

use core::marker::PhantomData;

use crate::Masked;
use crate::bits::{bit_at, bits_from, low_bits, word_and_bit};

/// The rows behind a [`Window`](super::Window). Name it to write a helper that takes any window:
/// `fn spread<S: Source<Value = f64>>(w: Window<f64, S>)`.
pub trait Source: Copy {
    /// What a row holds.
    type Value: Copy;

    /// Whether any row may be null. In a GPU's kernel it is a constant.
    #[doc(hidden)]
    fn has_nulls(self) -> bool;

    /// # Safety
    /// The source has more than `index` rows.
    #[doc(hidden)]
    unsafe fn is_valid(self, index: usize) -> bool;

    /// # Safety
    /// The source has a row at `index`, and it is not null.
    #[doc(hidden)]
    unsafe fn value(self, index: usize) -> Self::Value;

    /// # Safety
    /// The source has more than `index` rows.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn at(self, index: usize) -> Masked<Self::Value> {
        // SAFETY: the source has a row at `index`, and its value is read only if it is not null.
        unsafe { if self.is_valid(index) { Masked::new(self.value(index)) } else { Masked::null() } }
    }

    /// `at`, for a source that can also find that row by its index in the tile.
    ///
    /// # Safety
    /// The source has more than `index` rows. It has no maps, and its row `index` is this row of its tile.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn at_tile_row(self, index: usize, _row: usize) -> Masked<Self::Value> {
        // SAFETY: the source has a row at `index`.
        unsafe { self.at(index) }
    }

    /// # Safety
    /// The source has at least `rows` rows.
    #[doc(hidden)]
    unsafe fn skip(self, rows: usize) -> Self;

    #[doc(hidden)]
    fn current(self) -> Masked<Self::Value>;

    /// The validity of the 32 rows from `index`, with zeros from `len` on.
    ///
    /// # Safety
    /// The source has at least `len` rows, and `index` is below that.
    #[doc(hidden)]
    unsafe fn validity(self, index: usize, len: usize) -> u32;

    /// # Safety
    /// The source has at least `len` rows.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn count(self, len: usize) -> usize {
        if !self.has_nulls() {
            return len;
        }
        // SAFETY: the source has `len` rows, and each word starts below that.
        (0..len.div_ceil(32)).map(|word| unsafe { self.validity(word * 32, len) }.count_ones() as usize).sum()
    }
}

impl<T: Copy, S: Source<Value = T>> super::Window<'_, T, S> {
    /// # Safety
    /// As for `Source::at_tile_row`.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn at_tile_row(self, index: usize, row: usize) -> Masked<T> {
        // SAFETY: the source's rows are the window's, so `index` is one of them, and is at `row` of the tile.
        unsafe { self.source.at_tile_row(index, row) }
    }
}

impl<T: Copy> super::Window<'_, T> {
    /// The first `len` rows of this window's tile.
    ///
    /// # Safety
    /// The window was cut from a tile that has that many rows.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn tile_up_to(self, len: usize) -> Self {
        let rows = match self.source.rows {
            // SAFETY: `first` is the window's first row in its tile.
            Rows::Column(values, validity, first) => Rows::Column(unsafe { values.sub(first) }, validity, 0),
            #[cfg(not(target_arch = "nvptx64"))]
            Rows::Options(_) => unreachable!("a tile has only columns"),
        };
        // SAFETY: these are the tile's rows from its first, of which it has `len`.
        unsafe { Self::over(Stored { rows, ..self.source }, len, super::NO_NOMINAL_LEN, None, -1) }
    }
}

/// Rows in memory.
#[derive(Clone, Copy)]
pub struct Stored<'a, T> {
    rows: Rows<T>,
    current: Masked<T>,
    lifetime: PhantomData<&'a ()>,
}

/// A bitmap, unless all rows are valid.
///
/// A null pointer cannot stand for "no bitmap". Where it might also be in a GPU's shared memory, LLVM converts it to that
/// address space and back, after which it is no longer null.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct Validity {
    pub exists: bool,
    pub words: *mut u32,
}

impl Validity {
    pub const NONE: Self = Self { exists: false, words: core::ptr::null_mut() };
}

#[derive(Clone, Copy)]
enum Rows<T> {
    /// The values, their validity, and the index of the first row's bit in it.
    Column(*const T, Validity, usize),
    #[cfg(not(target_arch = "nvptx64"))]
    Options(*const Option<T>),
}

impl<'a, T: Copy> Stored<'a, T> {
    #[inline(always)]
    #[doc(hidden)]
    pub fn column(values: *const T, validity: Validity, first: usize, current: Masked<T>) -> Self {
        Self { rows: Rows::Column(values, validity, first), current, lifetime: PhantomData }
    }

    #[cfg(not(target_arch = "nvptx64"))]
    pub(super) fn values(values: &'a [T]) -> Self {
        Self::column(values.as_ptr(), Validity::NONE, 0, values.last().copied().into())
    }

    #[cfg(not(target_arch = "nvptx64"))]
    pub(super) fn options(rows: &'a [Option<T>]) -> Self {
        Self {
            rows: Rows::Options(rows.as_ptr()),
            current: rows.last().copied().flatten().into(),
            lifetime: PhantomData,
        }
    }
}

impl<T: Copy> Source for Stored<'_, T> {
    type Value = T;

    #[inline(always)]
    fn has_nulls(self) -> bool {
        !matches!(self.rows, Rows::Column(_, Validity { exists: false, .. }, _))
    }

    #[inline(always)]
    unsafe fn is_valid(self, index: usize) -> bool {
        // SAFETY: the source has a row at `index`, so its bit or its `Option` is readable.
        unsafe {
            match self.rows {
                Rows::Column(_, Validity { exists, words }, first) => {
                    !exists || bit_at(words, word_and_bit(first + index))
                }
                #[cfg(not(target_arch = "nvptx64"))]
                Rows::Options(rows) => (*rows.add(index)).is_some(),
            }
        }
    }

    #[inline(always)]
    unsafe fn value(self, index: usize) -> T {
        // SAFETY: the source has a row at `index`, and it is not null.
        unsafe {
            match self.rows {
                Rows::Column(values, ..) => *values.add(index),
                #[cfg(not(target_arch = "nvptx64"))]
                Rows::Options(rows) => (*rows.add(index)).unwrap_unchecked(),
            }
        }
    }

    #[inline(always)]
    unsafe fn at(self, index: usize) -> Masked<T> {
        // SAFETY: the source has a row at `index`. A column holds a value even for a null, and loading it first spares a
        // branch.
        unsafe {
            match self.rows {
                Rows::Column(values, ..) => self.is_valid(index).then_some(*values.add(index)).into(),
                #[cfg(not(target_arch = "nvptx64"))]
                Rows::Options(rows) => (*rows.add(index)).into(),
            }
        }
    }

    #[inline(always)]
    #[cfg_attr(target_arch = "nvptx64", expect(unused_variables, reason = "a GPU has only columns"))]
    unsafe fn at_tile_row(self, index: usize, row: usize) -> Masked<T> {
        // SAFETY: in a tile, `first` is the source's first row, so `row` is `first + index`, which the source has. A tile
        // holds a value even for a null row.
        unsafe {
            match self.rows {
                Rows::Column(values, Validity { exists, words }, first) => {
                    let value = *values.sub(first).add(row);
                    (!exists || bit_at(words, word_and_bit(row))).then_some(value).into()
                }
                #[cfg(not(target_arch = "nvptx64"))]
                Rows::Options(_) => self.at(index),
            }
        }
    }

    #[inline(always)]
    unsafe fn skip(self, skipped: usize) -> Self {
        let rows = match self.rows {
            Rows::Column(values, validity, first) => {
                Rows::Column(values.wrapping_add(skipped), validity, first + skipped)
            }
            #[cfg(not(target_arch = "nvptx64"))]
            Rows::Options(rows) => Rows::Options(rows.wrapping_add(skipped)),
        };
        Self { rows, ..self }
    }

    #[inline(always)]
    fn current(self) -> Masked<T> {
        self.current
    }

    #[inline(always)]
    unsafe fn validity(self, index: usize, len: usize) -> u32 {
        // SAFETY: the rows from `index` to `len` exist, and a bitmap has a spare word after its last row's.
        unsafe {
            match self.rows {
                Rows::Column(_, Validity { exists, words }, first) => {
                    let word = if exists { bits_from(words, word_and_bit(first + index)) } else { u32::MAX };
                    word & low_bits((len - index).min(32) as u32)
                }
                #[cfg(not(target_arch = "nvptx64"))]
                Rows::Options(_) => {
                    (index..len.min(index + 32)).map(|row| u32::from(self.is_valid(row)) << (row - index)).sum()
                }
            }
        }
    }
}

/// The rows of [`Window::zip`](super::Window::zip).
#[derive(Clone, Copy)]
pub struct Zipped<A, B>(pub(super) A, pub(super) B);

impl<A: Source, B: Source> Source for Zipped<A, B> {
    type Value = (A::Value, B::Value);

    #[inline(always)]
    fn has_nulls(self) -> bool {
        self.0.has_nulls() || self.1.has_nulls()
    }

    #[inline(always)]
    unsafe fn is_valid(self, index: usize) -> bool {
        // SAFETY: a zipped window is no longer than either side.
        unsafe { self.0.is_valid(index) & self.1.is_valid(index) }
    }

    #[inline(always)]
    unsafe fn value(self, index: usize) -> Self::Value {
        // SAFETY: a pair is valid only if both sides are.
        unsafe { (self.0.value(index), self.1.value(index)) }
    }

    #[inline(always)]
    unsafe fn at_tile_row(self, index: usize, row: usize) -> Masked<Self::Value> {
        // SAFETY: a zipped window is no longer than either side, and neither side has maps.
        unsafe { self.0.at_tile_row(index, row).zip(self.1.at_tile_row(index, row)) }
    }

    #[inline(always)]
    unsafe fn skip(self, rows: usize) -> Self {
        // SAFETY: a zipped window is no longer than either side, so both have at least `rows` rows.
        unsafe { Self(self.0.skip(rows), self.1.skip(rows)) }
    }

    #[inline(always)]
    fn current(self) -> Masked<Self::Value> {
        self.0.current().zip(self.1.current())
    }

    #[inline(always)]
    unsafe fn validity(self, index: usize, len: usize) -> u32 {
        // SAFETY: a zipped window is no longer than either side, so both have at least `len` rows.
        unsafe { self.0.validity(index, len) & self.1.validity(index, len) }
    }
}

/// The rows of [`Window::map`](super::Window::map).
#[derive(Clone, Copy)]
pub struct Mapped<S, F>(pub(super) S, pub(super) F);

impl<S: Source, U: Copy, F: Fn(S::Value) -> U + Copy> Source for Mapped<S, F> {
    type Value = U;

    #[inline(always)]
    fn has_nulls(self) -> bool {
        self.0.has_nulls()
    }

    #[inline(always)]
    unsafe fn is_valid(self, index: usize) -> bool {
        // SAFETY: a mapped window has its source's rows and nulls.
        unsafe { self.0.is_valid(index) }
    }

    #[inline(always)]
    unsafe fn value(self, index: usize) -> U {
        // SAFETY: this row exists and is valid in the inner source too, since mapping changes only values.
        self.1(unsafe { self.0.value(index) })
    }

    #[inline(always)]
    unsafe fn skip(self, rows: usize) -> Self {
        // SAFETY: the inner source has as many rows as this one, so at least `rows`.
        Self(unsafe { self.0.skip(rows) }, self.1)
    }

    #[inline(always)]
    fn current(self) -> Masked<U> {
        self.0.current().map(self.1)
    }

    #[inline(always)]
    unsafe fn validity(self, index: usize, len: usize) -> u32 {
        // SAFETY: the inner source has as many rows as this one, so at least `len`.
        unsafe { self.0.validity(index, len) }
    }
}
