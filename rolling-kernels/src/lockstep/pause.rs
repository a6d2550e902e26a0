//! How a lowered function and its driver talk to each other.
//!
//! A *pause* is an await in the lowered function, identified by a number. A *turn* is one resumption, from a pause to
//! the next. During it the two sides share an `Exchange`, whose address travels in the future's waker.

use core::marker::PhantomData;
use core::mem::{ManuallyDrop, discriminant, transmute_copy};
use core::ops::Range;
use core::pin::Pin;
use core::task::{Context, Poll, RawWaker, RawWakerVTable, Waker};

use crate::udf::{Args, Items, Udf};
use rolling_core::Masked;
use rolling_core::window::{Source, Window};

/// The pause before a function's first statement. It never waits, and a new future is in this state.
pub const START: u32 = 0;

/// The pause at which loop `index` waits for a value. Pauses are numbered as the compiler numbers a future's states:
/// from 3, in order, and `START` is the first. The compiler does not promise that, so `resume` checks it.
pub const fn walking(index: usize) -> u32 {
    4 + 2 * index as u32
}

/// The pause just after loop `index`. Drivers make many copies of a loop's body, and this keeps the code that follows
/// the loop out of them.
pub const fn left(index: usize) -> u32 {
    walking(index) + 1
}

/// The state of a row that is at the pause `walking`, but has only just entered that loop.
pub const fn entered(walking: u32) -> u32 {
    walking + 64
}

/// The state of a row that has its result.
pub const DONE: u32 = u32::MAX;

/// What a row is given at every pause: its arguments, the plan's results for its window, and the number of rows there
/// that are valid in every window. Reading these anew after each pause keeps them out of the future's state.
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
    /// The number of steps that this loop has had before this one.
    pub index: usize,
    /// The row's index in the function's window.
    pub offset: usize,
    /// The row's index in the tile.
    pub position: usize,
}

impl<V> Step<V> {
    /// `window.at(index)`, for an index that moves with the loop. It is read by its place in the tile, which the
    /// optimiser can see is the same for all the rows that are given this step.
    ///
    /// # Safety
    /// A driver gave this step to the row whose `window` this is. That is a parameter, or a `zip` of parameters.
    #[inline(always)]
    pub unsafe fn near<T: Copy, S: Source<Value = T>>(self, window: Window<'_, T, S>, index: usize) -> Masked<T> {
        assert!(index < window.len(), "the index is outside the window");
        // SAFETY: the step and the window are one row's, and the index has just been checked.
        unsafe { self.near_unchecked(window, index) }
    }

    /// # Safety
    /// As for `near`, and `index` is below the window's length. It is if it is within the margins that were given to
    /// `Turn::enter_indices`.
    #[inline(always)]
    pub unsafe fn near_unchecked<T: Copy, S: Source<Value = T>>(
        self,
        window: Window<'_, T, S>,
        index: usize,
    ) -> Masked<T> {
        // SAFETY: the window has this row, and starts at row `position - offset` of the tile.
        unsafe { window.at_tile_row(index, self.position.wrapping_add(index.wrapping_sub(self.offset))) }
    }
}

/// What the driver and the function pass to each other during one turn.
struct Exchange<G, V> {
    given: G,
    step: Option<Step<V>>,
    /// Cleared by the pause that is resumed, so that the next one waits.
    resuming: bool,
    /// The pause at which the function stopped.
    paused: u32,
    /// The rows of its window that a loop covers, if the function has just entered one.
    entered: Option<Range<usize>>,
    /// Whether the function has come to a loop that lockstep cannot run.
    gives_up: bool,
}

/// A lowered function's view of the current turn. Each pause returns a new one.
#[derive(Clone, Copy)]
pub struct Turn<G, V>(*mut Exchange<G, V>);

impl<G: Copy, V: Copy> Turn<G, V> {
    #[inline(always)]
    pub fn given(self) -> G {
        // SAFETY: lowered code uses a `Turn` only until its next pause, so `resume` still holds the exchange.
        unsafe { (*self.0).given }
    }

    /// The next row of the loop, or `None` at its end.
    #[inline(always)]
    pub fn step(self) -> Option<Step<V>> {
        // SAFETY: lowered code uses a `Turn` only until its next pause, so `resume` still holds the exchange.
        unsafe { (*self.0).step }
    }

    /// Starts a loop over `window`, which is one of the function's or a part of one.
    #[inline(always)]
    pub fn enter<T: Copy, S: Source<Value = T>>(self, window: Window<'_, T, S>) {
        // SAFETY: the exchange is live until the next pause, and the driver does not touch it during the turn.
        unsafe { (*self.0).entered = Some(window.offsets()) }
    }

    /// Starts a loop over some `indices` of the function's window, which has at least `before` rows before them and
    /// `after` rows after them. If it does not, the loop is given no step, and the row runs as written.
    #[inline(always)]
    pub fn enter_indices<T: Copy>(self, window: Window<'_, T>, indices: Range<usize>, [before, after]: [usize; 2]) {
        let (Range { start, end }, len) = (indices, window.len());
        // Without overflow checks, `len - 1` can wrap around to far past the window.
        if start < end && (end > len || start < before || len - end < after) {
            // SAFETY: the exchange is live until the next pause, and the driver does not touch it during the turn.
            unsafe { (*self.0).gives_up = true }
        } else {
            let end = end.min(len);
            self.enter(window.slice(start.min(end)..end));
        }
    }

    #[inline(always)]
    pub fn pause<const AT: u32>(self) -> Pause<AT, G, V> {
        Pause(PhantomData)
    }
}

/// The future that lowered code awaits at the pause `AT`.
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
    type Output = Turn<G, V>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Turn<G, V>> {
        let turn = context.waker().data().cast_mut().cast::<Exchange<G, V>>();
        // SAFETY: every pause is `Pause::start` or comes from the `Turn` of an earlier one, so only `resume` polls it,
        // and the waker's data is a live exchange of these types.
        unsafe {
            if !core::mem::replace(&mut (*turn).resuming, false) {
                (*turn).paused = AT;
                return Poll::Pending;
            }
        }
        Poll::Ready(Turn(turn))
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
/// `future` is the lowered form of `U`, for these totals. It is at `AT`, and at the address where it last ran.
#[inline(always)]
pub unsafe fn resume<const AT: u32, U: Udf, F: Future<Output = U::Output>, T: Copy>(
    future: *mut F,
    given: Given<Args<U>, T>,
    step: Option<Step<Items<U>>>,
) -> Outcome<U::Output> {
    let mut turn = Exchange { given, step, resuming: true, paused: DONE, entered: None, gives_up: false };
    // SAFETY: the future is live, and a discriminant is a plain integer; `transmute_copy` refuses one that is too
    // small.
    let state = move || unsafe { transmute_copy::<_, u32>(&discriminant(&*future)) };
    // Both tests of the state compare constants, so they cost nothing.
    if AT == START && state() != START {
        return Outcome::Done(give_up::<U>(given.args));
    }
    // SAFETY: the future is at `AT`: that was checked when it paused, or just above. It is at the address where it last
    // ran, so it is pinned. The waker's data is this turn's exchange, as `Pause::poll` expects.
    let polled = unsafe {
        // This is what cuts the state machine down to one pause's code.
        core::hint::assert_unchecked(state() == AT);
        let waker = ManuallyDrop::new(Waker::new((&raw mut turn).cast_const().cast(), &NEVER_WOKEN));
        Pin::new_unchecked(&mut *future).poll(&mut Context::from_waker(&waker))
    };
    match (polled, turn.entered) {
        (Poll::Ready(result), _) => Outcome::Done(result),
        _ if turn.gives_up || state() != turn.paused => Outcome::Done(give_up::<U>(given.args)),
        (_, Some(rows)) => Outcome::Entered(entered(turn.paused), rows),
        _ if turn.paused == AT => Outcome::Walking,
        _ => Outcome::Paused(turn.paused),
    }
}

/// Abandons a row's future, and computes the row with the function as written.
#[cfg(not(target_arch = "nvptx64"))]
#[inline(always)]
fn give_up<U: Udf>(args: Args<U>) -> U::Output {
    /// LLVM will not inline code into a caller that has wider vectors if that code makes a call that returns a pair.
    #[cold]
    #[inline(never)]
    fn into<U: Udf>(args: &Args<U>, result: &mut core::mem::MaybeUninit<U::Output>) {
        U::reruns().add();
        result.write(U::as_written(*args));
    }
    let mut result = core::mem::MaybeUninit::uninit();
    into::<U>(&args, &mut result);
    // SAFETY: it has just been written.
    unsafe { result.assume_init() }
}

/// Calling the function as written would cost every kernel a stack frame, so this panics instead. On the GPU that only
/// ends the thread, and the host then reruns the function as written.
#[cfg(target_arch = "nvptx64")]
#[inline(always)]
fn give_up<U: Udf>(_: Args<U>) -> U::Output {
    rolling_core::internal::raise(rolling_core::internal::Fault::Panic)
}
