//! A tree of summaries, from which any range of chunks is put together in a few steps. Nothing is subtracted, so
//! nothing outside a range touches its summary.

use core::marker::PhantomData;

use super::PlanShape;
use crate::engine::arena::Arena;
use crate::engine::hint::keep_rolled;
use crate::engine::team::{Index, Team};

const FANOUT: usize = 4;

/// A range of up to this many nodes is folded directly, which costs less than a level's barrier.
const FOLDED: usize = 12;

/// A reduction over a tile's rows.
pub trait Summariser<I>: Copy {
    type State: Copy;

    fn empty(self) -> Self::State;

    fn combine(self, earlier: Self::State, later: Self::State) -> Self::State;

    /// `state`, followed by `count` rows from `first`.
    ///
    /// # Safety
    /// The tile holds those rows.
    unsafe fn extend(self, state: Self::State, first: I, count: I) -> Self::State;

    /// The same from nothing, for a count that is a constant.
    ///
    /// # Safety
    /// The tile holds those rows.
    unsafe fn summarise(self, first: I, count: usize) -> Self::State;
}

/// The lowest level summarises each chunk of rows, and each level above summarises `FANOUT` nodes of the one below.
#[derive(Clone, Copy)]
pub struct Tree<S> {
    lowest: Level<S>,
    levels: u32,
    chunk: usize,
}

#[derive(Clone, Copy)]
struct Level<S> {
    nodes: *mut u8,
    room: usize,
    state: PhantomData<S>,
}

impl<S> Level<S> {
    /// An odd stride keeps neighbouring threads in different banks of shared memory.
    const STRIDE: usize = {
        let unit = if align_of::<S>() > 8 { align_of::<S>() } else { 8 };
        (size_of::<S>().div_ceil(unit) | 1) * unit
    };

    #[inline(always)]
    fn at(&self, node: impl Index) -> *mut S {
        self.nodes.wrapping_add(node.get() * Self::STRIDE).cast()
    }

    #[inline(always)]
    fn above(&self) -> Self {
        Self { nodes: self.at(self.room).cast(), room: self.room / FANOUT, state: PhantomData }
    }
}

impl<S: Copy> Tree<S> {
    #[inline(always)]
    pub fn layout(arena: &mut Arena, PlanShape { capacity, longest, chunk }: PlanShape) -> Self {
        const { assert!(align_of::<S>() <= 16, "a reduction's state may be aligned to at most 16 bytes") };
        let (room, spanned) = (capacity / chunk, longest / chunk);
        let levels = if spanned <= FANOUT { 0 } else { 1 + (FANOUT * spanned / FOLDED).ilog2() / FANOUT.ilog2() };
        // Each level is a quarter of the one below, so all of them are less than half as much again.
        let nodes = arena.take(if levels == 0 { 0 } else { (room + room / 2) * Level::<S>::STRIDE });
        Self { lowest: Level { nodes, room, state: PhantomData }, levels, chunk }
    }

    /// `rows` is called only inside the team's work, so that the host can count phases without touching device memory.
    ///
    /// # Safety
    /// The tree has room for `count` rows, which the tile holds.
    #[inline(always)]
    pub unsafe fn build<I: Index, R: Summariser<I, State = S>>(self, team: impl Team, count: I, rows: impl Fn() -> R) {
        if self.levels == 0 {
            return;
        }
        let (chunk, fanout) = (I::new(self.chunk), I::new(FANOUT));
        let (mut level, mut count) = (self.lowest, count / chunk);
        // SAFETY: a level has room for its `count`, each call writes a node of its own, and syncs part the levels.
        unsafe {
            team.spread(count.get(), |node| *level.at(node) = rows().summarise(I::new(node) * chunk, self.chunk));
            team.sync();
            for _ in 1..self.levels {
                keep_rolled();
                count = count / fanout;
                team.spread(count.get(), |node| {
                    let pair = |first: usize| {
                        rows().combine(*level.at(FANOUT * node + first), *level.at(FANOUT * node + first + 1))
                    };
                    *level.above().at(node) = rows().combine(pair(0), pair(2));
                });
                team.sync();
                level = level.above();
            }
        }
    }

    /// `older`, followed by the rows `start..end`.
    ///
    /// # Safety
    /// The tree is built over those rows.
    #[inline(always)]
    pub unsafe fn extend<I: Index>(self, rows: impl Summariser<I, State = S>, mut older: S, start: I, end: I) -> S {
        let (chunk, fanout) = (I::new(self.chunk), I::new(FANOUT));
        let (mut from, mut to) = ((start + chunk - I::ONE) / chunk, end / chunk);
        let use_nodes = self.levels > 0 && from < to;
        // SAFETY: `from..to` are nodes of `level` that lie wholly in the range.
        unsafe {
            older = rows.extend(older, start, if use_nodes { from * chunk } else { end } - start);
            if !use_nodes {
                return older;
            }
            let (mut newer, mut level) = (rows.extend(rows.empty(), to * chunk, end - to * chunk), self.lowest);
            for levels_left in (0..self.levels).rev() {
                keep_rolled();
                let parents = ((from + fanout - I::ONE) / fanout, to / fanout);
                let climbs = levels_left > 0 && parents.0 < parents.1;
                let inner = if climbs { (parents.0 * fanout, parents.1 * fanout) } else { (to, to) };
                while from < inner.0 {
                    keep_rolled();
                    older = rows.combine(older, *level.at(from));
                    from += I::ONE;
                }
                while to > inner.1 {
                    keep_rolled();
                    to = to - I::ONE;
                    newer = rows.combine(*level.at(to), newer);
                }
                if !climbs {
                    break;
                }
                ((from, to), level) = (parents, level.above());
            }
            rows.combine(older, newer)
        }
    }
}
