//! The plan entry for quantiles, ranks and sorted access. A tile's values are sorted once, and each window then finds
//! its own values in that order, through one of the structures that `orders` chooses among:
//!
//! - `pages`, for a GPU's short windows;
//! - `moving`, for a CPU's tile;
//! - a `wavelet` matrix, for all other windows;
//! - `counted`, which sorts nothing, for short windows that are asked only for ranks.

mod counted;
mod distinct;
#[cfg(not(target_arch = "nvptx64"))]
mod moving;
#[cfg(target_arch = "x86_64")]
mod network;
mod orders;
mod pages;
#[cfg(not(target_arch = "nvptx64"))]
mod serial;
mod sort;
mod wavelet;

pub use self::distinct::{Distinct, repeats};
pub use self::orders::Lookup;
use self::orders::{Orders, Ranked};
use super::{Asked, Plan, PlanShape, Values};
use crate::arena::Arena;
use crate::params::Params;
use crate::team::{Index, Team};
use crate::tile::Tile;
use rolling_core::Number;
use rolling_core::internal::Arithmetic;

/// The host refuses to rank more rows than this at once.
pub const MAX_RANKED_ROWS: usize = 1 << 31;

/// With `SELECTS`, the function may ask for a window's `n`th value, and not only for ranks.
#[derive(Clone, Copy)]
pub struct Ranking<V, const SELECTS: bool>(V);

#[inline(always)]
pub fn ranking<P: Params, V: Values<P, Value: Number>, const SELECTS: bool>(values: V) -> Ranking<V, SELECTS> {
    Ranking(values)
}

impl<P: Params, V: Values<P, Value: Number>, const SELECTS: bool> Plan<P> for Ranking<V, SELECTS> {
    type Tables = (V::Table, Orders<SELECTS>);
    type Folds = ();
    type Totals = Ranked<V::Value, SELECTS>;
    const SORTS: bool = true;
    const MAPS: bool = V::STORED;
    const VALUE_SIZES: usize = size_of::<V::Value>();

    #[inline(always)]
    fn layout(arena: &mut Arena, shape: PlanShape) -> Self::Tables {
        (V::layout(arena, shape.capacity), Orders::layout(arena, shape))
    }

    #[inline(always)]
    fn folds(self, _: P::Args) {}

    #[inline(always)]
    unsafe fn build<I: Index>(self, team: impl Team, tile: &Tile<P, I>, (table, orders): Self::Tables) {
        // SAFETY: the tables were laid out for this loaded tile, and are this team's. Keys are made only for rows of the
        // tile, after the values are built.
        unsafe {
            self.0.build(team, tile, table);
            orders.build::<I>(
                team,
                tile.extent.len.get(),
                #[inline(always)]
                |row| key_of(self.0, tile, table, row),
            );
        }
    }

    #[inline(always)]
    fn totals<I: Index>(
        (_, orders): Self::Tables,
        (): (),
        (): (),
        Asked { tile_rows, span, .. }: Asked<I>,
    ) -> Self::Totals {
        orders.window(tile_rows, span)
    }
}

/// The key of a row's value, or the greatest key for a null.
///
/// # Safety
/// The table is built over the tile, which holds `row`.
#[inline(always)]
unsafe fn key_of<P: Params, V: Values<P, Value: Number>, I: Index>(
    values: V,
    tile: &Tile<P, I>,
    table: V::Table,
    row: usize,
) -> u64 {
    let row = I::new(row);
    // SAFETY: the tile holds the row, and its value is read only if it is valid.
    unsafe { if values.is_valid(tile, row, None) { values.at(tile, table, row).assume_init().key() } else { u64::MAX } }
}

#[derive(Clone, Copy)]
struct Found {
    rank: u32,
    next: u32,
    /// The lowest bit is set if `rank + 1` is in the window, and so on. They may stop short of the window's last.
    later: u64,
}

/// A window among some rows that are sorted. A row's *rank* is its place in their order.
trait SortedWindow: Copy {
    /// The keys of all those rows, by rank.
    fn keys(&self) -> &[u64];

    /// Finds the `n`th value, and with `with_next` the one after it. Past the end the ranks are unspecified, but have
    /// keys.
    fn find(self, n: u32, with_next: bool) -> Found;

    /// The number of the window's rows whose rank is below `rank`, which is at most the number of keys.
    fn count_before(self, rank: u32) -> u32;

    /// A rank to try before searching for a key. No later row of the window may have that rank's key.
    #[inline(always)]
    fn guess_rank(self) -> Option<u32> {
        None
    }

    /// The first rank whose key is at least this one.
    #[inline(always)]
    fn first_rank_from(self, key: u64) -> u32 {
        self.keys().partition_point(|&other| other < key) as u32
    }

    #[inline(always)]
    fn count_below_and_equal(self, key: u64) -> (u32, u32) {
        let has_key = |rank: u32| self.keys().get(rank as usize) == Some(&key);
        let guessed = self.guess_rank().filter(|&rank| has_key(rank));
        if let Some(rank) = guessed.filter(|&rank| !has_key(rank.wrapping_sub(1))) {
            return (self.count_before(rank), 1);
        }
        let end = match guessed {
            Some(rank) => rank + 1,
            None => self.keys().partition_point(|&other| other <= key) as u32,
        };
        let (below, up_to) = (self.count_before(self.first_rank_from(key)), self.count_before(end));
        (below, up_to - below)
    }
}
