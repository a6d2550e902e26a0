//! A *strand* works through a long stretch of rows in order, a row for each of its *lanes* at a time. On a GPU it is a
//! warp, and on the CPU it is one core with a single lane.

use crate::team::Team;

/// The lanes of a strand.
pub const LANES: usize = if cfg!(target_arch = "nvptx64") { 32 } else { 1 };

/// One lane of a strand. All the lanes of a strand make the same calls in the same order.
#[derive(Clone, Copy)]
pub struct Lane {
    pub strand: usize,
    pub index: usize,
}

impl Lane {
    /// Calls `work` in every lane of `strands` strands.
    ///
    /// # Safety
    /// As for `Team::spread`, except that the lanes of one strand may share memory across a `meet`.
    #[inline(always)]
    pub unsafe fn each(team: impl Team, strands: usize, work: impl Fn(Self)) {
        // SAFETY: no strand writes what another touches. Blocks and the count are whole warps, so a strand is a warp.
        unsafe {
            team.spread_long(strands * LANES, |lane| {
                work(Self { strand: lane / LANES, index: lane - lane / LANES * LANES })
            })
        }
    }

    /// A bit for each lane in which `condition` holds.
    #[inline(always)]
    pub fn vote(self, condition: bool) -> u32 {
        #[cfg(target_arch = "nvptx64")]
        // SAFETY: all the lanes of a strand, which is a warp, make this call together.
        return unsafe { crate::nvptx::vote(condition) };
        #[cfg(not(target_arch = "nvptx64"))]
        u32::from(condition)
    }

    /// Makes what each lane has written visible to the others.
    #[inline(always)]
    pub fn meet(self) {
        #[cfg(target_arch = "nvptx64")]
        // SAFETY: all the lanes of a strand, which is a warp, make this call together.
        unsafe {
            core::arch::asm!("bar.warp.sync 0xffffffff;", options(nostack));
        }
    }
}
