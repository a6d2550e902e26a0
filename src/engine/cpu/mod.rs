//! Runs a launch on the CPU: cuts its outputs into tiles, and computes those on all cores.

mod panics;
mod sheet;
mod spans;
mod summarise;
mod tile;
mod vector_crew;

use std::cell::{Cell, RefCell, RefMut};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::OnceLock;

use rolling_kernels::{Arena, GRANULE, Launch, Memory};
pub(crate) use tile::run_tile;

use super::executor::{Outcome, Panic};
use super::race::{self, Case};
use super::team::HostTeam;
use crate::buffer::Buffer;
use crate::host::{cores, interrupt, memory};
use crate::{Error, Program, Result, Strategy};

/// A tile of this many outputs stays in the nearest caches. A call with no more never leaves its own thread.
const TILE_OUTPUTS: usize = 1024;

/// A tile that builds tables is at least this many windows long, so that the rows around it add little work.
const WINDOWS_PER_TILE: usize = 4;

/// Waking the other cores pays once a call reads about this many values.
const PARALLEL_WORK: usize = 1 << 19;

/// How neighbouring rows go through a function's loops. All the walks give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Walk {
    /// One row after another.
    Alone,
    /// In vector lanes, each row at the same place in its own window.
    Abreast,
    /// In vector lanes, all rows at the same value, so that work on the value alone is done once.
    Staggered,
}

/// What the code that is compiled for each function needs in order to compute one tile.
pub(crate) struct TileJob<'a> {
    launch: &'a Launch,
    outputs: Range<usize>,
    /// Whether the launch's whole-column tables are used, instead of tables for this tile.
    whole: bool,
    /// `None` runs the function as written.
    walk: Option<Walk>,
    /// The output that the function as written is working on, which is the one to blame for a panic.
    current: Cell<usize>,
    /// This thread's working memory, which one tile after another reuses.
    memory: &'a RefCell<Vec<MaybeUninit<u128>>>,
    /// Where to say that there was no memory for the tile.
    failure: &'a OnceLock<Error>,
}

impl TileJob<'_> {
    /// Lays something out in this thread's working memory, where it stays for as long as the guard does.
    fn allocate<T>(&self, lay_out: impl Fn(&mut Arena) -> T) -> Result<(RefMut<'_, Vec<MaybeUninit<u128>>>, T)> {
        let mut memory = self.memory.borrow_mut();
        memory::reserve(&mut memory, Arena::measure(&lay_out) / 16)?;
        let laid_out = lay_out(&mut Arena::new(memory.as_mut_ptr().cast()));
        Ok((memory, laid_out))
    }
}

/// `walk` overrides the one that is timed to be fastest.
///
/// # Safety
/// The launch is sound for the program and in host memory, and has outputs. If the strategy is tiles, it has no picks.
pub(super) unsafe fn run(
    program: &Program,
    launch: &Launch,
    strategy: Strategy,
    walk: Option<Walk>,
) -> Result<Outcome> {
    let (whole, lowered, mut launch) = (strategy != Strategy::Tiles, strategy != Strategy::PerRow, *launch);
    let (function, failure) = (&program.footprint, &OnceLock::new());
    let _tables;
    if whole {
        _tables = Buffer::on_host((function.bytes)(&launch, Memory::Tables { with_plan: lowered }))?;
        launch.tables = _tables.pointer;
        // SAFETY: the launch is sound, and the tables are new and sized for it.
        unsafe { (program.prepare)(HostTeam { runs_users_code: lowered, failure }, &launch, lowered) };
    }
    let tiles = Tiles { program, launch: &launch, whole, failure };
    let walk = lowered.then(|| walk.or_else(|| tiles.fastest_walk())).flatten();

    let (width, outputs) = (launch.reach.width(), launch.outputs - launch.first);
    let size = if whole || function.tables == 0 {
        TILE_OUTPUTS
    } else if launch.searched == [false; 2] && (function.traits)().only_folds {
        sheet::tile_outputs(launch.longest.min(width))
    } else {
        TILE_OUTPUTS.max((WINDOWS_PER_TILE * width).next_multiple_of(GRANULE))
    };
    let run = |tile: usize| {
        let first = launch.first + tile * size;
        let outputs = first..launch.outputs.min(first + size);
        let panic = tiles.run(outputs.clone(), walk)?;
        Some(if lowered { Outcome::Suspect(outputs) } else { Outcome::Panicked(panic) })
    };
    // A reduction costs about the same at any width, and a loop reads its whole window.
    let work_per_row = if function.loops == 0 && function.tables > 0 { 32 } else { 8 + width };
    let in_parallel = outputs > size && outputs.saturating_mul(work_per_row) >= PARALLEL_WORK;
    let outcome = cores::find_first(outputs.div_ceil(size), in_parallel, &run)?;
    failure.get().cloned().map_or(Ok(outcome.unwrap_or_default()), Err)
}

/// A launch that is ready for its tiles to run: it is sound for the program, and any whole-column tables are built.
struct Tiles<'a> {
    program: &'a Program,
    launch: &'a Launch,
    whole: bool,
    /// Once this is set, the tables may be unfinished, so no more tiles run.
    failure: &'a OnceLock<Error>,
}

impl Tiles<'_> {
    /// It depends on whether the optimiser vectorised the function's loops. `None` is the function as written.
    fn fastest_walk(&self) -> Option<Walk> {
        const WALKS: [Option<Walk>; 4] = [Some(Walk::Alone), Some(Walk::Abreast), Some(Walk::Staggered), None];
        let Self { program, launch, .. } = *self;
        if program.footprint.loops == 0 || launch.outputs < 4 * GRANULE || !vector_crew::are_available() {
            return Some(Walk::Alone);
        }
        // As written, a function would round its reductions differently.
        let forms = WALKS.len() - usize::from((program.footprint.traits)().needs_plan);
        // The middle rows are timed, since the windows of the first ones are cut short.
        let (case, first) = (Case::of(program, launch, None), launch.outputs / 2 / GRANULE * GRANULE);
        // Where loops end early, a few rows may be unlike the rest.
        let count = (launch.outputs / 256).next_multiple_of(GRANULE).min(TILE_OUTPUTS);
        let finishes = |walk: usize| {
            let panic = self.run(first..first + count, WALKS[walk]);
            panic.is_none() && self.failure.get().is_none() && !interrupt::is_requested()
        };
        WALKS[race::winner(case).unwrap_or_else(|| race::run(case, forms, finishes))]
    }

    /// Computes one tile. `outputs` start at a multiple of `GRANULE`, and end at one or with the launch's. No other
    /// thread may be computing them.
    fn run(&self, outputs: Range<usize>, walk: Option<Walk>) -> Option<Panic> {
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
        // SAFETY: the launch is sound for the program, its tables are built, and these outputs are this thread's.
        let outcome = panics::catch(|| unsafe { (self.program.run_tile)(&job) });
        let output = job.current.get();
        MEMORY.set(memory.into_inner());
        let (location, message) = outcome.err()?;
        // A place inside a library would mean nothing to the user, who is shown the function's own instead.
        let code = self.program.code;
        let location = location.filter(|at| at.file == code.file || at.file == code.place.file);
        Some(Panic { output, location, message })
    }
}
