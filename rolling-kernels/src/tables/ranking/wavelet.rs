//! Ranks for windows of any length. The tile is sorted whole, and a wavelet matrix over its rows' ranks then finds the
//! `n`th value of a window in one step per bit of the tile's length.

use super::sort::{Pairs, Sorting};
use crate::arena::Arena;
use crate::bitmap::CountedBits;
use crate::hint::keep_rolled;
use crate::routine::routine;
use crate::team::Team;

/// Level `l` holds one bit of each rank, from the highest down, with the rows ordered by the bits above it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Matrix {
    sorted: Pairs,
    spare: Pairs,
    levels: *mut u32,
    /// The `u32`s from one level to the next: its words, then its counts.
    stride: u32,
    words: u32,
}

impl Matrix {
    /// With no `capacity`, it takes no memory.
    #[inline(always)]
    pub fn layout(arena: &mut Arena, capacity: usize) -> Self {
        let words = CountedBits::<u32>::words_for(capacity);
        let stride = words + CountedBits::<u32>::counts_for(capacity);
        let levels = arena.take(stride * depth(capacity as u32) as usize);
        let mut pairs = || Pairs { keys: arena.take(capacity), rows: arena.take(capacity) };
        Self { sorted: pairs(), spare: pairs(), levels, stride: stride as u32, words: words as u32 }
    }

    #[inline(always)]
    pub fn sorting(self, rows: usize) -> Sorting {
        Sorting { count: rows, run: rows, sorted: self.sorted, spare: self.spare }
    }

    /// Builds the levels, and synchronises.
    ///
    /// # Safety
    /// The matrix has room for `rows`, which are sorted, and is this team's alone.
    #[inline(always)]
    unsafe fn index(self, team: impl Team, rows: usize) {
        let (mut ranks, mut next, depth) = (self.spare.rows, self.sorted.rows, depth(rows as u32));
        // SAFETY: the matrix has room for `rows` and is this team's. Each pass writes a permutation of `0..rows`, so no
        // two calls write one place, and syncs separate the passes.
        unsafe {
            team.spread(rows, |rank| *ranks.add(*next.add(rank) as usize) = rank as u32);
            team.sync();
            for level in 0..depth {
                let (bit, bits) = (depth - 1 - level, self.level(level));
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

    /// # Safety
    /// The matrix is indexed for `rows`, and the window is among them.
    #[inline(always)]
    pub unsafe fn window(self, rows: u32, start: u32, end: u32) -> Window {
        Window { matrix: self, rows, start, end }
    }

    #[inline(always)]
    fn level(self, level: u32) -> CountedBits<u32> {
        let words = self.levels.wrapping_add(level as usize * self.stride as usize);
        CountedBits::new(words, words.wrapping_add(self.words as usize))
    }
}

#[inline(always)]
fn depth(rows: u32) -> u32 {
    u32::BITS - rows.saturating_sub(1).leading_zeros()
}

/// How many numbers below `rows` have `bit` clear. Ranks are a permutation of those, so a level's zeros need no count.
#[inline(always)]
fn zeros(rows: u32, bit: u32) -> u32 {
    (rows >> bit >> 1 << bit) + (rows & (u32::MAX >> (31 - bit))).min(1 << bit)
}

routine! {
    /// Makes sorted rows ready for windows to look up their ranks, and synchronises.
    ///
    /// # Safety
    /// The matrix must have room for `rows`, be sorted, and be this team's alone.
    pub unsafe fn index_matrix(team, matrix: Matrix, rows: usize) {
        let (sorted, spare) = (matrix.sorted.owned_by(team), matrix.spare.owned_by(team));
        // SAFETY: the tables are sorted, have room, and are the team's.
        unsafe { Matrix { sorted, spare, levels: team.own(matrix.levels), ..matrix }.index(team, rows) }
    }
}

#[derive(Clone, Copy)]
pub struct Window {
    matrix: Matrix,
    rows: u32,
    start: u32,
    end: u32,
}

impl Window {
    #[inline(always)]
    pub fn keys(&self) -> &[u64] {
        // SAFETY: the matrix holds a key for every row.
        unsafe { core::slice::from_raw_parts(self.matrix.sorted.keys, self.rows as usize) }
    }

    /// Follows the window down the levels. `choose` is told each bit and how many of the window's remaining rows have
    /// it clear, and returns true to follow the rows that have it set, or false for those that have it clear.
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

    #[inline(always)]
    pub fn nth_keys(self, n: u32, with_next: bool) -> (u64, u64) {
        let key = self.nth_key(n);
        (key, if with_next { self.nth_key(n + 1) } else { key })
    }

    #[inline(always)]
    fn nth_key(self, mut n: u32) -> u64 {
        let mut rank = 0;
        self.descend(|_, clear| {
            let set = n >= clear;
            (n, rank) = (n - clear * u32::from(set), 2 * rank + u32::from(set));
            set
        });
        // SAFETY: the matrix holds a key for every row.
        unsafe { *self.matrix.sorted.keys.add(rank.min(self.rows - 1) as usize) }
    }

    /// The number of the window's rows whose rank is below `rank`.
    #[inline(always)]
    pub fn count_below(self, rank: u32) -> u32 {
        if rank == self.rows {
            return self.end - self.start;
        }
        let mut below = 0;
        self.descend(|bit, clear| {
            let set = rank >> bit & 1 != 0;
            below += clear * u32::from(set);
            set
        });
        below
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tables::MAX_RANKED_ROWS;

    #[test]
    fn the_last_level_of_the_largest_matrix_ends_where_its_keys_begin() {
        let matrix = Matrix::layout(&mut Arena::new(core::ptr::null_mut()), MAX_RANKED_ROWS);
        let last = matrix.level(depth(MAX_RANKED_ROWS as u32) - 1);
        let end = last.words.wrapping_add(matrix.stride as usize).addr();
        assert_eq!(end.next_multiple_of(16), matrix.sorted.keys.addr());
    }
}
