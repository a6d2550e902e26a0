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
    /// The tile is loaded and holds `row`, and `observed` tells whether that is valid in every window, if known.
    unsafe fn is_valid<I: Index>(self, tile: &Tile<P, I>, row: I, observed: Option<bool>) -> bool;

    /// The value at `row`. It may be uninitialised if the row is null.
    ///
    /// # Safety
    /// The table is built over the tile, which holds `row`.
    unsafe fn at<I: Index>(self, tile: &Tile<P, I>, table: Self::Table, row: I) -> MaybeUninit<Self::Value>;
}

/// How a row's value is made from a tile.
///
/// # Safety
/// For both methods, the tile is loaded and holds `row`.
pub trait Pick<P: Params>: Copy {
    type Value;

    /// As for `Values::is_valid`.
    unsafe fn is_valid<I: Index>(self, tile: &Tile<P, I>, row: I, observed: Option<bool>) -> bool;

    /// If this runs the user's code, the row must be valid. Otherwise a null's value means nothing.
    unsafe fn pick<I: Index>(self, tile: &Tile<P, I>, row: I) -> Masked<Self::Value>;
}

/// A closure of the function's scalars and one row's items. `SOURCES` has a bit for each window that it reads.
#[derive(Clone, Copy)]
pub struct OneRow<F, const SOURCES: u32>(F);

impl<P: Params, V, F: Fn(P::Args, P::Items) -> Masked<V> + Copy, const SOURCES: u32> Pick<P> for OneRow<F, SOURCES> {
    type Value = V;

    #[inline(always)]
    unsafe fn is_valid<I: Index>(self, tile: &Tile<P, I>, row: I, observed: Option<bool>) -> bool {
        match observed {
            Some(observed) if observed || SOURCES.count_ones() as usize == P::WINDOWS => observed,
            // SAFETY: the tile holds the row, and the sources are windows.
            _ => unsafe { tile.is_valid(SOURCES, row) },
        }
    }

    #[inline(always)]
    unsafe fn pick<I: Index>(self, tile: &Tile<P, I>, row: I) -> Masked<V> {
        // SAFETY: the tile is loaded and holds `row`, so it is not empty.
        unsafe { self.0(tile.uniform_args(), tile.items(row, true)) }
    }
}

/// A closure that also reads earlier rows, and so is given its row's `Params::history`. What it makes of the tile's
/// first rows means nothing, since no window's pairs include them.
#[derive(Clone, Copy)]
pub struct WithEarlierRows<F, G> {
    pick: F,
    is_valid: G,
}

impl<P: Params, V, F, G> Pick<P> for WithEarlierRows<F, G>
where
    F: Fn(P::Args, P::Items) -> Masked<V> + Copy,
    G: Fn(P::Args, P::Items) -> bool + Copy,
{
    type Value = V;

    #[inline(always)]
    unsafe fn is_valid<I: Index>(self, tile: &Tile<P, I>, row: I, observed: Option<bool>) -> bool {
        // SAFETY: the tile is loaded and holds `row`, so it is not empty.
        unsafe { (self.is_valid)(P::history(tile.uniform_args(), row.get()), tile.items(row, observed == Some(true))) }
    }

    #[inline(always)]
    unsafe fn pick<I: Index>(self, tile: &Tile<P, I>, row: I) -> Masked<V> {
        // SAFETY: the tile is loaded and holds `row`, and has a value even for a null.
        unsafe { (self.pick)(P::history(tile.with_nulls(false).uniform_args(), row.get()), tile.items(row, true)) }
    }
}

/// Values that are picked from each row's items. With `STORED` they are also mapped, and so are worth a table.
#[derive(Clone, Copy)]
pub struct Picked<K, const STORED: bool>(K);

/// `pick` makes one row's value from the function's scalars and that row's items. Other threads then read the value.
#[inline(always)]
pub fn picked<P: Params, V: Send + Sync, F, const SOURCES: u32, const STORED: bool>(
    pick: F,
) -> Picked<OneRow<F, SOURCES>, STORED>
where
    F: Fn(P::Args, P::Items) -> Masked<V>,
{
    Picked(OneRow(pick))
}

/// Like `picked`, for values that also come from earlier rows.
#[inline(always)]
pub fn lagged<P: Params, V: Send + Sync, F, G, const STORED: bool>(
    pick: F,
    is_valid: G,
) -> Picked<WithEarlierRows<F, G>, STORED>
where
    F: Fn(P::Args, P::Items) -> Masked<V>,
    G: Fn(P::Args, P::Items) -> bool,
{
    Picked(WithEarlierRows { pick, is_valid })
}

impl<K, const STORED: bool> Picked<K, STORED> {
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

impl<P: Params, K: Pick<P, Value: Copy>, const STORED: bool> Values<P> for Picked<K, STORED> {
    type Value = K::Value;
    type Table = *mut K::Value;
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
                    if self.0.is_valid(tile, I::new(row), None) {
                        table.add(row).write(self.value(tile, I::new(row)));
                    }
                });
            }
            team.sync();
        }
    }

    #[inline(always)]
    unsafe fn is_valid<I: Index>(self, tile: &Tile<P, I>, row: I, observed: Option<bool>) -> bool {
        // SAFETY: the tile is loaded, and holds the row.
        unsafe { self.0.is_valid(tile, row, observed) }
    }

    #[inline(always)]
    unsafe fn at<I: Index>(self, tile: &Tile<P, I>, table: Self::Table, row: I) -> MaybeUninit<K::Value> {
        // SAFETY: the tile holds `row`. A stored value is read as `MaybeUninit`, since `build` skips null rows; one
        // that is not stored is only copied from the tile, which is harmless for a null.
        unsafe { if const { STORED } { *table.add(row.get()).cast() } else { MaybeUninit::new(self.value(tile, row)) } }
    }
}
