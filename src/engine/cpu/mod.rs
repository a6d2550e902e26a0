//! Runs a launch on the CPU: a tile for each task, on all cores.

mod panics;
mod spans;
mod summarise;
mod tile;
mod timing;
mod vector_crew;

use std::cell::{Cell, RefCell};
use std::mem::MaybeUninit;
use std::sync::OnceLock;

use rolling_kernels::{GRANULE, Launch, Memory};
pub(super) use tile::run_tile;

use super::Program;
use super::batch::Panicked;
use super::team::HostTeam;
use crate::buffer::Buffer;
use crate::host::cores;
use crate::{Error, Result, Strategy};

/// A tile of this many outputs stays in the nearest caches. A call with no more never leaves its own thread.
const TILE_OUTPUTS: usize = 1024;

/// A tile is at least four windows long, so that its halo costs little. Longer ones than this leave the cache.
const MAX_TILED_WIDTH: usize = 16_384;

const MAX_TILED_STEP: usize = 16;

/// About the visits to values that pay for waking the other cores.
const PARALLEL_WORK: usize = 1 << 19;

/// How a group of rows goes through its loops. All give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Walk {
    /// One row after another.
    Alone,
    /// In vector lanes, each row at the same place in its own window.
    Abreast,
    /// In vector lanes, all rows at the same value, so that work on the value alone is done once.
    Staggered,
}

pub(crate) struct TileJob<'a> {
    launch: &'a Launch,
    outputs: std::ops::Range<usize>,
    /// Whether the launch's whole-column tables are used, instead of tables for this tile.
    whole: bool,
    /// `None` is the function as written.
    walk: Option<Walk>,
    /// The output that the function as written is working on.
    current: Cell<usize>,
    memory: &'a RefCell<Vec<MaybeUninit<u128>>>,
    /// Where to say that there was no memory for the tile.
    failure: &'a OnceLock<Error>,
}

pub(super) fn strategy(program: &Program, launch: &Launch, as_written: bool) -> (Strategy, Option<&'static str>) {
    let width = launch.reach.width();
    let (strategy, reason) = if as_written {
        (Strategy::PerRow, "the call asks for the function as written")
    } else if launch.step > 1 && launch.step >= width {
        (Strategy::PerRow, "with this step, windows do not overlap")
    } else if !launch.picks.is_null() || launch.step > MAX_TILED_STEP {
        (Strategy::WholeColumn, "with this step, neighbouring results have too little in common")
    } else if width > MAX_TILED_WIDTH {
        (Strategy::WholeColumn, "the longest windows do not fit in a tile")
    } else {
        return (Strategy::Tiles, None);
    };
    let is_lowered = program.footprint.loops + program.footprint.tables > 0;
    (if is_lowered { strategy } else { Strategy::PerRow }, Some(reason))
}

/// # Safety
/// The launch is sound for the program, in host memory.
pub(super) unsafe fn run(
    program: &Program,
    launch: &Launch,
    as_written: bool,
    walk: Option<Walk>,
) -> Result<Option<Panicked>> {
    let (strategy, _) = strategy(program, launch, as_written);
    let (whole, lowered, mut launch) = (strategy != Strategy::Tiles, strategy != Strategy::PerRow, *launch);
    let failure = &OnceLock::new();
    let _tables;
    if whole {
        _tables = Buffer::host((program.footprint.bytes)(&launch, Memory::Tables { with_plan: lowered }))?;
        launch.tables = _tables.pointer;
        let team = HostTeam { runs_users_code: lowered, failure };
        // SAFETY: the launch is sound, and the tables are new and sized for it.
        unsafe { (program.prepare)(team, &launch, lowered) };
    }
    let tiles = Tiles { program, launch: &launch, whole, failure };
    let is_forced = walk.is_some();
    let walk = lowered.then(|| walk.unwrap_or_else(|| timing::fastest(&tiles)));

    let (width, footprint) = (launch.reach.width(), &program.footprint);
    let size = if whole || footprint.tables == 0 {
        TILE_OUTPUTS
    } else {
        TILE_OUTPUTS.max((4 * width).next_multiple_of(GRANULE))
    };
    let visits_per_row = if footprint.loops == 0 && footprint.tables > 0 { 32 } else { 8 + width };
    let run = |tile: usize| {
        let outputs = tile * size..launch.outputs.min(tile * size + size);
        let panicked = tiles.run(outputs.clone(), walk)?;
        if walk.is_none() || is_forced {
            return Some(panicked);
        }
        // The lowered form takes a tile's rows out of order, so the function as written finds the lowest that fails.
        (program.reruns)().add();
        tiles.run(outputs, None)
    };
    let count = launch.outputs.div_ceil(size);
    let in_parallel = count > 1 && launch.outputs.saturating_mul(visits_per_row) >= PARALLEL_WORK;
    let panicked = cores::find_first(count, in_parallel, &run)?;
    failure.get().cloned().map_or(Ok(panicked), Err)
}

/// A launch whose tables, if it uses any, are built.
struct Tiles<'a> {
    program: &'a Program,
    launch: &'a Launch,
    whole: bool,
    /// Once it is set, the tables may have holes, and no more tiles run.
    failure: &'a OnceLock<Error>,
}

impl Tiles<'_> {
    /// `outputs` start at a multiple of `GRANULE`, end at one or with the column, and are no other thread's.
    fn run(&self, outputs: std::ops::Range<usize>, walk: Option<Walk>) -> Option<Panicked> {
        if self.failure.get().is_some() {
            return None;
        }
        thread_local!(static MEMORY: Cell<Vec<MaybeUninit<u128>>> = const { Cell::new(Vec::new()) });
        let memory = RefCell::new(MEMORY.take());
        let job = TileJob {
            launch: self.launch,
            current: outputs.start.into(),
            outputs,
            whole: self.whole,
            walk,
            memory: &memory,
            failure: self.failure,
        };
        // SAFETY: `run`'s promise, and this method's own terms.
        let outcome = panics::catch(|| unsafe { (self.program.run_tile)(&job) });
        let output = job.current.get();
        MEMORY.set(memory.into_inner());
        let (location, message) = outcome.err()?;
        let code = self.program.code;
        let location = location.filter(|at| at.file == code.file || at.file == code.place.file);
        Some(Panicked { output, location, message })
    }
}
