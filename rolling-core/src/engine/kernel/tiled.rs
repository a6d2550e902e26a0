//! The tuned kernel: a block loads its rows and their halo into shared memory once, and each thread computes a few
//! consecutive rows from there.

use super::Share;
use super::rows::{ThreadRows, find_windows};
use crate::engine::abi::Launch;
use crate::engine::arena::Arena;
use crate::engine::frame::Span;
use crate::engine::hint::{limit_registers, small};
use crate::engine::lockstep::Scene;
use crate::engine::output::Results;
use crate::engine::params::Params;
use crate::engine::plan::{Plan, PlanShape};
use crate::engine::team::Block;
use crate::engine::tile::{Tile, TileShape};
use crate::engine::udf::{Start, Udf, Visitor};

/// Longer windows count their observations from a table.
const COUNTED_ABOVE: usize = 512;

/// A block's shared memory.
pub struct TiledLayout<U: Udf, P: Plan<U::Params>> {
    results: *mut u8,
    /// Each output's start and end, in 16 bits each. Shared memory holds fewer than 2^16 rows, and the planner keeps to that.
    windows: *mut u32,
    tile: Tile<U::Params, u32>,
    tables: P::Tables,
}

impl<U: Udf, P: Plan<U::Params>> TiledLayout<U, P> {
    /// For blocks of `capacity` outputs, and the one that has `count` from `first`.
    #[inline(always)]
    pub fn new(
        arena: &mut Arena,
        launch: &Launch,
        fixed: bool,
        nulls: bool,
        capacity: usize,
        first: usize,
        count: usize,
    ) -> Self {
        let results = Results::<U::Output>::layout(arena, capacity);
        let windows = arena.take(if fixed { 0 } else { capacity });
        let step = if fixed { 1 } else { launch.step };
        // Starting at a multiple of 32 rows keeps the copies of values and of bitmaps aligned.
        let start = (first * step).saturating_sub(launch.reach.before) & !31;
        let end = launch.rows.min((first + count - 1) * step + 1 + launch.reach.after);
        let capacity = (capacity - 1) * step + launch.reach.width() + 31;
        let keys = !fixed && !launch.keys.is_null();
        let shape = TileShape { capacity, nulls, copied: true, keys, counted: launch.reach.width() > COUNTED_ABOVE };
        let tile = Tile::layout(arena, launch, shape, start..end);
        let tables = P::layout(arena, PlanShape { capacity, longest: launch.reach.width(), chunk: U::ROWS.max(5) });
        Self { results, windows, tile, tables }
    }
}

/// With `FIXED`, every frame is at fixed offsets within the launch's reach, without groups or steps. Otherwise a
/// block whose windows leave its tile does nothing, and a later pass picks it up.
pub struct Tiled<'a, B, const FIXED: bool, const NULLS: bool>(B, &'a Launch);

impl<'a, B: Block, const FIXED: bool, const NULLS: bool> Tiled<'a, B, FIXED, NULLS> {
    /// # Safety
    /// The launch is sound, has no picks, and `launch.nulls` is `NULLS`; shared memory has room for the layout.
    #[inline(always)]
    pub unsafe fn run<U: Udf>(block: B, launch: &'a Launch) {
        U::lower(Self(block, launch));
    }
}

impl<U: Udf, B: Block, const FIXED: bool, const NULLS: bool> Visitor<U> for Tiled<'_, B, FIXED, NULLS> {
    type Result = ();

    #[inline(always)]
    fn visit<P, F, G>(self, plan: P, begin: G)
    where
        P: Plan<U::Params>,
        F: Future<Output = U::Output>,
        G: Fn(Start<U, P>) -> F + Copy,
    {
        let Self(block, launch) = self;
        // SAFETY: `run`'s promise. Spans stay inside the tile, each thread fills its own slots, and syncs part
        // loading, computing and storing.
        unsafe {
            let per_thread = if FIXED { U::FIXED_ROWS[NULLS as usize] } else { U::ROWS };
            if NULLS || !FIXED {
                limit_registers(
                    const { ThreadRows::<U, u32, P, G>::registers(if FIXED { U::FIXED_ROWS[1] } else { U::ROWS }) },
                );
            }
            let Some(share) = Share::claim(block, launch, per_thread, !FIXED) else { return };
            let arena = &mut Arena::new(block.shared());
            let TiledLayout::<U, P> { results, windows, tile, tables } =
                TiledLayout::new(arena, launch, FIXED, NULLS, share.capacity, share.first, share.count as usize);
            tile.assume_allocated();
            let frame = share.frame(launch);
            if !FIXED {
                block.each_thread(|thread| {
                    frame.groups.prefetch((share.first + thread as usize * per_thread) * launch.step, launch.rows)
                });
            }
            tile.load(block, launch);
            let step = if FIXED { 1 } else { launch.step as u32 };
            let first_row = (share.first * step as usize - tile.extent.origin) as u32;
            // Slots past the end repeat the last row, so that no thread needs a shorter path.
            let row_of = |slot: u32| first_row + slot.min(share.count - 1) * step;

            if const { !FIXED } {
                let find = |thread: u32| {
                    let first = thread * U::ROWS as u32;
                    let record = |r: usize, span: Span<u32>| {
                        *windows.add(first as usize + r) = small(span.start) | span.end << 16
                    };
                    find_windows(&frame, tile.extent, U::ROWS, |r| row_of(first + r as u32), record)
                };
                if !block.every_thread(find) && !launch.done.is_null() {
                    return;
                }
            }
            plan.build(block, &tile, tables);
            let results = Results::new(results, share.capacity);
            block.each_thread(|thread| {
                let first = thread * per_thread as u32;
                if first >= share.count {
                    return;
                }
                let scene = Scene { tile: &tile, results, min_periods: frame.min_periods };
                let rows = ThreadRows::<U, u32, P, G> { scene, plan, tables, begin, first_slot: first as usize };
                if const { !FIXED } {
                    let span = |r: usize| {
                        let both = *windows.add(first as usize + r);
                        Span { start: both & 0xffff, end: both >> 16, row: row_of(first + r as u32) }
                    };
                    return rows.run::<NULLS>(block, span);
                }
                let (start, end) = frame.offsets().unwrap_or_default();
                let (start, end, len, row) =
                    (start as i32, end as i32, tile.extent.len as i32, (first_row + first) as i32);
                let inside = row + start >= 0 && row + end + per_thread as i32 <= len + 1;
                // Without nulls these rows are all called, and saying so leaves the walks with nothing to check.
                let is_plain = inside
                    && first + per_thread as u32 <= share.count
                    && (NULLS || (end - start) as usize >= frame.min_periods);
                if const { FIXED && <U::Params>::WINDOWS > 0 && ThreadRows::<U, u32, P, G>::SHARES }
                    && block.agree(is_plain)
                {
                    let window = Span { start: (row + start) as u32, end: (row + end) as u32, row: row as u32 };
                    let rows = ThreadRows {
                        scene: Scene { min_periods: if NULLS { frame.min_periods } else { 0 }, ..rows.scene },
                        ..rows
                    };
                    rows.run_fixed::<NULLS>(block, window, per_thread);
                } else {
                    let span = |r: usize| {
                        let row = row_of(first + r as u32);
                        let edge = |offset: i32| (row as i32 + offset).max(0).min(len) as u32;
                        Span { start: edge(start), end: edge(end), row }
                    };
                    rows.run_apart(span, per_thread);
                }
            });
            share.store(block, launch, results);
            if !FIXED {
                share.mark_done(block, launch);
            }
        }
    }
}
