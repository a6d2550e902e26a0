//! The values that a plan entry works on: a window's own, or mapped ones, which are computed once and kept.

use core::marker::PhantomData;
use core::mem::MaybeUninit;

use crate::arena::Arena;
use crate::params::Params;
use crate::team::{Index, Team};
use crate::tile::Tile;
use rolling_core::Masked;

/// The unsafe methods need what a plan's do.
pub trait Values<P: Params>: Copy {
    type Value: Copy;
    type Table: Copy;

    /// A bit for each parameter that the values come from. A row is null if it is in any of those.
    const SOURCES: u32;

    /// Whether they are mapped, and kept in the table.
    const STORED: bool;

    fn layout(arena: &mut Arena, capacity: usize) -> Self::Table;

    /// # Safety
    /// See above.
    unsafe fn build<I: Index>(self, team: impl Team, tile: &Tile<P, I>, table: Self::Table);

    /// It is a value if the row is not null.
    ///
    /// # Safety
    /// See above; the table is built.
    unsafe fn at<I: Index>(self, tile: &Tile<P, I>, table: Self::Table, row: I) -> MaybeUninit<Self::Value>;
}

/// With `STORED`, the values are mapped, and so worth a table.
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
    #[inline(always)]
    unsafe fn pick<I: Index>(self, tile: &Tile<P, I>, row: I) -> V {
        // SAFETY: the caller's promise.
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
            // SAFETY: the caller's promise; each call writes its own row.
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
        // SAFETY: the caller's promise; `build` wrote every row that is not null, and only mapped values are kept.
        unsafe { if const { STORED } { *table.add(row.get()).cast() } else { MaybeUninit::new(self.pick(tile, row)) } }
    }
}
