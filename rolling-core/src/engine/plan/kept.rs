//! The plan entry for a costly part of a loop's body that depends on the value alone. It is computed once for each row
//! of the tile, instead of once for each window that holds the row.

use super::{Plan, PlanShape, Values};
use crate::engine::arena::Arena;
use crate::engine::frame::Span;
use crate::engine::lockstep::Step;
use crate::engine::params::Params;
use crate::engine::team::{Index, Team};
use crate::engine::tile::Tile;

#[derive(Clone, Copy)]
pub struct Kept<V>(V);

#[inline(always)]
pub fn kept<P: Params, V: Values<P, Table = *mut <V as Values<P>>::Value>>(values: V) -> Kept<V> {
    Kept(values)
}

#[derive(Clone, Copy)]
pub struct KeptValues<T>(*const T);

impl<T: Copy> KeptValues<T> {
    /// The macro asks only where the loop has been given a value of the windows that these come from.
    #[inline(always)]
    pub fn at<V>(self, step: Step<V>) -> T {
        // SAFETY: a step is at a row of the tile, and the table has every row that is not null.
        unsafe { *self.0.add(step.position) }
    }
}

impl<P: Params, V: Values<P, Table = *mut <V as Values<P>>::Value>> Plan<P> for Kept<V> {
    type Tables = V::Table;
    type Folds = ();
    type Totals = KeptValues<V::Value>;
    const MAPS: bool = true;
    const VALUE_SIZES: usize = size_of::<V::Value>();

    #[inline(always)]
    fn layout(arena: &mut Arena, shape: PlanShape) -> V::Table {
        V::layout(arena, shape.capacity)
    }

    #[inline(always)]
    fn folds(self, _: P::Args) {}

    #[inline(always)]
    unsafe fn build<I: Index>(self, team: impl Team, tile: &Tile<P, I>, table: V::Table) {
        // SAFETY: the caller's promise.
        unsafe { self.0.build(team, tile, table) }
    }

    #[inline(always)]
    fn totals<I: Index>(table: V::Table, (): (), (): (), _: I, _: Span<I>) -> Self::Totals {
        KeptValues(table)
    }
}
