//! The plan entry for quantiles and ranks. The tile is sorted once, and a wavelet matrix over its rows' ranks then
//! finds the `n`th value of any window in one step per bit of the tile's length.

use core::marker::PhantomData;

use super::sort::{Pairs, sort};
use super::{Plan, PlanShape, Slots, Values};
use crate::Number;
use crate::engine::arena::Arena;
use crate::engine::bitmap::CountedBits;
use crate::engine::frame::Span;
use crate::engine::hint::keep_rolled;
use crate::engine::order::Sorted;
use crate::engine::params::Params;
use crate::engine::team::{Index, Team};
use crate::engine::tile::Tile;
use crate::number::Arithmetic;

#[derive(Clone, Copy)]
pub struct Ranking<V>(V);

#[inline(always)]
pub fn ranking<P: Params, V: Values<P, Value: Number>>(values: V) -> Ranking<V> {
    Ranking(values)
}

/// Level `l` holds one bit of each rank, from the highest down, with the rows ordered by the bits above it.
#[derive(Clone, Copy)]
pub struct Matrix {
    sorted_keys: *mut u64,
    levels: *mut u32,
    /// The `u32`s from one level to the next: its words, then its counts.
    stride: u32,
    words: u32,
}

impl Matrix {
    #[inline(always)]
    fn level(self, level: u32) -> CountedBits<u32> {
        let words = self.levels.wrapping_add((level * self.stride) as usize);
        CountedBits::new(words, words.wrapping_add(self.words as usize))
    }
}

#[inline(always)]
fn depth(rows: u32) -> u32 {
    u32::BITS - rows.saturating_sub(1).leading_zeros()
}

/// The numbers below `rows` in which `bit` is clear. Ranks are a permutation, so this needs no counting.
#[inline(always)]
fn zeros(rows: u32, bit: u32) -> u32 {
    (rows >> bit >> 1 << bit) + (rows & (u32::MAX >> (31 - bit))).min(1 << bit)
}

/// One window of a ranked tile.
#[derive(Clone, Copy)]
pub struct Ranked<T> {
    matrix: Matrix,
    rows: u32,
    start: u32,
    end: u32,
    value: PhantomData<T>,
}

impl<T> Ranked<T> {
    /// Follows the window down the levels. `choose` is told each bit and how many of the window's remaining rows
    /// have it clear, and says whether to go on with the others.
    #[inline(always)]
    fn descend(&self, mut choose: impl FnMut(u32, u32) -> bool) {
        let (mut start, mut end, depth) = (self.start, self.end, depth(self.rows));
        for level in 0..depth {
            keep_rolled();
            let (bit, bits) = (depth - 1 - level, self.matrix.level(level));
            // SAFETY: the matrix is built, and each level maps positions up to `rows` to others up to `rows`.
            let (ones_before, ones_until) = unsafe { (bits.before(start), bits.before(end)) };
            let set = choose(bit, (end - ones_until) - (start - ones_before));
            let zeros = zeros(self.rows, bit);
            let (ones, clear) = ((zeros + ones_before, zeros + ones_until), (start - ones_before, end - ones_until));
            (start, end) = core::hint::select_unpredictable(set, ones, clear);
        }
    }

    /// The rows of the window whose key satisfies `is_low`, which holds for a prefix of the sorted keys.
    #[inline(always)]
    fn count(&self, is_low: impl Fn(u64) -> bool) -> usize {
        // SAFETY: the matrix holds a key for every row.
        let keys = unsafe { core::slice::from_raw_parts(self.matrix.sorted_keys, self.rows as usize) };
        let rank = keys.partition_point(|&key| is_low(key)) as u32;
        if rank == self.rows {
            return (self.end - self.start) as usize;
        }
        let mut below = 0;
        self.descend(|bit, clear| {
            let set = rank >> bit & 1 != 0;
            below += clear * u32::from(set);
            set
        });
        below as usize
    }
}

impl<T: Number> Sorted for Ranked<T> {
    type Value = T;

    #[inline(always)]
    fn nth_key(self, n: usize) -> u64 {
        let (mut n, mut rank) = (n as u32, 0);
        self.descend(|_, clear| {
            let set = n >= clear;
            (n, rank) = (n - clear * u32::from(set), 2 * rank + u32::from(set));
            set
        });
        // SAFETY: the matrix holds a key for every row.
        unsafe { *self.matrix.sorted_keys.add(rank.min(self.rows - 1) as usize) }
    }

    #[inline(always)]
    fn count_below_and_equal(self, key: u64) -> (usize, usize) {
        let below = self.count(|other| other < key);
        (below, self.count(|other| other <= key) - below)
    }
}

/// The host refuses to rank more rows than this at once.
pub const MAX_RANKED_ROWS: usize = 1 << 31;

impl<P: Params, V: Values<P, Value: Number>> Plan<P> for Ranking<V> {
    type Totals = Ranked<V::Value>;
    type Tables = (V::Table, Matrix, *mut u32, Pairs);
    const SORTS: bool = true;

    #[inline(always)]
    fn layout(arena: &mut Arena, PlanShape { capacity, .. }: PlanShape) -> Self::Tables {
        let words = CountedBits::<u32>::words_for(capacity);
        let stride = words + CountedBits::<u32>::counts_for(capacity);
        let levels = arena.take(stride * depth(capacity as u32) as usize);
        let matrix = Matrix { sorted_keys: arena.take(capacity), levels, stride: stride as u32, words: words as u32 };
        let spare = Pairs { keys: arena.take(capacity), rows: arena.take(capacity) };
        (V::layout(arena, capacity), matrix, arena.take(capacity), spare)
    }

    #[inline(always)]
    unsafe fn build<I: Index>(self, team: impl Team, tile: &Tile<P, I>, (table, matrix, order, spare): Self::Tables) {
        let rows = tile.extent.len.get();
        // SAFETY: the caller's promise; each pass writes a permutation, and syncs part the passes.
        unsafe {
            self.0.build(team, tile, table);
            let is_valid = |row| tile.valid_word(V::SOURCES, I::new(row)) & 1 != 0;
            let key = |row| if is_valid(row) { self.0.at(tile, table, I::new(row)).key() } else { u64::MAX };
            sort(team, rows, key, Pairs { keys: matrix.sorted_keys, rows: order }, spare);
            let (mut ranks, mut next) = (spare.rows, order);
            team.spread(rows, |rank| *ranks.add(*order.add(rank) as usize) = rank as u32);
            team.sync();
            let depth = depth(rows as u32);
            for level in 0..depth {
                let (bit, bits) = (depth - 1 - level, matrix.level(level));
                let is_set = |place: usize| *ranks.add(place) >> bit & 1 != 0;
                team.pack_padded(bits.words, rows, is_set);
                team.sync();
                bits.count(team, rows);
                if bit == 0 {
                    break;
                }
                let zeros = zeros(rows as u32, bit);
                team.spread(rows, |place| {
                    let ones = bits.before(place as u32);
                    let moved = core::hint::select_unpredictable(is_set(place), zeros + ones, place as u32 - ones);
                    *next.add(moved as usize) = *ranks.add(place);
                });
                team.sync();
                (ranks, next) = (next, ranks);
            }
        }
    }

    #[inline(always)]
    unsafe fn slide<I: Index>(
        self,
        tile: &Tile<P, I>,
        tables: Self::Tables,
        first: Span<I>,
        count: usize,
        out: Slots<Self::Totals>,
    ) {
        // SAFETY: the caller's promise.
        unsafe { self.sweep(tile, tables, |r| first.shifted(r), count, out) }
    }

    #[inline(always)]
    unsafe fn sweep<I: Index>(
        self,
        tile: &Tile<P, I>,
        (_, matrix, ..): Self::Tables,
        span: impl Fn(usize) -> Span<I> + Copy,
        count: usize,
        out: Slots<Self::Totals>,
    ) {
        for r in 0..count {
            let [rows, start, end] = [tile.extent.len, span(r).start, span(r).end].map(|index| index.get() as u32);
            // SAFETY: the caller has `count` slots.
            unsafe { out.at(r).write(Ranked { matrix, rows, start, end, value: PhantomData }) };
        }
    }
}
