//! An *arena* hands out consecutive, aligned pieces of one block of memory, for a kernel's tables. To learn how large
//! the block must be, the host runs the same layout code on an arena that has no memory.

pub struct Arena {
    base: *mut u8,
    used: usize,
}

impl Arena {
    /// `base` is aligned to 16 bytes.
    #[inline(always)]
    pub fn new(base: *mut u8) -> Self {
        Self { base, used: 0 }
    }

    /// The bytes that `layout` takes.
    pub fn measure<T>(layout: impl FnOnce(&mut Self) -> T) -> usize {
        let mut arena = Self::new(core::ptr::null_mut());
        layout(&mut arena);
        arena.used
    }

    /// Lays out two things in the same memory, for use one after the other.
    #[inline(always)]
    pub fn overlay<A, B>(&mut self, first: impl FnOnce(&mut Self) -> A, second: impl FnOnce(&mut Self) -> B) -> (A, B) {
        let mut other = Self { ..*self };
        let both = (first(self), second(&mut other));
        self.used = self.used.max(other.used);
        both
    }

    #[inline(always)]
    pub fn take<T>(&mut self, count: usize) -> *mut T {
        const { assert!(align_of::<T>() <= 16, "a reduction's state may be aligned to at most 16 bytes") };
        let table = self.base.wrapping_add(self.used).cast();
        self.used += (count * size_of::<T>() + 15) & !15;
        table
    }
}
