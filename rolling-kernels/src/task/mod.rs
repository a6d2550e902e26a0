//! A *task* is a pass over a whole column that involves no user function: preparing groups, keys and bounds, moving
//! rows, or arithmetic on columns. Each is written once, and runs on either device.

pub mod arithmetic;
mod gather;
mod groups;
mod keys;
mod rank;
mod reach;
mod sort;
mod strand;
mod transpose;

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[cfg(target_arch = "nvptx64")]
pub use arithmetic::Evaluate;
pub use gather::Gather;
pub use groups::{GroupTables, LinkStarts, MarkEvery, MarkItems, MarkStarts};
use keys::with_keys;
pub use keys::{CheckBounds, CheckOrder, KeyColumn};
pub use rank::RankGroups;
pub use reach::MeasureReach;
pub use sort::{AddUpCounts, CountDigits, DealItems, KeyField, ListPlaces, MeasureKeys, PackKeys, SortItems, SortPass};
pub use transpose::{ListTransposed, Matrix, Transpose};

use crate::team::Team;

/// The threads of each block of a kernel that works on the whole column as one team.
pub const BLOCK_THREADS: usize = 256;

/// Where a task leaves what it found: four numbers that start at 0, each the greatest that any thread has offered.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Findings(pub *const [AtomicU64; 4]);

/// # Safety
/// The unsafe methods need the pointer to be to live memory on this device.
impl Findings {
    #[inline(always)]
    unsafe fn offer(self, index: usize, value: u64) {
        // SAFETY: the four atomics stay live until the task ends.
        let slot = unsafe { &(*self.0)[index] };
        // Looking first keeps a million threads from queueing for one address.
        if value > 0 && slot.load(Relaxed) < value {
            slot.fetch_max(value, Relaxed);
        }
    }

    /// Keeps the lowest row, by offering its complement.
    #[inline(always)]
    unsafe fn offer_row(self, index: usize, row: usize) {
        // SAFETY: the four atomics stay live until the task ends.
        unsafe { self.offer(index, !(row as u64)) }
    }

    /// The lowest row that was offered, if any.
    pub fn row(found: u64) -> Option<usize> {
        (found != 0).then_some(!found as usize)
    }
}

pub trait Task: Copy {
    /// The name of its kernel.
    const NAME: &'static str;

    /// Whether `run` calls `Team::sync`. The team always synchronises when a task ends.
    const SYNCHRONISES: bool = false;

    /// The shared memory that each of a GPU's blocks needs.
    const SHARED_BYTES: usize = 0;

    /// The most threads that it has work for.
    fn threads(&self) -> usize;

    /// # Safety
    /// The task's pointers are to memory of the sizes that its fields state, on the team's device.
    unsafe fn run(&self, team: impl Team, findings: Findings);
}
