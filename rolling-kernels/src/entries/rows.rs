//! How one GPU thread computes its consecutive rows, once their windows are known: it summarises the windows, and then
//! runs the function for each row, as a crew where it can.

use core::mem::MaybeUninit;

use super::membership::Membership;
use super::{Form, MAX_THREAD_ROWS};
use crate::frame::Span;
use crate::hint::{keep_rolled, opaque, small, varying};
use crate::lockstep::{Admitted, Pause, Scene, ThreadCrew};
use crate::tables::{Folds, Plan, State, Summaries};
use crate::team::{Block, Index};
use crate::udf::{Start, Udf};
use rolling_core::internal::low_bits;

/// If a crew's edges move further than this, it is quicker for each row to ask the tree than to follow them.
const MAX_SWEPT: usize = 64;

/// A shorter window than this has too little to share.
const MIN_SHARED: u32 = 3;

pub(super) struct ThreadRows<'a, U: Udf, I, P: Plan<U::Params>, B> {
    pub scene: Scene<'a, U, I>,
    pub summaries: Summaries<'a, U::Params, I, P>,
    pub begin: B,
    /// See `Variant::is_alone`.
    pub is_alone: bool,
}

/// # Safety
/// Every unsafe method needs the tile to be loaded, the tables to be built, every span to be inside the tile, and the
/// slots to exist and be this thread's alone.
impl<U: Udf, I: Index, P: Plan<U::Params>, F, B> ThreadRows<'_, U, I, P, B>
where
    F: Future<Output = U::Output>,
    B: Fn(Start<U, P>) -> F + Copy,
{
    #[inline(always)]
    fn future(&self) -> F {
        // SAFETY: only the drivers poll it, with this function's arguments and this plan's totals.
        (self.begin)(unsafe { Pause::start() })
    }

    /// Runs one row, which shares nothing with its neighbours but the tables.
    #[inline(always)]
    pub unsafe fn run_one(&self, span: Span<I>, slot: usize) {
        // SAFETY: the tables are built over the loaded tile, which holds the span, and the slot is this thread's.
        unsafe {
            if const { U::TABLES == 0 } {
                self.scene.run_as_written(span, slot);
            } else {
                let core = self.summaries.core(span);
                let totals = self.summaries.totals(self.summaries.of(core.start, core.end), span);
                self.scene.run_alone(|| self.future(), self.scene.count(span, totals), slot);
            }
        }
    }

    /// Runs `Form::SUMMARISED` rows with any windows. Nearby windows are summarised together, unless the function has a
    /// loop: the loop then takes far longer than asking the tree for each row.
    #[inline(always)]
    pub unsafe fn run_summarised(&self, span: impl Fn(usize) -> Span<I>, first_slot: usize) {
        let (size, mut can_sweep) = (Form::<U, P, F>::SUMMARISED, Form::<U, P, F>::FOLDS);
        let core = |r: usize| self.summaries.core(span(r));
        for r in 1..size {
            can_sweep &= overlaps(core(0), core(r - 1), core(r)) & is_near(core(0), core(r));
        }
        let mut states = [MaybeUninit::<State<U::Params, P>>::uninit(); MAX_THREAD_ROWS];
        // SAFETY: the tables are built over the tile, which holds the spans, and the slots are this thread's. The sweep
        // runs only on windows that suit it, and fills the states before they are read.
        unsafe {
            // The two paths round floats differently, so each thread chooses by its own windows, without
            // `Block::agree`.
            if const { !Form::<U, P, F>::FOLDS || !U::LOOPS.is_empty() } || !can_sweep {
                for r in 0..opaque(size) {
                    keep_rolled();
                    self.run_one(span(r), first_slot + r);
                }
                return;
            }
            self.summaries.sweep(core, size, states.as_mut_ptr().cast());
            for r in 0..size {
                let row = self.scene.count(span(r), self.summaries.totals(states[r].assume_init(), span(r)));
                self.scene.run_alone(|| self.future(), row, first_slot + r);
            }
        }
    }
}

/// # Safety
/// Every method needs the tile to be loaded, the tables to be built, every span to be inside the tile, and the slots to
/// exist and be this thread's alone.
impl<U: Udf, P: Plan<U::Params>, F, B> ThreadRows<'_, U, u32, P, B>
where
    F: Future<Output = U::Output>,
    B: Fn(Start<U, P>) -> F + Copy,
{
    /// Given as many rows as a crew has, runs those whose windows overlap. It returns a bit for each row that is still
    /// to be run.
    #[inline(always)]
    pub unsafe fn run_overlapping(
        &self,
        block: impl Block,
        span: impl Fn(usize) -> Span<u32>,
        first_slot: usize,
    ) -> u32 {
        let (size, folds) = const { (Form::<U, P, F>::crews(false, true).size, Form::<U, P, F>::FOLDS) };
        if span(0).size() < MIN_SHARED {
            return (1 << size) - 1;
        }
        let core = |span| self.summaries.core(span);
        let may_join = |first, last, next| {
            // A window's core may be empty, and still the window is in a crew of its own.
            let cores_follow = const { !P::Folds::HAS_MARGINS } || follows(core(first), core(last), core(next));
            overlaps(first, last, next) & cores_follow & (!folds | is_near(first, next))
        };
        let mut states = [MaybeUninit::<State<U::Params, P>>::uninit(); MAX_THREAD_ROWS];
        // SAFETY: the tables are built over the tile, which holds the spans, and the slots are this thread's. The sweep
        // fills the states, unless the plan has no reductions, and then they have no size.
        unsafe {
            let mut membership = Membership::new(size, |r| self.scene.count(span(r), ()));
            if !block.agree(membership.is_whole(self.scene.min_periods, may_join)) {
                membership.choose(self.scene.min_periods, may_join);
            }
            if membership.members != 0 {
                if folds {
                    self.summaries.sweep(|r| core(membership.rows[r].span), size, states.as_mut_ptr().cast());
                }
                let row = |r: usize| {
                    let Admitted { span, observations, .. } = membership.rows[r];
                    Admitted { span, observations, totals: self.summaries.totals(states[r].assume_init(), span) }
                };
                if const { Form::<U, P, F>::LOCKSTEP } && (const { !Form::<U, P, F>::MAY_RUN_ALONE } || !self.is_alone)
                {
                    ThreadCrew::<U, P, F, false, true, false>::run(
                        block,
                        &self.scene,
                        || self.future(),
                        row,
                        first_slot,
                    );
                } else {
                    let scene = Scene { min_periods: 0, ..self.scene };
                    for r in 0..size {
                        scene.run_alone(|| self.future(), row(r), first_slot + r);
                    }
                }
            }
            membership.clear_uncalled(self.scene.results, first_slot);
            membership.called & !membership.members
        }
    }

    /// Runs a crew whose windows are equal and one row apart.
    #[inline(always)]
    unsafe fn run_regular<const NULLS: bool>(
        &self,
        block: impl Block,
        row: impl Fn(usize) -> Admitted<u32, P::Totals>,
        first_slot: usize,
    ) {
        let (size, scene, begin) = (const { Form::<U, P, F>::crews(true, NULLS).size }, &self.scene, || self.future());
        // SAFETY: the tile is loaded and holds every row's span, and the crew's slots are this thread's.
        unsafe {
            if const { !Form::<U, P, F>::LOCKSTEP } || const { Form::<U, P, F>::MAY_RUN_ALONE } && self.is_alone {
                for r in 0..size {
                    scene.run_alone(begin, row(r), first_slot + r);
                }
                return;
            }
            let (mut membership, may_join) = (Membership::new(size, &row), |_, _, _| true);
            if const { !NULLS } || block.agree(membership.is_whole(scene.min_periods, may_join)) {
                return ThreadCrew::<U, P, F, true, NULLS, true>::run(block, scene, begin, row, first_slot);
            }
            membership.choose(scene.min_periods, may_join);
            if membership.members != 0 {
                ThreadCrew::<U, P, F, true, NULLS, false>::run(block, scene, begin, |r| membership.rows[r], first_slot);
            }
            membership.clear_uncalled(scene.results, first_slot);
        }
    }

    /// Runs `rows` rows whose windows are equal, one row apart and not empty. The last crew goes first, so that each
    /// can hand the next the summary of the rows that they have in common. `rows` must be a whole number of crews.
    #[inline(always)]
    pub unsafe fn run_fixed<const NULLS: bool>(
        &self,
        block: impl Block,
        first: Span<u32>,
        rows: u32,
        first_slot: usize,
    ) {
        let crews = const { Form::<U, P, F>::crews(true, NULLS) };
        let (tile, size, len) = (self.scene.tile, crews.size, small(first.size()).max(1));
        let (mut skipped, mut later) = (if crews.most == 1 { 0 } else { rows - size as u32 }, None);
        // SAFETY: the tables are built over the tile, which holds the windows, and the slots are this thread's.
        // `abreast` or `slide` fills the states, unless the plan has no reductions, and then they have no size.
        unsafe {
            // Only the first window is counted. The others' counts follow from the bits of the rows that leave and
            // join.
            let (count, gone, come) = (
                tile.observations(first.start, first.end),
                tile.observed_word(first.start),
                tile.observed_word(first.end),
            );
            let changes = come & 0xffff | !gone << 16;
            let after = |rows: u32| count + (changes & (low_bits(rows) * 0x1_0001)).count_ones() - rows;
            loop {
                keep_rolled();
                let start = small(first.start + skipped);
                let crew = Span { start, end: start + len, row: first.row + skipped };
                let mut states = [MaybeUninit::<State<U::Params, P>>::uninit(); MAX_THREAD_ROWS];
                if const { Form::<U, P, F>::FOLDS } {
                    // Hiding the length keeps the optimiser from making a copy of the loop for each case.
                    let (first, crew) = (self.summaries.core(first), self.summaries.core(crew));
                    let len = varying(if const { P::Folds::HAS_MARGINS } { crew.size() } else { len });
                    if len < size as u32 {
                        self.summaries.abreast(crew, size, states.as_mut_ptr().cast());
                    } else {
                        let split = if len >= rows { first.end } else { crew.end } - 1;
                        let older = self.summaries.slide(crew, size, small(split), later, states.as_mut_ptr().cast());
                        later = (len >= rows).then_some(older);
                    }
                }
                let row = |r: usize| Admitted {
                    span: crew.shifted(r),
                    observations: if NULLS { after(skipped + r as u32) } else { len },
                    totals: self.summaries.totals(states[r].assume_init(), crew.shifted(r)),
                };
                self.run_regular::<NULLS>(block, row, first_slot + skipped as usize);
                if skipped == 0 {
                    break;
                }
                skipped -= size as u32;
            }
        }
    }
}

/// Whether `next` starts inside the first window, and neither of its edges is behind the last one's.
#[inline(always)]
fn overlaps<I: Index>(first: Span<I>, last: Span<I>, next: Span<I>) -> bool {
    (last.start <= next.start) & (next.start < first.end) & (last.end <= next.end)
}

/// Like `overlaps`, but `next` may also start at the end of the first window.
#[inline(always)]
fn follows<I: Index>(first: Span<I>, last: Span<I>, next: Span<I>) -> bool {
    overlaps(Span { end: first.end + I::ONE, ..first }, last, next)
}

#[inline(always)]
fn is_near<I: Index>(first: Span<I>, next: Span<I>) -> bool {
    (next.start <= first.start + I::new(MAX_SWEPT)) & (next.end <= first.end + I::new(MAX_SWEPT))
}
