//! Lets windows share the reductions of their slices and pairs.
//!
//! Such a plan has *margins*: the rows at each end of a window that at least one of its reductions leaves out. All its
//! reductions are shared over the *core* that lies between the margins, and each row then adds what its own reductions
//! have outside that. So margins decide only how much is shared, and never a result.

use core::ops::Range;

use super::{Added, Asked, Folds, Plan, PlanShape, State, Total};
use crate::arena::Arena;
use crate::frame::Span;
use crate::params::Params;
use crate::team::{Index, Team};
use crate::tile::Tile;
use rolling_core::reduce::append;
use rolling_core::window::{Source, Window};
use rolling_core::{Masked, Reduction};

#[derive(Clone, Copy, Default)]
pub struct Margins {
    pub oldest: usize,
    pub newest: usize,
}

impl Margins {
    #[inline(always)]
    pub fn or_wider(self, other: Self) -> Self {
        Self { oldest: self.oldest.max(other.oldest), newest: self.newest.max(other.newest) }
    }

    /// The window without its margins. If that leaves no rows, it is empty and lies at the window's end.
    #[inline(always)]
    pub fn core<I: Index>(self, span: Span<I>) -> Span<I> {
        let start = span.start + I::new(self.oldest.min(span.size().get()));
        Span { start, end: span.end - I::new(self.newest.min((span.end - start).get())), row: span.row }
    }
}

impl Folds for Margins {
    type State = ();
    const ANY: bool = false;
    const HAS_MARGINS: bool = true;

    #[inline(always)]
    fn margins(self) -> Margins {
        self
    }

    #[inline(always)]
    fn empty(self) {}

    #[inline(always)]
    fn combine(self, (): (), (): (), _: bool) {}

    #[inline(always)]
    fn known_to_have(self, (): (), _: f64) {}
}

/// An entry that is for the rows of each window inside some margins, which it makes from the function's scalars.
#[derive(Clone, Copy)]
pub struct Within<E, M>(E, M);

#[inline(always)]
pub fn within<P: Params, E, M: Fn(P::Args) -> Margins>(entry: E, margins: M) -> Within<E, M> {
    Within(entry, margins)
}

impl<P: Params, E: Plan<P>, M: Fn(P::Args) -> Margins + Copy> Plan<P> for Within<E, M> {
    type Tables = E::Tables;
    type Folds = (E::Folds, Margins);
    type Totals = (E::Totals, Covered);
    const SORTS: bool = E::SORTS;
    const MAPS: bool = E::MAPS;
    const VALUE_SIZES: usize = E::VALUE_SIZES;

    #[inline(always)]
    fn layout(arena: &mut Arena, shape: PlanShape) -> E::Tables {
        E::layout(arena, shape)
    }

    #[inline(always)]
    fn folds(self, args: P::Args) -> Self::Folds {
        (self.0.folds(args), self.1(args))
    }

    #[inline(always)]
    unsafe fn build<I: Index>(self, team: impl Team, tile: &Tile<P, I>, tables: E::Tables) {
        // SAFETY: the tile is loaded and not empty, and the tables are the entry's own.
        unsafe { self.0.build(team, tile, tables) }
    }

    #[inline(always)]
    unsafe fn add<I: Index>(
        self,
        tables: E::Tables,
        (folds, _): Self::Folds,
        (state, ()): State<P, Self>,
        row: Added<P, I>,
    ) -> State<P, Self> {
        // SAFETY: the entry's tables are built over the tile, which holds the row.
        (unsafe { self.0.add(tables, folds, state, row) }, ())
    }

    #[inline(always)]
    fn totals<I: Index>(
        tables: E::Tables,
        (folds, margins): Self::Folds,
        (state, ()): State<P, Self>,
        asked: Asked<I>,
    ) -> Self::Totals {
        // A ranking needs no summary, so it answers for exactly its own rows.
        let span = if E::SORTS { margins.core(asked.span) } else { asked.core };
        let [start, end] = [span.start, span.end].map(|row| (row - asked.span.start).get());
        (E::totals(tables, folds, state, Asked { span, ..asked }), Covered { start, end })
    }
}

/// The indices of the function's window that an entry's total is of.
#[derive(Clone, Copy)]
pub struct Covered {
    start: usize,
    end: usize,
}

impl Covered {
    #[inline(always)]
    pub fn is_exactly<T: Copy, S: Source<Value = T>>(self, window: Window<'_, T, S>) -> bool {
        window.offsets() == (self.start..self.end)
    }

    /// Reduces `window`, given the total of its values over these rows.
    #[inline(always)]
    #[track_caller]
    pub fn complete<T: Copy, R: Reduction<T>, S: Source<Value = T>>(
        self,
        Total { reduction, state }: Total<T, R>,
        window: Window<'_, T, S>,
    ) -> Masked<R::Output> {
        let first = window.offsets().start;
        let is_inside = first <= self.start && self.end - first <= window.len();
        let (Range { start, end }, shared) =
            if is_inside { (self.start - first..self.end - first, state) } else { (0..0, reduction.empty()) };
        let older = if start == 0 {
            shared
        } else {
            reduction.combine(with_rows(reduction, reduction.empty(), window, 0..start), shared)
        };
        reduction.finish(with_rows(reduction, older, window, end..window.len()))
    }
}

#[inline(always)]
fn with_rows<T: Copy, R: Reduction<T>, S: Source<Value = T>>(
    reduction: R,
    mut state: R::State,
    window: Window<'_, T, S>,
    rows: Range<usize>,
) -> R::State {
    for index in rows {
        crate::hint::keep_rolled();
        state = append(reduction, state, window.at(index));
    }
    state
}
