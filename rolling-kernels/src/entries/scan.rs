//! The kernel for reductions over expanding windows, which hold every row up to their own. The whole-column tables give
//! the summary of the rows before each block, and the block then adds its own rows one by one, in shared memory.

use super::{BlockOutputs, Form, MAX_THREAD_ROWS, WholeColumn};
use crate::arena::Arena;
use crate::frame::Span;
use crate::hint::{keep_rolled, opaque, small};
use crate::launch::{GRANULE, Launch};
use crate::lockstep::{Admitted, Pause, Scene};
use crate::results::Results;
use crate::tables::{Folds, Lookup, Plan, PlanShape, State, Tables};
use crate::team::Block;
use crate::tile::{Tile, TileShape};
use crate::udf::{Start, Udf, Visitor};

/// The rows of a block.
pub const SCANNED_ROWS: usize = GRANULE * MAX_THREAD_ROWS;

pub struct ScanLayout<U: Udf, P: Plan<U::Params>> {
    results: *mut u8,
    /// The summary of the rows before the tile, unless `has_holes`.
    before: *mut State<U::Params, P>,
    /// Whether a failure may have left the whole-column tables incomplete.
    has_holes: *mut bool,
    tile: Tile<U::Params, u32>,
    tables: Tables<U::Params, P>,
}

impl<U: Udf, P: Plan<U::Params>> ScanLayout<U, P> {
    #[inline(always)]
    pub fn new(arena: &mut Arena, launch: &Launch, BlockOutputs { capacity, first, count, .. }: BlockOutputs) -> Self {
        let (results, before) = (Results::<U::Output>::layout(arena, capacity), arena.take(1));
        let (nulls, conversion) = (launch.variant().nulls, launch.conversions_for::<U>().columns);
        let shape = TileShape { capacity, nulls, copied: true, conversion, counted: false };
        let tile = Tile::layout(arena, launch, shape, first..first + count as usize);
        let shape = PlanShape {
            capacity,
            usual: capacity,
            longest: usize::MAX,
            lookup: Lookup::ANYWHERE,
            leaf: MAX_THREAD_ROWS,
            first_leaf: 0,
        };
        Self { results, before, has_holes: arena.take(1), tile, tables: Tables::layout(arena, shape) }
    }
}

pub struct Scan<'a, B>(B, &'a Launch);

impl<'a, B: Block> Scan<'a, B> {
    /// # Safety
    /// The launch meets the terms of `Launch`, is expanding, and has `first` at 0; its tables are built with the plan;
    /// blocks have `GRANULE` threads, and shared memory has room.
    #[inline(always)]
    pub unsafe fn run<U: Udf>(block: B, launch: &'a Launch) {
        if const { U::TABLES > 0 && U::LOOPS.is_empty() } {
            U::lower(Self(block, launch));
        }
    }
}

impl<U: Udf, B: Block> Visitor<U> for Scan<'_, B> {
    type Result = ();

    #[inline(always)]
    fn visit<P, F, G>(self, plan: P, begin: G)
    where
        P: Plan<U::Params>,
        F: Future<Output = U::Output>,
        G: Fn(Start<U, P>) -> F + Copy,
    {
        let Self(block, launch) = self;
        if const { !Form::<U, P, F>::ONLY_FOLDS } {
            return;
        }
        // SAFETY: only `run` makes this visitor, so the launch is valid, its tables have a prefix for each block, and
        // shared memory has room. Each thread fills its own slots, and syncs separate loading, computing and storing.
        unsafe {
            let Some(outputs) = BlockOutputs::claim(block, launch, MAX_THREAD_ROWS, false) else { return };
            let mut column = WholeColumn::<U, P>::new(&mut Arena::new(launch.tables), launch);
            column.tile.0.nominal_rows = outputs.frame(launch).nominal_rows;
            let ScanLayout::<U, P> { results, before, has_holes, tile, tables } =
                ScanLayout::new(&mut Arena::new(block.shared()), launch, outputs);
            tile.load(
                block,
                launch,
                #[inline(always)]
                || {
                    block.spread(1, |_| {
                        *has_holes = launch.report.is_hopeless();
                        before.copy_from(column.prefixes.add(block.index() as usize), 1)
                    })
                },
            );
            if *has_holes {
                return;
            }
            tables.build(block, plan, &tile);
            let results = Results::new(results, outputs.capacity);
            let scene =
                Scene::<U, usize> { tile: &column.tile, results, min_periods: outputs.frame(launch).min_periods };
            block.each_thread(
                #[inline(always)]
                |thread| {
                    let first = small(thread * MAX_THREAD_ROWS as u32);
                    if first >= outputs.count {
                        return;
                    }
                    let near = tables.summaries(plan, &tile);
                    let mut state = plan.folds(tile.uniform_args()).combine(*before, near.of(0, first), true);
                    let (mut observations, mut observed) =
                        (column.tile.observations(0, outputs.first + first as usize), tile.observed_word(first));
                    for slot in first..first + opaque(MAX_THREAD_ROWS.min((outputs.count - first) as usize)) as u32 {
                        keep_rolled();
                        let row = outputs.first + slot as usize;
                        state = near.add(state, slot, !launch.variant().nulls || observed & 1 != 0, false);
                        (observations, observed) = (observations + (observed & 1) as usize, observed >> 1);
                        let span = Span { start: 0, end: row + 1, row };
                        let row = Admitted {
                            span,
                            observations,
                            totals: column.tables.summaries(plan, &column.tile).totals(state, span),
                        };
                        scene.run_alone(|| begin(Pause::start()), row, slot as usize);
                    }
                },
            );
            block.sync();
            outputs.store::<U>(block, launch, results);
        }
    }
}
