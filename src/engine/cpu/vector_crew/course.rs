//! Works out a vector crew's *course* through a loop: which rows of the tile each lane wants, and which of the two
//! walks suits that. None of this depends on the function, so it is compiled once.

use std::mem::MaybeUninit;
use std::ops::Range;

use rolling_kernels::vectors::with_widest;
use rolling_kernels::{AnyTile, Span};

use super::LANES;
use crate::engine::cpu::spans::Spans;

/// A value for each lane. All are 64 bits wide, so that they share one vector shape.
type Each = [usize; LANES];

/// Each lane's window, in the tile's row numbers.
#[repr(align(64))]
pub struct Rows {
    pub start: Each,
    pub end: Each,
    pub row: Each,
    pub observations: Each,
}

impl Rows {
    /// # Safety
    /// The tile is loaded, and holds the first `LANES` spans.
    #[inline(never)]
    pub unsafe fn fill<'a>(room: &'a mut MaybeUninit<Self>, spans: Spans, tile: &AnyTile<usize>) -> &'a Self {
        let this = room.as_mut_ptr();
        with_widest(
            #[inline(always)]
            // SAFETY: every lane of every field is written, and the tile holds the spans.
            move || unsafe {
                // Copies of its own show the optimiser that the stores change neither.
                let (this, spans) = (this, spans);
                let set = |lane: usize, span: Span<usize>| {
                    ((*this).start[lane], (*this).end[lane], (*this).row[lane]) = (span.start, span.end, span.row);
                    (*this).observations[lane] = span.size();
                };
                match spans {
                    Spans::Regular(first) => (0..LANES).for_each(|lane| set(lane, first.shifted(lane))),
                    Spans::Listed(spans) => (0..LANES).for_each(|lane| set(lane, spans[..LANES][lane])),
                }
                for lane in 0..if tile.has_nulls() { LANES } else { 0 } {
                    (*this).observations[lane] = tile.observations((*this).start[lane], (*this).end[lane]);
                }
                &*this
            },
        )
    }
}

/// Where each lane is in the function.
#[derive(Clone)]
#[repr(align(64))]
pub struct Progress {
    /// Its pause.
    pub at: Each,
    /// The rows of its own window that its loop covers.
    pub from: Each,
    pub to: Each,
}

impl Default for Progress {
    #[inline(always)]
    fn default() -> Self {
        Self { at: [0; LANES], from: [0; LANES], to: [0; LANES] }
    }
}

pub enum Course {
    /// Every loop covers the same rows of its own window. With `is_whole`, every lane has entered it.
    Abreast {
        from: usize,
        to: usize,
        is_whole: bool,
    },
    Staggered,
}

/// The rows of the tile that each lane wants, for a walk in which all lanes meet the same value.
#[repr(align(64))]
pub struct Stagger {
    /// The first row that each lane wants, in the walk's direction.
    pub firsts: Each,
    /// 0 for a lane that is not walking.
    pub lengths: Each,
    /// The rows that any lane wants, and those that all do.
    pub any: Range<usize>,
    pub all: Range<usize>,
}

impl Progress {
    /// The usual case, which is worth finding without a call: all lanes have entered, for the same rows.
    #[inline(always)]
    pub fn is_in_step(&self, entered: u32) -> bool {
        let Self { at, from, to } = self;
        (0..LANES).fold(0, |odd, lane| odd | at[lane] ^ entered as usize | from[lane] ^ from[0] | to[lane] ^ to[0]) == 0
    }

    /// How the lanes that are at `entered` can walk, or `None` if there are none.
    #[inline(never)]
    pub fn course(self, entered: u32, may_go_abreast: bool) -> Option<Course> {
        with_widest(
            #[inline(always)]
            || {
                let Self { at, from, to } = &self;
                let leader = at.iter().position(|&at| at == entered as usize)?;
                let mut differences = 0;
                for lane in 0..LANES {
                    let has_entered = at[lane] == entered as usize;
                    differences |= if has_entered { from[lane] ^ from[leader] | to[lane] ^ to[leader] } else { 0 };
                }
                let abreast = Course::Abreast { from: from[leader], to: to[leader], is_whole: false };
                Some(if may_go_abreast && differences == 0 { abreast } else { Course::Staggered })
            },
        )
    }

    /// For the lanes that are at `walking`, whose windows have these `starts`.
    #[inline(never)]
    pub fn stagger(self, starts: &Each, walking: u32, reversed: bool) -> Stagger {
        with_widest(
            #[inline(always)]
            || {
                let (mut firsts, mut lengths) = ([0; LANES], [0; LANES]);
                let (mut any, mut all) = (Range { start: usize::MAX, end: 0 }, 0..usize::MAX);
                for lane in 0..LANES {
                    let (from, to) = (starts[lane] + self.from[lane], starts[lane] + self.to[lane]);
                    let is_walking = self.at[lane] == walking as usize;
                    firsts[lane] = if reversed { to.wrapping_sub(1) } else { from };
                    lengths[lane] = if is_walking { to - from } else { 0 };
                    any = if is_walking { any.start.min(from)..any.end.max(to) } else { any };
                    all = all.start.max(from)..all.end.min(if is_walking { to } else { 0 });
                }
                Stagger { firsts, lengths, any, all }
            },
        )
    }
}

/// Whether any lane is at this pause.
#[inline(always)]
pub fn any_at(at: Each, pause: u32) -> bool {
    at.iter().fold(false, |any, &at| any | (at == pause as usize))
}
