//! The values that a plan entry works on: a window's own, or mapped ones, which are computed once and kept.

use core::marker::PhantomData;

use crate::Masked;
use crate::engine::arena::Arena;
use crate::engine::params::Params;
use crate::engine::team::{Index, Team};
use crate::engine::tile::Tile;

/// The unsafe methods need what a plan's do.
pub trait Values<P: Params>: Copy {
    type Value: Copy;
    type Table: Copy;

    fn layout(arena: &mut Arena, capacity: usize) -> Self::Table;

    /// # Safety
    /// See above.
    unsafe fn build<I: Index>(self, team: impl Team, tile: &Tile<P, I>, table: Self::Table);

    /// # Safety
    /// See above; the table is built.
    unsafe fn at<I: Index>(self, tile: &Tile<P, I>, table: Self::Table, row: I) -> Masked<Self::Value>;
}

/// A window, or several zipped.
pub struct Picked<P, F>(F, PhantomData<fn(P)>);

impl<P, F: Copy> Clone for Picked<P, F> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<P, F: Copy> Copy for Picked<P, F> {}

#[inline(always)]
pub fn picked<P: Params, V, F: Fn(P::Items) -> Masked<V>>(pick: F) -> Picked<P, F> {
    Picked(pick, PhantomData)
}

impl<P: Params, V: Copy, F: Fn(P::Items) -> Masked<V> + Copy> Values<P> for Picked<P, F> {
    type Value = V;
    type Table = ();

    #[inline(always)]
    fn layout(_: &mut Arena, _: usize) {}

    #[inline(always)]
    unsafe fn build<I: Index>(self, _: impl Team, _: &Tile<P, I>, (): ()) {}

    #[inline(always)]
    unsafe fn at<I: Index>(self, tile: &Tile<P, I>, (): (), row: I) -> Masked<V> {
        // SAFETY: the caller's promise.
        self.0(unsafe { tile.items(row, false) })
    }
}

/// A mapped window. `.0` is the same window without its maps, and says which rows are null.
#[derive(Clone, Copy)]
pub struct Computed<B, F>(B, F);

#[inline(always)]
pub fn computed<P: Params, B, V, F>(base: Picked<P, B>, compute: F) -> Computed<Picked<P, B>, F>
where
    F: Fn(P::Args, P::Items) -> Masked<V>,
{
    Computed(base, compute)
}

impl<P: Params, V: Copy, B: Values<P, Table = ()>, F> Values<P> for Computed<B, F>
where
    F: Fn(P::Args, P::Items) -> Masked<V> + Copy,
{
    type Value = V;
    type Table = *mut V;

    #[inline(always)]
    fn layout(arena: &mut Arena, capacity: usize) -> *mut V {
        arena.take(capacity)
    }

    #[inline(always)]
    unsafe fn build<I: Index>(self, team: impl Team, tile: &Tile<P, I>, table: *mut V) {
        // SAFETY: the caller's promise; each call writes its own row.
        unsafe {
            team.spread(tile.extent.len.get(), |row| {
                if let Some(value) = self.1(tile.uniform_args(), tile.items(I::new(row), false)).get() {
                    table.add(row).write(value);
                }
            });
        }
        team.sync();
    }

    #[inline(always)]
    unsafe fn at<I: Index>(self, tile: &Tile<P, I>, table: *mut V, row: I) -> Masked<V> {
        // SAFETY: the caller's promise; `build` wrote every row that is not null.
        unsafe { self.0.at(tile, (), row).map(|_| *table.add(row.get())) }
    }
}
