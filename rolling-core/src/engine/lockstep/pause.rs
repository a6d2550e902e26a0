//! The protocol between a lowered function and its driver.

use core::marker::PhantomData;
use core::mem::{ManuallyDrop, discriminant, transmute_copy};
use core::ops::Range;
use core::pin::Pin;
use core::task::{Context, Poll, RawWaker, RawWakerVTable, Waker};

use crate::window::{Source, Window};

/// The pause before a function's first statement. It never waits, and a new future is in this state.
pub const START: u32 = 0;

/// The pause at which loop `index` waits for a value. Pauses are numbered as the compiler numbers a future's states:
/// from 3, in order, and `START` is the first. `resume` checks that.
pub const fn walking(index: usize) -> u32 {
    4 + 2 * index as u32
}

/// The pause just after loop `index`. It keeps the code that follows out of the loop's many copies.
pub const fn left(index: usize) -> u32 {
    walking(index) + 1
}

/// The state of a row that is at the pause `walking`, but has only just entered that loop.
pub const fn entered(walking: u32) -> u32 {
    walking + 64
}

/// The state of a row that has its result.
pub const DONE: u32 = u32::MAX;

/// What a row is given at every pause. Taking it anew each time keeps it out of the future.
#[derive(Clone, Copy)]
pub struct Given<A, T> {
    pub args: A,
    pub totals: T,
    pub observations: usize,
}

/// One row of a window, as a loop receives it.
#[derive(Clone, Copy)]
pub struct Step<V> {
    pub items: V,
    /// Whether every window is valid here.
    pub observed: bool,
    /// The steps that this loop has had before.
    pub index: usize,
    /// The row's index in the function's window.
    pub offset: usize,
    /// The same in the tile.
    pub position: usize,
}

/// The exchange during one resumption.
struct Turn<G, V> {
    given: G,
    step: Option<Step<V>>,
    /// Cleared by the pause that is resumed, so that the next one waits.
    resuming: bool,
    paused: u32,
    entered: Option<Range<usize>>,
}

/// A lowered function's view of the current turn. Each pause returns a new one.
#[derive(Clone, Copy)]
pub struct Lane<G, V>(*mut Turn<G, V>);

impl<G: Copy, V: Copy> Lane<G, V> {
    #[inline(always)]
    pub fn given(self) -> G {
        // SAFETY: lowered code uses a lane only until its next pause, so the turn is still going on.
        unsafe { (*self.0).given }
    }

    /// The next row of the loop, or `None` at its end.
    #[inline(always)]
    pub fn step(self) -> Option<Step<V>> {
        // SAFETY: as in `given`.
        unsafe { (*self.0).step }
    }

    /// Starts a loop over `window`, which is one of the function's or a part of one.
    #[inline(always)]
    pub fn enter<T: Copy, S: Source<Value = T>>(self, window: Window<'_, T, S>) {
        // SAFETY: as in `given`.
        unsafe { (*self.0).entered = Some(window.offsets()) }
    }

    #[inline(always)]
    pub fn pause<const AT: u32>(self) -> Pause<AT, G, V> {
        Pause(PhantomData)
    }
}

pub struct Pause<const AT: u32, G, V>(PhantomData<fn() -> (G, V)>);

impl<G, V> Pause<START, G, V> {
    /// # Safety
    /// Whatever awaits this is polled by `resume` alone, with these types.
    #[inline(always)]
    pub unsafe fn start() -> Self {
        Self(PhantomData)
    }
}

impl<const AT: u32, G, V> Future for Pause<AT, G, V> {
    type Output = Lane<G, V>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Lane<G, V>> {
        let turn = context.waker().data().cast_mut().cast::<Turn<G, V>>();
        // SAFETY: every pause descends from `start`, so `resume` made this waker.
        unsafe {
            if !core::mem::replace(&mut (*turn).resuming, false) {
                (*turn).paused = AT;
                return Poll::Pending;
            }
        }
        Poll::Ready(Lane(turn))
    }
}

/// Where a resumption left a row.
pub enum Outcome<O> {
    /// Still in the same loop, wanting another value.
    Walking,
    /// At the head of a loop over these rows of its window.
    Entered(u32, Range<usize>),
    Paused(u32),
    Done(O),
}

static NEVER_WOKEN: RawWakerVTable = RawWakerVTable::new(|data| RawWaker::new(data, &NEVER_WOKEN), drop, drop, drop);

/// Runs a row from the pause `AT` to its next one.
///
/// # Safety
/// `future` is a lowered function's, for these types. It is at `AT`, and at the address where it last ran.
#[inline(always)]
pub unsafe fn resume<const AT: u32, F: Future, G, V>(
    future: *mut F,
    given: G,
    step: Option<Step<V>>,
) -> Outcome<F::Output> {
    let mut turn = Turn { given, step, resuming: true, paused: DONE, entered: None };
    // SAFETY: the future is live, and a discriminant is a plain integer; `transmute_copy` refuses one that is too
    // small.
    let state = move || unsafe { transmute_copy::<_, u32>(&discriminant(&*future)) };
    // SAFETY: the caller's promise. The state was checked when the row paused, or is checked here.
    let polled = unsafe {
        assert!(AT != START || state() == START, "the compiler numbers states differently");
        // This is what cuts the state machine down to one pause's code.
        core::hint::assert_unchecked(state() == AT);
        let waker = ManuallyDrop::new(Waker::new((&raw mut turn).cast_const().cast(), &NEVER_WOKEN));
        Pin::new_unchecked(&mut *future).poll(&mut Context::from_waker(&waker))
    };
    // Both sides are constants, so this costs nothing. If it fails, the function runs as written.
    assert!(polled.is_ready() || state() == turn.paused, "the compiler numbers states differently");
    match (polled, turn.entered) {
        (Poll::Ready(result), _) => Outcome::Done(result),
        (_, Some(rows)) => Outcome::Entered(entered(turn.paused), rows),
        _ if turn.paused == AT => Outcome::Walking,
        _ => Outcome::Paused(turn.paused),
    }
}
