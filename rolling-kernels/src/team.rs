//! A *team* is a set of threads that divide loops among themselves and can wait for each other. Everything that
//! prepares or computes a tile is written once against these traits, and runs on a GPU block, a whole GPU grid, one CPU
//! core or all of them.

use core::ops::{Add, AddAssign, Div, Mul, Range, Sub};

use crate::report::Report;

/// Threads that share out loops. All of them make the same calls in the same order.
pub trait Team: Copy {
    /// Whether there is just one thread.
    #[inline(always)]
    fn is_serial(self) -> bool {
        false
    }

    /// Which of the GPU's two kinds of team this is.
    #[cfg(target_arch = "nvptx64")]
    fn on_gpu(self) -> crate::nvptx::GpuTeam;

    /// Returns `pointer`, which must point into the team's own memory. For a GPU block that is shared memory, and going
    /// through this lets the optimiser use the quicker instructions for it.
    #[inline(always)]
    fn own<T>(self, pointer: *mut T) -> *mut T {
        pointer
    }

    /// Calls `work` once for each index below `count`.
    ///
    /// # Safety
    /// The calls may run concurrently, with each other and with any other work since the last `sync`. None may write
    /// what another reads or writes.
    unsafe fn spread(self, count: usize, work: impl Fn(usize));

    /// `spread`, where each call is long enough to be worth a core of its own.
    ///
    /// # Safety
    /// As for `spread`.
    #[inline(always)]
    unsafe fn spread_long(self, count: usize, work: impl Fn(usize)) {
        // SAFETY: no call writes what another reads or writes.
        unsafe { self.spread(count, work) }
    }

    /// Calls `work` once for each of a few pieces of work, with the team that is to do that piece. That may be only a
    /// part of this team, so `work` must not synchronise.
    #[inline(always)]
    fn share_out(self, pieces: usize, work: impl Fn(usize, Self)) {
        for piece in 0..pieces {
            work(piece, self);
        }
    }

    /// Fills `count` words with `bit(0)`, `bit(1)` and so on.
    ///
    /// # Safety
    /// As for `spread`, and the words are writable.
    #[inline(always)]
    unsafe fn pack(self, words: *mut u32, count: usize, bit: impl Fn(usize) -> bool) {
        // Given a constant count, the optimiser would vectorise across words instead, with a load for each lane.
        let bits = core::hint::black_box(32).min(32);
        let word = |index| (0..bits).fold(0, |word, shift| word | u32::from(bit(index * 32 + shift)) << shift);
        // SAFETY: each call writes a word of its own.
        unsafe { self.spread(count, |index| *words.add(index) = word(index)) }
    }

    /// Packs `bits` bits into `bits / 32 + 2` words, with zeros after them.
    ///
    /// # Safety
    /// As for `pack`, with that many words.
    #[inline(always)]
    unsafe fn pack_padded(self, words: *mut u32, bits: usize, bit: impl Fn(usize) -> bool) {
        let whole = bits / 32;
        // SAFETY: the two calls write different words, `bits / 32 + 2` in all. Only the last two can reach past `bits`,
        // so only they test the index.
        unsafe {
            self.pack(words, whole, &bit);
            self.pack(words.wrapping_add(whole), 2, |index| whole * 32 + index < bits && bit(whole * 32 + index));
        }
    }

    /// Copies `count` values of `size` bytes.
    ///
    /// # Safety
    /// As for `spread`; both sides are aligned to `size`, and do not overlap.
    #[inline(always)]
    unsafe fn copy(self, from: *const u8, to: *mut u8, count: usize, size: usize) {
        // SAFETY: one thread does the copy, and both sides hold `count * size` bytes and do not overlap.
        unsafe { self.spread(1, |_| core::ptr::copy_nonoverlapping(from, to, count * size)) }
    }

    /// Starts a `copy` from global memory into the team's own, which `finish_fetching` waits for.
    ///
    /// # Safety
    /// As for `copy`.
    #[inline(always)]
    unsafe fn fetch(self, from: *const u8, to: *mut u8, count: usize, size: usize) {
        // SAFETY: both sides hold `count` aligned values and do not overlap, and no other work touches `to`.
        unsafe { self.copy(from, to, count, size) }
    }

    #[inline(always)]
    fn finish_fetching(self) {}

    /// Makes all work so far visible to all work that follows.
    fn sync(self);
}

/// A team whose threads can be told apart, with memory of its own: a GPU thread block.
pub trait Block: Team {
    fn index(self) -> u32;

    fn threads(self) -> u32;

    /// The block's shared memory, past the bytes that `announce` uses.
    fn shared(self) -> *mut u8;

    /// Tells the panic handler where to report, and which output to blame: `first`, plus the thread's index if
    /// `per_thread`. It takes effect at the next `sync`.
    fn announce(self, report: Report, first: usize, per_thread: bool);

    /// Runs `work` in each thread, with the thread's index.
    fn each_thread(self, work: impl Fn(u32));

    /// Runs `test` in each thread, synchronises, and tells whether all of them passed.
    fn every_thread(self, test: impl Fn(u32) -> bool) -> bool;

    /// Stores bit `index` of a bitmap.
    ///
    /// # Safety
    /// All the threads of a warp call this together, with the indices of one word, which exists and is theirs alone.
    unsafe fn pack_warp(self, words: *mut u32, index: usize, bit: bool);

    /// Whether `condition` holds in this thread and in all of its warp that are running with it. A warp whose threads
    /// branch differently pays for both paths, so this makes them take the same one. Use it only to choose between
    /// paths that give the same result.
    fn agree(self, condition: bool) -> bool;
}

/// The bytes at the start of shared memory that `Block::announce` uses.
pub const ANNOUNCEMENT_BYTES: usize = 32;

/// The stack that a GPU thread may spend on recursion. Sorting a million values takes less.
pub const RECURSION_BYTES: u32 = 16 << 10;

/// A team of one.
#[cfg(not(target_arch = "nvptx64"))]
#[derive(Clone, Copy)]
pub struct Alone;

#[cfg(not(target_arch = "nvptx64"))]
impl Team for Alone {
    #[inline(always)]
    fn is_serial(self) -> bool {
        true
    }

    #[inline(always)]
    unsafe fn spread(self, count: usize, work: impl Fn(usize)) {
        for index in 0..count {
            work(index);
        }
    }

    #[inline(always)]
    fn sync(self) {}
}

/// A row's number within a tile: `u32` where the tile is small, since GPUs add 32 bits at a time.
pub trait Index:
    Copy + Ord + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> + AddAssign + 'static
{
    const ZERO: Self;
    const ONE: Self;
    /// Whether the tile is a GPU block's.
    const IS_SMALL: bool;

    fn new(value: usize) -> Self;

    fn get(self) -> usize;

    /// Tells the optimiser that constant offsets from this row cannot overflow.
    ///
    /// # Safety
    /// It is a row of the tile, or its end.
    #[inline(always)]
    unsafe fn bounded(self) -> Self {
        // SAFETY: a block's tile has fewer than 2^16 rows.
        unsafe { core::hint::assert_unchecked(!Self::IS_SMALL || self.get() <= 0xffff) };
        self
    }

    fn word_and_bit(self) -> (usize, u32);

    /// `self + offset`, brought to `bounds.start..=bounds.end`.
    fn moved_within(self, offset: i64, bounds: &Range<Self>) -> Self;
}

macro_rules! indices {
    ($($t:ty, $signed:ty);*) => {$(
        impl Index for $t {
            const ZERO: Self = 0;
            const ONE: Self = 1;
            const IS_SMALL: bool = size_of::<$t>() < size_of::<usize>();

            #[inline(always)]
            fn new(value: usize) -> Self {
                value as $t
            }

            #[inline(always)]
            fn get(self) -> usize {
                self as usize
            }

            #[inline(always)]
            fn word_and_bit(self) -> (usize, u32) {
                ((self / 32) as usize, (self % 32) as u32)
            }

            #[inline(always)]
            fn moved_within(self, offset: i64, bounds: &Range<Self>) -> Self {
                // The clamp prevents overflow. Positions are far smaller than its limits, so it changes no answer.
                let offset = offset.clamp((<$signed>::MIN / 2).into(), (<$signed>::MAX / 2).into()) as $signed;
                (self as $signed + offset).max(bounds.start as $signed).min(bounds.end as $signed) as $t
            }
        }
    )*};
}
indices!(u32, i32; usize, i64);
