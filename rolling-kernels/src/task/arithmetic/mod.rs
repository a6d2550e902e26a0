//! The task that does arithmetic on whole columns, with no function to compile.
//!
//! It interprets a list of *steps* over a stack. Each step works on a *batch* of rows, so choosing the step costs little
//! beside doing it, and a whole expression reads and writes each column once.

mod batch;
mod operations;

use core::mem::MaybeUninit;

use self::batch::{Batch, STRAND_ROWS};
pub use self::operations::{Binary, Kind, Unary};
use super::strand::{LANES, Lane};
use super::{Findings, Task};
use crate::bitmap::Bitmap;
use crate::team::Team;

/// The most batches on the stack.
pub const MAX_DEPTH: usize = 8;

#[derive(Clone, Copy)]
#[repr(C, u8)]
pub enum Step {
    /// Pushes a column's rows, each with zeros above its own bytes.
    Load {
        values: *const u8,
        size: usize,
        validity: Bitmap,
    },
    Constant {
        bits: u64,
        is_valid: bool,
    },
    Unary(Unary),
    /// Replaces the top two batches. The top one is the right operand.
    Binary(Binary, Kind),
    /// Replaces a condition and the two batches above it by the first of those where it is true, or else the second.
    Select,
}

/// Its first finding is the lowest row for which integer arithmetic failed.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Evaluate {
    /// They leave one batch, and never take from an empty stack or pass `MAX_DEPTH`.
    pub steps: *const Step,
    pub step_count: usize,
    pub rows: usize,
    /// The bytes of each result.
    pub size: usize,
    pub out_values: *mut u8,
    /// Null if no result can be.
    pub out_validity: *mut u32,
}

/// A core takes this many batches at a time. A warp takes one.
const BATCHES_PER_STRAND: usize = if LANES > 1 { 1 } else { 256 };

impl Task for Evaluate {
    const NAME: &'static str = "evaluate";

    fn threads(&self) -> usize {
        self.rows.div_ceil(batch::GPU_LANE_ROWS).next_multiple_of(32)
    }

    #[inline(always)]
    unsafe fn run(&self, team: impl Team, findings: Findings) {
        const ROWS: usize = BATCHES_PER_STRAND * STRAND_ROWS;
        // SAFETY: each strand computes rows of its own, which start at a whole word of the bitmap.
        unsafe {
            Lane::each(team, self.rows.div_ceil(ROWS), |lane| {
                let work = core::convert::identity(
                    #[inline(always)]
                    || {
                        for first in (lane.strand * ROWS..self.rows.min((lane.strand + 1) * ROWS)).step_by(STRAND_ROWS)
                        {
                            self.compute(lane, first, findings);
                        }
                    },
                );
                #[cfg(not(target_arch = "nvptx64"))]
                crate::vectors::with_best(work);
                #[cfg(target_arch = "nvptx64")]
                work();
            });
        }
    }
}

impl Evaluate {
    /// Computes the strand's batch that starts at row `first`.
    ///
    /// # Safety
    /// As for `Task::run`. The row exists and starts a word of the bitmap, and the batch is this strand's alone.
    #[inline(always)]
    unsafe fn compute(&self, lane: Lane, first: usize, findings: Findings) {
        let mut stack = [const { MaybeUninit::<Batch>::uninit() }; MAX_DEPTH];
        let (mut free, rows, mut failed) = (stack.as_mut_ptr().cast::<Batch>(), first..self.rows, 0);
        // SAFETY: the steps keep within the stack and read only what they have pushed, and each column has the rows.
        unsafe {
            for index in 0..self.step_count {
                match *self.steps.add(index) {
                    Step::Load { values, size, validity } => {
                        Batch::load(free, lane, rows.clone(), (values, size), validity);
                        free = free.add(1);
                    }
                    Step::Constant { bits, is_valid } => {
                        free.write(Batch::of(bits, is_valid));
                        free = free.add(1);
                    }
                    Step::Unary(operation) => failed |= operation.apply(&mut *free.sub(1)),
                    Step::Binary(operation, kind) => {
                        free = free.sub(1);
                        failed |= operation.apply(kind, &mut *free.sub(1), &*free);
                    }
                    Step::Select => {
                        free = free.sub(2);
                        operations::select(&mut *free.sub(1), &*free, &*free.add(1));
                    }
                }
            }
            // Rows past the column's end may fail too, but they come after all the others.
            let lowest = first + lane.index + failed.trailing_zeros() as usize * LANES;
            if failed != 0 && lowest < self.rows {
                findings.offer_row(0, lowest);
            }
            (*free.sub(1)).store(lane, rows, (self.out_values, self.size), self.out_validity);
        }
    }
}
