//! Advice to the GPU's compilers. On the host it is nothing.

/// Stops LLVM from turning a branch into selects. The GPU's assembler then predicates it, which costs nothing.
#[inline(always)]
pub fn keep_branch() {
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: it does nothing.
    unsafe {
        core::arch::asm!("", options(nomem, nostack));
    }
}

/// Stops LLVM from moving loads past this place.
#[inline(always)]
pub fn keep_loads() {
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: it does nothing.
    unsafe {
        core::arch::asm!("", options(nostack));
    }
}

/// Stops the GPU's assembler from unrolling a loop that is short anyway.
#[inline(always)]
pub fn keep_rolled() {
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: it does nothing.
    unsafe {
        core::arch::asm!(".pragma \"nounroll\";", options(nomem, nostack));
    }
}

/// Hides a small number from the optimiser: a loop's bound, say, which the device build would otherwise unroll.
#[inline(always)]
pub fn opaque(value: usize) -> usize {
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: it does nothing.
    let value = unsafe {
        let mut hidden = value as u32;
        core::arch::asm!("// {}", inout(reg32) hidden, options(pure, nomem, nostack));
        hidden as usize
    };
    value
}

/// Hides that a number is the same in each turn of a loop.
#[inline(always)]
pub fn varying(value: u32) -> u32 {
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: it does nothing.
    let value = unsafe {
        let mut hidden = value;
        core::arch::asm!("// {}", inout(reg32) hidden, options(nomem, nostack));
        hidden
    };
    value
}

/// A position in a tile, which has fewer than 2^16 rows. Saying so shows that sums of positions cannot overflow, and
/// so lets constant offsets move into addresses.
#[inline(always)]
pub fn small(position: u32) -> u32 {
    position & 0xffff
}

/// `condition`, except that on the GPU it is false unless the optimiser can tell that it holds.
#[inline(always)]
pub fn is_worth_knowing(condition: bool) -> bool {
    #[cfg(target_arch = "nvptx64")]
    return crate::aids::is_known(condition) && condition;
    #[cfg(not(target_arch = "nvptx64"))]
    condition
}

/// Leaves a mark from which the macro limits the kernel to `count` registers, if that is one of these.
#[inline(always)]
pub fn limit_registers(_count: usize) {
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: it does nothing.
    unsafe {
        match _count {
            64 => core::arch::asm!("// .maxnreg 64", options(nomem, nostack)),
            80 => core::arch::asm!("// .maxnreg 80", options(nomem, nostack)),
            96 => core::arch::asm!("// .maxnreg 96", options(nomem, nostack)),
            128 => core::arch::asm!("// .maxnreg 128", options(nomem, nostack)),
            168 => core::arch::asm!("// .maxnreg 168", options(nomem, nostack)),
            _ => {}
        }
    }
}
