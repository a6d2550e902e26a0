//! The kernels for windows that are too long or too far apart for tiles in shared memory. They treat the whole column
//! as one tile, which stays in global memory, and build the plan's tables over all of it.

use super::rows::ThreadRows;
use super::{BlockOutputs, Form, SCANNED_ROWS};
use crate::arena::Arena;
use crate::conversion::Conversion;
use crate::frame::{Cursor, Extent, Frame, Span};
use crate::hint::keep_rolled;
use crate::launch::{Launch, OutputRows};
use crate::lockstep::Scene;
use crate::results::Results;
use crate::routine::routine;
use crate::tables::{Lookup, Plan, PlanShape, State, Tables};
use crate::team::{Block, Team};
use crate::tile::{AnyTile, Tile, TileShape};
use crate::udf::{Start, Udf, Visitor};

/// The rows per leaf of a whole column's trees, which keeps them a small part of the memory traffic.
const LEAF: usize = 8;

/// How the tile that is a whole column is laid out, and after it the plan's tables.
#[inline(always)]
pub fn whole_column_shapes(launch: &Launch, nulls: bool, conversion: Conversion) -> (TileShape, PlanShape) {
    let (capacity, usual) = (launch.rows, launch.reach.width());
    (
        TileShape { capacity, nulls, copied: false, conversion, counted: true },
        PlanShape { capacity, usual, longest: usize::MAX, lookup: Lookup::ANYWHERE, leaf: LEAF, first_leaf: 0 },
    )
}

/// The tables at `launch.tables`. The tile comes first, so a kernel that ignores the plan finds it at the same place.
pub struct WholeColumn<U: Udf, P: Plan<U::Params>> {
    pub tile: Tile<U::Params, usize>,
    pub tables: Tables<U::Params, P>,
    /// For expanding windows, the summary of the rows before each block of the scan.
    pub prefixes: *mut State<U::Params, P>,
}

impl<U: Udf, P: Plan<U::Params>> WholeColumn<U, P> {
    #[inline(always)]
    pub fn new(arena: &mut Arena, launch: &Launch) -> Self {
        Self::with_nulls(arena, launch, launch.variant().nulls)
    }

    #[inline(always)]
    pub(super) fn with_nulls(arena: &mut Arena, launch: &Launch, nulls: bool) -> Self {
        let (tile_shape, plan_shape) = whole_column_shapes(launch, nulls, launch.conversions_for::<U>().columns);
        let tile = Tile::layout(arena, launch, tile_shape, 0..launch.rows);
        let tables = Tables::layout(arena, plan_shape);
        Self { tile, tables, prefixes: arena.take(launch.rows.div_ceil(SCANNED_ROWS)) }
    }

    /// A block's shared memory: its results and its windows.
    #[inline(always)]
    pub fn shared(arena: &mut Arena, capacity: usize) -> (*mut u8, *mut [usize; 2]) {
        (Results::<U::Output>::layout(arena, capacity), arena.take(capacity))
    }
}

/// Builds the whole-column tables: the tile's nulls and converted values, and the plan's tables if asked.
pub struct Prepare<'a, T>(T, &'a Launch, bool);

impl<'a, T: Team> Prepare<'a, T> {
    /// # Safety
    /// The launch meets the terms of `Launch` and has rows, and its tables are this team's alone.
    #[inline(always)]
    pub unsafe fn run<U: Udf>(team: T, launch: &'a Launch, with_plan: bool) {
        U::lower(Self(team, launch, with_plan));
    }
}

impl<U: Udf, T: Team> Visitor<U> for Prepare<'_, T> {
    type Result = ();

    #[inline(always)]
    fn visit<P: Plan<U::Params>, F, G>(self, plan: P, _: G) {
        let Self(team, launch, with_plan) = self;
        let WholeColumn::<U, P> { tile, tables, prefixes } = WholeColumn::new(&mut Arena::new(launch.tables), launch);
        // SAFETY: only `run` makes this visitor, so the column has rows, and the tables are sized for it and are this
        // team's. The tile is loaded before they are built, and each call writes a prefix of its own.
        unsafe {
            load_column(team, &tile, launch);
            if with_plan {
                tables.build(team, plan, &tile);
                if const { Form::<U, P, F>::ONLY_FOLDS } && launch.is_expanding() {
                    let prefix = |block: usize| tables.summaries(plan, &tile).of(0, block * SCANNED_ROWS);
                    team.spread(launch.rows.div_ceil(SCANNED_ROWS), |block| prefixes.add(block).write(prefix(block)));
                    team.sync();
                }
            }
        }
    }
}

/// Loads the tile that is a whole column. On the host, this is compiled once for all of a crate's functions.
///
/// # Safety
/// The tile was laid out for this launch, in memory that is this team's alone.
#[cfg_attr(target_arch = "nvptx64", inline(always))]
#[cfg_attr(not(target_arch = "nvptx64"), inline(never))]
unsafe fn load_column(team: impl Team, tile: &AnyTile<usize>, launch: &Launch) {
    // SAFETY: the tile was laid out for this launch, in memory that is this team's alone.
    unsafe { tile.load(team, launch, || {}) }
}

/// The lowered function, answered from the plan's whole-column tables.
pub struct Summarised<'a, B>(B, &'a Launch);

impl<'a, B: Block> Summarised<'a, B> {
    /// # Safety
    /// The launch meets the terms of `Launch`, its tables are built with the plan, and shared memory has room.
    #[inline(always)]
    pub unsafe fn run<U: Udf>(block: B, launch: &'a Launch) {
        if const { U::TABLES > 0 } {
            U::lower(Self(block, launch));
        }
    }
}

impl<U: Udf, B: Block> Visitor<U> for Summarised<'_, B> {
    type Result = ();

    #[inline(always)]
    fn visit<P, F, G>(self, plan: P, begin: G)
    where
        P: Plan<U::Params>,
        F: Future<Output = U::Output>,
        G: Fn(Start<U, P>) -> F + Copy,
    {
        let Self(block, launch) = self;
        // SAFETY: only `run` makes this visitor, so the launch is valid, its tables are built, and shared memory has
        // room. A cursor keeps spans inside the column, and each thread fills its own slots.
        unsafe {
            let size = Form::<U, P, F>::SUMMARISED;
            let Some(outputs) = BlockOutputs::claim(block, launch, size, true) else { return };
            if !block.every_thread(|_| !launch.report.is_hopeless()) {
                return;
            }
            let WholeColumn::<U, P> { mut tile, tables, .. } = WholeColumn::new(&mut Arena::new(launch.tables), launch);
            let (results, spans) = WholeColumn::<U, P>::shared(&mut Arena::new(block.shared()), outputs.capacity);
            let (results, frame) = (Results::new(results, outputs.capacity), outputs.frame(launch));
            tile.0.nominal_rows = frame.nominal_rows;
            block.each_thread(
                #[inline(always)]
                |thread| {
                    let first_slot = thread as usize * size;
                    if first_slot >= outputs.count as usize {
                        return;
                    }
                    let row =
                        |r: usize| launch.row_of(outputs.first + (first_slot + r).min(outputs.count as usize - 1));
                    let (first, last) = (outputs.first + first_slot, outputs.first + outputs.count as usize - 1);
                    list_windows(
                        block,
                        frame,
                        tile.extent,
                        launch.output_rows(),
                        first,
                        last,
                        size,
                        spans.add(first_slot),
                    );
                    let span = |r: usize| {
                        let [start, end] = *spans.add(first_slot + r);
                        Span { start, end, row: row(r) }
                    };
                    let scene = Scene { tile: &tile, results, min_periods: frame.min_periods };
                    let rows = ThreadRows::<U, usize, P, G> {
                        scene,
                        summaries: tables.summaries(plan, &tile),
                        begin,
                        is_alone: true,
                    };
                    rows.run_summarised(span, first_slot);
                },
            );
            block.sync();
            outputs.store::<U>(block, launch, results);
        }
    }
}

routine! {
    /// Writes the windows of `count` outputs from `first`; any past `last` repeat that one. Each thread calls it by
    /// itself.
    ///
    /// # Safety
    /// The outputs up to `last` exist, and their rows are within the extent. The frame and the extent's keys are for
    /// this column. `list` is in the team's own memory, with room for `count`.
    unsafe fn list_windows(
        team, frame: Frame, extent: Extent<usize>, rows: OutputRows, first: usize, last: usize, count: usize,
        list: *mut [usize; 2],
    ) {
        let mut cursor = Cursor::new(&frame, extent);
        // SAFETY: each output exists, and the list has room.
        unsafe {
            let list = team.own(list);
            for r in 0..count {
                keep_rolled();
                let Span { start, end, .. } = cursor.window(rows.of(last.min(first + r)));
                *list.add(r) = [start, end];
            }
        }
    }
}
