//! Computes the summary of each window: the state of the plan's reductions over its rows.
//!
//! Neighbouring windows are split at a row that they all reach. Their older parts then come from one backward scan and
//! their newer parts from one forward scan, so each window costs three combines. Only the rows that all of them have in
//! common are looked up in the tree, once.

use super::tree::{Summariser, Tree};
use super::{Added, Asked, Folds, Plan, PlanShape, State};
use crate::arena::Arena;
use crate::frame::Span;
use crate::hint::{keep_rolled, opaque};
use crate::params::Params;
use crate::team::{Index, Team};
use crate::tile::Tile;

/// The rows that a GPU's thread adds in each turn of its longer loops.
const STRIDE: usize = 5;

/// Adding a row to a larger summary than this takes so much code that unrolling a loop gains nothing.
const MAX_UNROLLED_BYTES: usize = 64;

/// A CPU adds up to this many rows in line, and leaves more to `OutOfLine`.
const MAX_APPENDED: usize = 16;

/// Whether this code is a GPU's, real or simulated.
const fn is_for_gpu<I: Index>() -> bool {
    cfg!(target_arch = "nvptx64") || I::IS_SMALL
}

/// A plan's own tables, and the tree of its reductions.
pub struct Tables<P: Params, L: Plan<P>> {
    entries: L::Tables,
    tree: Tree<State<P, L>>,
}

impl<P: Params, L: Plan<P>> Tables<P, L> {
    #[inline(always)]
    pub fn layout(arena: &mut Arena, shape: PlanShape) -> Self {
        let usual = if L::Folds::ANY { shape.usual } else { 0 };
        Self { entries: L::layout(arena, shape), tree: Tree::layout(arena, PlanShape { usual, ..shape }) }
    }

    /// Fills the tables, and synchronises.
    ///
    /// # Safety
    /// The tile is loaded and not empty, and the tables were laid out for it in memory that is this team's alone.
    #[inline(always)]
    pub unsafe fn build<I: Index>(&self, team: impl Team, plan: L, tile: &Tile<P, I>) {
        // SAFETY: the tile is loaded and not empty, and the tables are laid out for it and are this team's. The entries
        // are built before the tree, which reads them.
        unsafe {
            plan.build(team, tile, self.entries);
            if const { is_for_gpu::<I>() } {
                self.tree.build(team, tile.extent.len, || self.summaries(plan, tile));
            } else if const { L::Folds::ANY } {
                self.tree.build(team, tile.extent.len, || OutOfLine(self.summaries(plan, tile)));
            }
        }
    }

    /// # Safety
    /// The tile is loaded, and not empty.
    #[inline(always)]
    pub unsafe fn summaries<'a, I: Index>(&'a self, plan: L, tile: &'a Tile<P, I>) -> Summaries<'a, P, I, L> {
        // SAFETY: the tile is loaded, and not empty.
        Summaries { plan, tile, tables: self, folds: plan.folds(unsafe { tile.uniform_args() }) }
    }
}

/// A plan with its tile and tables: all that is needed to summarise any range of the tile's rows.
pub struct Summaries<'a, P: Params, I, L: Plan<P>> {
    plan: L,
    tile: &'a Tile<P, I>,
    tables: &'a Tables<P, L>,
    folds: L::Folds,
}

impl<P: Params, I, L: Plan<P>> Clone for Summaries<'_, P, I, L> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<P: Params, I, L: Plan<P>> Copy for Summaries<'_, P, I, L> {}

/// # Safety
/// Every unsafe method needs the tables to be built, the tile to hold the rows or windows in question, and any `out` to
/// have room for `count` summaries.
impl<P: Params, I: Index, L: Plan<P>> Summaries<'_, P, I, L> {
    const UNROLLS: bool = L::Folds::ANY && size_of::<State<P, L>>() <= MAX_UNROLLED_BYTES;

    /// What the function is handed for the window `span`, whose summary is `state`.
    #[inline(always)]
    pub fn totals(self, state: State<P, L>, span: Span<I>) -> L::Totals {
        L::totals(
            self.tables.entries,
            self.folds,
            state,
            Asked { tile_rows: self.tile.extent.len, span, core: self.core(span) },
        )
    }

    /// The rows of a window that its summary is to cover.
    #[inline(always)]
    pub fn core(self, span: Span<I>) -> Span<I> {
        if const { L::Folds::HAS_MARGINS } { self.folds.margins().core(span) } else { span }
    }

    /// The summary of some rows.
    ///
    /// # Safety
    /// The tables are built, and the tile holds `start..end`.
    #[inline(always)]
    pub unsafe fn of(self, start: I, end: I) -> State<P, L> {
        // SAFETY: the tree is built over the tile, which holds these rows.
        unsafe {
            if const { !L::Folds::ANY } {
                self.empty()
            } else if const { is_for_gpu::<I>() } {
                self.tables.tree.summarise(
                    self,
                    start,
                    end,
                    #[inline(always)]
                    |end| self.append(self.empty(), start, end),
                )
            } else if end - start <= I::new(MAX_APPENDED) {
                self.append(self.empty(), start, end)
            } else {
                OutOfLine(self).of(start, end)
            }
        }
    }

    /// `of`, for the rows that a crew's windows have in common. Every crew of a tile asks, so it is worth more code.
    ///
    /// # Safety
    /// As for `of`.
    #[inline(always)]
    unsafe fn common(self, start: I, end: I) -> State<P, L> {
        // SAFETY: the tree is built over the tile, and only rows of `start..end` are added, which the tile holds.
        unsafe {
            if const { !I::IS_SMALL || !Self::UNROLLS } {
                return self.of(start, end);
            }
            self.tables.tree.summarise(
                self,
                start,
                end,
                #[inline(always)]
                |end| {
                    let (state, rest) = self.in_strides(start, end);
                    self.append(state, rest, end)
                },
            )
        }
    }

    /// The summary of as many whole strides as `start..end` has, and the row after them.
    #[inline(always)]
    unsafe fn in_strides(self, mut start: I, end: I) -> (State<P, L>, I) {
        let mut state = self.empty();
        while start + I::new(STRIDE) <= end {
            keep_rolled();
            // SAFETY: the entries' tables are built, and the stride is within `start..end`, which the tile holds.
            (state, start) = (unsafe { self.scan(state, start, STRIDE, false, |_, _| {}) }, start + I::new(STRIDE));
        }
        (state, start)
    }

    /// Summarises `count` equal windows, each a row after the last, by splitting them all at the row `split`. It
    /// returns the summary of the first window's rows before `split`. Passing that as `later` for the `count` windows
    /// before these saves asking the tree again.
    ///
    /// # Safety
    /// The impl's terms hold. Every window holds `split`, and the first has a multiple of `count` rows after it.
    #[inline(always)]
    pub unsafe fn slide(
        self,
        first: Span<I>,
        count: usize,
        split: I,
        later: Option<State<P, L>>,
        out: *mut State<P, L>,
    ) -> State<P, L> {
        let last_start = first.start + I::new(count - 1);
        // SAFETY: the tables are built, every row that is added is in one of the windows, which the tile holds, and
        // `out` has room for `count`.
        unsafe {
            let common = match later {
                Some(later) => self.add(later, last_start, self.tile.is_observed(last_start), true),
                None => self.common(last_start, split),
            };
            out.add(count - 1).write(common);
            let older = self.scan(common, first.start, count - 1, true, |r, older| out.add(r).write(older));
            // Starting with a row shows the optimiser that the state is not empty.
            let (mut newer, mut next) = (self.scan(self.empty(), split, 1, false, |_, _| {}), split + I::ONE);
            while next < first.end {
                keep_rolled();
                (newer, next) = (self.scan(newer, next, count, false, |_, _| {}), next + I::new(count));
            }
            *out = self.folds.combine(*out, newer, true);
            self.scan(newer, first.end, count - 1, false, |r, newer| {
                *out.add(r + 1) = self.folds.combine(*out.add(r + 1), newer, true)
            });
            older
        }
    }

    /// Summarises up to 32 equal windows, each a row after the last, without sharing. It suits very short ones.
    ///
    /// # Safety
    /// The impl's terms hold.
    #[inline(always)]
    pub unsafe fn abreast(self, first: Span<I>, count: usize, out: *mut State<P, L>) {
        let mut row = first.start;
        // SAFETY: the tables are built, every row that is added is in one of the windows, which the tile holds, and
        // `out` has room for `count`.
        unsafe {
            for r in 0..count {
                out.add(r).write(self.empty());
            }
            while row < first.end {
                keep_rolled();
                let observed = self.tile.observed_word(row);
                for r in 0..count {
                    *out.add(r) = self.add(
                        *out.add(r),
                        row.bounded() + I::new(r),
                        !self.tile.has_nulls() || observed >> r & 1 != 0,
                        false,
                    );
                }
                row += I::ONE;
            }
        }
    }

    /// Summarises `count` windows that start inside the first of them, and whose edges never move back. It costs a step
    /// for each row that they move by.
    ///
    /// # Safety
    /// The impl's terms hold, and `count` is not 0.
    #[inline(always)]
    pub unsafe fn sweep(self, span: impl Fn(usize) -> Span<I>, count: usize, out: *mut State<P, L>) {
        let mut oldest = span(count - 1).start;
        // SAFETY: the tables are built, every row that is added is in one of the windows, which the tile holds, and
        // `out` has room for `count`.
        unsafe {
            let mut older = self.common(oldest, span(0).end);
            out.add(count - 1).write(older);
            for r in (0..count - 1).rev() {
                while oldest > span(r).start {
                    keep_rolled();
                    oldest = oldest - I::ONE;
                    older = self.add(older, oldest, self.tile.is_observed(oldest), true);
                }
                out.add(r).write(older);
            }
            let mut newer = self.empty();
            for r in 1..count {
                newer = self.append(newer, span(r - 1).end, span(r).end);
                *out.add(r) = self.folds.combine(*out.add(r), newer, true);
            }
        }
    }

    /// Adds one row to `state`.
    ///
    /// # Safety
    /// The impl's terms hold, and `observed` is true only if the row is valid in every window.
    #[inline(always)]
    pub unsafe fn add(self, state: State<P, L>, row: I, observed: bool, as_oldest: bool) -> State<P, L> {
        // A CPU adds thousands of rows in a run, so it needs the care of `combine`.
        let added = Added { tile: self.tile, row, observed, as_oldest, few: cfg!(target_arch = "nvptx64") };
        // SAFETY: the tables are built over the tile, which holds `row`.
        unsafe { self.plan.add(self.tables.entries, self.folds, state, added) }
    }

    /// `add`, with `combine_few`. The caller gives a long summary its care, by a full `combine` now and then.
    ///
    /// # Safety
    /// As for `add`.
    #[inline(always)]
    pub unsafe fn add_quickly(self, state: State<P, L>, row: I, observed: bool, as_oldest: bool) -> State<P, L> {
        let added = Added { tile: self.tile, row, observed, as_oldest, few: true };
        // SAFETY: the tables are built over the tile, which holds `row`.
        unsafe { self.plan.add(self.tables.entries, self.folds, state, added) }
    }

    #[inline(always)]
    pub fn folds(self) -> L::Folds {
        self.folds
    }

    /// Adds `count` rows from `first` to `state`, one by one, and calls `each` with every row's index and the state
    /// after it.
    #[inline(always)]
    unsafe fn scan(
        self,
        mut state: State<P, L>,
        first: I,
        count: usize,
        backwards: bool,
        mut each: impl FnMut(usize, State<P, L>),
    ) -> State<P, L> {
        // SAFETY: `first` is a row of the tile, or its end.
        let (mut word, first) = (0, unsafe { first.bounded() });
        for step in 0..count {
            let index = if backwards { count - 1 - step } else { step };
            // SAFETY: the tables are built over the tile, which holds the `count` rows from `first`.
            unsafe {
                if step == 0 || index % 32 == if backwards { 31 } else { 0 } {
                    word = self.tile.observed_word(first + I::new(index / 32 * 32));
                }
                state = self.add(
                    state,
                    first + I::new(index),
                    !self.tile.has_nulls() || word >> (index % 32) & 1 != 0,
                    backwards,
                );
            }
            each(index, state);
        }
        state
    }
}

impl<P: Params, I: Index, L: Plan<P>> Summariser<I> for Summaries<'_, P, I, L> {
    type State = State<P, L>;

    #[inline(always)]
    fn empty(self) -> Self::State {
        self.folds.empty()
    }

    #[inline(always)]
    fn combine(self, earlier: Self::State, later: Self::State) -> Self::State {
        self.folds.combine(earlier, later, I::IS_SMALL)
    }

    #[inline(always)]
    unsafe fn leaf(self, first: I, count: usize) -> Self::State {
        let end = first + I::new(opaque(count));
        // SAFETY: the entries' tables are built, and the tile holds the `count` rows from `first`.
        unsafe {
            if const { !Self::UNROLLS } {
                self.append(self.empty(), first, end)
            } else if count > STRIDE && count.is_multiple_of(STRIDE) {
                self.in_strides(first, end).0
            } else {
                self.scan(self.empty(), first, count, false, |_, _| {})
            }
        }
    }

    #[inline(always)]
    unsafe fn append(self, mut state: Self::State, mut row: I, end: I) -> Self::State {
        while row < end {
            keep_rolled();
            // SAFETY: the entries' tables are built, and `row` is below `end`, so the tile holds it.
            (state, row) = (unsafe { self.add(state, row, self.tile.is_observed(row), false) }, row + I::ONE);
        }
        state
    }
}

/// Summarises through calls instead of copies of the reductions' code. A CPU seldom needs its tree, and this keeps each
/// function's build short.
#[derive(Clone, Copy)]
struct OutOfLine<S>(S);

impl<P: Params, I: Index, L: Plan<P>> OutOfLine<Summaries<'_, P, I, L>> {
    /// # Safety
    /// As for `Summaries::of`.
    #[inline(never)]
    unsafe fn of(self, start: I, end: I) -> State<P, L> {
        // SAFETY: the tree is built over the tile, which holds these rows.
        unsafe {
            self.0.tables.tree.summarise(
                self,
                start,
                end,
                #[inline(always)]
                |end| self.append(self.empty(), start, end),
            )
        }
    }
}

impl<I: Index, S: Summariser<I>> Summariser<I> for OutOfLine<S> {
    type State = S::State;

    #[inline(always)]
    fn empty(self) -> S::State {
        self.0.empty()
    }

    #[inline(never)]
    fn combine(self, earlier: S::State, later: S::State) -> S::State {
        self.0.combine(earlier, later)
    }

    #[inline(always)]
    unsafe fn leaf(self, first: I, count: usize) -> S::State {
        // SAFETY: the tile holds the rows.
        unsafe { self.append(self.empty(), first, first + I::new(count)) }
    }

    #[inline(never)]
    unsafe fn append(self, state: S::State, start: I, end: I) -> S::State {
        // SAFETY: the tile holds the rows.
        unsafe { self.0.append(state, start, end) }
    }
}
