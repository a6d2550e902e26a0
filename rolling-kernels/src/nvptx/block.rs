//! A CUDA thread block, as a `Team`: its threads share out loops, copy through shared memory, and wait for each other.

use core::arch::asm;
use core::mem::MaybeUninit;

use super::runtime::Announcement;
use crate::hint::keep_rolled;
use crate::launch::GRANULE;
use crate::report::Report;
use crate::team::{ANNOUNCEMENT_BYTES, Block, Team};
use rolling_core::aids::{assume_shared, block_index, block_threads, is_known, thread_index};

#[inline(always)]
pub(super) fn shared_memory() -> *mut u8 {
    let base: *mut u8;
    // SAFETY: this only takes an address, which is in shared memory.
    unsafe {
        asm!("cvta.shared.u64 {}, rolling_shared;", out(reg64) base, options(pure, nomem, nostack));
        assume_shared(base);
    }
    base
}

/// The word of a whole warp's bits, given this thread's.
///
/// # Safety
/// All 32 threads of the warp call this together.
#[inline(always)]
pub unsafe fn vote(bit: bool) -> u32 {
    let word: u32;
    // SAFETY: all 32 threads of the warp are here.
    unsafe {
        asm!(
            "{{ .reg .pred p; setp.ne.u32 p, {bit}, 0; vote.sync.ballot.b32 {word}, p, 0xffffffff; }}",
            bit = in(reg32) u32::from(bit), word = out(reg32) word, options(nomem, nostack),
        );
    }
    word
}

/// Writes the word of a whole warp's bits, given this thread's.
///
/// # Safety
/// All 32 threads of the warp call this together, with consecutive indices, and `words` has their word.
#[inline(always)]
pub(super) unsafe fn pack_warp(words: *mut u32, index: usize, bit: bool) {
    // SAFETY: all 32 threads of the warp are here, and the word exists.
    unsafe {
        let word = vote(bit);
        if index % 32 == 0 {
            *words.add(index / 32) = word;
        }
    }
}

/// A *run* is the 16 bytes that each of a warp's 32 threads moves at once. A warp has this many in flight.
pub(super) const RUNS: u32 = 4;
pub(super) const RUN_BYTES: u32 = 32 * 16;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct GpuBlock {
    /// This thread's place among those that share loops, and their number: the whole block, or one warp.
    rank: u32,
    size: u32,
}

impl GpuBlock {
    #[inline(always)]
    pub fn current() -> Self {
        Self { rank: thread_index(), size: block_threads() }
    }

    /// Synchronises, and counts the threads that passed `true`. A thread that has panicked is not counted.
    #[inline(always)]
    fn count(self, condition: bool) -> u32 {
        let count;
        // SAFETY: every thread of a block makes the same calls.
        unsafe {
            asm!(
                "{{ .reg .pred p; setp.ne.u32 p, {condition}, 0; barrier.red.popc.u32 {count}, 0, p; }}",
                condition = in(reg32) u32::from(condition), count = out(reg32) count, options(nostack),
            );
        }
        count
    }

    /// Moves whole aligned units of 16 bytes with `units`, and the rest a value at a time. `units` is told the bytes
    /// that are left, and moves a unit from each run that starts within them.
    ///
    /// # Safety
    /// As for `Team::copy`.
    #[inline(always)]
    pub(super) unsafe fn transfer(
        self,
        from: *const u8,
        to: *mut u8,
        count: usize,
        size: usize,
        units: impl Fn(*const u8, *mut u8, u32),
    ) {
        let bytes = count as u32 * size as u32;
        let whole = if (from.addr() | to.addr()) % 16 == 0 { bytes & !15 } else { 0 };
        // A warp takes several runs of 32 units at a time, whose addresses then differ by constants.
        let mut offset = 16 * (self.rank / 32 * 32 * RUNS + self.rank % 32);
        // SAFETY: both sides have `bytes` bytes, aligned to `size`, and each offset below that is one thread's.
        unsafe {
            while offset < whole {
                keep_rolled();
                let (from, to, left) = (from.add(offset as usize), to.add(offset as usize), whole - offset);
                units(from, to, left);
                offset += 16 * RUNS * self.size;
            }
            offset = whole + size as u32 * self.rank;
            while offset < bytes {
                keep_rolled();
                let (from, to) = (from.add(offset as usize), to.add(offset as usize));
                match size {
                    1 => *to = *from,
                    2 => *to.cast::<u16>() = *from.cast(),
                    4 => *to.cast::<u32>() = *from.cast(),
                    8 => *to.cast::<u64>() = *from.cast(),
                    _ => *to.cast::<u128>() = *from.cast(),
                }
                offset += size as u32 * self.size;
            }
        }
    }
}

impl Team for GpuBlock {
    #[inline(always)]
    fn on_gpu(self) -> super::GpuTeam {
        super::GpuTeam::Block(self)
    }

    #[inline(always)]
    fn own<T>(self, pointer: *mut T) -> *mut T {
        let base = shared_memory();
        base.wrapping_add(pointer.addr().wrapping_sub(base.addr()) as u32 as usize).cast()
    }

    /// With a piece for every warp, each is set up once instead of in all of them.
    #[inline(always)]
    fn share_out(self, pieces: usize, work: impl Fn(usize, Self)) {
        let warps = GRANULE / 32;
        for piece in 0..pieces {
            if pieces < warps {
                work(piece, self);
            } else if self.rank / 32 == (piece % warps) as u32 {
                work(piece, Self { rank: self.rank % 32, size: 32 });
            }
        }
    }

    #[inline(always)]
    unsafe fn spread(self, count: usize, work: impl Fn(usize)) {
        let mut index = self.rank;
        while index < count as u32 {
            keep_rolled();
            work(index as usize);
            index += self.size;
        }
    }

    #[inline(always)]
    unsafe fn pack(self, words: *mut u32, count: usize, bit: impl Fn(usize) -> bool) {
        // SAFETY: blocks and the count are whole warps.
        unsafe { self.spread(count * 32, |index| pack_warp(words, index, bit(index))) }
    }

    #[inline(always)]
    unsafe fn copy(self, from: *const u8, to: *mut u8, count: usize, size: usize) {
        // SAFETY: both sides hold `count` aligned values, and a unit is moved only if it starts within them.
        unsafe {
            self.transfer(from, to, count, size, |from, to, left| {
                let mut units = [MaybeUninit::<u128>::uninit(); RUNS as usize];
                for run in 0..RUNS {
                    if run == 0 || run * RUN_BYTES < left {
                        units[run as usize] = *from.add((run * RUN_BYTES) as usize).cast();
                    }
                }
                for run in 0..RUNS {
                    if run == 0 || run * RUN_BYTES < left {
                        *to.add((run * RUN_BYTES) as usize).cast() = units[run as usize];
                    }
                }
            });
        }
    }

    #[inline(always)]
    unsafe fn fetch(self, from: *const u8, to: *mut u8, count: usize, size: usize) {
        // SAFETY: `to` is in shared memory, and both sides hold `count` aligned values.
        unsafe { super::fetch::rolling_fetch(from, to, count as u32, size as u32) }
    }

    #[inline(always)]
    fn finish_fetching(self) {
        super::fetch::rolling_await_fetches();
    }

    /// If a thread has panicked, what it was to write is missing, so the rest stop too.
    #[inline(always)]
    fn sync(self) {
        if self.count(true) != block_threads() {
            super::runtime::exit();
        }
    }
}

impl Block for GpuBlock {
    #[inline(always)]
    fn index(self) -> u32 {
        block_index()
    }

    #[inline(always)]
    fn threads(self) -> u32 {
        block_threads()
    }

    #[inline(always)]
    fn shared(self) -> *mut u8 {
        shared_memory().wrapping_add(ANNOUNCEMENT_BYTES)
    }

    #[inline(always)]
    fn announce(self, report: Report, first: usize, per_thread: bool) {
        if thread_index() == 0 {
            // SAFETY: every launch has room for it, and nothing reads it before the next sync.
            unsafe { shared_memory().cast::<Announcement>().write(Announcement::new(report, first, per_thread)) };
        }
    }

    #[inline(always)]
    fn each_thread(self, work: impl Fn(u32)) {
        work(thread_index());
    }

    #[inline(always)]
    fn every_thread(self, test: impl Fn(u32) -> bool) -> bool {
        self.count(test(thread_index())) == block_threads()
    }

    #[inline(always)]
    unsafe fn pack_warp(self, words: *mut u32, index: usize, bit: bool) {
        // SAFETY: the whole warp is here, with the indices of one word, which exists.
        unsafe { pack_warp(words, index, bit) }
    }

    #[inline(always)]
    fn agree(self, condition: bool) -> bool {
        // SAFETY: the vote is among the threads that are here.
        unsafe {
            if is_known(condition) {
                return condition;
            }
            let all: u32;
            asm!(
                "{{ .reg .pred p; .reg .b32 m; setp.ne.u32 p, {condition}, 0; activemask.b32 m;",
                "vote.sync.all.pred p, p, m; selp.u32 {all}, 1, 0, p; }}",
                condition = in(reg32) u32::from(condition), all = out(reg32) all, options(nomem, nostack),
            );
            condition & (all != 0)
        }
    }
}
