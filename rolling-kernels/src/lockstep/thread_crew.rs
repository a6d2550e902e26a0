//! The lockstep driver for a GPU thread: a crew of consecutive rows, whose loops run together in its registers.
//!
//! Loops over the crew's rows have constant bounds, and the device build unrolls them all.

use core::marker::PhantomData;
use core::mem::MaybeUninit;

use super::row::{Admitted, Row, Scene, Value};
use super::{Crew, DONE, drive};
use crate::entries::{Form, MAX_THREAD_ROWS};
use crate::hint::{keep_branch, keep_loads};
use crate::tables::Plan;
use crate::team::Block;
use crate::udf::{Items, Udf};

/// `FIXED` and `NULLS` say which kernel it is in. With `REGULAR`, the windows are equal and one row apart.
pub(crate) struct ThreadCrew<
    'a,
    U: Udf,
    P: Plan<U::Params>,
    F,
    const FIXED: bool,
    const NULLS: bool,
    const REGULAR: bool,
> {
    pub(super) scene: &'a Scene<'a, U, u32>,
    pub(super) rows: &'a mut [Row<u32, P::Totals, U::Output>],
    futures: *mut F,
    /// A bit for each row that is in the loop being walked. It is a constant in a loop without exits.
    pub(super) walking: u32,
    /// A bit for each row that is overrunning: it has its result, but its future goes on through that loop.
    overrunning: u32,
    plan: PhantomData<P>,
}

/// # Safety
/// Every method but `run` needs a crew that has started, over a loaded tile. Positions and loaded values must be of
/// that tile, and a row may be fed only those that its current loop covers.
impl<
    U: Udf,
    P: Plan<U::Params>,
    F: Future<Output = U::Output>,
    const FIXED: bool,
    const NULLS: bool,
    const REGULAR: bool,
> ThreadCrew<'_, U, P, F, FIXED, NULLS, REGULAR>
{
    pub(super) const SIZE: usize = Form::<U, P, F>::crews(FIXED, NULLS).size;

    /// Calls the function for every row, into the slots from `first_slot`.
    ///
    /// # Safety
    /// The tile is loaded and holds each row's span, and the `SIZE` slots exist and are this thread's alone. `begin`
    /// makes the lowered future of `U`, for the plan `P`.
    #[inline(always)]
    pub unsafe fn run(
        block: impl Block,
        scene: &Scene<U, u32>,
        begin: impl Fn() -> F,
        row: impl Fn(usize) -> Admitted<u32, P::Totals>,
        first_slot: usize,
    ) {
        let mut futures = [const { MaybeUninit::<F>::uninit() }; MAX_THREAD_ROWS];
        let mut rows = [const { MaybeUninit::uninit() }; MAX_THREAD_ROWS];
        for r in 0..Self::SIZE {
            rows[r].write(Row::new(row(r)));
        }
        let mut crew = ThreadCrew::<U, P, F, FIXED, NULLS, REGULAR> {
            scene,
            // SAFETY: these rows have just been written.
            rows: unsafe { rows[..Self::SIZE].assume_init_mut() },
            futures: futures.as_mut_ptr().cast(),
            walking: 0,
            overrunning: 0,
            plan: PhantomData,
        };
        // SAFETY: the crew is new, and its futures never move. Once it is done, each row has a result.
        unsafe {
            drive::<U, _>(&mut Driven { crew: &mut crew, block, begin });
            for r in 0..Self::SIZE {
                scene.results.put(first_slot + r, Some(crew.rows[r].take_result()));
            }
        }
    }

    #[inline(always)]
    pub(super) fn wants_more(&self) -> bool {
        self.walking & !self.overrunning != 0
    }

    #[inline(always)]
    pub(super) fn is_walking(&self, r: usize) -> bool {
        self.walking >> r & 1 != 0
    }

    /// Loads a position's values as if they were valid, so that the load need not wait for the branch on that.
    #[inline(always)]
    pub(super) unsafe fn load(&self, position: u32, observed: bool) -> Value<u32, Items<U>> {
        // SAFETY: the tile is loaded, and holds `position`.
        let items = unsafe { self.scene.tile.items(position, true) };
        // This keeps the load ahead of that branch. A volatile load would too, but the assembler takes a loop with one
        // for a spin lock, and then never brings the warp's threads back together.
        if NULLS {
            keep_loads();
        }
        Value { position, observed, items }
    }

    /// Branches once on the validity of a loaded value, and hands it to `feed` with the flag a constant in each arm.
    #[inline(always)]
    pub(super) unsafe fn branch(
        &mut self,
        value: Value<u32, Items<U>>,
        mut feed: impl FnMut(&mut Self, Value<u32, Items<U>>),
    ) {
        if const { !NULLS } || value.observed {
            if NULLS {
                keep_branch();
            }
            feed(self, Value { observed: true, ..value });
        } else {
            // SAFETY: the value was loaded from the tile, which therefore holds its position.
            let items = unsafe { self.scene.tile.items(value.position, false) };
            feed(self, Value { observed: false, items, ..value });
        }
    }

    /// Calls `feed` with one loaded value for each of the crew's rows in turn.
    #[inline(always)]
    pub(super) unsafe fn share(
        &mut self,
        value: Value<u32, Items<U>>,
        mut feed: impl FnMut(&mut Self, Value<u32, Items<U>>, usize),
    ) {
        // SAFETY: the value was loaded from this crew's tile.
        unsafe {
            self.branch(
                value,
                #[inline(always)]
                |crew, value| {
                    for r in 0..Self::SIZE {
                        feed(crew, value, r)
                    }
                },
            );
        }
    }

    /// Feeds a row if it is walking.
    #[inline(always)]
    pub(super) unsafe fn offer<const WALKING: u32>(&mut self, r: usize, value: Value<u32, Items<U>>, index: u32) {
        if !self.is_walking(r) {
            return;
        }
        // SAFETY: row `r` is walking, so its future is at `WALKING`, and its loop covers this position.
        let walking = unsafe {
            if const { U::MAY_OVERRUN } {
                self.rows[r].feed_or_overrun::<WALKING, U, F>(
                    self.scene,
                    self.futures.add(r),
                    value,
                    index,
                    (&mut self.overrunning, 1 << r),
                )
            } else {
                self.rows[r].feed::<WALKING, U, F>(self.scene, self.futures.add(r), value, index)
            }
        };
        if !walking {
            self.walking &= !(1 << r);
        }
    }
}

/// A thread's crew, with what it needs to start its rows and to vote with its warp.
struct Driven<'c, C, K, B> {
    crew: &'c mut C,
    block: K,
    begin: B,
}

impl<U, P, F, K, B, const FIXED: bool, const NULLS: bool, const REGULAR: bool> Crew
    for Driven<'_, ThreadCrew<'_, U, P, F, FIXED, NULLS, REGULAR>, K, B>
where
    U: Udf,
    P: Plan<U::Params>,
    F: Future<Output = U::Output>,
    K: Block,
    B: Fn() -> F,
{
    #[inline(always)]
    unsafe fn start(&mut self) {
        let crew = &mut *self.crew;
        for r in 0..ThreadCrew::<U, P, F, FIXED, NULLS, REGULAR>::SIZE {
            // SAFETY: the row is new, and this is its future's place.
            unsafe { crew.rows[r].start(crew.scene, crew.futures.add(r), &self.begin) };
        }
    }

    #[inline(always)]
    unsafe fn run_loop<const WALKING: u32, const LEFT: u32>(&mut self, reversed: bool) {
        let crew = &mut *self.crew;
        // SAFETY: each row is resumed only at the pause that it is at, with its own future.
        unsafe {
            crew.walk::<WALKING>(self.block, reversed);
            for r in 0..ThreadCrew::<U, P, F, FIXED, NULLS, REGULAR>::SIZE {
                if crew.overrunning >> r & 1 != 0 {
                    crew.rows[r].at = DONE;
                }
                crew.rows[r].leave::<WALKING, LEFT, U, F>(crew.scene, crew.futures.add(r));
            }
        }
        crew.overrunning = 0;
    }

    #[inline(always)]
    fn is_done(&self) -> bool {
        let mut all_done = true;
        for r in 0..ThreadCrew::<U, P, F, FIXED, NULLS, REGULAR>::SIZE {
            all_done &= self.crew.rows[r].at == DONE;
        }
        all_done
    }
}
