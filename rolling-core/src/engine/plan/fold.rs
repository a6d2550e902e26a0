//! The plan entry for an associative reduction.
//!
//! Neighbouring windows are split at a row that they all hold. The older parts are then one backward scan and the
//! newer parts one forward scan, so each window costs three combines, and the tree is asked once for the whole run.

use core::mem::offset_of;

use super::tree::{Summariser, Tree};
use super::{Plan, PlanShape, Slots, Values};
use crate::engine::arena::Arena;
use crate::engine::frame::Span;
use crate::engine::hint::{keep_branch, keep_rolled};
use crate::engine::params::Params;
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

/// A reduction, with the rows that it reduces.
struct Rows<'a, P: Params, I, V: Values<P>, R> {
    tile: &'a Tile<P, I>,
    values: V,
    table: V::Table,
    reduction: R,
}

impl<P: Params, I, V: Values<P>, R: Copy> Clone for Rows<'_, P, I, V, R> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<P: Params, I, V: Values<P>, R: Copy> Copy for Rows<'_, P, I, V, R> {}

/// Each method needs the tile to hold the rows in question.
impl<P: Params, I: Index, V: Values<P>, R: Reduction<V::Value>> Rows<'_, P, I, V, R> {
    /// The validity of 32 rows.
    #[inline(always)]
    unsafe fn word(self, row: I) -> u32 {
        // SAFETY: the caller's promise.
        unsafe { self.tile.valid_word(V::SOURCES, row) }
    }

    /// Adds a row to `state`, as its newest or as its oldest.
    #[inline(always)]
    unsafe fn add(self, state: R::State, row: I, valid: bool, as_oldest: bool) -> R::State {
        let join = |one| {
            if as_oldest && !R::COMMUTES {
                self.reduction.combine(one, state)
            } else {
                self.reduction.combine(state, one)
            }
        };
        if self.tile.has_nulls() && !valid {
            return self.reduction.null().map_or(state, join);
        }
        if self.tile.has_nulls() {
            keep_branch();
        }
        // SAFETY: the caller's promise, and the row is not null.
        join(self.reduction.lift(unsafe { self.values.at(self.tile, self.table, row) }))
    }

    /// Adds `count` rows from `first` to `state`, one by one, and shows `each` how far it has got.
    #[inline(always)]
    unsafe fn scan(
        self,
        mut state: R::State,
        first: I,
        count: usize,
        backwards: bool,
        mut each: impl FnMut(usize, R::State),
    ) -> R::State {
        let mut word = 0;
        for step in 0..count {
            let index = if backwards { count - 1 - step } else { step };
            // SAFETY: the caller's promise.
            unsafe {
                if step == 0 || index % 32 == if backwards { 31 } else { 0 } {
                    word = self.word(first + I::new(index / 32 * 32));
                }
                state = self.add(state, first + I::new(index), word >> (index % 32) & 1 != 0, backwards);
            }
            each(index, state);
        }
        state
    }
}

impl<P: Params, I: Index, V: Values<P>, R: Reduction<V::Value>> Summariser<I> for Rows<'_, P, I, V, R> {
    type State = R::State;

    #[inline(always)]
    fn empty(self) -> R::State {
        self.reduction.empty()
    }

    #[inline(always)]
    fn combine(self, earlier: R::State, later: R::State) -> R::State {
        self.reduction.combine(earlier, later)
    }

    #[inline(always)]
    unsafe fn summarise(self, first: I, count: usize) -> R::State {
        // SAFETY: the caller's promise.
        unsafe { self.scan(self.empty(), first, count, false, |_, _| {}) }
    }

    #[inline(always)]
    unsafe fn extend(self, mut state: R::State, mut first: I, mut count: I) -> R::State {
        while count > I::ZERO {
            let part = if self.tile.has_nulls() { count.min(I::new(32)) } else { count };
            // SAFETY: the caller's promise.
            let (mut word, mut index) = (unsafe { self.word(first) }, I::ZERO);
            while index < part {
                keep_rolled();
                // SAFETY: likewise.
                state = unsafe { self.add(state, first + index, word & 1 != 0, false) };
                (word, index) = (word >> 1, index + I::ONE);
            }
            (first, count) = (first + part, count - part);
        }
        state
    }
}

impl<V, M> Fold<V, M> {
    #[inline(always)]
    unsafe fn rows<P: Params, I: Index, R>(self, tile: &Tile<P, I>, table: V::Table) -> Rows<'_, P, I, V, R>
    where
        V: Values<P>,
        M: Fn(P::Args) -> R,
    {
        // SAFETY: the caller has the tile loaded.
        Rows { tile, values: self.values, table, reduction: (self.make)(unsafe { tile.uniform_args() }) }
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
            tree.build(team, tile.extent.len, || self.rows(tile, table));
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
        // SAFETY: the caller's promise; every row that is added is in one of the windows.
        unsafe {
            let rows = self.rows(tile, table);
            let out = Total::states(rows.reduction, out, count);
            if first.size().get() + 1 < count {
                // These windows have no row in common, and few rows at all.
                for r in 0..count {
                    out.at(r).write(rows.empty());
                }
                let mut row = first.start;
                while row < first.end {
                    keep_rolled();
                    let word = rows.word(row);
                    for r in 0..count {
                        *out.at(r) = rows.add(*out.at(r), row + I::new(r), word >> r & 1 != 0, false);
                    }
                    row += I::ONE;
                }
                return;
            }
            let common = tree.extend(rows, rows.empty(), first.start + I::new(count - 1), first.end);
            out.at(count - 1).write(common);
            rows.scan(common, first.start, count - 1, true, |r, older| out.at(r).write(older));
            rows.scan(rows.empty(), first.end, count - 1, false, |r, newer| {
                *out.at(r + 1) = rows.combine(*out.at(r + 1), newer)
            });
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
            let rows = self.rows(tile, table);
            let out = Total::states(rows.reduction, out, count);
            // A run is the windows that move forward and hold its split, which is where its first one ends.
            let starts_run = |window: Span<I>, previous: Span<I>, split: I| {
                (window.start > split) | (window.start < previous.start) | (window.end < previous.end)
            };
            let mut first = 0;
            while first < count {
                let mut previous = span(first);
                let (split, mut newer, mut next) = (previous.end, rows.empty(), first + 1);
                out.at(first).write(newer);
                while next < count && !starts_run(span(next), previous, split) {
                    keep_rolled();
                    newer = tree.extend(rows, newer, previous.end, span(next).end);
                    out.at(next).write(newer);
                    (previous, next) = (span(next), next + 1);
                }
                let (mut older, mut until) = (rows.empty(), split);
                for r in (first..next).rev() {
                    keep_rolled();
                    let more = tree.extend(rows, if R::COMMUTES { older } else { rows.empty() }, span(r).start, until);
                    (older, until) = (if R::COMMUTES { more } else { rows.combine(more, older) }, span(r).start);
                    *out.at(r) = rows.combine(older, *out.at(r));
                }
                first = next;
            }
        }
    }
}
