//! Chooses among the structures that find a window's keys in order, builds the chosen one, and asks it.

use core::convert::identity;
use core::marker::PhantomData;

#[cfg(not(target_arch = "nvptx64"))]
use super::moving;
use super::pages::Pages;
use super::sort::sort;
use super::wavelet::{Matrix, index_matrix};
use super::{Found, SortedWindow, counted};
use crate::arena::Arena;
use crate::frame::Span;
use crate::tables::PlanShape;
use crate::team::{Index, Team};
use rolling_core::Number;
use rolling_core::internal::{Ranks, Selects};

/// The longest windows in which counting finds a rank sooner than sorting does.
const MAX_COUNTED_IN_BLOCK: usize = 256;
#[cfg(not(target_arch = "nvptx64"))]
const MAX_COUNTED_ON_CORE: usize = 128;

/// Each has a module of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Structure {
    Counted,
    Pages,
    Matrix,
    #[cfg(not(target_arch = "nvptx64"))]
    Moving,
}

/// How a tile's rankings find a window's values.
#[derive(Clone, Copy)]
pub struct Lookup {
    sorted: Structure,
    /// Whether a ranking that is asked only for ranks counts instead.
    counts: bool,
}

impl Lookup {
    /// For any windows, and any number of threads.
    pub const ANYWHERE: Self = Self { sorted: Structure::Matrix, counts: false };

    /// For a GPU's block, whose windows have about `width` rows. `is_paged` is its variant's.
    #[inline(always)]
    pub(crate) fn in_block(is_paged: bool, width: usize) -> Self {
        let sorted = if is_paged { Structure::Pages } else { Structure::Matrix };
        Self { sorted, counts: is_paged || width <= MAX_COUNTED_IN_BLOCK }
    }

    /// For a tile that only one thread builds and reads. Its windows have about `width` rows, and at most `longest`.
    #[cfg(not(target_arch = "nvptx64"))]
    pub fn on_one_core(capacity: usize, longest: usize, width: usize, moves_back: bool) -> Self {
        let moves = !moves_back && moving::suits(capacity, longest);
        let sorted = if moves { Structure::Moving } else { Structure::Matrix };
        Self { sorted, counts: width.min(longest) <= MAX_COUNTED_ON_CORE }
    }
}

/// A tile's keys. Only the chosen structure has any memory. Without `SELECTS`, it is never asked for the `n`th key.
#[derive(Clone, Copy)]
pub struct Orders<const SELECTS: bool> {
    structure: Structure,
    /// Each row's, for the structures that do not sort them all at once.
    keys: *mut u64,
    pages: Pages,
    matrix: Matrix,
    #[cfg(not(target_arch = "nvptx64"))]
    moving: moving::Room,
}

impl<const SELECTS: bool> Orders<SELECTS> {
    #[inline(always)]
    pub fn layout(arena: &mut Arena, PlanShape { capacity, longest, lookup, .. }: PlanShape) -> Self {
        let structure = if !SELECTS && lookup.counts { Structure::Counted } else { lookup.sorted };
        let rows_in = |wanted| if structure == wanted { capacity } else { 0 };
        Self {
            structure,
            keys: arena.take(capacity - rows_in(Structure::Pages) - rows_in(Structure::Matrix)),
            pages: Pages::layout(arena, rows_in(Structure::Pages), longest),
            matrix: Matrix::layout(arena, rows_in(Structure::Matrix)),
            #[cfg(not(target_arch = "nvptx64"))]
            moving: moving::Room::layout(arena, rows_in(Structure::Moving), longest),
        }
    }

    /// The structure, in a form that tells the optimiser which ones such a tile never has.
    #[inline(always)]
    fn structure<I: Index>(self) -> Structure {
        match self.structure {
            Structure::Counted if !SELECTS => Structure::Counted,
            Structure::Pages if SELECTS && I::IS_SMALL => Structure::Pages,
            #[cfg(not(target_arch = "nvptx64"))]
            Structure::Moving if !I::IS_SMALL => Structure::Moving,
            _ => Structure::Matrix,
        }
    }

    /// Builds the structure from each row's `key`, and synchronises.
    ///
    /// # Safety
    /// It was laid out for at least these `rows`, of which there are some, in memory that is this team's alone. Calls of
    /// `key` for them may run at once.
    #[inline(always)]
    pub unsafe fn build<I: Index>(self, team: impl Team, rows: usize, key: impl Fn(usize) -> u64) {
        let (Self { keys, pages, matrix, .. }, structure) = (self, self.structure::<I>());
        let is_paged = structure == Structure::Pages;
        // SAFETY: the chosen structure has room for the rows, and its keys are written or sorted before it is indexed.
        unsafe {
            if !is_paged && structure != Structure::Matrix {
                team.spread(rows, |row| *keys.add(row) = key(row));
                #[cfg(not(target_arch = "nvptx64"))]
                if structure == Structure::Moving {
                    self.moving.start(keys, rows);
                }
                return team.sync();
            }
            let key = identity(
                #[inline(always)]
                |place: usize| {
                    let row = if is_paged { pages.row_at(place as u32) as usize } else { place };
                    if row < rows { key(row) } else { u64::MAX }
                },
            );
            sort(team, if is_paged { pages.sorting(rows) } else { matrix.sorting(rows) }, key);
            if is_paged { pages.index(team, rows) } else { index_matrix(team, matrix, rows) }
        }
    }

    #[inline(always)]
    pub fn window<T, I: Index>(self, tile_rows: I, span: Span<I>) -> Ranked<T, SELECTS> {
        let [rows, start, end] = [tile_rows, span.start, span.end].map(|index| index.get() as u32);
        Ranked { orders: Self { structure: self.structure::<I>(), ..self }, rows, start, end, value: PhantomData }
    }
}

/// One window of a tile whose `Orders` are built.
#[derive(Clone, Copy)]
pub struct Ranked<T, const SELECTS: bool> {
    orders: Orders<SELECTS>,
    rows: u32,
    start: u32,
    end: u32,
    value: PhantomData<T>,
}

/// Evaluates `$body` with `$window` bound to the window in whichever of the sorted structures is in use.
macro_rules! with_sorted {
    ($ranked:expr, |$window:ident| $body:expr) => {{
        let Ranked { orders, rows, start, end, .. } = $ranked;
        // SAFETY: a `Ranked` is made only for a window of a tile whose tables are built. Only one thread has a `Moving`,
        // and it borrows that for no longer than the body, which runs none of the user's code.
        unsafe {
            match orders.structure {
                Structure::Pages => {
                    let $window = orders.pages.window(start, end);
                    $body
                }
                #[cfg(not(target_arch = "nvptx64"))]
                Structure::Moving => {
                    let $window = (*orders.moving.moving).window(start, end);
                    $body
                }
                _ => {
                    let $window = orders.matrix.window(rows, start, end);
                    $body
                }
            }
        }
    }};
}

impl<T, const SELECTS: bool> Ranked<T, SELECTS> {
    #[inline(always)]
    pub(super) fn start(&self) -> u32 {
        self.start
    }

    /// The window's keys, if they are to be counted.
    #[inline(always)]
    fn unsorted(&self) -> Option<&[u64]> {
        let Self { orders: Orders { structure, keys, .. }, start, end, .. } = *self;
        // SAFETY: this structure has a key for every row of the tile, which holds the window.
        (structure == Structure::Counted)
            .then(|| unsafe { core::slice::from_raw_parts(keys.add(start as usize), (end - start) as usize) })
    }

    #[inline(always)]
    pub(super) fn count_below(self, key: u64) -> u32 {
        match self.unsorted() {
            Some(keys) => counted::count_below_and_equal(keys, key).0,
            None => with_sorted!(self, |window| window.count_before(window.first_rank_from(key))),
        }
    }
}

impl<T: Number, const SELECTS: bool> Ranks for Ranked<T, SELECTS> {
    type Value = T;

    #[inline(always)]
    fn count_below_and_equal(self, key: u64) -> (usize, usize) {
        let (below, equal) = match self.unsorted() {
            Some(keys) => counted::count_below_and_equal(keys, key),
            None => with_sorted!(self, |window| window.count_below_and_equal(key)),
        };
        (below as usize, equal as usize)
    }
}

/// Where a window's next values are, after one that has been found.
#[derive(Clone, Copy)]
pub struct Trail {
    /// The key that was found, among the sorted ones.
    key: *const u64,
    /// As in `Found`.
    later: u64,
    sorts: usize,
}

impl<T> Ranked<T, true> {
    /// Changes whenever the sorted keys do, which another row in lockstep can bring about.
    #[inline(always)]
    fn sorts(self) -> usize {
        #[cfg(not(target_arch = "nvptx64"))]
        if self.orders.structure == Structure::Moving {
            // SAFETY: the structure is built, and is this thread's.
            return unsafe { (*self.orders.moving.moving).pages_turned };
        }
        0
    }

    /// The sorted keys, and the ranks that `SortedWindow::find` gives among them.
    #[inline(always)]
    fn find(self, n: usize, with_next: bool) -> (*const u64, Found) {
        with_sorted!(self, |window| (window.keys().as_ptr(), window.find(n as u32, with_next)))
    }
}

impl<T: Number> Selects for Ranked<T, true> {
    type Trail = Trail;

    #[inline(always)]
    fn nth_keys(self, n: usize, with_next: bool) -> (u64, u64) {
        let (keys, Found { rank, next, .. }) = self.find(n, with_next);
        // SAFETY: both ranks have keys.
        unsafe { (*keys.add(rank as usize), *keys.add(next as usize)) }
    }

    #[inline(always)]
    fn nth_key_along(self, n: usize, latest: Option<(usize, Trail)>) -> (u64, Trail) {
        let trail = match latest {
            Some((index, trail)) if (index + 1 == n) & (trail.later != 0) & (trail.sorts == self.sorts()) => {
                let skipped = trail.later.trailing_zeros();
                Trail { key: trail.key.wrapping_add(skipped as usize + 1), later: trail.later >> 1 >> skipped, ..trail }
            }
            _ => {
                let (keys, Found { rank, later, .. }) = self.find(n, false);
                Trail { key: keys.wrapping_add(rank as usize), later, sorts: self.sorts() }
            }
        };
        // SAFETY: the rank was found, or is marked in a set of these same sorted keys, so it has a key.
        (unsafe { *trail.key }, trail)
    }
}
