//! What one thread does with its consecutive rows, once their windows are known.

use core::mem::MaybeUninit;

use crate::engine::frame::{Cursor, Extent, Frame, Span};
use crate::engine::hint::{keep_rolled, opaque, small};
use crate::engine::lockstep::{Admitted, Pause, Scene, crew_size, run_together};
use crate::engine::plan::{Plan, Slots};
use crate::engine::team::{Block, Index};
use crate::engine::udf::{MAX_ROWS, Start, Udf};

/// Past this, several rows' locals would not fit in registers, and lockstep would only add traffic.
const MAX_LOCKSTEP_BYTES: usize = 256;

pub(super) struct ThreadRows<'a, U: Udf, I, P: Plan<U::Params>, B> {
    pub scene: Scene<'a, U, I>,
    pub plan: P,
    pub tables: P::Tables,
    pub begin: B,
    pub first_slot: usize,
}

/// Each method needs the tile loaded, the tables built, and every span inside the tile.
impl<U: Udf, I: Index, P: Plan<U::Params>, F, B> ThreadRows<'_, U, I, P, B>
where
    F: Future<Output = U::Output>,
    B: Fn(Start<U, P>) -> F + Copy,
{
    const LOCKSTEP: bool = !U::LOOPS.is_empty() && size_of::<F>() <= MAX_LOCKSTEP_BYTES;
    const SLIDES: bool = U::SHARED > 0 && !P::SORTS;

    /// Whether a thread's rows gain from running together.
    pub const SHARES: bool = Self::LOCKSTEP || Self::SLIDES;

    /// The registers to hold a thread to, or 0. Left alone, the assembler sizes them for the rarest path, and leaves
    /// room for too few threads; given a limit that it did not need, it uses all of it.
    pub const fn registers(rows: usize) -> usize {
        match crew_size::<F>(rows) * (if Self::LOCKSTEP { size_of::<F>() } else { 0 } + 2 * size_of::<P::Totals>()) {
            100..=480 if Self::SHARES => 80,
            481..=960 if Self::SHARES => 128,
            _ => 0,
        }
    }

    #[inline(always)]
    fn future(&self) -> F {
        // SAFETY: only the drivers poll it, with this function's arguments and this plan's totals.
        (self.begin)(unsafe { Pause::start() })
    }

    /// For `U::ROWS` windows. `regular` says that they are equal and one row apart.
    #[inline(always)]
    unsafe fn totals(
        &self,
        span: impl Fn(usize) -> Span<I> + Copy,
        regular: bool,
    ) -> [MaybeUninit<P::Totals>; MAX_ROWS] {
        let mut totals = [MaybeUninit::uninit(); MAX_ROWS];
        // SAFETY: the caller's promise.
        unsafe {
            if regular {
                self.plan.slide(self.scene.tile, self.tables, span(0), U::ROWS, Slots::new(totals.as_mut_ptr().cast()));
            } else {
                // An array of its own, since indexing by a variable puts it in memory.
                let mut swept = [MaybeUninit::<P::Totals>::uninit(); MAX_ROWS / 2];
                self.plan.sweep(self.scene.tile, self.tables, span, U::ROWS, Slots::new(swept.as_mut_ptr().cast()));
                for r in 0..U::ROWS {
                    totals[r] = MaybeUninit::new(swept[r].assume_init());
                }
            }
        }
        totals
    }

    /// Shares the plan's work between `U::ROWS` rows, and then runs them one by one.
    #[inline(always)]
    pub unsafe fn run_in_turn(
        &self,
        span: impl Fn(usize) -> Span<I> + Copy,
        regular: bool,
        observations: impl Fn(usize) -> I,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            if const { Self::SLIDES } {
                let totals = self.totals(span, regular);
                for r in 0..U::ROWS {
                    let row =
                        Admitted { span: span(r), observations: observations(r), totals: totals[r].assume_init() };
                    self.scene.run_alone(|| self.future(), row, self.first_slot + r);
                }
            } else {
                self.run_apart(span, U::ROWS);
            }
        }
    }

    /// Shares nothing but the tables. It makes the least code.
    #[inline(always)]
    pub unsafe fn run_apart(&self, span: impl Fn(usize) -> Span<I> + Copy, rows: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            for r in 0..opaque(rows) {
                keep_rolled();
                if const { U::SHARED == 0 } {
                    self.scene.run_as_written(span(r), self.first_slot + r);
                } else {
                    let mut totals = MaybeUninit::uninit();
                    self.plan.slide(self.scene.tile, self.tables, span(r), 1, Slots::new(totals.as_mut_ptr()));
                    self.scene.run_alone(
                        || self.future(),
                        self.scene.count(span(r), totals.assume_init()),
                        self.first_slot + r,
                    );
                }
            }
        }
    }
}

impl<U: Udf, P: Plan<U::Params>, F, B> ThreadRows<'_, U, u32, P, B>
where
    F: Future<Output = U::Output>,
    B: Fn(Start<U, P>) -> F + Copy,
{
    /// Runs `U::ROWS` rows with any windows.
    #[inline(always)]
    pub unsafe fn run<const NULLS: bool>(&self, block: impl Block, span: impl Fn(usize) -> Span<u32> + Copy) {
        let regular = Self::SLIDES && block.agree(are_regular(span, U::ROWS));
        // SAFETY: the caller's promise.
        unsafe {
            let observations = |r: usize| self.scene.tile.observations(span(r).start, span(r).end);
            self.run_crew::<false, NULLS>(block, span, regular, observations, self.first_slot);
        }
    }

    /// Runs `rows` rows whose windows are equal and one row apart.
    #[inline(always)]
    pub unsafe fn run_fixed<const NULLS: bool>(&self, block: impl Block, first: Span<u32>, rows: usize) {
        let (tile, size) = (self.scene.tile, crew_size::<F>(rows));
        let mut done = 0;
        // SAFETY: the caller's promise.
        unsafe {
            loop {
                keep_rolled();
                let start = small(first.start + done as u32);
                let first = Span { start, end: start + small(first.size()), row: first.row + done as u32 };
                let (count, gone, come) = (
                    tile.observations(first.start, first.end),
                    tile.observed_word(first.start),
                    tile.observed_word(first.end),
                );
                let among = |word: u32, r: usize| (word & ((1 << r) - 1)).count_ones();
                let observations = |r: usize| count + among(come, r) - among(gone, r);
                self.run_crew::<true, NULLS>(block, |r| first.shifted(r), true, observations, self.first_slot + done);
                done = if size == rows { size } else { opaque(done + size) };
                if done >= rows {
                    break;
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn run_crew<const FIXED: bool, const NULLS: bool>(
        &self,
        block: impl Block,
        span: impl Fn(usize) -> Span<u32> + Copy,
        regular: bool,
        observations: impl Fn(usize) -> u32,
        first_slot: usize,
    ) {
        // SAFETY: the caller's promise. A function with a plan has crews of `U::ROWS`; one without has no totals.
        unsafe {
            if const { Self::LOCKSTEP } {
                let totals = self.totals(span, regular);
                let row = |r: usize| Admitted {
                    span: span(r),
                    observations: observations(r),
                    totals: totals[r].assume_init(),
                };
                run_together::<U, _, F, FIXED, NULLS>(block, &self.scene, || self.future(), row, first_slot);
            } else {
                self.run_in_turn(span, regular, observations);
            }
        }
    }
}

/// Finds the windows of a thread's `count` rows, and tells whether the extent holds them all.
#[inline(always)]
pub(super) unsafe fn find_windows<I: Index>(
    frame: &Frame,
    extent: Extent<I>,
    count: usize,
    row: impl Fn(usize) -> I,
    record: impl Fn(usize, Span<I>),
) -> bool {
    let (mut cursor, mut all_whole) = (Cursor::new(frame, extent), true);
    let mut keep = |r: usize, (span, whole): (Span<I>, bool)| {
        record(r, span);
        all_whole &= whole;
    };
    // SAFETY: the caller's rows are in the extent.
    unsafe {
        // Offsets are so cheap that the choice between kinds of edge would cost more.
        if let Some(offsets) = frame.offsets() {
            for r in 0..opaque(count) {
                keep_rolled();
                keep(r, cursor.window_at_offsets(row(r), offsets));
            }
        } else {
            for r in 0..opaque(count) {
                keep_rolled();
                keep(r, cursor.window(row(r)));
            }
        }
    }
    all_whole
}

/// Whether the windows are equal and one row apart.
#[inline(always)]
pub(super) fn are_regular<I: Index>(span: impl Fn(usize) -> Span<I>, count: usize) -> bool {
    let mut regular = true;
    for r in 1..count {
        let expected = span(0).shifted(r);
        regular &= (span(r).start == expected.start) & (span(r).end == expected.end);
    }
    regular
}
