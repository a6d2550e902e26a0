//! Picks how a launch's rows are computed, for both devices. How large the tiles and blocks then are is up to
//! `cpu` and `gpu::schedule`.

use rolling_kernels::{Footprint, Launch, vectors};

use super::gpu::Scheduler;
use crate::Strategy::{self, PerRow, Tiles, WholeColumn};

/// Past these steps, neighbouring outputs have too few rows in common for a tile.
const MAX_CPU_STEP: usize = 16;
const MAX_GPU_STEP: usize = 8;

/// A GPU's tile pays for its loading only if the windows are at least this many steps long.
const MIN_GPU_STEPS_PER_WINDOW: usize = 4;

/// A CPU's tile is at least four windows long, so with windows longer than this it would not stay in the cache.
const MAX_CPU_WIDTH: usize = 16_384;

/// A function without loops or tables may read only a few rows of each window. Past this width, most of what a GPU's
/// tile loads for it could be wasted.
const MAX_PLAIN_GPU_WIDTH: usize = 2048;

/// Past this width, a loop is so long that a thread for each row beats tiles that leave much of the GPU idle.
const MAX_IDLE_GPU_WIDTH: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub strategy: Strategy,
    /// Why the strategy is not tiles, if it is not.
    pub reason: Option<Reason>,
    /// Whether a GPU's tiles do without lockstep.
    pub is_alone: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reason {
    Asked,
    OtherLayout,
    NoOverlap,
    LargeStep,
    NoCommonWork,
    TooFewRows,
    TooLong,
    NoVectors,
    TimedSlower,
}

impl Reason {
    pub fn text(self) -> &'static str {
        match self {
            Self::Asked => "the call asks for the function as written",
            Self::OtherLayout => "the host's compiler and the GPU's lay out its types differently",
            Self::NoOverlap => "with this step, windows do not overlap",
            Self::LargeStep => "with this step, neighbouring results have too little in common",
            Self::NoCommonWork => "the function shares no work between rows, and its windows are long",
            Self::TooFewRows => "there are too few rows to fill the GPU with tiles of such long windows",
            Self::TooLong => "the longest windows do not fit in a tile",
            Self::NoVectors => "this processor has no AVX2, which a tile's tables need",
            Self::TimedSlower => "tiles were timed beside it, and were slower",
        }
    }
}

/// `gpu` is `None` on the CPU. The first line of the table that applies decides.
pub(super) fn choose(function: &Footprint, launch: &Launch, as_written: bool, gpu: Option<&Scheduler>) -> Choice {
    let (width, step) = (launch.reach.width(), launch.step);
    let (has_loops, has_tables) = (function.loops > 0, function.tables > 0);

    let per_row = |reason| Choice { strategy: PerRow, reason: Some(reason), is_alone: false };
    let untiled = |reason| {
        // The CPU runs loops in lockstep even without tiles. A GPU then gains only from the plan's tables.
        let gains = gpu.map_or(has_loops || has_tables, |gpu| gpu.can_use_tables(reason));
        Choice { strategy: if gains { WholeColumn } else { PerRow }, reason: Some(reason), is_alone: false }
    };
    match gpu {
        _ if as_written => per_row(Reason::Asked),
        Some(gpu) if !gpu.agrees_on_layout() => per_row(Reason::OtherLayout),
        None if step > 1 && step >= width => per_row(Reason::NoOverlap),

        _ if !launch.picks.is_null() => untiled(Reason::LargeStep),
        None if step > MAX_CPU_STEP => untiled(Reason::LargeStep),
        Some(_) if step > MAX_GPU_STEP => untiled(Reason::LargeStep),
        Some(_) if step > 1 && width < MIN_GPU_STEPS_PER_WINDOW * step => untiled(Reason::LargeStep),

        Some(_) if !has_tables && !has_loops && launch.fixed && width > MAX_PLAIN_GPU_WIDTH => {
            per_row(Reason::NoCommonWork)
        }
        Some(gpu) if !has_tables && width > MAX_IDLE_GPU_WIDTH && !gpu.has_work_for_all() => {
            per_row(Reason::TooFewRows)
        }

        None if has_tables && !vectors::has_narrow() => untiled(Reason::NoVectors),
        None if width > MAX_CPU_WIDTH => untiled(Reason::TooLong),
        Some(gpu) if !gpu.fits_in_tiles() => untiled(Reason::TooLong),
        _ => Choice { strategy: Tiles, reason: None, is_alone: false },
    }
}
