//! The plan entry for counts of distinct values. A sort finds each row's previous equal row. A window's distinct values
//! are then its rows whose previous one is before its start, and counting those is asking for a rank.

use super::key_of;
use super::orders::{Orders, Ranked};
use super::sort::{Pairs, Sorting, sort};
use crate::arena::Arena;
use crate::params::Params;
use crate::tables::{Asked, Plan, PlanShape, Values};
use crate::team::{Index, Team};
use crate::tile::Tile;
use rolling_core::Number;

#[derive(Clone, Copy)]
pub struct Repeats<V>(V);

#[inline(always)]
pub fn repeats<P: Params, V: Values<P, Value: Number>>(values: V) -> Repeats<V> {
    Repeats(values)
}

#[derive(Clone, Copy)]
pub struct Tables {
    /// For each row, the least start of a window in which it is the first of its value. That is `u32::MAX` for the
    /// greatest key, which nulls share with a value.
    first_from: *mut u32,
    buffers: [Pairs; 2],
    /// The ranks of `first_from`, in the memory that the buffers had.
    orders: Orders<false>,
}

/// One window of such a tile.
#[derive(Clone, Copy)]
pub struct Distinct(Ranked<u32, false>);

impl Distinct {
    /// `values` is the number of the window's rows that are not null.
    #[inline(always)]
    pub fn count(self, values: usize) -> usize {
        let Self(window) = self;
        let has_greatest = (window.count_below(u32::MAX.into()) as usize) < values;
        window.count_below(u64::from(window.start()) + 1) as usize + usize::from(has_greatest)
    }
}

impl<P: Params, V: Values<P, Value: Number>> Plan<P> for Repeats<V> {
    type Tables = (V::Table, Tables);
    type Folds = ();
    type Totals = Distinct;
    const SORTS: bool = true;
    const MAPS: bool = V::STORED;
    const VALUE_SIZES: usize = size_of::<V::Value>();

    #[inline(always)]
    fn layout(arena: &mut Arena, shape: PlanShape) -> Self::Tables {
        let (table, first_from) = (V::layout(arena, shape.capacity), arena.take(shape.capacity));
        let (buffers, orders) = arena.overlay(
            |arena| [Pairs::layout(arena, shape.capacity), Pairs::layout(arena, shape.capacity)],
            |arena| Orders::layout(arena, shape),
        );
        (table, Tables { first_from, buffers, orders })
    }

    #[inline(always)]
    fn folds(self, _: P::Args) {}

    #[inline(always)]
    unsafe fn build<I: Index>(self, team: impl Team, tile: &Tile<P, I>, (table, tables): Self::Tables) {
        let (Tables { first_from, buffers: [sorted, spare], orders }, rows) = (tables, tile.extent.len.get());
        // SAFETY: the tables were laid out for this loaded tile, and are this team's. The sorted rows are a permutation,
        // so each call writes its own row, and a sync ends the use of the buffers before `orders` takes their memory.
        unsafe {
            self.0.build(team, tile, table);
            sort(team, Sorting { count: rows, run: rows, sorted, spare }, |row| key_of(self.0, tile, table, row));
            team.spread(rows, |place| {
                let (key, before) = (*sorted.keys.add(place), place.saturating_sub(1));
                *first_from.add(*sorted.rows.add(place) as usize) = match key {
                    u64::MAX => u32::MAX,
                    _ if place > 0 && *sorted.keys.add(before) == key => *sorted.rows.add(before) + 1,
                    _ => 0,
                };
            });
            team.sync();
            orders.build::<I>(team, rows, |row| u64::from(*first_from.add(row)));
        }
    }

    #[inline(always)]
    fn totals<I: Index>(
        (_, tables): Self::Tables,
        (): (),
        (): (),
        Asked { tile_rows, span, .. }: Asked<I>,
    ) -> Distinct {
        Distinct(tables.orders.window(tile_rows, span))
    }
}
