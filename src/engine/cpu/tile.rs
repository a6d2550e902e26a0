//! Computes one tile on one core. The code here is the same for every function, and is compiled once. It calls the
//! function's own code, in `stages`, for a chunk of rows at a time.

mod stages;

use std::mem::MaybeUninit;

use rolling_core::internal::{MAX_RESULTS, Types};
use rolling_kernels::{
    Alone, AnyTile, Arena, Conversion, Edge, Job, Launch, Lookup, ParamType, PlanShape, Span, TileShape, Udf,
    store_results, whole_column_shapes,
};

use super::spans::Spans;
use super::vector_crew::{self, LANES};
use super::{TileJob, Walk};
use crate::Result;
use crate::host::{interrupt, memory, stack};

/// The rows per leaf of a tile's trees.
const LEAF: usize = 16;

/// # Safety
/// The job's launch is sound for `U`, its tables are built if it uses them, and its outputs are this thread's.
pub(crate) unsafe fn run_tile<U: Udf>(job: &TileJob) {
    stages::with_stages::<U>(&|stages| {
        // SAFETY: these are the stages of the function that the launch is sound for.
        unsafe { run_on_large_stack(job, stages) }
    });
}

/// What is known of a function without its types.
#[derive(Clone, Copy)]
struct Outline {
    params: &'static [ParamType],
    results: &'static Types,
    future_bytes: usize,
}

/// Room for `Results` of `LANES` rows: each column has at most 16 bytes and a flag for each row.
pub(super) type Staging = MaybeUninit<[[u128; LANES]; MAX_RESULTS + 1]>;

/// Up to `LANES` consecutive outputs of one window.
pub(super) struct Chunk<'a> {
    pub spans: Spans<'a>,
    /// The index of the first among the tile's outputs.
    pub offset: usize,
    pub count: usize,
    pub min_periods: usize,
    /// A `Staging`.
    pub results: *mut u8,
}

/// The parts of a tile's work that depend on the function. A tile goes through them in this order.
trait Stages {
    fn outline(&self) -> Outline;

    /// Takes room for the plan's tables from one arena, and for the summaries of `outputs` windows from another, which
    /// is the same one if `None`.
    fn lay_out(&self, arena: &mut Arena, tables: Option<&mut Arena>, shape: PlanShape, outputs: usize);

    /// # Safety
    /// The tile is this function's and is loaded, and the last `lay_out` was for it, in memory that is this thread's.
    unsafe fn build_tables(&self, tile: &AnyTile<usize>);

    /// Finds the reductions' summaries of `count` windows.
    ///
    /// # Safety
    /// The tables are built over this tile, which holds the spans, and `count` is the number of outputs.
    unsafe fn summarise(&self, tile: &AnyTile<usize>, spans: Spans, count: usize, has_tree: bool);

    /// Fills the chunk's results, a row at a time.
    ///
    /// # Safety
    /// The chunk's spans are among those that were last summarised over this tile.
    unsafe fn compute(&self, tile: &AnyTile<usize>, chunk: &Chunk);

    /// The same for `LANES` rows in lockstep. It does nothing and gives `false` if the function does not suit that.
    ///
    /// # Safety
    /// As for `compute`, and the processor has narrow vectors.
    unsafe fn compute_in_lockstep(&self, tile: &AnyTile<usize>, chunk: &Chunk, walk: Walk) -> bool;

    /// The same with the function as written, which needs no earlier stage. It adds 1 to `current` after
    /// each row, so that a panic leaves it at the row that failed.
    ///
    /// # Safety
    /// The tile is this function's and is loaded, and holds the chunk's spans.
    unsafe fn compute_as_written(&self, tile: &AnyTile<usize>, chunk: &Chunk, current: &std::cell::Cell<usize>);
}

/// # Safety
/// As for `run_tile`, for the function that these stages are of.
unsafe fn run_on_large_stack(job: &TileJob, stages: &dyn Stages) {
    let keep_error = |outcome: Result<()>| _ = outcome.map_err(|error| job.failure.set(error));
    // SAFETY: the launch is sound for these stages, and the outputs are this thread's.
    keep_error(stack::on_large(stages.outline().future_bytes, &|| keep_error(unsafe { run(job, stages) })));
}

/// # Safety
/// As for `run_on_large_stack`.
unsafe fn run(job: &TileJob, stages: &dyn Stages) -> Result<()> {
    let TileJob { launch, ref outputs, whole, walk, .. } = *job;
    let outline = stages.outline();
    let mut memory = job.memory.borrow_mut();
    memory::reserve(&mut memory, Arena::measure(|arena| lay_out(arena, job, stages)) / 16)?;
    let (mut tile, room) = lay_out(&mut Arena::new(memory.as_mut_ptr().cast()), job, stages);
    let (is_interruptible, has_tree) = (interrupt::is_possible(), whole || moves_back(launch));
    let mut staging = Staging::uninit();
    let results = staging.as_mut_ptr().cast();
    // SAFETY: the memory is this thread's, and was laid out for this job. The stages run in their order, spans stay
    // inside the tile, and each chunk's results are filled before they are stored in this thread's own outputs.
    unsafe {
        if !whole {
            tile.load(Alone, launch, || {});
            if launch.nulls && tile.is_dense() {
                tile.forget_nulls();
            }
            if walk.is_some() {
                stages.build_tables(&tile);
            }
        }
        for window in launch.jobs() {
            let room = std::slice::from_raw_parts_mut(room, outputs.len());
            let spans = Spans::find(launch, &window.frame, tile.extent, outputs.clone(), room);
            if walk.is_some() {
                stages.summarise(&tile, spans, outputs.len(), has_tree);
            }
            for offset in (0..outputs.len()).step_by(LANES) {
                if is_interruptible && interrupt::is_requested() {
                    return Ok(());
                }
                let (first, count) = (outputs.start + offset, LANES.min(outputs.len() - offset));
                let min_periods = window.frame.min_periods;
                let chunk = &Chunk { spans: spans.skip(offset), offset, count, min_periods, results };
                prefetch(outline, launch, window, first + outputs.len());
                match walk {
                    None => {
                        job.current.set(first);
                        stages.compute_as_written(&tile, chunk, &job.current);
                    }
                    Some(walk @ (Walk::Abreast | Walk::Staggered))
                        if vector_crew::suits(chunk) && stages.compute_in_lockstep(&tile, chunk, walk) => {}
                    Some(_) => stages.compute(&tile, chunk),
                }
                let destination = |column| window.destinations[column];
                store_results(Alone, outline.results, (results, LANES), Conversion::None, destination, (first, count));
            }
        }
    }
    Ok(())
}

/// Gives the tile, and room for each output's window.
fn lay_out(arena: &mut Arena, job: &TileJob, stages: &dyn Stages) -> (AnyTile<usize>, *mut MaybeUninit<Span<usize>>) {
    let TileJob { launch, ref outputs, whole, walk, .. } = *job;
    let params = stages.outline().params;
    let (spans, mut column) = (arena.take(outputs.len()), whole.then(|| Arena::new(launch.tables)));
    let (tile, plan_shape) = if let Some(column) = &mut column {
        let (tile_shape, plan_shape) = whole_column_shapes(launch, launch.nulls, Conversion::None);
        (AnyTile::layout(column, launch, params, tile_shape, 0..launch.rows), plan_shape)
    } else {
        let start = launch.unpicked_row_of(outputs.start).saturating_sub(launch.reach.before);
        let rows = start..launch.rows.min(launch.unpicked_row_of(outputs.end - 1) + 1 + launch.reach.after);
        let capacity = rows.len();
        let tile_shape =
            TileShape { capacity, nulls: launch.nulls, copied: false, conversion: Conversion::None, counted: true };
        // Windows that only move forward are swept in runs as long as themselves, which needs no tree.
        let usual = if moves_back(launch) { launch.reach.width() } else { 0 };
        let lookup = Lookup::on_one_core(capacity, launch.longest, launch.reach.width(), moves_back(launch));
        let plan_shape = PlanShape { capacity, usual, longest: launch.longest, lookup, leaf: LEAF, first_leaf: 0 };
        (AnyTile::layout(arena, launch, params, tile_shape, rows), plan_shape)
    };
    if walk.is_some() {
        stages.lay_out(arena, column.as_mut(), plan_shape, outputs.len());
    }
    (tile, spans)
}

/// Starts loading the memory of `LANES` outputs. A tile reads and writes in bursts, too far apart for the processor to
/// look ahead by itself.
fn prefetch(Outline { params, results, .. }: Outline, launch: &Launch, window: &Job, first: usize) {
    let lines = |_values: *const u8, _size: usize| {
        #[cfg(target_arch = "x86_64")]
        for line in 0..LANES * _size / 64 {
            use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
            // SAFETY: a prefetch has no effect on the program, whatever its address.
            unsafe { _mm_prefetch::<_MM_HINT_T1>(_values.wrapping_add(first * _size + 64 * line).cast()) };
        }
    };
    for (param, input) in params.iter().zip(&launch.inputs).filter(|(param, _)| param.kind.is_column()) {
        lines(input.data.wrapping_add(launch.origin * param.element.size()), param.element.size());
    }
    for (element, destination) in results.list[..results.len].iter().zip(&window.destinations) {
        lines(destination.values, element.size());
    }
}

/// Whether a window may start before the one of the row above.
fn moves_back(launch: &Launch) -> bool {
    // SAFETY: a launch on the CPU has its jobs in host memory.
    unsafe { launch.jobs() }.any(|job| matches!(job.frame.start, Edge::Given(_)))
}
