//! Work that overlapping windows share. The macro lifts a function's reductions and quantiles out into a plan: a list
//! of entries, each of which builds tables over a tile and then answers for any window in it.

mod fold;
mod ranking;
mod sort;
mod tree;
mod values;

use core::mem::offset_of;

pub use fold::{Fold, Total, fold};
pub use ranking::{MAX_RANKED_ROWS, Ranked, Ranking, ranking};
pub use values::{Picked, Values, picked};

use crate::engine::arena::Arena;
use crate::engine::frame::Span;
use crate::engine::params::Params;
use crate::engine::team::{Index, Team};
use crate::engine::tile::Tile;

/// What a plan's tables are sized for.
#[derive(Clone, Copy)]
pub struct PlanShape {
    /// The most rows in the tile.
    pub capacity: usize,
    /// About the longest range that will be asked for. Longer ones are still right, but slower.
    pub longest: usize,
    /// The rows that one thread summarises.
    pub chunk: usize,
}

/// The unsafe methods need a tile that is loaded and not empty, tables laid out for it, and windows inside it.
pub trait Plan<P: Params>: Copy {
    /// What one row is handed.
    type Totals: Copy;

    type Tables: Copy;

    /// Whether the plan sorts its tile.
    const SORTS: bool;

    fn layout(arena: &mut Arena, shape: PlanShape) -> Self::Tables;

    /// Fills the tables, and synchronises.
    ///
    /// # Safety
    /// See above.
    unsafe fn build<I: Index>(self, team: impl Team, tile: &Tile<P, I>, tables: Self::Tables);

    /// The totals of `count` equal windows, each a row after the last. `count` is at most 32, or one more than their size.
    ///
    /// # Safety
    /// See above; the tables are built.
    unsafe fn slide<I: Index>(
        self,
        tile: &Tile<P, I>,
        tables: Self::Tables,
        first: Span<I>,
        count: usize,
        out: Slots<Self::Totals>,
    );

    /// The totals of any `count` windows.
    ///
    /// # Safety
    /// See above; the tables are built.
    unsafe fn sweep<I: Index>(
        self,
        tile: &Tile<P, I>,
        tables: Self::Tables,
        span: impl Fn(usize) -> Span<I> + Copy,
        count: usize,
        out: Slots<Self::Totals>,
    );
}

/// One field of each element of an array.
#[derive(Clone, Copy)]
pub struct Slots<T> {
    first: *mut T,
    stride: usize,
}

impl<T> Slots<T> {
    #[inline(always)]
    pub fn new(array: *mut T) -> Self {
        Self { first: array, stride: size_of::<T>() }
    }

    #[inline(always)]
    fn at(&self, index: usize) -> *mut T {
        self.first.wrapping_byte_add(index * self.stride)
    }

    #[inline(always)]
    fn field<F>(&self, offset: usize) -> Slots<F> {
        Slots { first: self.first.wrapping_byte_add(offset).cast(), stride: self.stride }
    }
}

impl<A, B> Slots<(A, B)> {
    #[inline(always)]
    fn split(self) -> (Slots<A>, Slots<B>) {
        (self.field(offset_of!((A, B), 0)), self.field(offset_of!((A, B), 1)))
    }
}

impl<P: Params> Plan<P> for () {
    type Totals = ();
    type Tables = ();
    const SORTS: bool = false;

    #[inline(always)]
    fn layout(_: &mut Arena, _: PlanShape) {}

    #[inline(always)]
    unsafe fn build<I: Index>(self, _: impl Team, _: &Tile<P, I>, (): ()) {}

    #[inline(always)]
    unsafe fn slide<I: Index>(self, _: &Tile<P, I>, (): (), _: Span<I>, _: usize, _: Slots<()>) {}

    #[inline(always)]
    unsafe fn sweep<I: Index>(self, _: &Tile<P, I>, (): (), _: impl Fn(usize) -> Span<I>, _: usize, _: Slots<()>) {}
}

impl<P: Params, A: Plan<P>, B: Plan<P>> Plan<P> for (A, B) {
    type Totals = (A::Totals, B::Totals);
    type Tables = (A::Tables, B::Tables);
    const SORTS: bool = A::SORTS || B::SORTS;

    #[inline(always)]
    fn layout(arena: &mut Arena, shape: PlanShape) -> Self::Tables {
        (A::layout(arena, shape), B::layout(arena, shape))
    }

    #[inline(always)]
    unsafe fn build<I: Index>(self, team: impl Team, tile: &Tile<P, I>, tables: Self::Tables) {
        // SAFETY: the caller's promise.
        unsafe {
            self.0.build(team, tile, tables.0);
            self.1.build(team, tile, tables.1);
        }
    }

    #[inline(always)]
    unsafe fn slide<I: Index>(
        self,
        tile: &Tile<P, I>,
        tables: Self::Tables,
        first: Span<I>,
        count: usize,
        out: Slots<Self::Totals>,
    ) {
        let out = out.split();
        // SAFETY: the caller's promise.
        unsafe {
            self.0.slide(tile, tables.0, first, count, out.0);
            self.1.slide(tile, tables.1, first, count, out.1);
        }
    }

    #[inline(always)]
    unsafe fn sweep<I: Index>(
        self,
        tile: &Tile<P, I>,
        tables: Self::Tables,
        span: impl Fn(usize) -> Span<I> + Copy,
        count: usize,
        out: Slots<Self::Totals>,
    ) {
        let out = out.split();
        // SAFETY: the caller's promise.
        unsafe {
            self.0.sweep(tile, tables.0, span, count, out.0);
            self.1.sweep(tile, tables.1, span, count, out.1);
        }
    }
}
