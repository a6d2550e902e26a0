//! The plan entry for quantiles and ranks. A tile's values are sorted once, and each window then finds its own values
//! in that order: through `pages` if windows are short, and through a `wavelet` matrix if not.

mod pages;
#[cfg(not(target_arch = "nvptx64"))]
mod serial;
mod sort;
mod wavelet;

use core::convert::identity;
use core::marker::PhantomData;

use self::pages::Pages;
pub use self::pages::suits_pages;
use self::wavelet::{Matrix, index_matrix};
use super::{Plan, PlanShape, Values};
use crate::arena::Arena;
use crate::frame::Span;
use crate::params::Params;
use crate::team::{Index, Team};
use crate::tile::Tile;
use rolling_core::Number;
use rolling_core::internal::Arithmetic;
use rolling_core::internal::Sorted;

/// The host refuses to rank more rows than this at once.
pub const MAX_RANKED_ROWS: usize = 1 << 31;

#[derive(Clone, Copy)]
pub struct Ranking<V>(V);

#[inline(always)]
pub fn ranking<P: Params, V: Values<P, Value: Number>>(values: V) -> Ranking<V> {
    Ranking(values)
}

/// A tile's sorted values. Only the structure that `is_paged` chooses has any memory.
#[derive(Clone, Copy)]
pub struct Orders {
    is_paged: bool,
    pages: Pages,
    matrix: Matrix,
}

/// One window of a ranked tile.
#[derive(Clone, Copy)]
pub struct Ranked<T> {
    orders: Orders,
    rows: u32,
    start: u32,
    end: u32,
    value: PhantomData<T>,
}

/// Evaluates `$body` with `$window` bound to the window in whichever of the two structures is in use.
macro_rules! with_window {
    ($ranked:expr, |$window:ident| $body:expr) => {{
        let Ranked { orders, rows, start, end, .. } = $ranked;
        // SAFETY: a `Ranked` is made only for a window of a tile whose tables are built.
        unsafe {
            if orders.is_paged {
                let $window = orders.pages.window(start, end);
                $body
            } else {
                let $window = orders.matrix.window(rows, start, end);
                $body
            }
        }
    }};
}

impl<T: Number> Sorted for Ranked<T> {
    type Value = T;

    #[inline(always)]
    fn nth_keys(self, n: usize, with_next: bool) -> (u64, u64) {
        with_window!(self, |window| window.nth_keys(n as u32, with_next))
    }

    #[inline(always)]
    fn count_below_and_equal(self, key: u64) -> (usize, usize) {
        let (below, up_to) = with_window!(self, |window| {
            let count = |inclusive| {
                window.count_below(
                    window.keys().partition_point(|&other| (other < key) | (inclusive & (other == key))) as u32
                )
            };
            (count(false), count(true))
        });
        (below as usize, (up_to - below) as usize)
    }
}

impl<P: Params, V: Values<P, Value: Number>> Plan<P> for Ranking<V> {
    type Tables = (V::Table, Orders);
    type Folds = ();
    type Totals = Ranked<V::Value>;
    const SORTS: bool = true;
    const MAPS: bool = V::STORED;
    const VALUE_SIZES: usize = size_of::<V::Value>();

    #[inline(always)]
    fn layout(arena: &mut Arena, PlanShape { capacity, longest, is_paged, .. }: PlanShape) -> Self::Tables {
        let (paged, others) = if is_paged { (capacity, 0) } else { (0, capacity) };
        let orders =
            Orders { is_paged, pages: Pages::layout(arena, paged, longest), matrix: Matrix::layout(arena, others) };
        (V::layout(arena, capacity), orders)
    }

    #[inline(always)]
    fn folds(self, _: P::Args) {}

    #[inline(always)]
    unsafe fn build<I: Index>(self, team: impl Team, tile: &Tile<P, I>, (table, orders): Self::Tables) {
        let (Orders { is_paged, pages, matrix }, rows) = (orders, tile.extent.len.get());
        // SAFETY: the tables were laid out for this loaded tile, and are this team's. A value is read only for a valid
        // row of the tile, after the values are built; the sort comes before the indexing.
        unsafe {
            self.0.build(team, tile, table);
            let key = identity(
                #[inline(always)]
                |place: usize| {
                    let row = if is_paged { pages.row_at(place as u32) as usize } else { place };
                    let is_valid = row < rows && tile.is_valid(V::SOURCES, I::new(row));
                    if is_valid { self.0.at(tile, table, I::new(row)).assume_init().key() } else { u64::MAX }
                },
            );
            sort::sort(team, if is_paged { pages.sorting(rows) } else { matrix.sorting(rows) }, key);
            if is_paged { pages.index(team, rows) } else { index_matrix(team, matrix, rows) }
        }
    }

    #[inline(always)]
    fn totals<I: Index>((_, orders): Self::Tables, (): (), (): (), tile_rows: I, span: Span<I>) -> Self::Totals {
        let [rows, start, end] = [tile_rows, span.start, span.end].map(|index| index.get() as u32);
        Ranked { orders, rows, start, end, value: PhantomData }
    }
}
