//! Ranks for a GPU's short windows. The tile is cut into *pages*, which overlap so that every window lies whole in one of them.
//! Each page is sorted by itself, and a window is then a *set*: a bit for the rank of each of its rows in that page.
//!
//! A *place* is an index into all the pages laid end to end. Each page stores the set of every prefix of its rows, so a
//! window's set is the XOR of two of those.

use super::sort::{Pairs, SHARE, Sorting};
use super::{Found, SortedWindow};
use crate::arena::Arena;
use crate::hint::keep_rolled;
use crate::routine::routine;
use crate::team::Team;
use crate::variant::MAX_PAGED;
use rolling_core::internal::low_bits;

/// The rows of the largest page.
const MAX_SIZE: usize = size_for(MAX_PAGED);

#[derive(Clone, Copy)]
pub struct Pages {
    sorted: Pairs,
    /// The sort's spare buffer, which is then reused. Its keys hold the prefixes' sets, by page, then by word of the
    /// set, then by length of prefix. Its rows hold each place's rank.
    spare: Pairs,
    size: u32,
    /// The rows from one page's start to the next.
    stride: u32,
    per_size: Divisor,
    per_stride: Divisor,
}

/// Divides by multiplying with a reciprocal, since a GPU has no instruction for integer division. It is exact
/// below 2^22, which is more places than a block has.
#[derive(Clone, Copy)]
struct Divisor(u32);

impl Divisor {
    #[inline(always)]
    fn new(divisor: u32) -> Self {
        Self(u32::MAX / divisor + 1)
    }

    #[inline(always)]
    fn of(self, dividend: u32) -> u32 {
        ((u64::from(dividend) * u64::from(self.0)) >> 32) as u32
    }
}

/// The rows in a page, for windows of up to `longest` rows. It is large enough that a row is in under three on average.
#[inline(always)]
const fn size_for(longest: usize) -> usize {
    SHARE * if longest <= 8 { 2 } else { (longest as u32).div_ceil(4).next_power_of_two() as usize }
}

impl Pages {
    /// With no `capacity`, it takes no memory.
    #[inline(always)]
    pub fn layout(arena: &mut Arena, capacity: usize, longest: usize) -> Self {
        let longest = longest.clamp(1, MAX_PAGED);
        let size = size_for(longest) as u32;
        let stride = size + 1 - longest as u32;
        let (per_size, per_stride) = (Divisor::new(size), Divisor::new(stride));
        let pages = Self { sorted: Pairs::NONE, spare: Pairs::NONE, size, stride, per_size, per_stride };
        let count = if capacity == 0 { 0 } else { pages.count(capacity) };
        let (places, sets) = (count * size as usize, count * (pages.words() * (size + 1)) as usize);
        let sorted = Pairs { keys: arena.take(places), rows: arena.take(places) };
        Self { sorted, spare: Pairs { keys: arena.take(sets), rows: arena.take(places) }, ..pages }
    }

    /// The number of pages. An empty window may start just past the last row, and needs a page too.
    #[inline(always)]
    fn count(self, rows: usize) -> usize {
        self.per_stride.of(rows as u32) as usize + 1
    }

    #[inline(always)]
    fn words(self) -> u32 {
        self.size.div_ceil(64)
    }

    /// The row at a place, counting through all the pages. It may be past the tile's end.
    #[inline(always)]
    pub fn row_at(self, place: u32) -> u32 {
        place - self.per_size.of(place) * (self.size - self.stride)
    }

    #[inline(always)]
    pub fn sorting(self, rows: usize) -> Sorting {
        let run = self.size as usize;
        Sorting { count: self.count(rows) * run, run, sorted: self.sorted, spare: self.spare }
    }

    /// Builds the sets, and synchronises.
    ///
    /// # Safety
    /// The pages have room for `rows`, are sorted, and are this team's alone.
    #[inline(always)]
    pub unsafe fn index(self, team: impl Team, rows: usize) {
        // SAFETY: the pages have room for `rows`, are sorted, and are this team's alone.
        unsafe { index_pages(team, self.sorted, self.spare, self.size as usize, self.count(rows)) }
    }

    /// # Safety
    /// The pages are indexed, and were laid out for windows this long in a tile that holds this one.
    #[inline(always)]
    pub unsafe fn window(self, start: u32, end: u32) -> Window {
        let page = self.per_stride.of(start);
        let sets = page * self.words() * (self.size + 1) + start - page * self.stride;
        // SAFETY: the window starts in the tile or at its end, so its page is one of those that `count` made room for.
        let (keys, sets) =
            unsafe { (self.sorted.keys.add((page * self.size) as usize), self.spare.keys.add(sets as usize)) };
        Window { keys, sets, len: end - start, size: self.size }
    }
}

routine! {
    /// Builds the sets of `count` sorted pages of `size` rows, and synchronises.
    ///
    /// # Safety
    /// The pairs are those of `Pages`, with room for that many, and are this team's alone.
    unsafe fn index_pages(team, sorted: Pairs, spare: Pairs, size: usize, count: usize) {
        let (sorted, spare, words) = (sorted.owned_by(team), spare.owned_by(team), (size as u32).div_ceil(64));
        let ranks = spare.rows;
        // SAFETY: the sorted rows are a permutation of the places, and each call writes only its own rank, or the sets
        // of its own word of a page.
        unsafe {
            team.spread(count * size, |place| {
                *ranks.add(*sorted.rows.add(place) as usize) = place as u32
            });
            team.sync();
            team.spread(
                count * words as usize,
                #[inline(always)]
                |index| {
                    let (first, word) = ((index >> words.trailing_zeros()) * size, index as u32 & (words - 1));
                    let (sets, lowest, mut set) =
                        (spare.keys.add(index * (size + 1)), first as u32 + 64 * word, 0);
                    *sets = set;
                    for share in 0..size / SHARE {
                        keep_rolled();
                        let bits: [u32; SHARE] =
                            core::array::from_fn(|i| (*ranks.add(first + share * SHARE + i)).wrapping_sub(lowest));
                        for i in 0..SHARE {
                            set |= u64::from(bits[i] < 64) << (bits[i] % 64);
                            *sets.add(share * SHARE + i + 1) = set;
                        }
                    }
                },
            );
        }
        team.sync();
    }
}

#[derive(Clone, Copy)]
pub struct Window {
    /// The keys of its page, sorted.
    keys: *const u64,
    /// The first word of the set of the page's rows before the window.
    sets: *const u64,
    len: u32,
    size: u32,
}

impl Window {
    /// Calls `each` for every word of the window's set, with the rank that the word's lowest bit stands for.
    #[inline(always)]
    fn each_word(self, mut each: impl FnMut(u32, u64)) {
        for word in 0..MAX_SIZE.div_ceil(64) as u32 {
            if word == 0 || 64 * word < self.size {
                let at_start = word * (self.size + 1);
                // SAFETY: the page holds the whole window, so it has a set for the prefixes at both its ends.
                each(64 * word, unsafe {
                    *self.sets.add(at_start as usize) ^ *self.sets.add((at_start + self.len) as usize)
                });
            }
        }
    }

    /// The rank of the `n`th value, and the bits from that one up in its word.
    #[inline(always)]
    fn search(self, n: u32) -> (u32, u64) {
        let (mut found, mut before) = ((0, 0, n), 0);
        self.each_word(|lowest, bits| {
            found = core::hint::select_unpredictable(n >= before, (lowest, bits, n.wrapping_sub(before)), found);
            before += bits.count_ones();
        });
        let (lowest, bits, n) = found;
        let bit = nth_bit(bits, n);
        (lowest + bit, bits >> bit)
    }
}

impl SortedWindow for Window {
    #[inline(always)]
    fn keys(&self) -> &[u64] {
        // SAFETY: a page has a key for every place.
        unsafe { core::slice::from_raw_parts(self.keys, self.size as usize) }
    }

    #[inline(always)]
    fn find(self, n: u32, with_next: bool) -> Found {
        let (rank, bits) = self.search(n);
        let mut next = rank + 1 + (bits >> 1).trailing_zeros();
        if with_next & (bits >> 1 == 0) {
            core::hint::cold_path();
            next = self.search(n + 1).0;
        }
        Found { rank: rank.min(self.size - 1), next: next.min(self.size - 1), later: bits >> 1 }
    }

    #[inline(always)]
    fn count_before(self, rank: u32) -> u32 {
        let mut count = 0;
        self.each_word(|lowest, bits| {
            count += (bits & !u64::MAX.unbounded_shl(rank.saturating_sub(lowest))).count_ones()
        });
        count
    }
}

/// The index of the set bit that has `n` set bits below it. The result is below 64 even if there is no such bit.
#[inline(always)]
fn nth_bit(bits: u64, n: u32) -> u32 {
    let in_low_half = (bits as u32).count_ones();
    let (half, n, base) = core::hint::select_unpredictable(
        n < in_low_half,
        (bits as u32, n, 0),
        ((bits >> 32) as u32, n.wrapping_sub(in_low_half), 32),
    );
    let mut place = 0;
    for halving in 0..5 {
        let next = place + (16 >> halving);
        place = core::hint::select_unpredictable((half & low_bits(next)).count_ones() <= n, next, place);
    }
    base + place
}
