//! The bodies of the GPU's kernels; an *entry* is one kernel of a function. They are generic over the thread block, so
//! that tests can step through them on the host.
//!
//! Each block computes a run of outputs into a buffer in shared memory, in which an output's place is its *slot*, and
//! then copies them to the result columns.

mod crews;
mod direct;
mod fixed;
mod general;
mod layout;
mod membership;
mod rows;
mod scan;
mod untiled;

pub use crews::{Crews, Form, MAX_THREAD_ROWS};
pub use direct::direct;
pub use fixed::Fixed;
pub use general::General;
pub use layout::TiledLayout;
pub use scan::{SCANNED_ROWS, Scan, ScanLayout};
pub use untiled::{Prepare, Summarised, WholeColumn, whole_column_shapes};

use crate::frame::Frame;
use crate::launch::{GRANULE, Launch};
use crate::results::Results;
use crate::team::Block;
use crate::udf::Udf;

/// A function's kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Entry {
    /// Tiles, for windows at fixed offsets without groups, steps or nulls.
    Fixed,
    FixedNulls,
    /// Tiles, for any windows.
    General,
    /// Builds the whole-column tables.
    Prepare,
    /// The lowered function over the whole-column tables.
    Summarised,
    /// Like `Summarised`, for reductions over expanding windows.
    Scan,
    /// The function as written.
    Direct,
}

impl Entry {
    pub const ALL: [Self; 7] =
        [Self::Fixed, Self::FixedNulls, Self::General, Self::Prepare, Self::Summarised, Self::Scan, Self::Direct];

    /// The name that `device_entries!` gives it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Fixed => "fixed",
            Self::FixedNulls => "fixed_nulls",
            Self::General => "general",
            Self::Prepare => "prepare",
            Self::Summarised => "summarised",
            Self::Scan => "scan",
            Self::Direct => "direct",
        }
    }
}

/// The outputs of one block.
#[derive(Clone, Copy)]
pub struct BlockOutputs {
    job: usize,
    first: usize,
    count: u32,
    /// The most that a block of this launch has.
    capacity: usize,
}

impl BlockOutputs {
    /// The outputs of a stand-in block of this capacity, for measuring its memory.
    pub fn of(capacity: usize) -> Self {
        Self { job: 0, first: 0, count: 1, capacity }
    }

    /// Finds this block's outputs, and tells the panic handler of them. `None` if an earlier pass has computed them
    /// all.
    ///
    /// # Safety
    /// The launch meets the terms of `Launch` and has outputs for this block, and all the block's threads call this.
    #[inline(always)]
    unsafe fn claim(block: impl Block, launch: &Launch, rows_per_thread: usize, may_be_done: bool) -> Option<Self> {
        let capacity = block.threads() as usize * rows_per_thread;
        let (mut tile, mut job) = (block.index(), 0);
        if launch.job_count > 1 {
            (tile, job) = (tile / (launch.job_count as u32).max(1), tile % (launch.job_count as u32).max(1));
        }
        let first = launch.first + tile as usize * capacity;
        let share = Self { job: job as usize, first, count: capacity.min(launch.outputs - first) as u32, capacity };
        if may_be_done && !launch.done.is_null() {
            // SAFETY: `done` has a flag for every job and granule, and only this block's granules are read.
            let is_done =
                |thread: u32| thread as usize >= share.granules() || unsafe { *share.flag(launch, thread as usize) };
            if block.every_thread(is_done) {
                return None;
            }
        }
        block.announce(launch.report, first, rows_per_thread == 1);
        Some(share)
    }

    /// # Safety
    /// These outputs were claimed from `launch`, whose jobs are in this device's memory.
    #[inline(always)]
    unsafe fn frame(self, launch: &Launch) -> Frame {
        // SAFETY: this is one of the launch's jobs.
        unsafe { launch.job(self.job, |job| job.frame) }
    }

    /// Copies the results to their columns.
    ///
    /// # Safety
    /// These outputs were claimed from `launch`, every slot is filled, and the block has synchronised since.
    #[inline(always)]
    unsafe fn store<U: Udf>(self, block: impl Block, launch: &Launch, results: Results<U::Output>) {
        // SAFETY: the slots are filled and synchronised, and the job's destinations have room for these outputs.
        unsafe {
            let destination = |column: usize| launch.job(self.job, |job| job.destinations[column]);
            results.store(block, launch.conversions_for::<U>().results, destination, (self.first, self.count as usize));
        }
    }

    #[inline(always)]
    fn granules(self) -> usize {
        (self.count as usize).div_ceil(GRANULE)
    }

    #[inline(always)]
    fn flag(self, launch: &Launch, granule: usize) -> *mut bool {
        launch.done.wrapping_add((self.first / GRANULE + granule) * launch.job_count + self.job)
    }

    /// Tells later passes to skip these outputs.
    ///
    /// # Safety
    /// They were claimed from `launch`.
    #[inline(always)]
    unsafe fn mark_done(self, block: impl Block, launch: &Launch) {
        if !launch.done.is_null() {
            // SAFETY: `done` has a flag for each of these granules, which no other block writes.
            unsafe { block.spread(self.granules(), |granule| *self.flag(launch, granule) = true) };
        }
    }
}
