//! The plan entry for an associative reduction.
//!
//! Neighbouring windows are split at a row that they all hold. The older parts are then one backward scan and the
//! newer parts one forward scan, so each window costs three combines, and the tree is asked once for the whole run.

use core::mem::offset_of;

use super::tree::Tree;
use super::{Plan, PlanShape, Slots, Values};
use crate::engine::arena::Arena;
use crate::engine::frame::Span;
use crate::engine::hint::keep_rolled;
use crate::engine::params::Params;
use crate::reduce::lift_row;
use crate::engine::team::{Index, Team};
use crate::engine::tile::Tile;
use crate::{Masked, Reduction};

#[derive(Clone, Copy)]
pub struct Fold<V, M> {
    values: V,
    /// Makes the reduction from the function's scalars.
    make: M,
}

#[inline(always)]
pub fn fold<P: Params, V: Values<P>, R: Reduction<V::Value>, M: Fn(P::Args) -> R>(values: V, make: M) -> Fold<V, M> {
    Fold { values, make }
}

/// A window's summary. It is finished only if the function gets as far as asking, since finishing may panic.
#[derive(Clone, Copy)]
pub struct Total<T: Copy, R: Reduction<T>> {
    reduction: R,
    state: R::State,
}

impl<T: Copy, R: Reduction<T>> Total<T, R> {
    #[inline(always)]
    #[track_caller]
    pub fn finish(self) -> Masked<R::Output> {
        self.reduction.finish(self.state)
    }

    /// Fills in the reductions, and gives the places for the states.
    #[inline(always)]
    unsafe fn states(reduction: R, out: Slots<Self>, count: usize) -> Slots<R::State> {
        for index in 0..count {
            // SAFETY: the caller has `count` slots.
            unsafe { out.field::<R>(offset_of!(Self, reduction)).at(index).write(reduction) };
        }
        out.field(offset_of!(Self, state))
    }
}

impl<P: Params, V: Values<P>, R: Reduction<V::Value>, M: Fn(P::Args) -> R + Copy> Plan<P> for Fold<V, M> {
    type Totals = Total<V::Value, R>;
    type Tables = (V::Table, Tree<R::State>);
    const SORTS: bool = false;

    #[inline(always)]
    fn layout(arena: &mut Arena, shape: PlanShape) -> Self::Tables {
        (V::layout(arena, shape.capacity), Tree::layout(arena, shape))
    }

    #[inline(always)]
    unsafe fn build<I: Index>(self, team: impl Team, tile: &Tile<P, I>, (table, tree): Self::Tables) {
        // SAFETY: the caller's promise.
        unsafe {
            self.values.build(team, tile, table);
            // Made only inside the team's work, so that the host can count phases without touching device memory.
            let reduction = || (self.make)(tile.uniform_args());
            tree.build(team, reduction, tile.extent.len.get(), |row| lift_row(reduction(), self.values.at(tile, table, row)));
        }
    }

    #[inline(always)]
    unsafe fn slide<I: Index>(
        self,
        tile: &Tile<P, I>,
        (table, tree): Self::Tables,
        first: Span<I>,
        count: usize,
        out: Slots<Self::Totals>,
    ) {
        // SAFETY: the caller's promise; every row that is lifted is in one of the windows.
        unsafe {
            let reduction = (self.make)(tile.uniform_args());
            let lift = |row: I| lift_row(reduction, self.values.at(tile, table, row));
            let out = Total::states(reduction, out, count);
            if first.size().get() + 1 < count {
                // These windows have no row in common, and few rows at all.
                for r in 0..count {
                    out.at(r).write(reduction.empty());
                }
                let mut row = first.start;
                while row < first.end {
                    keep_rolled();
                    for r in 0..count {
                        *out.at(r) = reduction.combine(*out.at(r), lift(row + I::new(r)));
                    }
                    row += I::ONE;
                }
                return;
            }
            let mut older = tree.range(reduction, first.start + I::new(count - 1), first.end, lift);
            out.at(count - 1).write(older);
            for r in (0..count - 1).rev() {
                older = reduction.combine(lift(first.start + I::new(r)), older);
                out.at(r).write(older);
            }
            if count > 1 {
                let mut newer = lift(first.end);
                *out.at(1) = reduction.combine(*out.at(1), newer);
                for r in 2..count {
                    newer = reduction.combine(newer, lift(first.end + I::new(r - 1)));
                    *out.at(r) = reduction.combine(*out.at(r), newer);
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn sweep<I: Index>(
        self,
        tile: &Tile<P, I>,
        (table, tree): Self::Tables,
        span: impl Fn(usize) -> Span<I> + Copy,
        count: usize,
        out: Slots<Self::Totals>,
    ) {
        // SAFETY: the caller's promise; every range is inside one of the windows.
        unsafe {
            let reduction = (self.make)(tile.uniform_args());
            let lift = |row: I| lift_row(reduction, self.values.at(tile, table, row));
            let out = Total::states(reduction, out, count);
            let mut first = 0;
            while first < count {
                // A run is the windows that move forward and hold the split, which is where the first one ends.
                let mut previous = span(first);
                let (split, mut newer, mut next) = (previous.end, reduction.empty(), first + 1);
                out.at(first).write(newer);
                while next < count {
                    keep_rolled();
                    let window = span(next);
                    if window.start > split || window.start < previous.start || window.end < previous.end {
                        break;
                    }
                    newer = reduction.combine(newer, tree.range(reduction, previous.end, window.end, lift));
                    out.at(next).write(newer);
                    (previous, next) = (window, next + 1);
                }
                let (mut older, mut until) = (reduction.empty(), split);
                for r in (first..next).rev() {
                    keep_rolled();
                    let start = span(r).start;
                    older = reduction.combine(tree.range(reduction, start, until, lift), older);
                    *out.at(r) = reduction.combine(older, *out.at(r));
                    until = start;
                }
                first = next;
            }
        }
    }
}
