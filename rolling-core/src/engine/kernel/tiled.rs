//! The tuned kernel: a block loads its rows and their halo into shared memory once, and each thread computes a few
//! consecutive rows from there.

use super::Share;
use super::rows::{ThreadRows, are_regular};
use crate::engine::abi::Launch;
use crate::engine::arena::Arena;
use crate::engine::frame::{Cursor, Frame, Span};
use crate::engine::lockstep::Scene;
use crate::engine::output::Results;
use crate::engine::params::Params;
use crate::engine::plan::{Plan, PlanShape};
use crate::engine::team::Block;
use crate::engine::tile::{Tile, TileShape};
use crate::engine::udf::{Start, Udf, Visitor};

/// The rows per leaf of a tile's trees. It is odd, to spread a warp over the banks of shared memory.
const CHUNK: usize = 7;

/// A block's shared memory.
pub struct TiledLayout<U: Udf, P: Plan<U::Params>> {
    results: *mut u8,
    /// Each output's start and end. Shared memory holds fewer than 2^16 rows, and the planner keeps to that.
    windows: *mut [u16; 2],
    tile: Tile<U::Params, u32>,
    tables: P::Tables,
}

impl<U: Udf, P: Plan<U::Params>> TiledLayout<U, P> {
    /// For blocks of `capacity` outputs, and the one that has `count` from `first`.
    #[inline(always)]
    pub fn new(arena: &mut Arena, launch: &Launch, fixed: bool, nulls: bool, capacity: usize, first: usize, count: usize) -> Self {
        let results = Results::<U::Output>::layout(arena, capacity);
        let windows = arena.take(if fixed { 0 } else { capacity });
        let step = if fixed { 1 } else { launch.step };
        // Starting at a multiple of 16 rows keeps copies aligned whatever the element's size.
        let start = (first * step).saturating_sub(launch.reach.before) & !15;
        let end = launch.rows.min((first + count - 1) * step + 1 + launch.reach.after);
        let capacity = (capacity - 1) * step + launch.reach.width() + 15;
        let shape = TileShape { capacity, nulls, copied: true, keys: !fixed && !launch.keys.is_null() };
        let tile = Tile::layout(arena, launch, shape, start..end);
        let tables = P::layout(arena, PlanShape { capacity, longest: launch.reach.width(), chunk: CHUNK });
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
            let Some(share) = Share::claim(block, launch, U::ROWS, !FIXED) else { return };
            let arena = &mut Arena::new(block.shared());
            let TiledLayout::<U, P> { results, windows, tile, tables } =
                TiledLayout::new(arena, launch, FIXED, NULLS, share.capacity, share.first, share.count as usize);
            tile.assume_allocated();
            tile.load(block, launch);
            let step = if FIXED { 1 } else { launch.step as u32 };
            let first_row = (share.first * step as usize - tile.extent.origin) as u32;
            // Slots past the end repeat the last row, so that no thread needs a shorter path.
            let row_of = |slot: u32| first_row + slot.min(share.count - 1) * step;

            let frame = share.frame(launch);
            if !FIXED && !find_windows::<U>(block, &frame, &tile, windows, row_of) && !launch.done.is_null() {
                return;
            }
            plan.build(block, &tile, tables);
            let results = Results::new(results, share.capacity);
            block.each_thread(|thread| {
                let first = thread * U::ROWS as u32;
                if first >= share.count {
                    return;
                }
                let scene = Scene { tile: &tile, results, min_periods: frame.min_periods };
                let rows = ThreadRows::<U, u32, P, G> { scene, plan, tables, begin, first_slot: first as usize };
                if !FIXED {
                    let span = |r: usize| {
                        let [start, end] = *windows.add(first as usize + r);
                        Span { start: start.into(), end: end.into(), row: row_of(first + r as u32) }
                    };
                    return rows.run(block, span, U::SHARED > 0 && block.agree(are_regular(span, U::ROWS)), true);
                }
                let (start, end) = frame.offsets().unwrap_or_default();
                let (start, end, len, row) = (start as i32, end as i32, tile.extent.len as i32, (first_row + first) as i32);
                let inside = row + start >= 0 && row + end + U::ROWS as i32 <= len + 1;
                // Without nulls these rows are all called, and saying so leaves the walks with nothing to check.
                let is_plain = inside && first + U::ROWS as u32 <= share.count && (NULLS || (end - start) as usize >= frame.min_periods);
                if const { <U::Params>::WINDOWS > 0 && ThreadRows::<U, u32, P, G>::SHARES } && block.agree(is_plain) {
                    // The narrowing loses nothing, and shows the optimiser that no sum of positions overflows.
                    let [start, size, row] = [row + start, end - start, row].map(|position| u32::from(position as u16));
                    let window = Span { start, end: start + size, row };
                    let rows = ThreadRows { scene: Scene { min_periods: if NULLS { frame.min_periods } else { 0 }, ..rows.scene }, ..rows };
                    rows.run(block, |r| window.shifted(r), true, false);
                } else {
                    rows.run_apart(|r| {
                        let row = row_of(first + r as u32);
                        let edge = |offset: i32| (row as i32 + offset).max(0).min(len) as u32;
                        Span { start: edge(start), end: edge(end), row }
                    });
                }
            });
            share.store(block, launch, results);
            if !FIXED {
                share.mark_done(block, launch);
            }
        }
    }
}

/// Finds every slot's window, and tells whether the tile holds them all.
#[inline(always)]
unsafe fn find_windows<U: Udf>(
    block: impl Block,
    frame: &Frame,
    tile: &Tile<U::Params, u32>,
    windows: *mut [u16; 2],
    row_of: impl Fn(u32) -> u32,
) -> bool {
    block.every_thread(|thread| {
        let (mut cursor, mut all_whole) = (Cursor::new(frame, tile.extent), true);
        let first = thread * U::ROWS as u32;
        for slot in first..first + crate::engine::hint::opaque(U::ROWS) as u32 {
            crate::engine::hint::keep_rolled();
            // SAFETY: the row is in the tile, and the slot is this thread's.
            unsafe {
                let (span, whole) = cursor.window(row_of(slot));
                *windows.add(slot as usize) = [span.start as u16, span.end as u16];
                all_whole &= whole;
            }
        }
        all_whole
    })
}
