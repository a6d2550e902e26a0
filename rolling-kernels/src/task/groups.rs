//! The tasks that build a [`GroupStarts`]. One of three marks the first row of each group, and another then links each
//! word of those marks to the nearest marks outside it.

use super::{Findings, KeyColumn, SortItems, Task, with_keys};
use crate::arena::Arena;
use crate::frame::{GroupLink, GroupStarts};
use crate::team::Team;

/// The memory of the starts (level 0) and of the levels above, each with a bit for every word below that is not zero.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct GroupTables {
    pub base: *mut u8,
    pub rows: usize,
}

impl GroupTables {
    /// The number of words in a level. Level 0 has one bit more than there are rows.
    #[inline(always)]
    pub fn words(self, level: u32) -> usize {
        (self.rows >> (6 * level) >> 6) + 1
    }

    #[inline(always)]
    fn top(self) -> u32 {
        self.rows.max(1).ilog2() / 6
    }

    #[inline(always)]
    fn layout(self, arena: &mut Arena, level: u32) -> GroupStarts {
        let mut starts = GroupStarts::NONE;
        for level in 0..=level {
            starts = GroupStarts { words: arena.take(self.words(level)), links: arena.take(self.words(level)) };
        }
        starts
    }

    #[inline(always)]
    pub fn level(self, level: u32) -> GroupStarts {
        self.layout(&mut Arena::new(self.base), level)
    }

    /// The bytes of the starts, each of which has the marks of eight rows.
    #[inline(always)]
    fn marks(self) -> usize {
        8 * self.words(0)
    }

    /// Sets one byte of the starts, or `adds` to its marks, and gives it. The column's two ends are always marked.
    ///
    /// # Safety
    /// The byte exists and is this thread's alone. If `adds`, it has been set before.
    #[inline(always)]
    unsafe fn mark(self, byte: usize, starts: u8, adds: bool) -> u8 {
        let ends = u8::from(byte == 0) | if self.rows / 8 == byte { 1 << (self.rows % 8) } else { 0 };
        // SAFETY: the byte exists, is this thread's, and is read only if it has been set.
        unsafe {
            let marks = self.level(0).words.cast::<u8>().add(byte);
            *marks = starts | if adds { *marks } else { ends };
            *marks
        }
    }

    pub fn bytes(rows: usize) -> usize {
        let tables = Self { base: core::ptr::null_mut(), rows };
        Arena::measure(|arena| tables.layout(arena, tables.top()))
    }
}

/// Marks each row whose key differs from the one before. It also finds whether keys ever rise and ever fall: unless
/// they do both, the rows of each key are certainly together.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct MarkStarts {
    pub keys: KeyColumn,
    pub tables: GroupTables,
    /// Whether the marks of an earlier key column are kept.
    pub adds: bool,
}

impl MarkStarts {
    pub const RISES: usize = 0;
    pub const FALLS: usize = 1;
}

impl Task for MarkStarts {
    const NAME: &'static str = "mark_starts";

    fn threads(&self) -> usize {
        self.tables.marks()
    }

    #[inline(always)]
    unsafe fn run(&self, team: impl Team, findings: Findings) {
        let Self { keys, tables, adds } = *self;
        // SAFETY: only rows of the column are read, and each call writes a byte of its own.
        unsafe {
            team.spread(tables.marks(), |byte| {
                let (starts, rises, falls) = with_keys!(keys, |key| changes(8 * byte, tables.rows, key));
                tables.mark(byte, starts, adds);
                findings.offer(Self::RISES, rises.into());
                findings.offer(Self::FALLS, falls.into());
            });
        }
    }
}

/// Marks each sorted item whose key differs from the one before. Its first finding is whether any two items between
/// marks are of rows that were not neighbours.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct MarkItems {
    pub items: SortItems,
    pub tables: GroupTables,
    /// Whether the marks of the keys' other bits are kept.
    pub adds: bool,
}

impl Task for MarkItems {
    const NAME: &'static str = "mark_items";

    fn threads(&self) -> usize {
        self.tables.marks()
    }

    #[inline(always)]
    unsafe fn run(&self, team: impl Team, findings: Findings) {
        let Self { items, tables, adds } = *self;
        // SAFETY: there is an item for each row, and each call writes a byte of its own.
        unsafe {
            let item = |place: usize| *items.words.add(place);
            team.spread(tables.marks(), |byte| {
                let (starts, ..) = changes(8 * byte, items.rows, |place| item(place) >> items.row_bits);
                let (jumps, ..) = changes(8 * byte, items.rows, |place| items.row(item(place)).wrapping_sub(place));
                findings.offer(0, (jumps & !tables.mark(byte, starts, adds) != 0).into());
            });
        }
    }
}

/// Marks groups that all have `period` rows, which is not 0.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct MarkEvery {
    pub period: usize,
    pub tables: GroupTables,
}

impl Task for MarkEvery {
    const NAME: &'static str = "mark_every";

    fn threads(&self) -> usize {
        self.tables.words(0)
    }

    #[inline(always)]
    unsafe fn run(&self, team: impl Team, _: Findings) {
        let Self { period, tables } = *self;
        // SAFETY: each call writes a word of its own.
        unsafe {
            team.spread(tables.words(0), |word| {
                let rows = (64 * word).next_multiple_of(period)..(64 * word + 64).min(tables.rows + 1);
                *tables.level(0).words.add(word) = rows.step_by(period).fold(0, |marks, row| marks | 1 << (row % 64));
            });
        }
    }
}

/// Which of the eight rows from `first` differ from the row before, and whether any rises or falls.
#[inline(always)]
fn changes<K: Ord + Copy>(first: usize, rows: usize, key: impl Fn(usize) -> K) -> (u8, bool, bool) {
    let (mut starts, mut rises, mut falls) = (0, false, false);
    if first < rows {
        let mut before = key(first.saturating_sub(1));
        for bit in 0..8 {
            let here = key((first + bit).min(rows - 1));
            (starts, rises, falls) =
                (starts | u8::from(here != before) << bit, rises | (here > before), falls | (here < before));
            before = here;
        }
    }
    (starts, rises, falls)
}

/// Fills in the links, once the starts are marked.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct LinkStarts(pub GroupTables);

impl Task for LinkStarts {
    const NAME: &'static str = "link_starts";
    const SYNCHRONISES: bool = true;

    fn threads(&self) -> usize {
        self.0.words(0).next_multiple_of(64)
    }

    #[inline(always)]
    unsafe fn run(&self, team: impl Team, _: Findings) {
        let tables = self.0;
        // SAFETY: each level is read only after the sync that follows it. Its first and last words are never zero,
        // so every word between has a set bit on each side.
        unsafe {
            for level in 0..tables.top() {
                let (words, count) = (tables.level(level).words, tables.words(level));
                let is_set = |word| word < count && *words.add(word) != 0;
                team.pack(tables.level(level + 1).words.cast(), 2 * tables.words(level + 1), is_set);
                team.sync();
            }
            for level in (0..=tables.top()).rev() {
                let (here, above, count) = (tables.level(level), tables.level(level + 1), tables.words(level));
                team.spread(count, |word| {
                    let mut link = GroupLink { before: 0, after: 0 };
                    if word > 0 {
                        let other = above.around(word - 1, count).start;
                        link.before = 64 * other + (*here.words.add(other) | 1).ilog2() as usize;
                    }
                    if word + 1 < count {
                        let other = above.around(word, count).end;
                        link.after = 64 * other + (*here.words.add(other)).trailing_zeros() as usize;
                    }
                    *here.links.add(word) = link;
                });
                team.sync();
            }
        }
    }
}
