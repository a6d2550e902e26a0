//! `Scratch`, a buffer of fixed capacity in which a function can sort or select values without allocating.

mod sort;

use core::fmt;
use core::mem::MaybeUninit;
use core::ops::{Deref, DerefMut};

use crate::fault::{Fault, raise};

/// Up to `N` values on the stack. It is a slice, so it has `sort_unstable_by`, `select_nth_unstable_by` and the rest.
#[derive(Clone, Copy)]
pub struct Scratch<T: Copy, const N: usize> {
    values: [MaybeUninit<T>; N],
    len: usize,
}

impl<T: Copy, const N: usize> Scratch<T, N> {
    /// An empty buffer.
    #[inline(always)]
    pub const fn new() -> Self {
        // Without the `const`, the optimiser fills the whole buffer with zeros.
        Self { values: [const { MaybeUninit::uninit() }; N], len: 0 }
    }

    /// Appends a value.
    ///
    /// # Panics
    /// If the buffer already holds `N`.
    #[inline(always)]
    #[track_caller]
    pub fn push(&mut self, value: T) {
        let Some(slot) = self.values.get_mut(self.len) else { raise(Fault::ScratchFull) };
        slot.write(value);
        self.len += 1;
    }
}

impl<T: Copy, const N: usize> Default for Scratch<T, N> {
    #[inline(always)]
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Copy, const N: usize> FromIterator<T> for Scratch<T, N> {
    #[inline(always)]
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        // A buffer that is never borrowed, as `push` would, is built in its final place instead of being copied there.
        let (mut scratch, mut len) = (Self::new(), 0);
        for value in values {
            if len >= N {
                raise(Fault::ScratchFull);
            }
            (scratch.values[len], len) = (MaybeUninit::new(value), len + 1);
        }
        scratch.len = len;
        scratch
    }
}

impl<T: Copy, const N: usize> Deref for Scratch<T, N> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the first `len` values have been written.
        unsafe { core::slice::from_raw_parts(self.values.as_ptr().cast(), self.len) }
    }
}

impl<T: Copy, const N: usize> DerefMut for Scratch<T, N> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the first `len` values have been written.
        unsafe { core::slice::from_raw_parts_mut(self.values.as_mut_ptr().cast(), self.len) }
    }
}

impl<T: Copy + fmt::Debug, const N: usize> fmt::Debug for Scratch<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
