//! The values that a plan entry works on: a window's own, or the results of a `map` over it. Mapped values are computed
//! once for each row of the tile, and stored in a table.

use core::marker::PhantomData;
use core::mem::MaybeUninit;

use crate::arena::Arena;
use crate::params::Params;
use crate::team::{Index, Team};
use crate::tile::Tile;
use rolling_core::Masked;

/// One value, or null, for each row of a tile.
pub trait Values<P: Params>: Copy {
    type Value: Copy;
    type Table: Copy;

    /// A bit for each parameter that the values come from. A row is null if it is null in any of those.
    const SOURCES: u32;

    /// Whether they are mapped, and kept in the table.
    const STORED: bool;

    fn layout(arena: &mut Arena, capacity: usize) -> Self::Table;

    /// Fills the table, if there is one, and synchronises.
    ///
    /// # Safety
    /// The tile is loaded and not empty, and the table was laid out for it in memory that is this team's alone.
    unsafe fn build<I: Index>(self, team: impl Team, tile: &Tile<P, I>, table: Self::Table);

    /// The value at `row`. It may be uninitialised if the row is null.
    ///
    /// # Safety
    /// The table is built over the tile, which holds `row`.
    unsafe fn at<I: Index>(self, tile: &Tile<P, I>, table: Self::Table, row: I) -> MaybeUninit<Self::Value>;
}

/// Values that a closure picks from each row's items. With `STORED` it also maps them, so they are worth a table.
pub struct Picked<P, F, const SOURCES: u32, const STORED: bool>(F, PhantomData<fn(P)>);

impl<P, F: Copy, const SOURCES: u32, const STORED: bool> Clone for Picked<P, F, SOURCES, STORED> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<P, F: Copy, const SOURCES: u32, const STORED: bool> Copy for Picked<P, F, SOURCES, STORED> {}

/// `pick` makes one row's value from the function's scalars and that row's items. Other threads then read the value.
#[inline(always)]
pub fn picked<P: Params, V: Send + Sync, F, const SOURCES: u32, const STORED: bool>(
    pick: F,
) -> Picked<P, F, SOURCES, STORED>
where
    F: Fn(P::Args, P::Items) -> Masked<V>,
{
    Picked(pick, PhantomData)
}

impl<P: Params, V, F: Fn(P::Args, P::Items) -> Masked<V>, const SOURCES: u32, const STORED: bool>
    Picked<P, F, SOURCES, STORED>
{
    /// # Safety
    /// The tile is loaded and holds `row`. With `STORED`, which runs the user's code, the row is not null.
    #[inline(always)]
    unsafe fn pick<I: Index>(self, tile: &Tile<P, I>, row: I) -> V {
        // SAFETY: the tile is loaded and holds `row`, so it is not empty.
        let value = unsafe { self.0(tile.uniform_args(), tile.items(row, true)) };
        value.get().unwrap_or_else(|| unreachable!("valid items give a value"))
    }
}

impl<P: Params, V: Copy, F, const SOURCES: u32, const STORED: bool> Values<P> for Picked<P, F, SOURCES, STORED>
where
    F: Fn(P::Args, P::Items) -> Masked<V> + Copy,
{
    type Value = V;
    type Table = *mut V;
    const SOURCES: u32 = SOURCES;
    const STORED: bool = STORED;

    #[inline(always)]
    fn layout(arena: &mut Arena, capacity: usize) -> *mut V {
        arena.take(if STORED { capacity } else { 0 })
    }

    #[inline(always)]
    unsafe fn build<I: Index>(self, team: impl Team, tile: &Tile<P, I>, table: *mut V) {
        if const { STORED } {
            // SAFETY: the tile is loaded, the table has room for its rows, and each call writes only its own row.
            unsafe {
                team.spread(tile.extent.len.get(), |row| {
                    if tile.is_valid(SOURCES, I::new(row)) {
                        table.add(row).write(self.pick(tile, I::new(row)));
                    }
                });
            }
            team.sync();
        }
    }

    #[inline(always)]
    unsafe fn at<I: Index>(self, tile: &Tile<P, I>, table: *mut V, row: I) -> MaybeUninit<V> {
        // SAFETY: the tile holds `row`. A stored value is read as `MaybeUninit`, since `build` skips null rows; one
        // that is not stored is only copied from the tile, which is harmless for a null.
        unsafe { if const { STORED } { *table.add(row.get()).cast() } else { MaybeUninit::new(self.pick(tile, row)) } }
    }
}
