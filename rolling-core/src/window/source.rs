//! Where a window's values come from.

use core::marker::PhantomData;

use crate::Masked;
use crate::engine::bitmap::Bitmap;

/// The rows behind a [`Window`](super::Window). Name it to write a helper that takes any window:
/// `fn spread<S: Source<Value = f64>>(w: Window<f64, S>)`.
pub trait Source: Copy {
    /// What a row holds.
    type Value: Copy;

    /// # Safety
    /// The source has more than `index` rows.
    #[doc(hidden)]
    unsafe fn at(self, index: usize) -> Masked<Self::Value>;

    /// # Safety
    /// The source has at least `rows` rows.
    #[doc(hidden)]
    unsafe fn skip(self, rows: usize) -> Self;

    #[doc(hidden)]
    fn current(self) -> Masked<Self::Value>;

    /// The validity of the 32 rows from `index`, with zeros from `len` on.
    ///
    /// # Safety
    /// The source has at least `len` rows.
    #[doc(hidden)]
    unsafe fn validity(self, index: usize, len: usize) -> u32;

    /// # Safety
    /// The source has at least `len` rows.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn count(self, len: usize) -> usize {
        // SAFETY: the caller's promise.
        (0..len.div_ceil(32)).map(|word| unsafe { self.validity(word * 32, len) }.count_ones() as usize).sum()
    }
}

/// Rows in memory.
#[derive(Clone, Copy)]
pub struct Stored<'a, T> {
    rows: Rows<T>,
    current: Masked<T>,
    lifetime: PhantomData<&'a ()>,
}

#[derive(Clone, Copy)]
enum Rows<T> {
    Column(*const T, Bitmap),
    #[cfg(not(target_arch = "nvptx64"))]
    Options(*const Option<T>),
}

impl<'a, T: Copy> Stored<'a, T> {
    #[inline(always)]
    pub(crate) fn column(values: *const T, validity: Bitmap, current: Masked<T>) -> Self {
        Self { rows: Rows::Column(values, validity), current, lifetime: PhantomData }
    }

    #[cfg(not(target_arch = "nvptx64"))]
    pub(super) fn values(values: &'a [T]) -> Self {
        Self::column(values.as_ptr(), Bitmap::ALL_SET, values.last().copied().into())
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
    unsafe fn at(self, index: usize) -> Masked<T> {
        // SAFETY: the caller's promise. Memory under a null is initialised too.
        unsafe {
            match self.rows {
                Rows::Column(values, validity) => validity.get(index).then_some(*values.add(index)).into(),
                #[cfg(not(target_arch = "nvptx64"))]
                Rows::Options(rows) => (*rows.add(index)).into(),
            }
        }
    }

    #[inline(always)]
    unsafe fn skip(self, skipped: usize) -> Self {
        let rows = match self.rows {
            Rows::Column(values, validity) => {
                Rows::Column(values.wrapping_add(skipped), Bitmap { offset: validity.offset + skipped, ..validity })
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
        // SAFETY: only rows below `len` are read.
        unsafe {
            match self.rows {
                Rows::Column(_, validity) => validity.word(index, len),
                #[cfg(not(target_arch = "nvptx64"))]
                Rows::Options(_) => {
                    (index..len.min(index + 32)).map(|row| u32::from(!self.at(row).is_null()) << (row - index)).sum()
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
    unsafe fn at(self, index: usize) -> Masked<Self::Value> {
        // SAFETY: a zipped window is no longer than either side.
        unsafe { self.0.at(index).zip(self.1.at(index)) }
    }

    #[inline(always)]
    unsafe fn skip(self, rows: usize) -> Self {
        // SAFETY: as in `at`.
        unsafe { Self(self.0.skip(rows), self.1.skip(rows)) }
    }

    #[inline(always)]
    fn current(self) -> Masked<Self::Value> {
        self.0.current().zip(self.1.current())
    }

    #[inline(always)]
    unsafe fn validity(self, index: usize, len: usize) -> u32 {
        // SAFETY: as in `at`.
        unsafe { self.0.validity(index, len) & self.1.validity(index, len) }
    }
}

/// The rows of [`Window::map`](super::Window::map).
#[derive(Clone, Copy)]
pub struct Mapped<S, F>(pub(super) S, pub(super) F);

impl<S: Source, U: Copy, F: Fn(S::Value) -> U + Copy> Source for Mapped<S, F> {
    type Value = U;

    #[inline(always)]
    unsafe fn at(self, index: usize) -> Masked<U> {
        // SAFETY: a mapped window is as long as its source.
        unsafe { self.0.at(index) }.map(self.1)
    }

    #[inline(always)]
    unsafe fn skip(self, rows: usize) -> Self {
        // SAFETY: as in `at`.
        Self(unsafe { self.0.skip(rows) }, self.1)
    }

    #[inline(always)]
    fn current(self) -> Masked<U> {
        self.0.current().map(self.1)
    }

    #[inline(always)]
    unsafe fn validity(self, index: usize, len: usize) -> u32 {
        // SAFETY: as in `at`.
        unsafe { self.0.validity(index, len) }
    }
}
