//! The plan entry for a costly part of a loop's body that depends on the value alone. It is computed once for each row
//! of the tile, instead of once for each window that holds the row.

use super::{Plan, PlanShape, Values};
use crate::arena::Arena;
use crate::frame::Span;
use crate::lockstep::Step;
use crate::params::Params;
use crate::team::{Index, Team};
use crate::tile::Tile;

#[derive(Clone, Copy)]
pub struct Hoisted<V>(V);

#[inline(always)]
pub fn hoisted<P: Params, V: Values<P, Table = *mut <V as Values<P>>::Value>>(values: V) -> Hoisted<V> {
    Hoisted(values)
}

#[derive(Clone, Copy)]
pub struct HoistedValues<T>(*const T);

impl<T: Copy> HoistedValues<T> {
    /// The macro asks only where the loop has been given a value of the windows that these come from.
    #[inline(always)]
    pub fn at<V>(self, step: Step<V>) -> T {
        // SAFETY: a step is at a row of the tile, and the table has every row that is not null.
        unsafe { *self.0.add(step.position) }
    }
}

impl<P: Params, V: Values<P, Table = *mut <V as Values<P>>::Value>> Plan<P> for Hoisted<V> {
    type Tables = V::Table;
    type Folds = ();
    type Totals = HoistedValues<V::Value>;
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
        HoistedValues(table)
    }
}
