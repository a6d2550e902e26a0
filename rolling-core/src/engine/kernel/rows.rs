//! What one thread does with its consecutive rows, once their windows are known.

use core::mem::MaybeUninit;

use crate::engine::frame::Span;
use crate::engine::hint::{keep_rolled, opaque};
use crate::engine::lockstep::{Pause, Scene, run_together};
use crate::engine::plan::{Plan, Slots};
use crate::engine::team::{Block, Index};
use crate::engine::udf::{MAX_ROWS, Start, Udf};

/// Past this, several rows' locals would not fit in registers, and lockstep would only add traffic.
const MAX_LOCKSTEP_BYTES: usize = 320;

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

    /// Whether a thread's rows gain from running together.
    pub const SHARES: bool = Self::LOCKSTEP || U::SHARED > 0 && !P::SORTS;

    #[inline(always)]
    fn future(&self) -> F {
        // SAFETY: only the drivers poll it, with this function's arguments and this plan's totals.
        (self.begin)(unsafe { Pause::start() })
    }

    /// `regular` says that the windows are equal and one row apart.
    #[inline(always)]
    unsafe fn totals(&self, span: impl Fn(usize) -> Span<I> + Copy, regular: bool) -> [MaybeUninit<P::Totals>; MAX_ROWS] {
        let mut totals = [MaybeUninit::uninit(); MAX_ROWS];
        // SAFETY: the caller's promise.
        unsafe {
            if regular {
                self.plan.slide(self.scene.tile, self.tables, span(0), U::ROWS, Slots::new(totals.as_mut_ptr().cast()));
            } else {
                // An array of its own, since indexing by a variable puts it in memory.
                let mut swept = [MaybeUninit::<P::Totals>::uninit(); MAX_ROWS];
                self.plan.sweep(self.scene.tile, self.tables, span, U::ROWS, Slots::new(swept.as_mut_ptr().cast()));
                for r in 0..U::ROWS {
                    totals[r] = MaybeUninit::new(swept[r].assume_init());
                }
            }
        }
        totals
    }

    /// Shares the plan's work between the rows, and then runs them one by one.
    #[inline(always)]
    pub unsafe fn run_in_turn(&self, span: impl Fn(usize) -> Span<I> + Copy, regular: bool) {
        // SAFETY: the caller's promise.
        unsafe {
            if const { U::SHARED > 0 && !P::SORTS } {
                let totals = self.totals(span, regular);
                for r in 0..U::ROWS {
                    self.scene.run_alone(|| self.future(), span(r), totals[r].assume_init(), self.first_slot + r);
                }
            } else {
                self.run_apart(span);
            }
        }
    }

    /// Shares nothing but the tables. It makes the least code.
    #[inline(always)]
    pub unsafe fn run_apart(&self, span: impl Fn(usize) -> Span<I> + Copy) {
        // SAFETY: the caller's promise.
        unsafe {
            for r in 0..opaque(U::ROWS) {
                keep_rolled();
                if const { U::SHARED == 0 } {
                    self.scene.run_as_written(span(r), self.first_slot + r);
                } else {
                    let mut totals = MaybeUninit::uninit();
                    self.plan.slide(self.scene.tile, self.tables, span(r), 1, Slots::new(totals.as_mut_ptr()));
                    self.scene.run_alone(|| self.future(), span(r), totals.assume_init(), self.first_slot + r);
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
    /// Shares all that can be shared.
    #[inline(always)]
    pub unsafe fn run(&self, block: impl Block, span: impl Fn(usize) -> Span<u32> + Copy, regular: bool, may_scatter: bool) {
        // SAFETY: the caller's promise.
        unsafe {
            if const { Self::LOCKSTEP } {
                let totals = self.totals(span, regular);
                let row = |r: usize| (span(r), totals[r].assume_init());
                run_together(block, &self.scene, || self.future(), row, self.first_slot, may_scatter);
            } else {
                self.run_in_turn(span, regular);
            }
        }
    }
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
