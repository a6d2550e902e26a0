//! Computes one tile on one core.

use std::convert::identity;
use std::mem::MaybeUninit;

use rolling_kernels::{
    Alone, Arena, Edge, Form, Job, Launch, ParamKind, Params, Pause, Plan, PlanShape, Results, Scene, Span, Start,
    State, Tables, Tile, TileShape, Udf, Visitor, WholeColumn,
};

use super::spans::Spans;
use super::summarise::{slide, sweep};
use super::vector_crew::{self, LANES, Staging};
use super::{TileJob, Walk};
use crate::host::{interrupt, memory, stack};
use crate::{Output, Result};

/// The rows per leaf of a tile's trees.
const LEAF: usize = 16;

/// # Safety
/// The job's launch is sound for `U`, its tables are built if it uses them, and its outputs are this thread's.
pub(crate) unsafe fn run_tile<U: Udf>(job: &TileJob) {
    let compute = || {
        // SAFETY: the launch is sound for `U`, and these outputs are this thread's.
        unsafe { if job.walk.is_some() { U::lower(Lowered(job)) } else { as_written::<U>(job) } }
    };
    job.unless_failed(stack::on_large(U::lower(FutureBytes), &compute));
}

struct FutureBytes;

impl<U: Udf> Visitor<U> for FutureBytes {
    type Result = usize;

    fn visit<P, F, B>(self, _: P, _: B) -> usize {
        size_of::<F>()
    }
}

impl TileJob<'_> {
    /// Keeps an error for the whole call to end with.
    fn unless_failed<T>(&self, outcome: Result<T>) -> Option<T> {
        outcome.map_err(|error| _ = self.failure.set(error)).ok()
    }
}

/// A tile, its plan's tables, and room for each output's window and summary.
struct Workspace<U: Udf, P: Plan<U::Params>> {
    tile: Tile<U::Params, usize>,
    tables: Tables<U::Params, P>,
    spans: *mut MaybeUninit<Span<usize>>,
    states: *mut State<U::Params, P>,
}

impl<U: Udf, P: Plan<U::Params>> Workspace<U, P> {
    #[inline(always)]
    fn layout(arena: &mut Arena, job: &TileJob) -> Self {
        let TileJob { launch, ref outputs, whole, .. } = *job;
        let (spans, states) = (arena.take(outputs.len()), arena.take(outputs.len()));
        if whole {
            let WholeColumn::<U, P> { tile, tables, .. } =
                WholeColumn::new(&mut Arena::new(launch.tables), launch, launch.nulls);
            return Self { tile, tables, spans, states };
        }
        let start = launch.unpicked_row_of(outputs.start).saturating_sub(launch.reach.before);
        let rows = start..launch.rows.min(launch.unpicked_row_of(outputs.end - 1) + 1 + launch.reach.after);
        let capacity = rows.len();
        let tile = Tile::layout(
            arena,
            launch,
            TileShape { capacity, nulls: launch.nulls, copied: false, counted: true },
            rows,
        );
        // Windows that only move forward are swept in runs as long as themselves, which needs no tree.
        let usual = if moves_back(launch) { launch.reach.width() } else { 0 };
        Self {
            tile,
            tables: Tables::layout(
                arena,
                PlanShape { capacity, usual, longest: launch.longest, leaf: LEAF, first_leaf: 0 },
            ),
            spans,
            states,
        }
    }

    /// # Safety
    /// As for `run_tile`; the workspace is dropped before the job's memory is used again.
    #[inline(always)]
    unsafe fn new(job: &TileJob, plan: P) -> Option<Self> {
        let mut memory = job.memory.borrow_mut();
        job.unless_failed(memory::reserve(&mut memory, Arena::measure(|arena| Self::layout(arena, job)) / 16))?;
        let mut workspace = Self::layout(&mut Arena::new(memory.as_mut_ptr().cast()), job);
        if !job.whole {
            // SAFETY: the caller's promise, and the memory is this thread's.
            unsafe {
                workspace.tile.load(Alone, job.launch);
                let len = workspace.tile.extent.len;
                if has_only_windows::<U>() && workspace.tile.observations(0, len) == len {
                    workspace.tile = workspace.tile.without_nulls();
                }
                workspace.tables.build(Alone, plan, &workspace.tile);
            }
        }
        Some(workspace)
    }

    #[inline(always)]
    unsafe fn spans(&self, job: &TileJob, window: &Job) -> Spans<'_> {
        // SAFETY: the tile holds the outputs' rows, and the room is used for one window at a time.
        unsafe {
            let room = std::slice::from_raw_parts_mut(self.spans, job.outputs.len());
            Spans::find(job.launch, &window.frame, self.tile.extent, job.outputs.clone(), room)
        }
    }
}

/// If so, a tile's observations tell whether it has any null. A column that may have some often has none in a tile.
const fn has_only_windows<U: Udf>() -> bool {
    let mut index = 0;
    while index < U::Params::LEN && !matches!(U::Params::TYPES[index].kind, ParamKind::Current) {
        index += 1;
    }
    index == U::Params::LEN
}

/// Starts loading the memory of `LANES` outputs. A tile reads and writes in bursts, too far apart for the processor to
/// look ahead by itself.
#[inline(always)]
fn prefetch<U: Udf>(launch: &Launch, window: &Job, first: usize) {
    let lines = |_values: *const u8, _size: usize| {
        #[cfg(target_arch = "x86_64")]
        for offset in (0..LANES * _size).step_by(64) {
            use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
            // SAFETY: a prefetch has no effect on the program, whatever its address.
            unsafe { _mm_prefetch::<_MM_HINT_T1>(_values.wrapping_add(first * _size + offset).cast()) };
        }
    };
    for index in 0..U::Params::LEN {
        if U::Params::TYPES[index].kind.is_column() {
            let size = U::Params::TYPES[index].element.size();
            lines(launch.inputs[index].data.wrapping_add(launch.origin * size), size);
        }
    }
    for column in 0..U::Output::COLUMNS.len {
        lines(window.destinations[column].values, U::Output::COLUMNS.list[column].size());
    }
}

fn moves_back(launch: &Launch) -> bool {
    // SAFETY: a launch on the CPU has its jobs in host memory.
    unsafe { launch.jobs() }.any(|job| matches!(job.frame.start, Edge::Given(_)))
}

/// Runs `compute` for each of `count` rows, and stores their results as the outputs from `first`.
#[inline(always)]
unsafe fn each_row<U: Udf>(
    tile: &Tile<U::Params, usize>,
    window: &Job,
    first: usize,
    count: usize,
    compute: impl Fn(&Scene<U, usize>, usize),
) {
    let mut staging = Staging::uninit();
    let results = Results::new(staging.as_mut_ptr().cast(), LANES);
    let scene = Scene { tile, results, min_periods: window.frame.min_periods };
    for slot in 0..count.min(LANES) {
        compute(&scene, slot);
    }
    // SAFETY: `compute` fills its slot, and the outputs are this thread's.
    unsafe { results.store(Alone, |column| window.destinations[column], first, count) }
}

/// Runs one row as written. A long window is worth a check of its own for an interruption.
///
/// # Safety
/// The span is inside the scene's tile, and the slot is this thread's.
#[inline(always)]
unsafe fn run_unless_interrupted<U: Udf>(scene: &Scene<U, usize>, span: Span<usize>, slot: usize) {
    const LONG: usize = 1024;
    // SAFETY: the span is inside the tile, and either way the slot is filled.
    unsafe {
        if span.size() >= LONG && interrupt::is_requested() {
            scene.results.put(slot, None);
        } else {
            scene.run_as_written(span, slot);
        }
    }
}

unsafe fn as_written<U: Udf>(job: &TileJob) {
    let is_interruptible = interrupt::is_possible();
    // SAFETY: the caller's promise; spans stay inside the tile.
    unsafe {
        let Some(workspace) = Workspace::<U, ()>::new(job, ()) else { return };
        for window in job.launch.jobs() {
            let spans = workspace.spans(job, window);
            for done in (0..job.outputs.len()).step_by(LANES) {
                if is_interruptible && interrupt::is_requested() {
                    return;
                }
                let first = job.outputs.start + done;
                each_row::<U>(&workspace.tile, window, first, LANES.min(job.outputs.end - first), |scene, slot| {
                    job.current.set(first + slot);
                    run_unless_interrupted(scene, spans.at(done + slot), slot);
                });
            }
        }
    }
}

struct Lowered<'a>(&'a TileJob<'a>);

impl<U: Udf> Visitor<U> for Lowered<'_> {
    type Result = ();

    fn visit<P, F, B>(self, plan: P, begin: B)
    where
        P: Plan<U::Params>,
        F: Future<Output = U::Output>,
        B: Fn(Start<U, P>) -> F + Copy,
    {
        // SAFETY: only the drivers poll the future; `run_tile`'s promise; and the processor's features are checked.
        unsafe {
            let begin = move || begin(Pause::start());
            #[cfg(target_arch = "x86_64")]
            if vector_crew::are_available() {
                return lowered_with_avx2::<U, P, F>(self.0, plan, begin);
            } else if const { U::TABLES == 0 } {
                return as_written::<U>(self.0);
            }
            if const { U::TABLES > 0 || !cfg!(target_arch = "x86_64") } {
                lowered::<U, P, F>(self.0, plan, begin);
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
unsafe fn lowered_with_avx2<U: Udf, P: Plan<U::Params>, F: Future<Output = U::Output>>(
    job: &TileJob,
    plan: P,
    begin: impl Fn() -> F + Copy,
) {
    // SAFETY: the caller's promise.
    unsafe { lowered::<U, P, F>(job, plan, begin) }
}

#[inline(always)]
unsafe fn lowered<U: Udf, P: Plan<U::Params>, F: Future<Output = U::Output>>(
    job: &TileJob,
    plan: P,
    begin: impl Fn() -> F + Copy,
) {
    let (count, is_interruptible) = (job.outputs.len(), interrupt::is_possible());
    // SAFETY: the caller's promise; spans stay inside the tile, and every output's summary is made before use.
    unsafe {
        let Some(workspace) = Workspace::<U, P>::new(job, plan) else { return };
        let Workspace { ref tile, ref tables, states, .. } = workspace;
        let summaries = tables.summaries(plan, tile);
        let is_dense = !job.launch.nulls || has_only_windows::<U>() && !tile.has_nulls();
        for window in job.launch.jobs() {
            let spans = workspace.spans(job, window);
            if const { Form::<U, P, F>::FOLDS } {
                match spans {
                    Spans::Regular(first) if is_dense => {
                        slide(tables.summaries(plan, &tile.without_nulls()), first, count, states)
                    }
                    Spans::Regular(first) => slide(summaries, first, count, states),
                    Spans::Listed(spans) => sweep(summaries, spans, job.whole || moves_back(job.launch), states),
                }
            }
            for done in (0..count).step_by(LANES) {
                if is_interruptible && interrupt::is_requested() {
                    return;
                }
                let (spans, states, first, count) =
                    (spans.skip(done), states.add(done), job.outputs.start + done, LANES.min(count - done));
                prefetch::<U>(job.launch, window, first + job.outputs.len());
                if const { !U::LOOPS.is_empty() && vector_crew::fits::<F>() }
                    && let Some(walk @ (Walk::Abreast | Walk::Staggered)) = job.walk
                {
                    let group = vector_crew::Group { tile, window, spans, summaries, states, first, count, walk };
                    if vector_crew::run::<U, P, F>(&group, begin) {
                        continue;
                    }
                }
                let compute = identity(
                    #[inline(always)]
                    |scene: &Scene<U, usize>, span, slot| match U::TABLES {
                        0 if !U::LOOPS.is_empty() => run_unless_interrupted(scene, span, slot),
                        0 => scene.run_as_written(span, slot),
                        _ => scene.run_alone(begin, scene.count(span, summaries.totals(*states.add(slot), span)), slot),
                    },
                );
                match spans {
                    // Spelled out, with every row called, so that a function without loops is vectorised over its rows.
                    Spans::Regular(span)
                        if U::LOOPS.is_empty() && is_dense && span.size() >= window.frame.min_periods =>
                    {
                        let tile = tile.without_nulls();
                        each_row(
                            &tile,
                            window,
                            first,
                            count,
                            #[inline(always)]
                            |scene, slot| compute(&Scene { min_periods: 0, ..*scene }, span.shifted(slot), slot),
                        );
                    }
                    _ => each_row(
                        tile,
                        window,
                        first,
                        count,
                        #[inline(always)]
                        |scene, slot| compute(scene, spans.at(slot), slot),
                    ),
                }
            }
        }
    }
}
