//! Computes one tile on one core. The code here is the same for every function, and is compiled once. It calls the
//! function's own code, in `stages`, for a chunk of rows at a time.

mod stages;

use std::mem::MaybeUninit;
use std::ops::Range;

use rolling_core::internal::{MAX_RESULTS, Types};
use rolling_kernels::{
    Alone, AnyTile, Arena, Conversion, Edge, Job, Launch, Lookup, ParamType, PlanShape, Reach, Span, TileShape, Udf,
    store_results, whole_column_shapes,
};

use super::sheet::{self, Cut, Sheet};
use super::spans::Spans;
use super::vector_crew::{self, LANES};
use super::{TileJob, Walk};
use crate::Result;
use crate::host::{interrupt, stack};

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
    /// If the function can run in sheets, the room that one line of their partial results takes.
    line_bytes: Option<usize>,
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

    /// Fills a sheet's results.
    ///
    /// # Safety
    /// The tile is this function's, is loaded and holds the sheet's windows. The tables are built over the sheet's rows,
    /// and `older` has `line_bytes` for each row of a piece, and for one more.
    unsafe fn compute_sheet(&self, tile: &AnyTile<usize>, sheet: &Sheet, older: *mut u8);

    /// Fills a chunk's results with the function as written, which needs no earlier stage. It adds 1 to `current` after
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
    let suits_sheets = stages.outline().line_bytes.is_some() && walk.is_some() && !whole && launch.step == 1;
    // SAFETY: the launch is sound for the stages, with its jobs in host memory. The parts are this thread's outputs, and
    // each starts at a whole word.
    unsafe {
        if !suits_sheets || launch.searched != [false; 2] {
            return run_in_chunks(job, stages, outputs.clone(), None);
        }
        for window in launch.jobs() {
            let mut done = outputs.start;
            while let Some(stretch) = sheet::next_stretch(launch, &window.frame, done..outputs.end) {
                run_in_chunks(job, stages, done..stretch.start, Some(window))?;
                done = stretch.end;
                sheet::cut(stretch, window.frame.longest()).try_for_each(|cut| run_sheet(job, stages, cut, window))?;
            }
            run_in_chunks(job, stages, done..outputs.end, Some(window))?;
        }
    }
    Ok(())
}

/// Computes some of the job's outputs, for one of its windows or for all.
///
/// # Safety
/// As for `run`. The outputs start at a whole word. They are all the job's, unless one window of fixed offsets is given.
unsafe fn run_in_chunks(job: &TileJob, stages: &dyn Stages, outputs: Range<usize>, only: Option<&Job>) -> Result<()> {
    let TileJob { launch, whole, walk, .. } = *job;
    if outputs.is_empty() {
        return Ok(());
    }
    let (outline, rows) = (stages.outline(), rows_for(job, &outputs, only));
    let lay_out = |arena: &mut Arena| {
        let (spans, mut column) = (arena.take(outputs.len()), whole.then(|| Arena::new(launch.tables)));
        let (tile, plan_shape) = if let Some(column) = &mut column {
            let (tile_shape, plan_shape) = whole_column_shapes(launch, launch.nulls, Conversion::None);
            (AnyTile::layout(column, launch, outline.params, tile_shape, 0..launch.rows), plan_shape)
        } else {
            (lay_out_tile(arena, launch, outline, rows.clone()), plan_shape(launch, rows.len()))
        };
        if walk.is_some() {
            stages.lay_out(arena, column.as_mut(), plan_shape, outputs.len());
        }
        (tile, spans)
    };
    let (_memory, (mut tile, room)) = job.allocate(lay_out)?;
    let (is_interruptible, has_tree) = (interrupt::is_possible(), whole || moves_back(launch));
    let mut staging = Staging::uninit();
    let results = staging.as_mut_ptr().cast();
    // SAFETY: the memory is this thread's, and was laid out for this job. The stages run in their order, spans stay
    // inside the tile, and each chunk's results are filled before they are stored in this thread's own outputs.
    unsafe {
        if !whole {
            load(&mut tile, launch);
            if walk.is_some() {
                stages.build_tables(&tile);
            }
        }
        for window in launch.jobs().filter(|&window| only.is_none_or(|only| std::ptr::eq(only, window))) {
            tile.nominal_rows = window.frame.nominal_rows;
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

/// # Safety
/// As for `run`. The function runs in sheets, and the cut is from a stretch of this window of the job's.
unsafe fn run_sheet(job: &TileJob, stages: &dyn Stages, cut: Cut, window: &Job) -> Result<()> {
    let (launch, outline, count) = (job.launch, stages.outline(), cut.outputs.len());
    let (rows, row) = (rows_for(job, &cut.outputs, Some(window)), launch.unpicked_row_of(cut.outputs.start));
    let start = row.wrapping_add_signed(window.frame.offsets().unwrap_or_default().0 as isize) - rows.start;
    let (first, order) = (Span { start, end: start + cut.window, row: row - rows.start }, cut.order(start));
    let (_memory, (mut tile, mut transposed, [older, results, flags])) = job.allocate(|arena| {
        let tile = lay_out_tile(arena, launch, outline, rows.clone());
        let transposed = tile.lay_out_transposed(arena, order);
        stages.lay_out(arena, None, plan_shape(launch, order.places()), 0);
        let results = count / sheet::LANES * sheet::step_bytes(outline.results);
        let sizes = [(cut.piece + 1) * outline.line_bytes.unwrap_or(0), results, count];
        // A vector that straddles two cache lines takes twice as long to move.
        let aligned = |room: *mut u8| room.map_addr(|address| address.next_multiple_of(64));
        (tile, transposed, sizes.map(|bytes| aligned(arena.take(bytes + 64))))
    })?;
    let next = cut.outputs.end;
    let look_ahead = &|done| prefetch(outline, launch, window, next + done);
    // SAFETY: the memory is this thread's, and was laid out for this sheet. The tile holds the cut's windows, the stages
    // run in their order, and the outputs are this thread's own.
    unsafe {
        load(&mut tile, launch);
        tile.nominal_rows = window.frame.nominal_rows;
        tile.transpose_into(&mut transposed, order);
        stages.build_tables(&transposed);
        let sheet = Sheet { cut, rows: transposed, first, min_periods: window.frame.min_periods, results, look_ahead };
        stages.compute_sheet(&tile, &sheet, older);
        sheet.store(outline.results, &window.destinations, flags.cast());
    }
    Ok(())
}

/// The rows that some of a job's outputs need. If one window is given, only its offsets count.
fn rows_for(job: &TileJob, outputs: &Range<usize>, only: Option<&Job>) -> Range<usize> {
    let launch = job.launch;
    let around = |outputs: &Range<usize>, Reach { before, after }| {
        let start = launch.unpicked_row_of(outputs.start).saturating_sub(before);
        start..launch.rows.min(launch.unpicked_row_of(outputs.end - 1) + 1 + after)
    };
    let all = around(&job.outputs, launch.reach);
    let own = only.and_then(|only| only.frame.reach()).map_or(all.clone(), |reach| around(outputs, reach));
    all.start.max(own.start)..all.end.min(own.end)
}

fn lay_out_tile(arena: &mut Arena, launch: &Launch, outline: Outline, rows: Range<usize>) -> AnyTile<usize> {
    let (capacity, nulls) = (rows.len(), launch.nulls);
    let shape = TileShape { capacity, nulls, copied: false, conversion: Conversion::None, counted: true };
    AnyTile::layout(arena, launch, outline.params, shape, rows)
}

fn plan_shape(launch: &Launch, capacity: usize) -> PlanShape {
    // Windows that only move forward are swept in runs as long as themselves, which needs no tree.
    let usual = if moves_back(launch) { launch.reach.width() } else { 0 };
    let lookup = Lookup::on_one_core(capacity, launch.longest, launch.reach.width(), moves_back(launch));
    PlanShape { capacity, usual, longest: launch.longest, lookup, leaf: LEAF, first_leaf: 0 }
}

/// # Safety
/// The tile was laid out for this launch, in memory that is this thread's alone.
unsafe fn load(tile: &mut AnyTile<usize>, launch: &Launch) {
    // SAFETY: the tile is this launch's and this thread's, and is asked about its nulls only once it is loaded.
    unsafe {
        tile.load(Alone, launch, || {});
        if launch.nulls && tile.has_no_nulls_in(0, tile.extent.len) {
            tile.forget_nulls();
        }
    }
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
