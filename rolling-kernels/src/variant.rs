//! A kernel's PTX has code for every kind of launch. When it is loaded, a placeholder in it is replaced by the facts of
//! one *variant*, and the driver's assembler drops the code that this variant never runs. So rustc compiles a kernel
//! once, and the driver compiles only a part of it.

use crate::entries::Entry;
use crate::launch::Launch;
use crate::traits::KernelTraits;

/// The longest window that a GPU ranks with pages. Larger ones would leave shared memory for too few blocks at once.
pub const MAX_PAGED: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Variant {
    /// Whether any input can hold a null.
    pub nulls: bool,
    /// Whether a kernel must search for the edges of its windows.
    pub searches: bool,
    /// Whether a tile's reductions need a tree.
    pub has_tree: bool,
    /// Whether a tile's rankings use pages.
    pub is_paged: bool,
    /// Whether a crew's rows share only the plan's work, and go through their loops one by one.
    pub is_alone: bool,
    /// Whether there is one window, at fixed offsets and for consecutive rows, whose numbers fit in 30 bits.
    pub is_simple: bool,
}

impl Variant {
    /// Stands in PTX for `bits`.
    pub const PLACEHOLDER: &str = "ROLLING_VARIANT";

    /// Calls `each` for every fact, with the number of its bit.
    #[inline(always)]
    fn for_each_fact(&mut self, mut each: impl FnMut(u32, &mut bool)) {
        each(0, &mut self.nulls);
        each(1, &mut self.searches);
        each(2, &mut self.has_tree);
        each(3, &mut self.is_paged);
        each(4, &mut self.is_alone);
        each(5, &mut self.is_simple);
    }

    pub fn bits(mut self) -> u32 {
        let mut bits = 0;
        self.for_each_fact(|bit, fact| bits |= u32::from(*fact) << bit);
        bits
    }

    /// Clears the facts that this kernel never asks for, so that it is not compiled again when they change.
    pub fn for_kernel(self, entry: Entry, traits: &KernelTraits) -> Self {
        let is_tiled = matches!(entry, Entry::Fixed | Entry::FixedNulls | Entry::General);
        Self {
            nulls: self.nulls,
            searches: self.searches && matches!(entry, Entry::General | Entry::Direct),
            has_tree: self.has_tree && is_tiled && traits.folds,
            is_paged: self.is_paged && is_tiled && traits.sorts,
            is_alone: self.is_alone && is_tiled,
            is_simple: self.is_simple && entry == Entry::Direct,
        }
    }
}

impl Launch {
    #[cfg(not(target_arch = "nvptx64"))]
    #[inline(always)]
    pub fn variant(&self) -> Variant {
        Variant {
            nulls: self.nulls,
            searches: self.searched != [false; 2],
            has_tree: self.reach.width().min(self.longest) > crate::tables::UNSUMMARISED,
            is_paged: self.longest <= MAX_PAGED,
            is_alone: self.is_alone,
            is_simple: self.fixed
                && self.step == 1
                && self.picks.is_null()
                && self.job_count == 1
                && self.rows < 1 << 30,
        }
    }

    /// The variant that the kernel was loaded as.
    #[cfg(target_arch = "nvptx64")]
    #[inline(always)]
    pub fn variant(&self) -> Variant {
        let bits: u32;
        // SAFETY: this only sets a register.
        unsafe { core::arch::asm!("mov.u32 {}, ROLLING_VARIANT;", out(reg32) bits, options(pure, nomem, nostack)) };
        let mut variant = Variant::default();
        variant.for_each_fact(|bit, fact| *fact = bits >> bit & 1 != 0);
        variant
    }
}
