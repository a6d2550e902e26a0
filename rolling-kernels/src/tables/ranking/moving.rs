//! Ranks on one core, whose windows come in order. A *page* of rows, a few windows long, is sorted when a window first
//! needs it. The latest window is kept as a set, with a bit for the rank of each of its rows in that page, so moving to
//! the next window changes only a few bits.
//!
//! A tree of counts over the set's words finds the `n`th bit, or counts the bits below a rank, without a branch.

use core::cell::Cell;
use core::hint::select_unpredictable;
use core::ops::Range;

use super::sort::Pairs;
use super::{Found, SortedWindow, serial};
use crate::arena::Arena;
use crate::vectors;

/// The children of a node of the tree.
const FANOUT: usize = 16;
const MAX_DEPTH: usize = 3;

/// For each child of a node, the set bits in the children before it.
type Node = [i16; FANOUT];

/// A page is about this many windows long, so that few rows are sorted twice.
const WINDOWS_PER_PAGE: usize = 4;

/// Whether the tree can count windows of up to `longest` rows, in a tile of this capacity.
pub fn suits(capacity: usize, longest: usize) -> bool {
    capacity <= 1 << child_bits(MAX_DEPTH) && capacity.min(longest) <= i16::MAX as usize
}

/// A child of a node at this level, counted from the lowest, covers 2 to this power of ranks.
#[inline(always)]
const fn child_bits(level: usize) -> u32 {
    u64::BITS.ilog2() + level as u32 * FANOUT.ilog2()
}

/// It is in the tile's memory, since all the tile's windows move it.
pub struct Moving {
    /// The key of each of the tile's `rows`.
    keys: *const u64,
    rows: usize,
    /// Pages are sized for windows at least this long.
    usual: usize,
    page: Range<usize>,
    /// How many pages have been sorted. Ranks from an earlier one mean nothing.
    pub pages_turned: usize,
    sorted: Pairs,
    /// The rank of each row of the page.
    ranks: *mut u32,
    /// The rows that are in the set.
    window: Range<usize>,
    words: *mut u64,
    levels: [*mut Node; MAX_DEPTH],
    depth: usize,
    /// The rank that was found last, and the number of set bits before it. The next one is usually beside it.
    cursor: Cell<(u32, u32)>,
}

/// The memory for a `Moving`.
#[derive(Clone, Copy)]
pub struct Room {
    pub moving: *mut Moving,
    usual: usize,
    sorted: Pairs,
    ranks: *mut u32,
    words: *mut u64,
    levels: [*mut Node; MAX_DEPTH],
}

impl Room {
    /// With no `capacity`, it takes no memory.
    #[inline(always)]
    pub fn layout(arena: &mut Arena, capacity: usize, longest: usize) -> Self {
        Self {
            moving: arena.take(capacity.min(1)),
            usual: if longest <= capacity { longest } else { 0 },
            sorted: Pairs::layout(arena, capacity),
            ranks: arena.take(capacity),
            words: arena.take(capacity.div_ceil(64)),
            levels: core::array::from_fn(|level| arena.take(capacity.div_ceil(1 << child_bits(level + 1)))),
        }
    }

    /// # Safety
    /// It was laid out for at least `rows` rows, in memory that is this thread's alone, and `suits` allows its windows.
    /// There is a key for each row, and at least one.
    #[inline(always)]
    pub unsafe fn start(self, keys: *const u64, rows: usize) {
        let Self { moving, usual, sorted, ranks, words, levels } = self;
        // SAFETY: there is room for it. It has no page yet, and its window is one that no row can ask for or slide to.
        unsafe {
            let (window, cursor) = (rows + 1..rows + 1, Cell::new((0, 0)));
            moving.write(Moving {
                keys,
                rows,
                usual,
                page: 0..0,
                pages_turned: 0,
                sorted,
                ranks,
                window,
                words,
                levels,
                depth: 0,
                cursor,
            });
        }
    }
}

/// # Safety
/// Every unsafe method needs a `Moving` that `Room::start` made, and rows that are in its tile.
impl Moving {
    /// The window is right until the next call.
    #[inline(always)]
    pub unsafe fn window(&mut self, start: u32, end: u32) -> Window<'_> {
        let (start, end) = (start as usize, end as usize);
        // SAFETY: the rows are in the tile, and those that join or leave by one step are in the page.
        unsafe {
            if (start == self.window.start + 1) & (end == self.window.end + 1) & (end <= self.page.end) {
                self.toggle(end - 1, 1);
                self.toggle(start - 1, -1);
                self.window = start..end;
            } else if self.window != (start..end) {
                self.move_to(start..end);
            }
        }
        Window(self)
    }

    /// Puts a row of the page into the set, for a `change` of 1, or takes it out, for -1.
    #[inline(always)]
    unsafe fn toggle(&mut self, row: usize, change: i16) {
        /// Any 16 of these in a row select the children after some child.
        static LATER: [[i16; FANOUT]; 2] = [[0; FANOUT], [1; FANOUT]];
        // SAFETY: the row is in the page, which has words and nodes for all its ranks.
        unsafe {
            let rank = *self.ranks.add(row - self.page.start) as usize;
            *self.words.add(rank / 64) ^= 1 << (rank % 64);
            let (cursor, before) = self.cursor.get_mut();
            *before = before.wrapping_add_signed(i32::from(change) * i32::from((rank as u32) < *cursor));
            for level in (0..MAX_DEPTH).take_while(|&level| level < self.depth) {
                let child = rank >> child_bits(level);
                let later = LATER.as_ptr().cast::<i16>().add(FANOUT - 1 - child % FANOUT).cast::<Node>().read();
                let node = self.levels[level].add(child / FANOUT);
                let mut counts = *node;
                for lane in 0..FANOUT {
                    counts[lane] = counts[lane].wrapping_add(later[lane].wrapping_mul(change));
                }
                *node = counts;
            }
        }
    }

    #[inline(never)]
    unsafe fn move_to(&mut self, new: Range<usize>) {
        vectors::with_best(
            #[inline(always)]
            // SAFETY: the page holds both windows, and so every row that is in only one of them.
            || unsafe {
                if new.start < self.page.start || new.end > self.page.end || self.page.is_empty() {
                    self.turn_page(new.clone());
                }
                let old = core::mem::replace(&mut self.window, new.clone());
                for (from, without, change) in [(&old, &new, -1), (&new, &old, 1)] {
                    for part in [from.start..from.end.min(without.start), from.start.max(without.end)..from.end] {
                        for row in part {
                            self.toggle(row, change);
                        }
                    }
                }
            },
        );
    }

    /// Sorts a page that holds this window, and empties the set.
    #[inline(always)]
    unsafe fn turn_page(&mut self, window: Range<usize>) {
        let len = window.len().max(self.usual);
        // A set of one word needs no tree, which makes up for a page of fewer windows.
        let size = if len <= 20 { 64 } else { (WINDOWS_PER_PAGE * len).next_power_of_two() };
        let start = window.start.min(self.rows - 1);
        let size = if self.rows - start <= size + size / 2 { self.rows - start } else { size };
        (self.page, self.window, self.cursor) = (start..start + size, start..start, Cell::new((0, 0)));
        self.pages_turned += 1;
        self.depth = (0..MAX_DEPTH).take_while(|&level| size > 1 << child_bits(level)).count();
        // SAFETY: the page is inside the tile, for which there is room, and its sorted rows are a permutation.
        unsafe {
            serial::sort(self.keys.add(start), size, self.sorted);
            for rank in 0..size {
                *self.ranks.add(*self.sorted.rows.add(rank) as usize) = rank as u32;
            }
            self.words.write_bytes(0, size.div_ceil(64));
            for level in 0..self.depth {
                self.levels[level].write_bytes(0, size.div_ceil(1 << child_bits(level + 1)));
            }
        }
    }
}

#[derive(Clone, Copy)]
pub struct Window<'a>(&'a Moving);

impl Window<'_> {
    /// The rank of the `n`th value, and the bits from that one up in its word.
    ///
    /// # Safety
    /// The window has more than `n` rows.
    #[inline(always)]
    unsafe fn step_or_search(self, n: u32) -> (u32, u64) {
        let (cursor, before) = self.0.cursor.get();
        // SAFETY: the cursor is a rank of the page.
        let word = unsafe { *self.0.words.add(cursor as usize / 64) };
        let (earlier, step) = (word & ((1 << (cursor % 64)) - 1), n.wrapping_sub(before) as i32);
        let later = word ^ earlier;
        let previous = earlier & (1u64 << 63).wrapping_shr(earlier.leading_zeros());
        let ahead = later & later.wrapping_sub(u64::from(step > 0));
        let nearest = select_unpredictable(step < 0, previous, ahead);
        let (rank, bits) = if (step.unsigned_abs() <= 1) & (nearest != 0) {
            ((cursor & !63) + nearest.trailing_zeros(), word >> nearest.trailing_zeros())
        } else {
            // SAFETY: the window has more than `n` rows.
            unsafe { self.search(n) }
        };
        self.0.cursor.set((rank, n));
        (rank, bits)
    }

    /// The same by the tree.
    ///
    /// # Safety
    /// As for `step_or_search`.
    #[inline(always)]
    unsafe fn search(self, mut n: u32) -> (u32, u64) {
        let (Self(set), mut index) = (self, 0);
        // SAFETY: each step goes to the child that holds the `n`th bit, so that child exists.
        unsafe {
            for level in (0..set.depth).rev() {
                let node = &*set.levels.get_unchecked(level).add(index);
                let child = child_with(node, n as i16);
                (index, n) = (index * FANOUT + child, n - *node.get_unchecked(child) as u32);
            }
            let bits = *set.words.add(index);
            let bit = nth_bit(bits, n);
            (64 * index as u32 + bit, bits >> bit)
        }
    }
}

impl SortedWindow for Window<'_> {
    #[inline(always)]
    fn keys(&self) -> &[u64] {
        // SAFETY: the page is sorted.
        unsafe { core::slice::from_raw_parts(self.0.sorted.keys, self.0.page.len()) }
    }

    #[inline(always)]
    fn find(self, n: u32, with_next: bool) -> Found {
        if n as usize + usize::from(with_next) >= self.0.window.end - self.0.window.start {
            return Found { rank: 0, next: 0, later: 0 };
        }
        // SAFETY: the window has the rows that are asked for.
        unsafe {
            let (rank, bits) = self.step_or_search(n);
            let next = match (with_next, bits >> 1) {
                (false, _) => rank,
                (true, 0) => self.search(n + 1).0,
                (true, later) => rank + 1 + later.trailing_zeros(),
            };
            Found { rank, next, later: bits >> 1 }
        }
    }

    #[inline(always)]
    fn count_before(self, rank: u32) -> u32 {
        let (Self(set), rank) = (self, rank as usize);
        if rank >= set.page.len() {
            return set.window.len() as u32;
        }
        // SAFETY: the page has words and nodes for all its ranks.
        unsafe {
            let mut count = (*set.words.add(rank / 64) & ((1 << (rank % 64)) - 1)).count_ones();
            for level in (0..MAX_DEPTH).take_while(|&level| level < set.depth) {
                let child = rank >> child_bits(level);
                count += (*set.levels[level].add(child / FANOUT))[child % FANOUT] as u32;
            }
            count
        }
    }

    /// The key that is asked about is often the newest row's, whose rank is known.
    #[inline(always)]
    fn guess_rank(self) -> Option<u32> {
        let Self(set) = self;
        // SAFETY: the window's rows are in the page.
        (!set.window.is_empty()).then(|| unsafe { *set.ranks.add(set.window.end - 1 - set.page.start) })
    }
}

/// The last child that has at most `n` bits before it. The first has none.
#[inline(always)]
fn child_with(node: &Node, n: i16) -> usize {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every such processor has SSE2, and a node is as long as two of its vectors.
    let later = unsafe {
        use core::arch::x86_64::*;
        let [low, high] = core::mem::transmute::<Node, [__m128i; 2]>(*node);
        let n = _mm_set1_epi16(n);
        _mm_movemask_epi8(_mm_packs_epi16(_mm_cmpgt_epi16(low, n), _mm_cmpgt_epi16(high, n))).count_ones() as usize
    };
    #[cfg(not(target_arch = "x86_64"))]
    let later = node.iter().filter(|&&before| before > n).count();
    FANOUT - 1 - later
}

/// The index of the set bit that has `n` set bits below it, which must exist. It finds the byte by counting in all
/// eight at once. The instruction `pdep` would do, but takes hundreds of cycles on some processors.
#[inline(always)]
fn nth_bit(bits: u64, n: u32) -> u32 {
    static IN_BYTE: [[u8; 8]; 256] = {
        let (mut table, mut entry) = ([[0; 8]; 256], 0usize);
        while entry < 256 * 8 {
            let (byte, bit) = (entry / 8, entry % 8);
            if byte >> bit & 1 != 0 {
                table[byte][(byte & ((1 << bit) - 1)).count_ones() as usize] = bit as u8;
            }
            entry += 1;
        }
        table
    };
    const EACH_BYTE: u64 = u64::MAX / 0xff;
    let pairs = bits - ((bits >> 1) & (0x55 * EACH_BYTE));
    let nibbles = (pairs & (0x33 * EACH_BYTE)) + ((pairs >> 2) & (0x33 * EACH_BYTE));
    let running = ((nibbles + (nibbles >> 4)) & (0x0f * EACH_BYTE)).wrapping_mul(EACH_BYTE);
    // A byte's top bit is set once its running count is above `n`.
    let shift = ((running + u64::from(0x7f - n) * EACH_BYTE) & (0x80 * EACH_BYTE)).trailing_zeros() & 56;
    let before = (running << 8 >> shift) as u8;
    shift + u32::from(IN_BYTE[usize::from((bits >> shift) as u8)][(n - u32::from(before)) as usize % 8])
}
