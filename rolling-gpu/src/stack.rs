//! Raises the context's stack limit for kernels that need it, and lowers it again afterwards.
//!
//! The context reserves that much stack for every thread that the GPU can hold, which on an H200 is 264 MiB for each
//! KiB of the limit. It never lowers the limit by itself.

use std::sync::Mutex;

use crate::error::driver;
use crate::stream::Event;
use crate::{Gpu, GpuError, Result, Stream, lock, process, sys};

/// CUDA's limit on a thread's local memory.
const MAX_STACK_BYTES: usize = 512 << 10;

/// Raising the limit and lowering it again takes a millisecond or more, so this much growth stays until `Gpu::trim`.
/// On an H200 that is 792 MiB.
const LASTING_GROWTH_BYTES: usize = 3 << 10;

/// Tells this crate's changes to a context's limit from those of other libraries, which it must not undo.
#[derive(Default)]
#[repr(C)]
pub(crate) struct StackLimit {
    /// The limit as anyone else last left it.
    theirs: usize,
    /// The limit as we last left it. If the context has another, someone else has set it since.
    ours: usize,
}

impl StackLimit {
    /// Notes that the limit went from `before` to `after` by our doing.
    fn record(&mut self, before: usize, after: usize) {
        if before != self.ours {
            self.theirs = before;
        }
        self.ours = after;
    }
}

/// An event after each kernel that needs more than the lasting growth. The limit is lowered only once all of them have
/// happened, since the driver would otherwise block until they had.
#[derive(Default)]
pub(crate) struct StackUsers(Mutex<Vec<Event>>);

impl Stream {
    /// Runs `launch` while threads have `bytes` of stack. Nothing lowers the limit in between.
    pub(crate) fn with_stack(&self, bytes: usize, launch: impl FnOnce() -> Result<()>) -> Result<()> {
        if bytes == 0 {
            return launch();
        } else if bytes > MAX_STACK_BYTES {
            return Err(GpuError::Stack { bytes });
        }
        process::with_gpu(self.gpu.ordinal, |state| {
            let before = self.gpu.stack_limit()?;
            if before < bytes {
                self.gpu.set_stack_limit(bytes).map_err(|_| GpuError::Stack { bytes })?;
            }
            let launched = launch();
            // The driver rounds the limit up, and may raise it further for the launch.
            state.stack_limit.record(before, self.gpu.stack_limit()?);
            if bytes > state.stack_limit.theirs + LASTING_GROWTH_BYTES {
                lock(&self.gpu.stack_users.0).push(Event::record(self)?);
            }
            launched
        })
    }
}

impl Gpu {
    /// Gives back a large stack once the last kernel that needed it has ended.
    pub(crate) fn release_unused_stack(&self) -> Result<()> {
        let mut users = lock(&self.stack_users.0);
        if users.is_empty() {
            return Ok(());
        }
        let _current = self.enter()?;
        users.retain(Event::is_pending);
        let is_unused = users.is_empty();
        // A launch takes this lock while it holds the GPU's state, so taking them in the other order could deadlock.
        drop(users);
        if is_unused { self.restore_stack_limit() } else { Ok(()) }
    }

    /// Undoes our raising of the limit, unless someone else has set it since. The driver waits for running kernels.
    pub(crate) fn restore_stack_limit(&self) -> Result<()> {
        process::with_gpu(self.ordinal, |state| {
            let StackLimit { theirs, ours } = state.stack_limit;
            if ours > theirs && self.stack_limit()? == ours {
                self.set_stack_limit(theirs)?;
                state.stack_limit.record(ours, theirs);
            }
            Ok(())
        })
    }

    fn stack_limit(&self) -> Result<usize> {
        let _current = self.enter()?;
        // SAFETY: the context is current.
        unsafe { driver!(cuCtxGetLimit(_, sys::LIMIT_STACK_SIZE)) }
    }

    fn set_stack_limit(&self, bytes: usize) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the context is current.
        unsafe { driver!(cuCtxSetLimit(sys::LIMIT_STACK_SIZE, bytes)) }
    }
}
