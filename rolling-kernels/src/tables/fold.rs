//! The plan entry for an associative reduction, such as a sum or a variance. It says how to add one row to a summary;
//! `summaries` and `tree` decide which rows to add.

use core::marker::PhantomData;

use super::{Added, Asked, Folds, Plan, PlanShape, Values};
use crate::arena::Arena;
use crate::hint::{keep_branch, keep_loads};
use crate::params::Params;
use crate::team::{Index, Team};
use crate::tile::Tile;
use rolling_core::{Masked, Reduction};

#[derive(Clone, Copy)]
pub struct Fold<V, M> {
    values: V,
    /// Makes the reduction from the function's scalars.
    make: M,
}

/// The state must be `Send` and `Sync`, since one thread makes a summary and others read it.
#[inline(always)]
pub fn fold<P: Params, V: Values<P>, R, M: Fn(P::Args) -> R>(values: V, make: M) -> Fold<V, M>
where
    R: Reduction<V::Value, State: Send + Sync>,
{
    Fold { values, make }
}

/// A window's summary. It is finished only if the function gets as far as asking, since finishing may panic.
#[derive(Clone, Copy)]
pub struct Total<T: Copy, R: Reduction<T>> {
    pub(super) reduction: R,
    pub(super) state: R::State,
}

impl<T: Copy, R: Reduction<T>> Total<T, R> {
    #[inline(always)]
    #[track_caller]
    pub fn finish(self) -> Masked<R::Output> {
        self.reduction.finish(self.state)
    }
}

/// A reduction of values of `T`.
#[derive(Clone, Copy)]
pub struct Of<T, R>(pub(super) R, PhantomData<T>);

impl<T: Copy, R: Reduction<T>> Folds for Of<T, R> {
    type State = R::State;
    const ANY: bool = true;

    #[inline(always)]
    fn empty(self) -> R::State {
        self.0.empty()
    }

    #[inline(always)]
    fn combine(self, earlier: R::State, later: R::State, few: bool) -> R::State {
        if few { self.0.combine_few(earlier, later) } else { self.0.combine(earlier, later) }
    }

    #[inline(always)]
    fn known_to_have(self, state: R::State, values: f64) -> R::State {
        self.0.known_to_have(state, values)
    }
}

impl<P: Params, V: Values<P>, R: Reduction<V::Value>, M: Fn(P::Args) -> R + Copy> Plan<P> for Fold<V, M> {
    type Tables = V::Table;
    type Folds = Of<V::Value, R>;
    type Totals = Total<V::Value, R>;
    const MAPS: bool = V::STORED;
    const VALUE_SIZES: usize = size_of::<V::Value>();

    #[inline(always)]
    fn layout(arena: &mut Arena, shape: PlanShape) -> V::Table {
        V::layout(arena, shape.capacity)
    }

    #[inline(always)]
    fn folds(self, args: P::Args) -> Self::Folds {
        Of((self.make)(args), PhantomData)
    }

    #[inline(always)]
    unsafe fn build<I: Index>(self, team: impl Team, tile: &Tile<P, I>, table: V::Table) {
        // SAFETY: the tile is loaded and not empty, and `layout` made the table for these values and this tile.
        unsafe { self.values.build(team, tile, table) }
    }

    #[inline(always)]
    unsafe fn add<I: Index>(
        self,
        table: V::Table,
        Of(reduction, _): Self::Folds,
        state: R::State,
        added: Added<P, I>,
    ) -> R::State {
        let Added { tile, row, observed, as_oldest, few } = added;
        let join = core::convert::identity(
            #[inline(always)]
            |one| match as_oldest && !R::COMMUTES {
                true => reduction.combine(one, state),
                false if few => reduction.combine_few(state, one),
                false => reduction.combine(state, one),
            },
        );
        // SAFETY: the table is built and the tile holds `row`. The value is taken as initialised only if it is valid.
        unsafe {
            let valid = self.values.is_valid(tile, row, Some(observed));
            let (value, may_branch) = (self.values.at(tile, table, row), tile.has_nulls());
            // A GPU can predicate a small combine at no cost. A larger one would need a branch, and it is quicker to
            // combine with the empty state.
            if cfg!(target_arch = "nvptx64") && !(R::COMMUTES && size_of::<R::State>() <= 24) {
                return join(if valid {
                    reduction.lift(value.assume_init())
                } else {
                    reduction.null().unwrap_or_else(|| reduction.empty())
                });
            }
            // The assembler turns the branch into predicates only if the load stays outside it.
            if may_branch {
                keep_loads();
            }
            if !valid {
                return reduction.null().map_or(state, join);
            }
            if may_branch {
                keep_branch();
            }
            join(reduction.lift(value.assume_init()))
        }
    }

    #[inline(always)]
    fn totals<I: Index>(_: V::Table, Of(reduction, _): Self::Folds, state: R::State, _: Asked<I>) -> Self::Totals {
        Total { reduction, state }
    }
}
