//! Reads validity bitmaps. As in Arrow, the first row is the least significant bit, and a set bit means a value.

/// The lowest `count` bits, or all 32.
#[inline(always)]
pub fn low_bits(count: u32) -> u32 {
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: the instruction touches only its operands. It replaces the three that Rust's shifts would take.
    return unsafe {
        let bits;
        core::arch::asm!("bmsk.clamp.b32 {}, 0, {};", out(reg32) bits, in(reg32) count, options(pure, nomem, nostack));
        bits
    };
    #[cfg(not(target_arch = "nvptx64"))]
    !u32::MAX.unbounded_shl(count)
}

/// Whether a bit is set, given the index of its word and its place in that word.
///
/// # Safety
/// That word is readable.
#[inline(always)]
pub unsafe fn bit_at(words: *const u32, (word, bit): (usize, u32)) -> bool {
    // SAFETY: the word is readable.
    unsafe { *words.add(word) >> bit & 1 != 0 }
}

/// The 32 bits that start at a bit, given the index of its word and its place in that word.
///
/// # Safety
/// That word and the next are readable.
#[inline(always)]
pub unsafe fn bits_from(words: *const u32, (word, bit): (usize, u32)) -> u32 {
    // SAFETY: both words are readable.
    unsafe { ((u64::from(*words.add(word + 1)) << 32 | u64::from(*words.add(word))) >> bit) as u32 }
}

/// The index of a row's word, and the row's place in that word.
#[inline(always)]
pub fn word_and_bit(row: usize) -> (usize, u32) {
    (row / 32, (row % 32) as u32)
}
