//! The plan entry for a *hoisted* expression: a costly part of a loop's body that depends only on the loop's value, and
//! so is moved out of the loop. It is computed once for each row of the tile, not once for each window that holds the
//! row.

use super::{Asked, Plan, PlanShape, Values};
use crate::arena::Arena;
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
    /// The hoisted value for this step's row. The macro calls it only where the windows that it reads are valid.
    #[inline(always)]
    pub fn at<V>(self, step: Step<V>) -> T {
        // SAFETY: a step is at a row of the tile, and the macro asks only for rows that are valid in the values'
        // sources, all of which `build` wrote.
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
        // SAFETY: the tile is loaded and not empty, and `layout` made the table for these values and this tile.
        unsafe { self.0.build(team, tile, table) }
    }

    #[inline(always)]
    fn totals<I: Index>(table: V::Table, (): (), (): (), _: Asked<I>) -> Self::Totals {
        HoistedValues(table)
    }
}
