//! A tree of summaries, from which the summary of any range of a tile's rows is combined in a few steps. Nothing is
//! ever subtracted, so a value outside a range, such as a NaN, cannot affect its summary.

use core::marker::PhantomData;

use super::PlanShape;
use crate::arena::Arena;
use crate::hint::keep_rolled;
use crate::team::{Index, Team};

const FANOUT: usize = 4;

/// Up to this many nodes are combined one by one, which costs less than the sync that another level would need.
const FOLDED: usize = 12;

/// Windows up to this long get no tree: the scans in `summaries` already share enough of their work.
pub const UNSUMMARISED: usize = 44;

/// A reduction over a tile's rows.
///
/// # Safety
/// Every unsafe method needs the tile to hold the rows in question, and any tables of their values to be built.
pub trait Summariser<I>: Copy {
    type State: Copy;

    fn empty(self) -> Self::State;

    fn combine(self, earlier: Self::State, later: Self::State) -> Self::State;

    /// The summary of a leaf's `count` rows from `first`. The loop may be unrolled, so `count` should be a constant.
    ///
    /// # Safety
    /// The trait's terms hold.
    unsafe fn leaf(self, first: I, count: usize) -> Self::State;

    /// `state`, followed by the rows `start..end`.
    ///
    /// # Safety
    /// The trait's terms hold.
    unsafe fn append(self, state: Self::State, start: I, end: I) -> Self::State;
}

/// The lowest level summarises each leaf of rows, and each level above summarises `FANOUT` nodes of the one below.
#[derive(Clone, Copy)]
pub struct Tree<S> {
    lowest: Level<S>,
    levels: u32,
    leaf: usize,
    first_leaf: usize,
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
    pub fn layout(arena: &mut Arena, PlanShape { capacity, usual, leaf, first_leaf, .. }: PlanShape) -> Self {
        const { assert!(align_of::<S>() <= 16, "a reduction's state may be aligned to at most 16 bytes") };
        let (room, spanned) = (capacity / leaf, usual / leaf);
        let levels =
            if usual <= UNSUMMARISED { 0 } else { 1 + (FANOUT * spanned / FOLDED).max(1).ilog2() / FANOUT.ilog2() };
        // Each level is a quarter of the one below, so those above the lowest add less than 3/8 of its size.
        let nodes = arena.take(if levels == 0 { 0 } else { (room + 3 * room / 8) * Level::<S>::STRIDE });
        Self { lowest: Level { nodes, room, state: PhantomData }, levels, leaf, first_leaf }
    }

    /// # Safety
    /// The tree has room for `count` rows and is this team's alone, and `rows` can summarise all of those rows.
    #[inline(always)]
    pub unsafe fn build<I: Index, R: Summariser<I, State = S>>(self, team: impl Team, count: I, rows: impl Fn() -> R) {
        if self.levels == 0 {
            return;
        }
        let (mut level, mut count, fanout) = (self.lowest, self.leaves_before(count), I::new(FANOUT));
        // SAFETY: a level has room for its `count`, each call writes a node of its own, and syncs separate the levels.
        unsafe {
            team.spread(count.get(), |node| *level.at(node) = rows().leaf(self.start_of(I::new(node)), self.leaf));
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

    #[inline(always)]
    fn start_of<I: Index>(self, leaf: I) -> I {
        I::new(self.first_leaf) + leaf * I::new(self.leaf)
    }

    #[inline(always)]
    fn leaves_before<I: Index>(self, row: I) -> I {
        (row.max(I::new(self.first_leaf)) - I::new(self.first_leaf)) / I::new(self.leaf)
    }

    /// `first_rows` summarises the rows from `start` up to the one that it is given.
    ///
    /// # Safety
    /// The tree is built over the rows `start..end`.
    #[inline(always)]
    pub unsafe fn summarise<I: Index>(
        self,
        rows: impl Summariser<I, State = S>,
        start: I,
        end: I,
        first_rows: impl FnOnce(I) -> S,
    ) -> S {
        let (mut from, mut to) = (self.leaves_before(start + I::new(self.leaf - 1)), self.leaves_before(end));
        let (use_nodes, fanout) = (self.levels > 0 && from < to, I::new(FANOUT));
        // SAFETY: `from..to` are nodes of `level` that lie wholly in the range.
        unsafe {
            let mut older = first_rows(if use_nodes { self.start_of(from) } else { end });
            if !use_nodes {
                return older;
            }
            let (mut newer, mut level) = (rows.append(rows.empty(), self.start_of(to), end), self.lowest);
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
