//! Lets windows share the reductions of their slices and pairs.
//!
//! Such a plan has *margins*: the rows at each end of a window that at least one of its reductions leaves out. All its
//! reductions are shared over the *core* that lies between the margins, and each row then adds what its own reductions
//! have outside that. So margins decide only how much is shared, and never a result.

use core::ops::Range;

use super::{Folds, Plan, PlanShape, Total};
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

/// The plan entry that gives a plan its margins, from the function's scalars.
#[derive(Clone, Copy)]
pub struct WithMargins<M>(M);

#[inline(always)]
pub fn with_margins<P: Params, M: Fn(P::Args) -> Margins>(margins: M) -> WithMargins<M> {
    WithMargins(margins)
}

impl<P: Params, M: Fn(P::Args) -> Margins + Copy> Plan<P> for WithMargins<M> {
    type Tables = ();
    type Folds = Margins;
    type Totals = Core;

    #[inline(always)]
    fn layout(_: &mut Arena, _: PlanShape) {}

    #[inline(always)]
    fn folds(self, args: P::Args) -> Margins {
        self.0(args)
    }

    #[inline(always)]
    unsafe fn build<I: Index>(self, _: impl Team, _: &Tile<P, I>, (): ()) {}

    #[inline(always)]
    fn totals<I: Index>((): (), margins: Margins, (): (), _: I, span: Span<I>) -> Core {
        let core = margins.core(span);
        Core { start: (core.start - span.start).get(), end: (core.end - span.start).get() }
    }
}

/// The indices of the function's window that its totals summarise.
#[derive(Clone, Copy)]
pub struct Core {
    start: usize,
    end: usize,
}

impl Core {
    /// Reduces `window`, given the total of its values over the core. Its first row is row `first` of the function's.
    #[inline(always)]
    #[track_caller]
    pub fn complete<T: Copy, R: Reduction<T>, S: Source<Value = T>>(
        self,
        Total { reduction, state }: Total<T, R>,
        window: Window<'_, T, S>,
        first: usize,
    ) -> Masked<R::Output> {
        let is_inside = first <= self.start && self.end - first <= window.len();
        let (Range { start, end }, shared) =
            if is_inside { (self.start - first..self.end - first, state) } else { (0..0, reduction.empty()) };
        let with_rows = |mut state, rows: Range<usize>| {
            for index in rows {
                crate::hint::keep_rolled();
                state = append(reduction, state, window.at(index));
            }
            state
        };
        let older = if start == 0 { shared } else { reduction.combine(with_rows(reduction.empty(), 0..start), shared) };
        reduction.finish(with_rows(older, end..window.len()))
    }
}
