//! Bitmaps in Arrow's order, least significant bit first: the validity of a user's column, and the kernels' own
//! bitmaps, which can count the set bits of any range.

use rolling_core::internal::{bit_at, bits_from, low_bits};

use crate::hint::keep_rolled;
use crate::routine::routine;
use crate::team::{Index, Team};

/// A column's validity bitmap. It may start mid-byte, and has no padding after its last byte. A null pointer means that
/// every bit is set.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Bitmap {
    pub bytes: *const u8,
    pub offset: usize,
}

impl Bitmap {
    pub const ALL_SET: Self = Self { bytes: core::ptr::null(), offset: 0 };

    /// # Safety
    /// `index` is inside the bitmap.
    #[inline(always)]
    pub unsafe fn get(self, index: usize) -> bool {
        let bit = self.offset + index;
        // SAFETY: `index` is inside the bitmap, so its byte is readable.
        self.bytes.is_null() || u32::from(unsafe { *self.bytes.add(bit / 8) }) >> (bit as u32 % 8) & 1 != 0
    }

    /// The 32 bits from `index`, with zeros from `len` on.
    ///
    /// # Safety
    /// The bitmap has `len` bits.
    #[inline(always)]
    pub unsafe fn word(self, index: usize, len: usize) -> u32 {
        let wanted = len.saturating_sub(index).min(32) as u32;
        if self.bytes.is_null() || wanted == 0 {
            return low_bits(wanted);
        }
        let bit = self.offset + index;
        let shift = (bit % 8) as u32;
        let mut bits = 0;
        // SAFETY: `index` is below `len`, so its byte is inside the bitmap.
        let first = unsafe { self.bytes.add(bit / 8) };
        if shift == 0 && wanted == 32 && first.addr() % 4 == 0 {
            // SAFETY: all 32 bits of these four bytes are below `len`, and the address is aligned.
            return u32::from_le(unsafe { *first.cast() });
        }
        for byte in 0..5 {
            if byte * 8 < shift + wanted {
                // SAFETY: this byte holds a bit below `len`.
                bits |= u64::from(unsafe { *first.add(byte as usize) }) << (byte * 8);
            }
        }
        (bits >> shift) as u32 & low_bits(wanted)
    }
}

/// A bitmap that a kernel builds, with the count of set bits before each word, so that any range is counted in constant
/// time.
#[derive(Clone, Copy)]
pub struct CountedBits<I> {
    pub words: *mut u32,
    counts: *mut I,
}

/// Up to this many words are counted in a single pass. For more, `count` builds a pyramid of totals, in which each
/// entry sums `FANOUT` of the level below.
const ONE_PHASE: usize = 128;
const FANOUT: usize = 16;

/// A thread counts this many words at a time, so that it waits for their loads only once.
const LOADED_TOGETHER: usize = 8;

impl<I: Index> CountedBits<I> {
    pub const ABSENT: Self = Self { words: core::ptr::null_mut(), counts: core::ptr::null_mut() };

    /// The length of `words`. Two spare words let 32 bits be read from any position up to `bits`.
    #[inline(always)]
    pub const fn words_for(bits: usize) -> usize {
        bits / 32 + 2
    }

    /// The length of `counts`: one for each word, then the counts and totals of each level of the pyramid.
    #[inline(always)]
    pub const fn counts_for(bits: usize) -> usize {
        let words = Self::words_for(bits);
        words + if words > ONE_PHASE { words / (FANOUT / 4) + 16 } else { 0 }
    }

    /// `words` and `counts` have the lengths given by `words_for` and `counts_for`.
    #[inline(always)]
    pub fn new(words: *mut u32, counts: *mut I) -> Self {
        Self { words, counts }
    }

    /// For the methods that need no counts.
    #[inline(always)]
    pub fn uncounted(words: *mut u32) -> Self {
        Self { words, ..Self::ABSENT }
    }

    /// # Safety
    /// The words are written, and `position` is at most the number of bits.
    #[inline(always)]
    pub unsafe fn get(self, position: I) -> bool {
        // SAFETY: the words cover every position up to the number of bits.
        unsafe { bit_at(self.words, position.word_and_bit()) }
    }

    /// Fills in the counts.
    ///
    /// # Safety
    /// Both tables have room for `bits` bits, all the words are written, and the team has synchronised since.
    #[inline(always)]
    pub unsafe fn count(self, team: impl Team, bits: usize) {
        let words = Self::words_for(bits);
        let len = |level: u32| ((words - 1) >> (level * FANOUT.ilog2())) + 1;
        let counts = |level: u32| {
            (0..level).fold(self.counts, |counts, lower| {
                keep_rolled();
                counts.wrapping_add(len(lower) << u32::from(lower > 0))
            })
        };
        let totals = |level: u32| counts(level).wrapping_add(len(level));
        // SAFETY: every index is below `len(level)`, and each level is read only after the sync that follows it.
        unsafe {
            let sum = |level: u32, from: usize, to: usize| {
                let (mut sum, mut first, totals) = (I::ZERO, I::new(from), totals(level));
                while level == 0 && first + I::new(LOADED_TOGETHER) <= I::new(to) {
                    keep_rolled();
                    let words = self.words.add(first.get()).cast::<[u32; LOADED_TOGETHER]>().read();
                    sum += I::new(words.iter().map(|word| word.count_ones()).sum::<u32>() as usize);
                    first += I::new(LOADED_TOGETHER);
                }
                while first < I::new(to) {
                    keep_rolled();
                    let index = first.get();
                    sum += if level == 0 {
                        I::new((*self.words.add(index)).count_ones() as usize)
                    } else {
                        *totals.add(index)
                    };
                    first += I::ONE;
                }
                sum
            };
            if team.is_serial() {
                let mut before = I::ZERO;
                for i in 0..words {
                    *self.counts.add(i) = before;
                    before += I::new((*self.words.add(i)).count_ones() as usize);
                }
                return;
            }
            let mut top = 0;
            while len(top) > ONE_PHASE {
                keep_rolled();
                let (below, above) = (len(top), totals(top + 1));
                team.spread(len(top + 1), |i| *above.add(i) = sum(top, i * FANOUT, below.min((i + 1) * FANOUT)));
                team.sync();
                top += 1;
            }
            for level in (0..=top).rev() {
                let (here, above) = (counts(level), counts(level + 1));
                team.spread(len(level), |i| {
                    let (first, before) =
                        if level == top { (0, I::ZERO) } else { (i - i % FANOUT, *above.add(i / FANOUT)) };
                    *here.add(i) = before + sum(level, first, i);
                });
                team.sync();
            }
        }
    }

    /// `count`, compiled once instead of being inlined into each kernel.
    ///
    /// # Safety
    /// As for `count`, and the memory is the team's own.
    #[inline(always)]
    pub unsafe fn count_out_of_line(self, team: impl Team, bits: usize) {
        macro_rules! counted_in {
            ($name:ident, $count:ty) => {{
                routine! {
                    /// # Safety
                    /// As for `count_out_of_line`.
                    unsafe fn $name(team, words: *mut u32, counts: *mut $count, bits: usize) {
                        // SAFETY: the words are written, and both tables are the team's own.
                        unsafe {
                            let words = team.own(words);
                            let counts = team.own(counts);
                            CountedBits::new(words, counts).count(team, bits);
                        }
                    }
                }
                // SAFETY: `I` is `$count`, as `IS_SMALL` tells; the words are written, and the tables are the team's.
                unsafe { $name(team, self.words, self.counts.cast(), bits) }
            }};
        }
        if const { I::IS_SMALL } { counted_in!(count_few_bits, u32) } else { counted_in!(count_many_bits, usize) }
    }

    /// The set bits before `position`.
    ///
    /// # Safety
    /// The bits are counted, and `position` is at most their number.
    #[inline(always)]
    pub unsafe fn before(self, position: I) -> I {
        let (word, bit) = position.word_and_bit();
        // SAFETY: `position` is at most the number of bits, so its word and that word's count are written.
        unsafe { *self.counts.add(word) + I::new((*self.words.add(word) & low_bits(bit)).count_ones() as usize) }
    }

    /// The set bits of `start..end`, without the counts.
    ///
    /// # Safety
    /// The words are written. `start` is at most `end`, which is at most the number of bits and below 2^32.
    #[inline(always)]
    pub unsafe fn count_between(self, start: I, end: I) -> I {
        let ((word, first_bit), (last_word, end_bit)) = (start.word_and_bit(), end.word_and_bit());
        // SAFETY: no word after that of `end` is read, and `end` is at most the number of bits.
        unsafe {
            let mut count = (*self.words.add(last_word) & low_bits(end_bit)).count_ones();
            let (before, mut word) = ((*self.words.add(word) & low_bits(first_bit)).count_ones(), word as u32);
            while word < last_word as u32 {
                keep_rolled();
                (count, word) = (count + (*self.words.add(word as usize)).count_ones(), word + 1);
            }
            I::new((count - before) as usize)
        }
    }

    /// The 32 bits from `position`.
    ///
    /// # Safety
    /// The words are written, and `position` is at most the number of bits.
    #[inline(always)]
    pub unsafe fn word(self, position: I) -> u32 {
        // SAFETY: `words_for` leaves a spare word after that of the last position.
        unsafe { bits_from(self.words, position.word_and_bit()) }
    }
}
