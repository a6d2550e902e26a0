//! Hints to the two compilers of GPU code: LLVM, and the driver's assembler. They change no result, and on the host
//! they cost next to nothing.

/// Stops LLVM from turning a branch into selects. The GPU's assembler then predicates it, which costs nothing.
#[inline(always)]
pub fn keep_branch() {
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: the assembly is empty.
    unsafe {
        core::arch::asm!("", options(nomem, nostack));
    }
}

/// Stops LLVM from moving loads past this place.
#[inline(always)]
pub fn keep_loads() {
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: the assembly is empty.
    unsafe {
        core::arch::asm!("", options(nostack));
    }
}

/// Stops the GPU's assembler from unrolling a loop that is short anyway.
#[inline(always)]
pub fn keep_rolled() {
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: the assembly is a directive, and emits no instruction.
    unsafe {
        core::arch::asm!(".pragma \"nounroll\";", options(nomem, nostack));
    }
}

/// Hides a small number from the optimiser: a loop's bound, say, which the device build would otherwise unroll.
#[inline(always)]
pub fn opaque(value: usize) -> usize {
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: the assembly is only a comment, and leaves its operand unchanged.
    let value = unsafe {
        let mut hidden = value as u32;
        core::arch::asm!("// {}", inout(reg32) hidden, options(pure, nomem, nostack));
        hidden as usize
    };
    value
}

/// Hides from the optimiser that a number is the same in every iteration of a loop.
#[inline(always)]
pub fn varying(value: u32) -> u32 {
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: the assembly is only a comment, and leaves its operand unchanged.
    let value = unsafe {
        let mut hidden = value;
        core::arch::asm!("// {}", inout(reg32) hidden, options(nomem, nostack));
        hidden
    };
    value
}

/// Masks a position in a GPU's tile to 16 bits, which never changes it. The optimiser then knows that sums of positions
/// cannot overflow, and can fold constant offsets into addresses.
#[inline(always)]
pub fn small(position: u32) -> u32 {
    position & 0xffff
}
