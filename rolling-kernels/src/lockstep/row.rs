//! One row's call of a lowered function: the state that a driver keeps for it, and the steps that move it along. The
//! simplest driver, which runs a row on its own, is here too.

use core::mem::MaybeUninit;

use super::{Crew, DONE, Given, Outcome, START, Step, drive, entered, resume};
use crate::frame::Span;
use crate::hint::opaque;
use crate::results::Results;
use crate::team::Index;
use crate::tile::Tile;
use crate::udf::{Args, Items, Udf};

/// What all the rows of a tile have in common: the tile, the buffer for results, and `min_periods`.
pub struct Scene<'a, U: Udf, I> {
    pub tile: &'a Tile<U::Params, I>,
    pub results: Results<U::Output>,
    pub min_periods: usize,
}

impl<'a, U: Udf> Scene<'a, U, u32> {
    /// For a GPU block. Its tile has fewer than 2^16 rows, so `min_periods` is capped there and compared in 32 bits.
    #[inline(always)]
    pub fn in_block(tile: &'a Tile<U::Params, u32>, results: Results<U::Output>, min_periods: usize) -> Self {
        Self { tile, results, min_periods: opaque(min_periods.min(1 << 16)) }
    }
}

/// A *slot* is a row's place in `results`.
impl<U: Udf, I: Index> Scene<'_, U, I> {
    /// Counts a window's observations: the rows that are valid in every window parameter.
    ///
    /// # Safety
    /// The tile is loaded, and holds the span.
    #[inline(always)]
    pub unsafe fn count<T>(&self, span: Span<I>, totals: T) -> Admitted<I, T> {
        // SAFETY: the tile is loaded, and holds the span's rows.
        Admitted { span, observations: unsafe { self.tile.observations(span.start, span.end) }, totals }
    }

    /// # Safety
    /// The tile is loaded and holds the span, which has that many observations.
    #[inline(always)]
    pub unsafe fn given<T>(&self, span: Span<I>, observations: I, totals: T) -> Given<Args<U>, T> {
        // SAFETY: the tile is loaded, and holds the span's window and its row.
        Given { args: unsafe { self.tile.args(span, observations) }, totals, observations: observations.get() }
    }

    /// Computes one row with the function as written.
    ///
    /// # Safety
    /// The tile is loaded and holds the span, and the slot exists and is this thread's alone.
    #[inline(always)]
    pub unsafe fn run_as_written(&self, span: Span<I>, slot: usize) {
        // SAFETY: the tile is loaded and holds the span, and no other thread touches the slot.
        unsafe {
            let count = self.count(span, ()).observations;
            self.results
                .put(slot, (count.get() >= self.min_periods).then(|| U::as_written(self.tile.args(span, count))));
        }
    }

    /// Computes one row with the lowered function, on its own.
    ///
    /// # Safety
    /// The tile is loaded and holds the row's span, and the slot exists and is this thread's alone. `begin` makes the
    /// lowered future of `U`, for the plan that the row's totals are from.
    #[inline(always)]
    pub unsafe fn run_alone<T: Copy, F>(&self, begin: impl Fn() -> F, row: Admitted<I, T>, slot: usize)
    where
        F: Future<Output = U::Output>,
    {
        // SAFETY: the tile holds the span, the future is `U`'s for these totals, and no other thread touches the slot.
        unsafe {
            if row.observations.get() < self.min_periods {
                return self.results.put(slot, None);
            }
            self.results.put(slot, Some(self.call_alone(begin, row)));
        }
    }

    /// `run_alone`, for a row that has enough observations. It gives the result instead of storing it.
    ///
    /// # Safety
    /// As for `run_alone`.
    #[inline(always)]
    pub unsafe fn call_alone<T: Copy, F>(&self, begin: impl Fn() -> F, row: Admitted<I, T>) -> U::Output
    where
        F: Future<Output = U::Output>,
    {
        let mut future = MaybeUninit::uninit();
        let mut lone = LoneRow { scene: self, row: Row::new(row), future: future.as_mut_ptr(), begin };
        // SAFETY: the row is new, and its future never moves. Once it is done, it has a result.
        unsafe {
            drive::<U, _>(&mut lone);
            lone.row.take_result()
        }
    }
}

/// A crew of one.
struct LoneRow<'a, U: Udf, I, T, F, B> {
    scene: &'a Scene<'a, U, I>,
    row: Row<I, T, U::Output>,
    future: *mut F,
    begin: B,
}

impl<U: Udf, I: Index, T: Copy, F: Future<Output = U::Output>, B: Fn() -> F> Crew for LoneRow<'_, U, I, T, F, B> {
    #[inline(always)]
    unsafe fn start(&mut self) {
        // SAFETY: the row is new, and this is its future's place.
        unsafe { self.row.start(self.scene, self.future, &self.begin) }
    }

    #[inline(always)]
    unsafe fn run_loop<const WALKING: u32, const LEFT: u32>(&mut self, reversed: bool) {
        let Self { scene, ref mut row, future, .. } = *self;
        if !row.enter(WALKING) {
            return;
        }
        let (from, to, mut index) = (row.from, row.to, I::ZERO);
        // SAFETY: a loop covers a part of its row's window, and the row is fed only while it is walking.
        unsafe {
            while index < to - from && row.at == WALKING {
                let position = if reversed { to - I::ONE - index } else { from + index };
                let observed = scene.tile.is_observed(position);
                let value = Value { position, observed, items: scene.tile.items(position, observed) };
                row.feed::<WALKING, U, F>(scene, future, value, index);
                index += I::ONE;
            }
            row.leave::<WALKING, LEFT, U, F>(scene, future);
        }
    }

    #[inline(always)]
    fn is_done(&self) -> bool {
        self.row.at == DONE
    }
}

/// A row that is ready to be run: its window, the observations in that, and the plan's results for it.
#[derive(Clone, Copy)]
pub struct Admitted<I, T> {
    pub span: Span<I>,
    pub observations: I,
    pub totals: T,
}

/// A row of the tile, loaded once for all the loops that want it.
#[derive(Clone, Copy)]
pub(super) struct Value<I, V> {
    pub position: I,
    pub observed: bool,
    pub items: V,
}

/// The driver's state for a row. The future is stored apart, so that if it has to go to memory, this can still stay in
/// registers.
pub(super) struct Row<I, T, O> {
    /// Its pause, `entered` of one, or `DONE`.
    pub at: u32,
    /// The rows of the tile that its current loop covers.
    pub from: I,
    pub to: I,
    span: Span<I>,
    observations: I,
    totals: T,
    /// Kept here until all rows are done, which is cheaper than storing it from inside a loop.
    result: MaybeUninit<O>,
}

/// Defines a method that resumes a row at `AT`, and tells whether it wants another value.
macro_rules! advance {
    ($name:ident, $inline:meta) => {
        /// # Safety
        /// The terms of `Row`'s methods hold, and the future is at `AT`.
        #[$inline]
        unsafe fn $name<const AT: u32, U: Udf<Output = O>, F>(
            &mut self,
            scene: &Scene<U, I>,
            future: *mut F,
            step: Option<Step<Items<U>>>,
        ) -> bool
        where
            F: Future<Output = U::Output>,
        {
            // SAFETY: the tile holds the row's span, and `future` is this row's, unmoved and at `AT`.
            unsafe {
                match resume::<AT, U, F, _>(future, scene.given(self.span, self.observations, self.totals), step) {
                    Outcome::Walking => return true,
                    Outcome::Paused(at) => self.at = at,
                    Outcome::Entered(at, rows) => {
                        self.at = at;
                        (self.from, self.to) =
                            (self.span.start + I::new(rows.start), self.span.start + I::new(rows.end));
                    }
                    Outcome::Done(result) => {
                        self.at = DONE;
                        self.result.write(result);
                    }
                }
            }
            false
        }
    };
}

/// # Safety
/// For every method that takes a `future`: the scene's tile is loaded and holds the row's span, and `future` is the
/// place of this row's future, at the same address in every call.
impl<I: Index, T: Copy, O> Row<I, T, O> {
    #[inline(always)]
    pub fn new(Admitted { span, observations, totals }: Admitted<I, T>) -> Self {
        let result = MaybeUninit::uninit();
        Self { at: DONE, from: span.start, to: span.end, span, observations, totals, result }
    }

    /// Starts walking, if the row has just entered this loop.
    #[inline(always)]
    pub fn enter(&mut self, walking: u32) -> bool {
        let enters = self.at == entered(walking);
        if enters {
            self.at = walking;
        }
        enters
    }

    /// # Safety
    /// The row is done, and its result has not been taken.
    #[inline(always)]
    pub unsafe fn take_result(&mut self) -> O {
        // SAFETY: a row that is done has written its result.
        unsafe { self.result.assume_init_read() }
    }

    /// Runs the function up to its first loop.
    ///
    /// # Safety
    /// The impl's terms hold, the row is new, and `begin` makes the lowered future of `U` for these totals.
    #[inline(always)]
    pub unsafe fn start<U: Udf<Output = O>, F>(&mut self, scene: &Scene<U, I>, future: *mut F, begin: impl Fn() -> F)
    where
        F: Future<Output = U::Output>,
    {
        // SAFETY: `future` is this row's place, the tile holds its span, and a new future is at `START`.
        unsafe {
            future.write(begin());
            if const { U::LOOPS.is_empty() } {
                self.advance_in_line::<START, U, F>(scene, future, None);
            } else {
                self.advance::<START, U, F>(scene, future, None);
            }
        }
    }

    /// Runs the body of the loop that the row is walking, and tells whether it wants another value.
    ///
    /// # Safety
    /// The impl's terms hold, the future is at `WALKING`, and the value is from a row that its loop covers.
    #[inline(always)]
    pub unsafe fn feed<const WALKING: u32, U: Udf<Output = O>, F>(
        &mut self,
        scene: &Scene<U, I>,
        future: *mut F,
        Value { position, observed, items }: Value<I, Items<U>>,
        index: I,
    ) -> bool
    where
        F: Future<Output = U::Output>,
    {
        let offset = (position - self.span.start).get();
        let step = Step { items, observed, index: index.get(), offset, position: position.get() };
        // SAFETY: the tile holds the row's span, and `future` is this row's, unmoved and at `WALKING`.
        unsafe { self.advance::<WALKING, U, F>(scene, future, Some(step)) }
    }

    /// Like `feed`, but a row that returns *overruns*: its first result is kept, its future is restored to what it was
    /// before this value, and `bit` is set in `overrunning`. See `Udf::MAY_OVERRUN`.
    ///
    /// # Safety
    /// As for `feed`, and `U::MAY_OVERRUN` is true.
    #[inline(always)]
    pub unsafe fn feed_or_overrun<const WALKING: u32, U: Udf<Output = O>, F>(
        &mut self,
        scene: &Scene<U, I>,
        future: *mut F,
        value: Value<I, Items<U>>,
        index: I,
        (overrunning, bit): (&mut u32, u32),
    ) -> bool
    where
        F: Future<Output = U::Output>,
    {
        // SAFETY: `future` is this row's and at `WALKING`, and is restored at the same address. With `MAY_OVERRUN`,
        // nothing in the future or the result has a destructor, so both can be copied.
        unsafe {
            let (before, result) = (future.cast::<MaybeUninit<F>>().read(), (&raw const self.result).read());
            self.at = WALKING;
            let walking = self.feed::<WALKING, U, F>(scene, future, value, index);
            if walking || self.at != DONE {
                return walking;
            }
            future.cast::<MaybeUninit<F>>().write(before);
            if *overrunning & bit != 0 {
                self.result = result;
            }
            (self.at, *overrunning) = (WALKING, *overrunning | bit);
            true
        }
    }

    /// Ends a loop, and runs what follows it, if the row was in that loop.
    ///
    /// # Safety
    /// The impl's terms hold, and the row has started.
    #[inline(always)]
    pub unsafe fn leave<const WALKING: u32, const LEFT: u32, U: Udf<Output = O>, F>(
        &mut self,
        scene: &Scene<U, I>,
        future: *mut F,
    ) where
        F: Future<Output = U::Output>,
    {
        // SAFETY: `future` is this row's and unmoved, and is resumed only at the pause that `at` says it is at.
        unsafe {
            if self.at == WALKING {
                self.advance::<WALKING, U, F>(scene, future, None);
            }
            if self.at == LEFT {
                self.advance::<LEFT, U, F>(scene, future, None);
            }
        }
    }

    // A function with loops is resumed from many places, so it gets only `inline`: the optimiser then cuts it down to
    // one pause's code before copying it. One without loops is resumed once, and must be inlined to be built with its
    // caller's CPU features.
    advance!(advance, inline);
    advance!(advance_in_line, inline(always));
}
