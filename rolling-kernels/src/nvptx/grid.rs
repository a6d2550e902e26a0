//! All the threads of a launch, as one team. It does the work that spans a whole column.

use core::arch::asm;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use rolling_core::aids::{block_index, block_threads, grid_blocks, thread_index};

use super::block::{GpuBlock, pack_warp};
use crate::hint::keep_rolled;
use crate::team::Team;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct GpuGrid {
    /// Counts the blocks that have reached a `sync`. Its top bit flips when the last one does.
    arrivals: *const AtomicU32,
    /// Null, or a word that is no longer `u64::MAX` once a thread has panicked, and so will never arrive.
    failure: *const u64,
}

impl GpuGrid {
    /// # Safety
    /// If the team is to `sync`, the launch is cooperative, so that all its blocks run at once, and `arrivals` points
    /// to a zero that no other launch uses. `failure` is null or outlives the launch.
    #[inline(always)]
    pub unsafe fn new(arrivals: *const AtomicU32, failure: *const u64) -> Self {
        Self { arrivals, failure }
    }
}

impl Team for GpuGrid {
    #[inline(always)]
    fn on_gpu(self) -> super::GpuTeam {
        super::GpuTeam::Grid(self)
    }

    #[inline(always)]
    unsafe fn spread(self, count: usize, work: impl Fn(usize)) {
        let mut index = block_index() as usize * block_threads() as usize + thread_index() as usize;
        while index < count {
            keep_rolled();
            work(index);
            index += grid_blocks() as usize * block_threads() as usize;
        }
    }

    #[inline(always)]
    unsafe fn pack(self, words: *mut u32, count: usize, bit: impl Fn(usize) -> bool) {
        // SAFETY: blocks and the count are whole warps, so all 32 threads of a warp take part in each word.
        unsafe { self.spread(count * 32, |index| pack_warp(words, index, bit(index))) }
    }

    #[inline(always)]
    fn sync(self) {
        rolling_sync_grid(self.arrivals, self.failure);
    }
}

#[unsafe(no_mangle)]
extern "C" fn rolling_sync_grid(arrivals: *const AtomicU32, failure: *const u64) {
    const TOP: u32 = 1 << 31;
    let block = GpuBlock::current();
    block.sync();
    if thread_index() == 0 {
        // SAFETY: only a `GpuGrid` calls this, with the pointers that `new` was given. The fences make each block's
        // writes visible to all the others.
        unsafe {
            asm!("fence.acq_rel.gpu;", options(nostack));
            let before = (*arrivals).fetch_add(if block_index() == 0 { TOP - (grid_blocks() - 1) } else { 1 }, Relaxed);
            while (before ^ (*arrivals).load(Relaxed)) & TOP == 0 {
                if !failure.is_null() && failure.read_volatile() != u64::MAX {
                    super::runtime::exit();
                }
            }
            asm!("fence.acq_rel.gpu;", options(nostack));
        }
    }
    block.sync();
}
