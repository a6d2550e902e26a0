//! A wide tree of summaries, from which any range of chunks is put together in a few steps. Nothing is subtracted, so
//! nothing outside a range touches its summary.

use super::PlanShape;
use crate::Reduction;
use crate::engine::arena::Arena;
use crate::engine::hint::keep_rolled;
use crate::engine::team::{Index, Team};

const FANOUT: usize = 8;

/// A range of up to this many nodes is folded directly, which costs less than a level's barrier.
const FOLDED: usize = 16;

/// Each level holds its nodes. All but the top also hold, for each node, the summary from the start of its group of
/// `FANOUT` through it, and from it to the group's end.
#[derive(Clone, Copy)]
pub struct Tree<S> {
    base: *mut S,
    /// Room for the lowest level's nodes; each level above has an eighth of it, and one more.
    room: usize,
    levels: u32,
    chunk: usize,
}

#[derive(Clone, Copy)]
struct Level<S> {
    nodes: *mut S,
    room: usize,
}

impl<S> Level<S> {
    #[inline(always)]
    fn prefixes(&self) -> *mut S {
        self.nodes.wrapping_add(self.room)
    }

    #[inline(always)]
    fn suffixes(&self) -> *mut S {
        self.nodes.wrapping_add(2 * self.room)
    }

    #[inline(always)]
    fn above(&self) -> Self {
        Self { nodes: self.nodes.wrapping_add(3 * self.room), room: self.room / FANOUT + 1 }
    }
}

impl<S: Copy> Tree<S> {
    #[inline(always)]
    pub fn layout(arena: &mut Arena, PlanShape { capacity, longest, chunk }: PlanShape) -> Self {
        let (mut levels, mut states) = (0, 0);
        if longest > 3 * chunk {
            let (mut room, mut spanned) = (capacity / chunk + 1, longest / chunk);
            levels = 1;
            while spanned > FOLDED {
                (levels, states, room, spanned) = (levels + 1, states + 3 * room, room / FANOUT + 1, spanned / FANOUT);
            }
            states += room;
        }
        Self { base: arena.take(states), room: capacity / chunk + 1, levels, chunk }
    }

    /// # Safety
    /// The tree has room for `rows` rows, and `lift` may be called for each.
    #[inline(always)]
    pub unsafe fn build<T, R, I: Index>(self, team: impl Team, reduction: impl Fn() -> R, rows: usize, lift: impl Fn(I) -> S)
    where
        R: Reduction<T, State = S>,
    {
        if self.levels == 0 {
            return;
        }
        let (mut level, mut count) = (Level { nodes: self.base, room: self.room }, rows / self.chunk);
        // SAFETY: a level has room for its `count`, each call writes places of its own, and syncs part the levels.
        unsafe {
            team.spread(count, |node| {
                let first = I::new(node * self.chunk);
                let rest = (1..self.chunk).map(|row| lift(first + I::new(row)));
                *level.nodes.add(node) = rest.fold(lift(first), |state, row| reduction().combine(state, row));
            });
            team.sync();
            for _ in 1..self.levels {
                team.spread(count.div_ceil(FANOUT), |group| {
                    let reduction = reduction();
                    let (first, last) = (group * FANOUT, count.min(group * FANOUT + FANOUT) - 1);
                    let (mut prefix, mut suffix) = (reduction.empty(), reduction.empty());
                    for step in 0..=last - first {
                        prefix = reduction.combine(prefix, *level.nodes.add(first + step));
                        suffix = reduction.combine(*level.nodes.add(last - step), suffix);
                        *level.prefixes().add(first + step) = prefix;
                        *level.suffixes().add(last - step) = suffix;
                    }
                    *level.above().nodes.add(group) = prefix;
                });
                team.sync();
                (level, count) = (level.above(), count.div_ceil(FANOUT));
            }
        }
    }

    /// The summary of the rows `start..end`.
    ///
    /// # Safety
    /// The tree is built over those rows, with this `lift`.
    #[inline(always)]
    pub unsafe fn range<T, R, I: Index>(self, reduction: R, start: I, end: I, lift: impl Fn(I) -> S) -> S
    where
        R: Reduction<T, State = S>,
    {
        let fold_rows = |mut state, mut row: I, end: I| {
            while row < end {
                keep_rolled();
                state = reduction.combine(state, lift(row));
                row += I::ONE;
            }
            state
        };
        let (chunk, fanout) = (I::new(self.chunk), I::new(FANOUT));
        let (mut from, mut to) = ((start + chunk - I::ONE) / chunk, end / chunk);
        let use_nodes = self.levels > 0 && from < to;
        let mut older = fold_rows(reduction.empty(), start, if use_nodes { from * chunk } else { end });
        if !use_nodes {
            return older;
        }
        let mut newer = fold_rows(reduction.empty(), to * chunk, end);
        let mut level = Level { nodes: self.base, room: self.room };
        // SAFETY: `from..to` are nodes of `level` that lie wholly in the range, and only the top lacks its scans.
        unsafe {
            for _ in 1..self.levels {
                if from >= to || from / fanout == (to - I::ONE) / fanout {
                    break;
                }
                older = reduction.combine(older, *level.suffixes().add(from.get()));
                newer = reduction.combine(*level.prefixes().add(to.get() - 1), newer);
                (from, to, level) = (from / fanout + I::ONE, (to - I::ONE) / fanout, level.above());
            }
            while from < to {
                keep_rolled();
                older = reduction.combine(older, *level.nodes.add(from.get()));
                from += I::ONE;
            }
        }
        reduction.combine(older, newer)
    }
}
