//! The values that a plan entry works on: a window's own, or the results of a `map` over it. Mapped values are computed
//! once for each row of the tile, and stored in a table.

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

    /// Whether `row` has a value.
    ///
    /// # Safety
    /// The tile is loaded and holds `row`, and `observed` tells whether that is valid in every window.
    unsafe fn is_valid<I: Index>(self, tile: &Tile<P, I>, row: I, observed: bool) -> bool;

    /// The value at `row`. It may be uninitialised if the row is null.
    ///
    /// # Safety
    /// The table is built over the tile, which holds `row`.
    unsafe fn at<I: Index>(self, tile: &Tile<P, I>, table: Self::Table, row: I) -> MaybeUninit<Self::Value>;
}

/// How a row's value is made from a tile.
pub trait Pick<P: Params>: Copy {
    type Value;

    /// Whether the other rows that the value needs are valid.
    ///
    /// # Safety
    /// The tile is loaded, and holds `row`.
    #[inline(always)]
    unsafe fn has_other_rows<I: Index>(self, _: &Tile<P, I>, _row: I) -> bool {
        true
    }

    /// # Safety
    /// The tile is loaded, and holds `row`. If this runs the user's code, the rows that it reads are not null.
    unsafe fn pick<I: Index>(self, tile: &Tile<P, I>, row: I) -> Masked<Self::Value>;
}

/// A closure of the function's scalars and one row's items.
#[derive(Clone, Copy)]
pub struct OneRow<F>(F);

impl<P: Params, V, F: Fn(P::Args, P::Items) -> Masked<V> + Copy> Pick<P> for OneRow<F> {
    type Value = V;

    #[inline(always)]
    unsafe fn pick<I: Index>(self, tile: &Tile<P, I>, row: I) -> Masked<V> {
        // SAFETY: the tile is loaded and holds `row`, so it is not empty.
        unsafe { self.0(tile.uniform_args(), tile.items(row, true)) }
    }
}

/// A closure that is also given the items of an earlier row, of which it reads the parameters in `EARLIER`.
#[derive(Clone, Copy)]
pub struct TwoRows<F, K, const EARLIER: u32> {
    pick: F,
    /// Gives the distance between the rows, from the function's scalars.
    lag: K,
}

impl<F, K, const EARLIER: u32> TwoRows<F, K, EARLIER> {
    /// The tile's first rows have no such row, and are given its first. No window's pairs include them.
    ///
    /// # Safety
    /// The tile is loaded, and not empty.
    #[inline(always)]
    unsafe fn earlier<P: Params, I: Index>(self, tile: &Tile<P, I>, row: I) -> I
    where
        K: Fn(P::Args) -> usize,
    {
        // SAFETY: the tile is loaded, and not empty.
        let lag = I::new((self.lag)(unsafe { tile.uniform_args() }).min(tile.extent.len.get()));
        row.max(lag) - lag
    }
}

impl<P: Params, V, F, K, const EARLIER: u32> Pick<P> for TwoRows<F, K, EARLIER>
where
    F: Fn(P::Args, P::Items, P::Items) -> Masked<V> + Copy,
    K: Fn(P::Args) -> usize + Copy,
{
    type Value = V;

    #[inline(always)]
    unsafe fn has_other_rows<I: Index>(self, tile: &Tile<P, I>, row: I) -> bool {
        // SAFETY: the tile is loaded, and holds `row` and so every row before it.
        unsafe { tile.is_valid(EARLIER, self.earlier(tile, row)) }
    }

    #[inline(always)]
    unsafe fn pick<I: Index>(self, tile: &Tile<P, I>, row: I) -> Masked<V> {
        // SAFETY: the tile is loaded, and holds `row` and so every row before it.
        unsafe { (self.pick)(tile.uniform_args(), tile.items(self.earlier(tile, row), true), tile.items(row, true)) }
    }
}

/// Values that are picked from each row's items. With `STORED` they are also mapped, and so are worth a table.
#[derive(Clone, Copy)]
pub struct Picked<K, const SOURCES: u32, const STORED: bool>(K);

/// `pick` makes one row's value from the function's scalars and that row's items. Other threads then read the value.
#[inline(always)]
pub fn picked<P: Params, V: Send + Sync, F, const SOURCES: u32, const STORED: bool>(
    pick: F,
) -> Picked<OneRow<F>, SOURCES, STORED>
where
    F: Fn(P::Args, P::Items) -> Masked<V>,
{
    Picked(OneRow(pick))
}

/// Like `picked`, but `pick` is first given the items of the row that is `lag` rows earlier. The plan's oldest margin
/// must be at least that.
#[inline(always)]
pub fn paired<P: Params, V: Send + Sync, F, K, const EARLIER: u32, const SOURCES: u32, const STORED: bool>(
    pick: F,
    lag: K,
) -> Picked<TwoRows<F, K, EARLIER>, SOURCES, STORED>
where
    F: Fn(P::Args, P::Items, P::Items) -> Masked<V>,
    K: Fn(P::Args) -> usize,
{
    Picked(TwoRows { pick, lag })
}

impl<K, const SOURCES: u32, const STORED: bool> Picked<K, SOURCES, STORED> {
    /// # Safety
    /// As for `Pick::pick`.
    #[inline(always)]
    unsafe fn value<P: Params, I: Index>(self, tile: &Tile<P, I>, row: I) -> K::Value
    where
        K: Pick<P>,
    {
        // SAFETY: the tile holds the row, which is valid if the user's code runs.
        unsafe { self.0.pick(tile, row) }.get().unwrap_or_else(|| unreachable!("valid items give a value"))
    }
}

impl<P: Params, K: Pick<P, Value: Copy>, const SOURCES: u32, const STORED: bool> Values<P> for Picked<K, SOURCES, STORED> {
    type Value = K::Value;
    type Table = *mut K::Value;
    const SOURCES: u32 = SOURCES;
    const STORED: bool = STORED;

    #[inline(always)]
    fn layout(arena: &mut Arena, capacity: usize) -> Self::Table {
        arena.take(if STORED { capacity } else { 0 })
    }

    #[inline(always)]
    unsafe fn build<I: Index>(self, team: impl Team, tile: &Tile<P, I>, table: Self::Table) {
        if const { STORED } {
            // SAFETY: the tile is loaded, the table has room for its rows, and each call writes only its own row.
            unsafe {
                team.spread(tile.extent.len.get(), |row| {
                    if tile.is_valid(SOURCES, I::new(row)) && self.0.has_other_rows(tile, I::new(row)) {
                        table.add(row).write(self.value(tile, I::new(row)));
                    }
                });
            }
            team.sync();
        }
    }

    #[inline(always)]
    unsafe fn is_valid<I: Index>(self, tile: &Tile<P, I>, row: I, observed: bool) -> bool {
        // SAFETY: the tile holds the row, and the sources are windows.
        unsafe {
            (observed || (SOURCES.count_ones() as usize) < P::WINDOWS && tile.is_valid(SOURCES, row))
                & self.0.has_other_rows(tile, row)
        }
    }

    #[inline(always)]
    unsafe fn at<I: Index>(self, tile: &Tile<P, I>, table: Self::Table, row: I) -> MaybeUninit<K::Value> {
        // SAFETY: the tile holds `row`. A stored value is read as `MaybeUninit`, since `build` skips null rows; one
        // that is not stored is only copied from the tile, which is harmless for a null.
        unsafe { if const { STORED } { *table.add(row.get()).cast() } else { MaybeUninit::new(self.value(tile, row)) } }
    }
}
