//! The layout of a tiled kernel's shared memory. A block loads its *tile* there once: its own rows, and the rows around
//! them that their windows reach. Each thread then computes a few consecutive rows from it.

use super::{BlockOutputs, Crews};
use crate::arena::Arena;
use crate::frame::FrameTables;
use crate::launch::Launch;
use crate::results::Results;
use crate::tables::{Lookup, Plan, PlanShape, Tables};
use crate::tile::{Tile, TileShape};
use crate::udf::Udf;
use crate::variant::Variant;

/// Longer windows count their observations from a table, and shorter ones from the bitmap. The limit is three times
/// this where a thread counts only once for all its rows.
const COUNTED_ABOVE: usize = 512;

/// The rows in a leaf of the tree, where leaves cannot be a thread's own rows. It is odd, so that a warp's reads fall
/// in different banks.
const LEAF: usize = 7;

/// A tile has fewer than 2^16 rows: the host's scheduler ensures that.
pub struct TiledLayout<U: Udf, P: Plan<U::Params>> {
    pub(super) results: *mut u8,
    pub(super) tile: Tile<U::Params, u32>,
    pub(super) tables: Tables<U::Params, P>,
    pub(super) frame: FrameTables,
    /// The number of outputs that no crew took, and their slots.
    pub(super) left_over: (*mut u32, *mut u16),
}

impl<U: Udf, P: Plan<U::Params>> TiledLayout<U, P> {
    /// The layout for the block that computes these `outputs`. For windows at fixed offsets, `fixed` gives the
    /// crews, and `newest` is the offset from a row to the last row of its window.
    #[inline(always)]
    pub fn new(
        arena: &mut Arena,
        launch: &Launch,
        fixed: Option<Crews>,
        nulls: bool,
        outputs: BlockOutputs,
        newest: i32,
    ) -> Self {
        let BlockOutputs { capacity, first, count, .. } = outputs;
        let own_rows = fixed.map(|crews| crews.size * crews.most).filter(|&rows| rows > 3);
        let (fixed, count) = (fixed.is_some(), count as usize);
        let outputs = capacity;
        let left_over = (arena.take(usize::from(!fixed)), arena.take(if fixed { 0 } else { capacity }));
        let step = if fixed { 1 } else { launch.step };
        let first_row = launch.origin + first * step;
        // Starting at a multiple of 32 rows keeps the copies of values and of bitmaps aligned.
        let start = first_row.saturating_sub(launch.reach.before) & !31;
        let end = launch.rows.min(first_row + (count - 1) * step + 1 + launch.reach.after);
        let capacity = (capacity - 1) * step + launch.reach.width() + 31;
        let keys = if fixed || launch.keys.is_null() { 0 } else { capacity };
        let (keys, results) =
            arena.overlay(|arena| arena.take::<i64>(keys), |arena| Results::<U::Output>::layout(arena, outputs));
        let shape = TileShape {
            capacity,
            nulls,
            copied: true,
            conversion: launch.conversions_for::<U>().columns,
            counted: launch.reach.width() > COUNTED_ABOVE * own_rows.map_or(1, |_| 3),
        };
        let mut tile = Tile::layout(arena, launch, shape, start..end);
        tile.0.extent.keys = keys;
        // Leaves are aligned with the rows at which threads split their windows, so that every thread has the same few
        // rows to add one by one.
        let first_leaf =
            own_rows.map_or(0, |leaf| ((first_row - start) as i32 + newest).rem_euclid(leaf as i32) as usize);
        let Variant { has_tree, is_paged, .. } = launch.variant();
        let (longest, leaf) = (launch.longest, own_rows.unwrap_or(LEAF));
        let usual = if has_tree { launch.reach.width().min(longest) } else { 0 };
        let lookup = Lookup::in_block(is_paged, launch.reach.width());
        let frame = if fixed {
            FrameTables::layout(arena, launch, 0, 0)
        } else {
            FrameTables::layout(arena, launch, capacity, outputs)
        };
        Self {
            results,
            tile,
            frame,
            left_over,
            tables: Tables::layout(arena, PlanShape { capacity, usual, longest, lookup, leaf, first_leaf }),
        }
    }
}
