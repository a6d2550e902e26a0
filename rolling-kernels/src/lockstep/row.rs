//! One row's call in progress.

use core::mem::MaybeUninit;

use super::{Crew, DONE, Given, Outcome, START, Step, drive, entered, resume};
use crate::frame::Span;
use crate::hint::opaque;
use crate::results::Results;
use crate::team::Index;
use crate::tile::Tile;
use crate::udf::{Args, Items, Udf};

/// What all the rows of a tile have in common.
pub struct Scene<'a, U: Udf, I> {
    pub tile: &'a Tile<U::Params, I>,
    pub results: Results<U::Output>,
    pub min_periods: usize,
}

impl<'a, U: Udf> Scene<'a, U, u32> {
    /// A block's tile has fewer than 2^16 rows, so its counts are compared in 32 bits.
    #[inline(always)]
    pub fn in_block(tile: &'a Tile<U::Params, u32>, results: Results<U::Output>, min_periods: usize) -> Self {
        Self { tile, results, min_periods: opaque(min_periods.min(1 << 16)) }
    }
}

/// Every method below needs the tile loaded, the spans inside it, and each slot to be the caller's alone.
impl<U: Udf, I: Index> Scene<'_, U, I> {
    /// # Safety
    /// See above.
    #[inline(always)]
    pub unsafe fn count<T>(&self, span: Span<I>, totals: T) -> Admitted<I, T> {
        // SAFETY: the caller's promise.
        Admitted { span, observations: unsafe { self.tile.observations(span.start, span.end) }, totals }
    }

    /// # Safety
    /// See above.
    #[inline(always)]
    pub unsafe fn given<T>(&self, span: Span<I>, observations: I, totals: T) -> Given<Args<U>, T> {
        // SAFETY: the caller's promise.
        Given { args: unsafe { self.tile.args(span, observations) }, totals, observations: observations.get() }
    }

    /// Computes one row with the function as written.
    ///
    /// # Safety
    /// See above.
    #[inline(always)]
    pub unsafe fn run_as_written(&self, span: Span<I>, slot: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            let count = self.count(span, ()).observations;
            self.results
                .put(slot, (count.get() >= self.min_periods).then(|| U::as_written(self.tile.args(span, count))));
        }
    }

    /// Computes one row with the lowered function, on its own.
    ///
    /// # Safety
    /// See above; `begin` makes a future that may be resumed with these totals.
    #[inline(always)]
    pub unsafe fn run_alone<T: Copy, F>(&self, begin: impl Fn() -> F, row: Admitted<I, T>, slot: usize)
    where
        F: Future<Output = U::Output>,
    {
        if row.observations.get() < self.min_periods {
            // SAFETY: the caller's promise.
            return unsafe { self.results.put(slot, None) };
        }
        let mut future = MaybeUninit::uninit();
        let mut lone = LoneRow { scene: self, row: Row::new(row), future: future.as_mut_ptr(), begin };
        // SAFETY: the row is new, and its future stays put. Once it is done, it has a result.
        unsafe {
            drive::<U, _>(&mut lone);
            self.results.put(slot, Some(lone.row.take_result()));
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

/// A row's window, with what has been worked out about it.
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

/// The driver's side of a row. Its future is kept apart, so that one which cannot live in registers spoils no more.
pub(super) struct Row<I, T, O> {
    pub at: u32,
    /// The rows of the tile that its current loop covers.
    pub from: I,
    pub to: I,
    span: Span<I>,
    observations: I,
    totals: T,
    /// Hoisted until all rows are done, which is cheaper than storing it from inside a loop.
    result: MaybeUninit<O>,
}

/// Defines a method that resumes a row at `AT`, and tells whether it wants another value.
macro_rules! advance {
    ($name:ident, $inline:meta) => {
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
            // SAFETY: the caller's promise, and the row is at `AT`.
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

/// Every method below needs what `Scene`'s do, and `future` to be this row's, always at one address.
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

    /// The row must be done, and its result not yet taken.
    #[inline(always)]
    pub unsafe fn take_result(&mut self) -> O {
        // SAFETY: a row that is done has written its result.
        unsafe { self.result.assume_init_read() }
    }

    /// Runs the function up to its first loop.
    #[inline(always)]
    pub unsafe fn start<U: Udf<Output = O>, F>(&mut self, scene: &Scene<U, I>, future: *mut F, begin: impl Fn() -> F)
    where
        F: Future<Output = U::Output>,
    {
        // SAFETY: the caller's promise; a new future is at `START`.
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
        // SAFETY: the caller's promise.
        unsafe { self.advance::<WALKING, U, F>(scene, future, Some(step)) }
    }

    /// The same, but a row that returns is put back as it was, and has `bit` set in `overrunning`. See `Udf::MAY_OVERRUN`.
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
        // SAFETY: the caller's promise. Nothing in the future or the result has a destructor, so both can be copied.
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
    #[inline(always)]
    pub unsafe fn leave<const WALKING: u32, const LEFT: u32, U: Udf<Output = O>, F>(
        &mut self,
        scene: &Scene<U, I>,
        future: *mut F,
    ) where
        F: Future<Output = U::Output>,
    {
        // SAFETY: the caller's promise, and each pause is checked.
        unsafe {
            if self.at == WALKING {
                self.advance::<WALKING, U, F>(scene, future, None);
            }
            if self.at == LEFT {
                self.advance::<LEFT, U, F>(scene, future, None);
            }
        }
    }

    // The optimiser should cut a function with loops down to one pause's code before it makes the copies. One without
    // has no copies, and out of line it would lose the CPU features of its caller.
    advance!(advance, inline);
    advance!(advance_in_line, inline(always));
}
