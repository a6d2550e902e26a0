//! The parts of a CPU's tile that are compiled for each function. Every copy of the function's code costs its users
//! build time, so only the hot ones are built for vector instructions.

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use rolling_kernels::{
    Alone, AnyTile, Arena, Form, Params, Pause, Plan, PlanShape, Results, Scene, Span, Start, State, Summaries, Tables,
    Tile, Udf, Visitor, for_vectors, vectors,
};

use super::{Chunk, Outline, Stages};
use crate::Output;
use crate::engine::cpu::Walk;
use crate::engine::cpu::sheet::{self, Lanes, Sheet};
use crate::engine::cpu::spans::Spans;
use crate::engine::cpu::summarise::{slide, sweep};
use crate::engine::cpu::vector_crew::{self, LANES};
use crate::host::interrupt;

/// Lends `U`'s stages, whose type has no name.
pub(super) fn with_stages<U: Udf>(work: &dyn Fn(&dyn Stages)) {
    U::lower(Lend(work));
}

struct Lend<'a>(&'a dyn Fn(&dyn Stages));

impl<U: Udf> Visitor<U> for Lend<'_> {
    type Result = ();

    fn visit<P, F, B>(self, plan: P, begin: B)
    where
        P: Plan<U::Params>,
        F: Future<Output = U::Output>,
        B: Fn(Start<U, P>) -> F + Copy,
    {
        // SAFETY: only a crew polls the future, with this function's arguments and this plan's totals.
        let begin = move || begin(unsafe { Pause::start() });
        let (tables, states) = (Cell::new(MaybeUninit::uninit()), Cell::new(std::ptr::null_mut()));
        self.0(&Lowered::<U, P, _> { plan, begin, tables, states, function: PhantomData });
    }
}

struct Lowered<U: Udf, P: Plan<U::Params>, B> {
    plan: P,
    begin: B,
    /// `lay_out` sets these: the plan's tables, and a summary for each output.
    tables: Cell<MaybeUninit<Tables<U::Params, P>>>,
    states: Cell<*mut State<U::Params, P>>,
    function: PhantomData<U>,
}

impl<U: Udf, P: Plan<U::Params>, F: Future<Output = U::Output>, B: Fn() -> F + Copy> Stages for Lowered<U, P, B> {
    fn outline(&self) -> Outline {
        let (params, results) = (U::Params::LIST, const { &U::Output::COLUMNS });
        let line_bytes = Self::RUNS_SHEETS.then_some(size_of::<Lanes<(State<U::Params, P>, usize)>>());
        Outline { params, results, future_bytes: size_of::<F>(), line_bytes }
    }

    fn lay_out(&self, arena: &mut Arena, tables: Option<&mut Arena>, shape: PlanShape, outputs: usize) {
        self.states.set(arena.take(outputs));
        self.tables.set(MaybeUninit::new(Tables::layout(tables.unwrap_or(arena), shape)));
    }

    unsafe fn build_tables(&self, tile: &AnyTile<usize>) {
        // A processor without vectors is always given whole-column tables, which spares a second copy of this.
        assert!(U::TABLES == 0 || vectors::has_narrow());
        if const { U::TABLES > 0 } {
            // SAFETY: the processor has the vectors, and the tables are laid out for this loaded tile.
            unsafe { self.build_with_vectors(Tile::of(tile)) }
        }
    }

    unsafe fn summarise(&self, tile: &AnyTile<usize>, spans: Spans, count: usize, has_tree: bool) {
        if const { !Form::<U, P, F>::FOLDS } {
            return;
        }
        // SAFETY: the tables are built over this tile, which holds the spans; there is a state for each; and the
        // processor is asked for its vectors.
        unsafe {
            let (tile, tables, states) = (Tile::of(tile), self.tables(), self.states.get());
            match spans {
                Spans::Regular(first) if const { !Self::RUNS_SHEETS } && vectors::has_narrow() => {
                    self.slide_with_vectors(tile, first, count);
                }
                _ => sweep(tables.summaries(self.plan, tile), spans, count, has_tree, states),
            }
        }
    }

    unsafe fn compute(&self, tile: &AnyTile<usize>, chunk: &Chunk) {
        // SAFETY: the chunk's rows are summarised over this tile, and the processor is asked for its vectors.
        unsafe {
            if vectors::has_narrow() {
                self.compute_with_vectors(Tile::of(tile), chunk);
            } else if const { U::TABLES == 0 } {
                self.compute_as_written(tile, chunk, &Cell::new(0));
            } else {
                self.compute_each(Tile::of(tile), chunk, chunk.min_periods, |slot| chunk.spans.at(slot));
            }
        }
    }

    unsafe fn compute_in_lockstep(&self, tile: &AnyTile<usize>, chunk: &Chunk, walk: Walk) -> bool {
        if const { U::LOOPS.is_empty() || !vector_crew::fits::<F>() } {
            return false;
        }
        // SAFETY: the chunk's rows are summarised over this tile, the future fits, and the processor has the vectors.
        unsafe {
            let (tile, states) = (Tile::of(tile), self.states.get().add(chunk.offset));
            vector_crew::run::<U, P, F>(tile, chunk, (&self.tables(), self.plan, states), walk, self.begin);
        }
        true
    }

    unsafe fn compute_sheet(&self, tile: &AnyTile<usize>, sheet: &Sheet, older: *mut u8) {
        if const { Self::RUNS_SHEETS } {
            // SAFETY: the tile is this function's, the tables are built over the sheet's rows, `older` has room, and a
            // tile has tables only where the processor has the vectors.
            unsafe {
                sheet::compute::<U, P, F>(Tile::of(tile), sheet, (&self.tables(), self.plan), older.cast(), self.begin)
            }
        }
    }

    unsafe fn compute_as_written(&self, tile: &AnyTile<usize>, chunk: &Chunk, current: &Cell<usize>) {
        // SAFETY: the tile is this function's and holds the spans, and the results have a slot for each.
        unsafe {
            let scene = scene::<U>(Tile::of(tile), chunk, chunk.min_periods);
            for slot in 0..chunk.count {
                run_unless_interrupted(&scene, chunk.spans.at(slot), slot);
                current.set(current.get() + 1);
            }
        }
    }
}

impl<U: Udf, P: Plan<U::Params>, F: Future<Output = U::Output>, B: Fn() -> F + Copy> Lowered<U, P, B> {
    const RUNS_SHEETS: bool = Form::<U, P, F>::ONLY_FOLDS;

    /// # Safety
    /// `lay_out` has run.
    #[inline(always)]
    unsafe fn tables(&self) -> Tables<U::Params, P> {
        // SAFETY: `lay_out` wrote them, and they are only pointers and sizes.
        unsafe { self.tables.as_ptr().read().assume_init() }
    }

    for_vectors! { narrow:
    /// # Safety
    /// As for `Stages::build_tables`, and the processor has narrow vectors.
    unsafe fn build_with_vectors(&self, tile: &Tile<U::Params, usize>) {
        // SAFETY: the tables are laid out for this loaded tile, in this thread's memory.
        unsafe { self.tables().build(Alone, self.plan, tile) }
    }}

    for_vectors! { narrow:
    /// # Safety
    /// As for `Stages::summarise`, with equal windows one row apart; and the processor has narrow vectors.
    unsafe fn slide_with_vectors(&self, tile: &Tile<U::Params, usize>, first: Span<usize>, count: usize) {
        // SAFETY: the tables are built over this tile, which holds the windows, and there is a state for each.
        unsafe {
            let (tables, states) = (self.tables(), self.states.get());
            if tile.may_have_nulls() {
                slide(tables.summaries(self.plan, tile), first, count, states);
            } else {
                slide(tables.summaries(self.plan, &tile.with_nulls(false)), first, count, states);
            }
        }
    }}

    for_vectors! { narrow:
    /// # Safety
    /// As for `Stages::compute`, and the processor has narrow vectors.
    unsafe fn compute_with_vectors(&self, tile: &Tile<U::Params, usize>, chunk: &Chunk) {
        // SAFETY: both arms give each slot its own span. In the first, every row has enough observations.
        unsafe {
            match chunk.spans {
                // With no nulls and every row called, the optimiser can vectorise over the rows, or along each window.
                Spans::Regular(first)
                    if const { !Self::RUNS_SHEETS }
                        && !tile.may_have_nulls()
                        && first.size() >= chunk.min_periods =>
                {
                    self.compute_each(&tile.with_nulls(false), chunk, 0, |slot| first.shifted(slot));
                }
                spans => self.compute_each(tile, chunk, chunk.min_periods, |slot| spans.at(slot)),
            }
        }
    }}

    /// # Safety
    /// As for `Stages::compute`, and `span` gives the chunk's spans.
    #[inline(always)]
    unsafe fn compute_each(
        &self,
        tile: &Tile<U::Params, usize>,
        chunk: &Chunk,
        min_periods: usize,
        span: impl Fn(usize) -> Span<usize>,
    ) {
        // SAFETY: the tile holds the spans, each has its summary, and the results have a slot for each.
        unsafe {
            let (scene, tables) = (scene::<U>(tile, chunk, min_periods), self.tables());
            let summaries: Summaries<_, _, P> = tables.summaries(self.plan, tile);
            let states = self.states.get().add(chunk.offset);
            for slot in 0..chunk.count.min(LANES) {
                let span = span(slot);
                if const { U::TABLES > 0 } {
                    scene.run_alone(self.begin, scene.count(span, summaries.totals(*states.add(slot), span)), slot);
                } else if const { U::LOOPS.is_empty() } {
                    scene.run_as_written(span, slot);
                } else {
                    run_unless_interrupted(&scene, span, slot);
                }
            }
        }
    }
}

#[inline(always)]
fn scene<'a, U: Udf>(tile: &'a Tile<U::Params, usize>, chunk: &Chunk, min_periods: usize) -> Scene<'a, U, usize> {
    Scene { tile, results: Results::new(chunk.results, LANES), min_periods }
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
