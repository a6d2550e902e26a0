//! The shared memory of a tiled kernel. A block loads its rows and their halo into it once, and each thread computes a
//! few consecutive rows from there.

use super::{BlockOutputs, Crews};
use crate::arena::Arena;
use crate::frame::FrameTables;
use crate::launch::Launch;
use crate::results::Results;
use crate::tables::{Plan, PlanShape, Tables};
use crate::tile::{Tile, TileShape};
use crate::udf::Udf;

/// Pages for longer windows than this would leave room for too few blocks.
const MAX_PAGED: usize = 64;

/// Longer windows count their observations from a table. A thread that counts only once can afford thrice this.
const COUNTED_ABOVE: usize = 512;

/// The rows in a leaf of the tree, where leaves cannot be a thread's own rows. It is odd, as crews are.
const LEAF: usize = 7;

/// A tile has fewer than 2^16 rows: the planner keeps to that.
pub struct TiledLayout<U: Udf, P: Plan<U::Params>> {
    pub(super) results: *mut u8,
    pub(super) tile: Tile<U::Params, u32>,
    pub(super) tables: Tables<U::Params, P>,
    pub(super) frame: FrameTables,
    /// The number of outputs that no crew took, and their slots.
    pub(super) left_over: (*mut u32, *mut u16),
}

impl<U: Udf, P: Plan<U::Params>> TiledLayout<U, P> {
    /// For the block that computes `share`, where a window at fixed offsets ends at `newest` from its row.
    #[inline(always)]
    pub fn new(
        arena: &mut Arena,
        launch: &Launch,
        fixed: Option<Crews>,
        nulls: bool,
        share: BlockOutputs,
        newest: i32,
    ) -> Self {
        let BlockOutputs { capacity, first, count, .. } = share;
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
            counted: launch.reach.width() > COUNTED_ABOVE * own_rows.map_or(1, |_| 3),
        };
        let mut tile = Tile::layout(arena, launch, shape, start..end);
        tile.0.extent.keys = keys;
        // Leaves that end where threads split their windows leave every thread the same few rows to add singly.
        let first_leaf =
            own_rows.map_or(0, |leaf| ((first_row - start) as i32 + newest).rem_euclid(leaf as i32) as usize);
        let (usual, leaf) = (launch.reach.width().min(launch.longest), own_rows.unwrap_or(LEAF));
        let longest = if launch.longest <= MAX_PAGED { launch.longest } else { usize::MAX };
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
            tables: Tables::layout(arena, PlanShape { capacity, usual, longest, leaf, first_leaf }),
        }
    }
}
