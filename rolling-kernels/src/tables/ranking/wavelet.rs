//! Ranks for windows of any length. The tile is sorted whole, and a wavelet matrix over its rows' ranks then finds the
//! `n`th value of a window in one step per bit of the tile's length.

use core::hint::select_unpredictable;

use super::sort::{Pairs, Sorting};
use super::{Found, SortedWindow};
use crate::arena::Arena;
use crate::bitmap::CountedBits;
use crate::hint::keep_rolled;
use crate::routine::routine;
use crate::team::Team;
use rolling_core::internal::low_bits;

/// Level `l` holds one bit of each rank, from the highest down, with the rows ordered by the bits above it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Matrix {
    sorted: Pairs,
    spare: Pairs,
    /// The level that is being built: its words, then its counts.
    newest: *mut u32,
    levels: *mut Word,
    /// The words in each level.
    words: usize,
}

/// 32 bits of a level, and the number of set bits before them. One load fetches both.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct Word {
    bits: u32,
    before: u32,
}

impl Matrix {
    /// With no `capacity`, it takes next to no memory.
    #[inline(always)]
    pub fn layout(arena: &mut Arena, capacity: usize) -> Self {
        let words = CountedBits::<u32>::words_for(capacity);
        let newest = arena.take(words + CountedBits::<u32>::counts_for(capacity));
        let levels = arena.take(words * depth(capacity as u32) as usize);
        Self { sorted: Pairs::layout(arena, capacity), spare: Pairs::layout(arena, capacity), newest, levels, words }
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
        let bits = CountedBits::<u32>::new(self.newest, self.newest.wrapping_add(self.words));
        // SAFETY: the matrix has room for `rows` and is this team's. Each pass writes a permutation of `0..rows`, so no
        // two calls write one place, and syncs separate the passes.
        unsafe {
            team.spread(rows, |rank| *ranks.add(*next.add(rank) as usize) = rank as u32);
            team.sync();
            for level in 0..depth {
                keep_rolled();
                let (bit, words) = (depth - 1 - level, self.level(level));
                let is_set = |place: usize| *ranks.add(place) >> bit & 1 != 0;
                team.pack_padded(bits.words, rows, is_set);
                team.sync();
                bits.count(team, rows);
                team.spread(rows / 32 + 1, |word| {
                    *words.add(word) = Word { bits: *bits.words.add(word), before: bits.before(32 * word as u32) };
                });
                let zeros = zeros(rows as u32, bit);
                team.spread(if bit == 0 { 0 } else { rows }, |place| {
                    let ones = bits.before(place as u32);
                    let moved = select_unpredictable(is_set(place), zeros + ones, place as u32 - ones);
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
        Window { matrix: self, rows, top: Branch { start, end, bits_left: depth(rows), rank: 0 } }
    }

    #[inline(always)]
    fn level(self, level: u32) -> *mut Word {
        self.levels.wrapping_add(level as usize * self.words)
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
        let (newest, levels) = (team.own(matrix.newest), team.own(matrix.levels));
        // SAFETY: the tables are sorted, have room, and are the team's.
        unsafe { Matrix { sorted, spare, newest, levels, ..matrix }.index(team, rows) }
    }
}

#[derive(Clone, Copy)]
pub struct Window {
    matrix: Matrix,
    rows: u32,
    top: Branch,
}

/// Those rows of a window whose ranks start with the same bits, as a range of the level that holds their next bit.
#[derive(Clone, Copy)]
struct Branch {
    start: u32,
    end: u32,
    bits_left: u32,
    /// The bits that they share, with zeros for the rest.
    rank: u32,
}

impl Branch {
    #[inline(always)]
    fn len(self) -> u32 {
        self.end - self.start
    }
}

impl Window {
    /// Splits a branch of this window that has bits left: into the rows whose next bit is clear, and the others.
    #[inline(always)]
    fn split(&self, Branch { start, end, bits_left, rank }: Branch) -> (Branch, Branch) {
        let (words, bits_left) = (self.matrix.level(self.top.bits_left - bits_left), bits_left - 1);
        let ones_before = |place: u32| {
            // SAFETY: the matrix is built, and each level maps positions up to `rows` to others up to `rows`.
            let Word { bits, before } = unsafe { *words.add(place as usize / 32) };
            before + (bits & low_bits(place % 32)).count_ones()
        };
        let (before, until, zeros) = (ones_before(start), ones_before(end), zeros(self.rows, bits_left));
        (
            Branch { start: start - before, end: end - until, bits_left, rank },
            Branch { start: zeros + before, end: zeros + until, bits_left, rank: rank | 1 << bits_left },
        )
    }
}

impl SortedWindow for Window {
    #[inline(always)]
    fn keys(&self) -> &[u64] {
        // SAFETY: the matrix holds a key for every row.
        unsafe { core::slice::from_raw_parts(self.matrix.sorted.keys, self.rows as usize) }
    }

    /// The next value is the least of the last branch that the way down passed on its right. So the same loop finds
    /// it, and goes through only the levels below that.
    #[inline(always)]
    fn find(self, mut n: u32, mut with_next: bool) -> Found {
        let (mut branch, mut passed, mut first) = (self.top, self.top, None);
        loop {
            keep_rolled();
            while branch.bits_left > 0 {
                keep_rolled();
                let (clear, set) = self.split(branch);
                let is_set = n >= clear.len();
                passed = select_unpredictable(!is_set & (set.len() > 0), set, passed);
                (branch, n) = select_unpredictable(is_set, (set, n.wrapping_sub(clear.len())), (clear, n));
            }
            let rank = branch.rank.min(self.rows - 1);
            if !with_next {
                return Found { rank: first.unwrap_or(rank), next: rank, later: 0 };
            }
            (branch, n, first, with_next) = (passed, 0, Some(rank), false);
        }
    }

    #[inline(always)]
    fn count_before(self, rank: u32) -> u32 {
        if rank == self.rows {
            return self.top.len();
        }
        let (mut branch, mut before) = (self.top, 0);
        while branch.bits_left > 0 {
            keep_rolled();
            let (clear, set) = self.split(branch);
            (branch, before) = select_unpredictable(rank >= set.rank, (set, before + clear.len()), (clear, before));
        }
        before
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
        let end = last.wrapping_add(matrix.words).addr();
        assert_eq!(end.next_multiple_of(16), matrix.sorted.keys.addr());
    }
}
