//! The two tasks that build a [`GroupStarts`]: one marks the first row of each group, and the other links each word of
//! those marks to the nearest marks outside it.

use super::{Findings, KeyColumn, Task};
use crate::arena::Arena;
use crate::frame::{GroupLink, GroupStarts};
use crate::team::Team;
use rolling_core::ElementType;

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
}

impl MarkStarts {
    pub const RISES: usize = 0;
    pub const FALLS: usize = 1;
}

impl Task for MarkStarts {
    const NAME: &'static str = "mark_starts";

    fn threads(&self) -> usize {
        8 * self.tables.words(0)
    }

    #[inline(always)]
    unsafe fn run(&self, team: impl Team, findings: Findings) {
        let rows = self.tables.rows;
        // SAFETY: only rows of the column are read, and each call writes a byte of its own.
        unsafe {
            let bytes = self.tables.level(0).words.cast::<u8>();
            team.spread(8 * self.tables.words(0), |byte| {
                let first = 8 * byte;
                let (starts, rises, falls) = match self.keys.element {
                    // The commonest keys get a loop with no test of their type, so that its loads can overlap.
                    ElementType::I64 if self.keys.validity.bytes.is_null() => {
                        changes(first, rows, |row| *self.keys.values.cast::<i64>().add(row))
                    }
                    ElementType::I32 if self.keys.validity.bytes.is_null() => {
                        changes(first, rows, |row| *self.keys.values.cast::<i32>().add(row))
                    }
                    _ => changes(first, rows, |row| self.keys.key(row)),
                };
                *bytes.add(byte) = starts | u8::from(first == 0) | if rows / 8 == byte { 1 << (rows % 8) } else { 0 };
                findings.offer(Self::RISES, rises.into());
                findings.offer(Self::FALLS, falls.into());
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
