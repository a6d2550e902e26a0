//! Work that overlapping windows share. The macro lifts a function's reductions, quantiles and costly maps out into a
//! *plan*: a list of entries, each of which builds tables over a tile and then answers for any window in it.
//!
//! A *summary* is the state of the plan's reductions over some consecutive rows. A row's *totals* are all that the plan
//! hands to the function for its window: summaries, sorted values and hoisted values.

mod checked;
mod fold;
mod hoisted;
mod inferred;
mod margins;
mod ranking;
mod stretches;
mod summaries;
mod tree;
mod values;

pub use checked::{Checked, CheckedReduction, CheckedTotal, Unchecked};
pub use fold::{Total, fold};
pub use hoisted::{HoistedValues, hoisted};
pub use inferred::Inferred;
pub use margins::{Margins, within};
pub use ranking::{Distinct, Lookup, MAX_RANKED_ROWS, ranking, repeats};
pub use stretches::stretches;
pub use summaries::{Summaries, Tables};
#[cfg(not(target_arch = "nvptx64"))]
pub use tree::UNSUMMARISED;
pub use values::{Values, lagged, picked};

use crate::arena::Arena;
use crate::frame::Span;
use crate::params::Params;
use crate::team::{Index, Team};
use crate::tile::Tile;

/// What a plan's tables are sized for.
#[derive(Clone, Copy)]
pub struct PlanShape {
    /// The most rows in the tile.
    pub capacity: usize,
    /// About the longest range that will be summarised. Longer ones are still right, but slower.
    pub usual: usize,
    /// No window has more rows than this.
    pub longest: usize,
    /// How rankings find a window's values.
    pub lookup: Lookup,
    /// The rows in a leaf of the tree, and the row at which the first leaf starts.
    pub leaf: usize,
    pub first_leaf: usize,
}

/// A plan, or one entry of one. A list of entries is nested pairs, ending in `()`.
pub trait Plan<P: Params>: Copy {
    type Tables: Copy;

    /// The plan's reductions, made from the function's scalars. They act as one, so that a run of rows is walked once.
    type Folds: Folds;

    /// What the function is handed for one row's window.
    type Totals: Copy;

    /// Whether the plan sorts its tile.
    const SORTS: bool = false;

    /// Whether it keeps mapped values.
    const MAPS: bool = false;

    /// Whether it keeps the summaries of stretches of a fixed length.
    const STRETCHES: bool = false;

    /// A digest of the sizes of the entries' values, to check that the host and the GPU lay them out alike.
    const VALUE_SIZES: usize = 0;

    fn layout(arena: &mut Arena, shape: PlanShape) -> Self::Tables;

    fn folds(self, args: P::Args) -> Self::Folds;

    /// Fills the tables, and synchronises.
    ///
    /// # Safety
    /// The tile is loaded and not empty, and the tables were laid out for it in memory that is this team's alone.
    unsafe fn build<I: Index>(self, team: impl Team, tile: &Tile<P, I>, tables: Self::Tables);

    /// Adds a row to `state`.
    ///
    /// # Safety
    /// The tables are built over the row's tile, which holds the row, and `observed` is true only of a valid row.
    #[inline(always)]
    unsafe fn add<I: Index>(
        self,
        _: Self::Tables,
        _: Self::Folds,
        state: State<P, Self>,
        _: Added<P, I>,
    ) -> State<P, Self> {
        state
    }

    /// The totals for a window whose summary is `state`.
    fn totals<I: Index>(
        tables: Self::Tables,
        folds: Self::Folds,
        state: State<P, Self>,
        asked: Asked<I>,
    ) -> Self::Totals;
}

/// The type of the plan `L`'s summaries.
pub type State<P, L> = <<L as Plan<P>>::Folds as Folds>::State;

/// A window whose totals are asked for.
#[derive(Clone, Copy)]
pub struct Asked<I> {
    tile_rows: I,
    span: Span<I>,
    /// The rows of it that its summary covers.
    core: Span<I>,
}

/// A row that is being added to a summary.
pub struct Added<'a, P, I> {
    tile: &'a Tile<P, I>,
    row: I,
    /// Whether it is valid in every window.
    observed: bool,
    /// Whether it goes before the summary's rows, instead of after them.
    as_oldest: bool,
    /// Whether the summary is short, or is given the care of a full `combine` now and then, so that this step needs none.
    few: bool,
}

/// Any number of reductions, side by side.
pub trait Folds: Copy {
    type State: Copy;

    /// Whether there is at least one.
    const ANY: bool;

    /// Whether they leave out some rows of each window, and which. See `margins`.
    const HAS_MARGINS: bool = false;

    #[inline(always)]
    fn margins(self) -> Margins {
        Margins::default()
    }

    fn empty(self) -> Self::State;

    /// With `few`, `later` has no more rows than a tile.
    fn combine(self, earlier: Self::State, later: Self::State, few: bool) -> Self::State;

    /// See `Reduction::known_to_have`.
    fn known_to_have(self, state: Self::State, values: f64) -> Self::State;
}

impl Folds for () {
    type State = ();
    const ANY: bool = false;

    #[inline(always)]
    fn empty(self) {}

    #[inline(always)]
    fn combine(self, (): (), (): (), _: bool) {}

    #[inline(always)]
    fn known_to_have(self, (): (), _: f64) {}
}

impl<A: Folds, B: Folds> Folds for (A, B) {
    type State = (A::State, B::State);
    const ANY: bool = A::ANY || B::ANY;
    const HAS_MARGINS: bool = A::HAS_MARGINS || B::HAS_MARGINS;

    #[inline(always)]
    fn margins(self) -> Margins {
        self.0.margins().or_wider(self.1.margins())
    }

    #[inline(always)]
    fn empty(self) -> Self::State {
        (self.0.empty(), self.1.empty())
    }

    #[inline(always)]
    fn combine(self, earlier: Self::State, later: Self::State, few: bool) -> Self::State {
        (self.0.combine(earlier.0, later.0, few), self.1.combine(earlier.1, later.1, few))
    }

    #[inline(always)]
    fn known_to_have(self, state: Self::State, values: f64) -> Self::State {
        (self.0.known_to_have(state.0, values), self.1.known_to_have(state.1, values))
    }
}

impl<P: Params> Plan<P> for () {
    type Tables = ();
    type Folds = ();
    type Totals = ();

    #[inline(always)]
    fn layout(_: &mut Arena, _: PlanShape) {}

    #[inline(always)]
    fn folds(self, _: P::Args) {}

    #[inline(always)]
    unsafe fn build<I: Index>(self, _: impl Team, _: &Tile<P, I>, (): ()) {}

    #[inline(always)]
    fn totals<I: Index>((): (), (): (), (): (), _: Asked<I>) {}
}

impl<P: Params, A: Plan<P>, B: Plan<P>> Plan<P> for (A, B) {
    type Tables = (A::Tables, B::Tables);
    type Folds = (A::Folds, B::Folds);
    type Totals = (A::Totals, B::Totals);
    const SORTS: bool = A::SORTS || B::SORTS;
    const MAPS: bool = A::MAPS || B::MAPS;
    const STRETCHES: bool = A::STRETCHES || B::STRETCHES;
    const VALUE_SIZES: usize = A::VALUE_SIZES.wrapping_add(B::VALUE_SIZES.wrapping_mul(31));

    #[inline(always)]
    fn layout(arena: &mut Arena, shape: PlanShape) -> Self::Tables {
        (A::layout(arena, shape), B::layout(arena, shape))
    }

    #[inline(always)]
    fn folds(self, args: P::Args) -> Self::Folds {
        (self.0.folds(args), self.1.folds(args))
    }

    #[inline(always)]
    unsafe fn build<I: Index>(self, team: impl Team, tile: &Tile<P, I>, tables: Self::Tables) {
        // SAFETY: the tile is loaded and not empty, and each entry is given the tables that it laid out for it.
        unsafe {
            self.0.build(team, tile, tables.0);
            self.1.build(team, tile, tables.1);
        }
    }

    #[inline(always)]
    unsafe fn add<I: Index>(
        self,
        tables: Self::Tables,
        folds: Self::Folds,
        state: State<P, Self>,
        row: Added<P, I>,
    ) -> State<P, Self> {
        // SAFETY: the tile holds the row, and each entry is given the tables that it built over that tile.
        unsafe {
            (self.0.add(tables.0, folds.0, state.0, Added { ..row }), self.1.add(tables.1, folds.1, state.1, row))
        }
    }

    #[inline(always)]
    fn totals<I: Index>(
        tables: Self::Tables,
        folds: Self::Folds,
        state: State<P, Self>,
        asked: Asked<I>,
    ) -> Self::Totals {
        (A::totals(tables.0, folds.0, state.0, asked), B::totals(tables.1, folds.1, state.1, asked))
    }
}
