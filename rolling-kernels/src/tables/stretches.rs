//! The plan entry for the reduction of a slice whose length is fixed, such as a window's last ten rows. It keeps the
//! summary of every *stretch* of that many rows in the tile.
//!
//! The tile is cut into blocks of that length. Each stretch is the end of one block and the start of the next, so a scan
//! of the block in each direction gives them all.

use super::fold::Fold;
use super::{Added, Asked, Folds, Plan, PlanShape, State, Total, Values};
use crate::arena::Arena;
use crate::hint::keep_rolled;
use crate::params::Params;
use crate::team::{Index, Team};
use crate::tile::Tile;
use rolling_core::Reduction;
use rolling_core::window::{Source, Window};

#[derive(Clone, Copy)]
pub struct Stretches<E, L> {
    fold: E,
    /// Makes the length from the function's scalars.
    length: L,
}

#[inline(always)]
pub fn stretches<P: Params, E, L: Fn(P::Args) -> usize>(fold: E, length: L) -> Stretches<E, L> {
    Stretches { fold, length }
}

/// What the function's scalars decide. It travels with the plan's reductions, but is not one of them.
#[derive(Clone, Copy)]
pub struct Settings<R> {
    reduction: R,
    length: usize,
}

impl<R: Copy> Folds for Settings<R> {
    type State = ();
    const ANY: bool = false;

    #[inline(always)]
    fn empty(self) {}

    #[inline(always)]
    fn combine(self, (): (), (): (), _: bool) {}

    #[inline(always)]
    fn known_to_have(self, (): (), _: f64) {}
}

/// The stretches of one window.
#[derive(Clone, Copy)]
pub struct WindowStretches<T: Copy, R: Reduction<T>> {
    settings: Settings<R>,
    /// By the index of their first row.
    summaries: *const R::State,
    rows: usize,
}

impl<T: Copy, R: Reduction<T>> WindowStretches<T, R> {
    /// The total of this slice of the window, if it has the stretches' length.
    #[inline(always)]
    pub fn total<U: Copy, S: Source<Value = U>>(self, slice: Window<'_, U, S>) -> Option<Total<T, R>> {
        let Settings { reduction, length } = self.settings;
        let is_kept = length != 0 && slice.len() == length && slice.offsets().end <= self.rows;
        // SAFETY: the stretch lies within the window, and so within the tile, all of whose stretches `build` wrote.
        is_kept.then(|| Total { reduction, state: unsafe { *self.summaries.add(slice.offsets().start) } })
    }
}

impl<P: Params, V: Values<P>, R: Reduction<V::Value>, M, L> Plan<P> for Stretches<Fold<V, M>, L>
where
    M: Fn(P::Args) -> R + Copy,
    L: Fn(P::Args) -> usize + Copy,
{
    type Tables = (V::Table, *mut State<P, Fold<V, M>>);
    type Folds = Settings<R>;
    type Totals = WindowStretches<V::Value, R>;
    const MAPS: bool = true;
    const STRETCHES: bool = true;
    const VALUE_SIZES: usize = size_of::<V::Value>() + 31 * size_of::<R::State>();

    #[inline(always)]
    fn layout(arena: &mut Arena, shape: PlanShape) -> Self::Tables {
        (V::layout(arena, shape.capacity), arena.take(shape.capacity))
    }

    #[inline(always)]
    fn folds(self, args: P::Args) -> Settings<R> {
        Settings { reduction: self.fold.folds(args).0, length: (self.length)(args) }
    }

    #[inline(always)]
    unsafe fn build<I: Index>(self, team: impl Team, tile: &Tile<P, I>, (values, summaries): Self::Tables) {
        // SAFETY: the tile is loaded and not empty, and the tables are this team's. Each call reads rows of the tile after
        // the values are built, and writes only the summaries of the stretches that start in its own block.
        unsafe {
            self.fold.build(team, tile, values);
            let (folds, rows) = (self.fold.folds(tile.uniform_args()), tile.extent.len.get());
            let length = (self.length)(tile.uniform_args());
            let add = |state, row: usize, as_oldest| {
                let row = I::new(row);
                let added = Added { tile, row, observed: tile.is_observed(row), as_oldest, few: I::IS_SMALL };
                self.fold.add(values, folds, state, added)
            };
            team.spread(rows.checked_div(length).unwrap_or(0), |block| {
                let (start, end, mut state) = (block * length, (block + 1) * length, folds.empty());
                for row in (start..end).rev() {
                    keep_rolled();
                    state = add(state, row, true);
                    summaries.add(row).write(state);
                }
                state = folds.empty();
                for row in end..rows.min(end + length - 1) {
                    keep_rolled();
                    let summary = summaries.add(row + 1 - length);
                    state = add(state, row, false);
                    *summary = folds.combine(*summary, state, I::IS_SMALL);
                }
            });
        }
        team.sync();
    }

    #[inline(always)]
    fn totals<I: Index>((_, summaries): Self::Tables, settings: Settings<R>, (): (), asked: Asked<I>) -> Self::Totals {
        let (start, rows) = (asked.span.start.get(), asked.span.size().get());
        WindowStretches { settings, summaries: summaries.wrapping_add(start), rows }
    }
}
