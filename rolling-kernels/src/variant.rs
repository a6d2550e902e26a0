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
    /// Whether a tile must search for the edges of its windows.
    pub searches: bool,
    /// Whether a tile's reductions need a tree.
    pub has_tree: bool,
    /// Whether a tile's rankings use pages.
    pub is_paged: bool,
}

impl Variant {
    /// Stands in PTX for `bits`.
    pub const PLACEHOLDER: &str = "ROLLING_VARIANT";

    pub fn bits(self) -> u32 {
        let facts = [self.nulls, self.searches, self.has_tree, self.is_paged];
        facts.into_iter().rev().fold(0, |bits, fact| bits << 1 | u32::from(fact))
    }

    /// Clears the facts that this kernel never asks for, so that it is not compiled again when they change.
    pub fn for_kernel(self, entry: Entry, traits: &KernelTraits) -> Self {
        let is_tiled = matches!(entry, Entry::Fixed | Entry::FixedNulls | Entry::General);
        Self {
            nulls: self.nulls,
            searches: self.searches && entry == Entry::General,
            has_tree: self.has_tree && is_tiled && traits.folds,
            is_paged: self.is_paged && is_tiled && traits.sorts,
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
        }
    }

    /// The variant that the kernel was loaded as.
    #[cfg(target_arch = "nvptx64")]
    #[inline(always)]
    pub fn variant(&self) -> Variant {
        let bits: u32;
        // SAFETY: this only sets a register.
        unsafe { core::arch::asm!("mov.u32 {}, ROLLING_VARIANT;", out(reg32) bits, options(pure, nomem, nostack)) };
        Variant { nulls: bits & 1 != 0, searches: bits & 2 != 0, has_tree: bits & 4 != 0, is_paged: bits & 8 != 0 }
    }
}
