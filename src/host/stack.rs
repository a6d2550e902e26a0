//! Runs users' code on a large stack, since it may put megabytes in a `Scratch` or an array. A pool's threads have only
//! 2 MiB, and the caller's may have less. Only the pages that are touched take memory.

use std::cell::Cell;

use corosensei::stack::DefaultStack;
use corosensei::{ScopedCoroutine, Yielder};

use super::{interrupt, with_local};
use crate::{Error, Result};

/// Eight times a main thread's, since the optimiser may put several copies of a function's locals in one frame.
const LEAST_BYTES: usize = 64 << 20;

/// Room for this many futures, since unoptimised code makes a new copy each time that it moves one.
const FUTURE_COPIES: usize = 32;

thread_local! {
    /// The stack that this thread last used, and its size.
    static IDLE: Cell<Option<(DefaultStack, usize)>> = const { Cell::new(None) };
    /// Leads back to the thread's own stack while it is on the large one.
    static WAY_BACK: Cell<*const Yielder<(), ()>> = const { Cell::new(std::ptr::null()) };
}

/// Runs `work` on this thread's large stack. `future_bytes` is the size of the lowered function's future, if it runs.
pub(crate) fn on_large(future_bytes: usize, work: &dyn Fn()) -> Result<()> {
    let bytes = LEAST_BYTES + FUTURE_COPIES * future_bytes;
    let (mut stack, size) = match IDLE.take().filter(|(_, size)| *size >= bytes) {
        Some(idle) => idle,
        None => (DefaultStack::new(bytes).map_err(|_| Error::OutOfMemory { bytes })?, bytes),
    };
    // A plain switch of stacks costs less than a coroutine, but only a coroutine lets `on_own` step back.
    if interrupt::is_polled_here() {
        ScopedCoroutine::with_stack(&mut stack, |way_back, ()| with_local(&WAY_BACK, way_back, work))
            .scope(|mut coroutine| coroutine.resume(()));
    } else {
        corosensei::on_stack(&mut stack, work);
    }
    IDLE.set(Some((stack, size)));
    Ok(())
}

/// Runs `work` on the thread's own stack. Python measures its recursion by the stack pointer, so on any other stack it
/// would report an overflow.
pub(super) fn on_own<T>(work: impl FnOnce() -> T + Send) -> T {
    // SAFETY: the pointer is set only while this thread runs the coroutine that lent it.
    match unsafe { WAY_BACK.get().as_ref() } {
        Some(way_back) => with_local(&WAY_BACK, std::ptr::null(), || way_back.on_parent_stack(work)),
        None => work(),
    }
}
