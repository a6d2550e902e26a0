//! Copies between host and device. The driver moves ordinary memory through one pinned buffer on one core, far below
//! the bus's speed, so large copies go in chunks through several pinned buffers, on several cores.

use std::mem::MaybeUninit;
use std::sync::Mutex;

use rayon::prelude::*;

use crate::error::driver;
use crate::stream::Event;
use crate::{Result, Stream, lock};

const CHUNK_BYTES: usize = 2 << 20;

/// The addresses of the pinned buffers that are not in use. There are never more than the threads that have copied.
#[derive(Default)]
pub(crate) struct Staging(Mutex<Vec<usize>>);

impl Stream {
    /// Lends a pinned buffer of `CHUNK_BYTES`. After an error it may still be in use, so it is not lent again.
    fn with_pinned(&self, work: impl FnOnce(*mut u8) -> Result<()>) -> Result<()> {
        let _current = self.gpu.enter()?;
        let free = lock(&self.gpu.staging.0).pop();
        // SAFETY: the context is current.
        let pinned =
            free.map_or_else(|| unsafe { driver!(cuMemHostAlloc(_, CHUNK_BYTES, 0)) }.map(|new| new as usize), Ok)?;
        work(pinned as *mut u8)?;
        lock(&self.gpu.staging.0).push(pinned);
        Ok(())
    }

    /// Copies to the device, in the stream's order. `from` is free again on return.
    ///
    /// # Safety
    /// `to` is device memory of that size, which nothing else is using.
    pub unsafe fn upload(&self, from: &[MaybeUninit<u8>], to: *mut u8) -> Result<()> {
        let to = to as u64;
        if from.len() <= CHUNK_BYTES {
            let _current = self.gpu.enter()?;
            // SAFETY: the caller's promise. The driver stages ordinary memory before it returns, but the user's
            // could be pinned, so the copy is waited for.
            unsafe { driver!(cuMemcpyHtoDAsync_v2(to, from.as_ptr().cast(), from.len(), self.raw)) }?;
            return self.synchronize();
        }
        from.par_chunks(CHUNK_BYTES).enumerate().try_for_each(|(index, chunk)| {
            // SAFETY: the caller's promise; the buffer is ours until its copy is done.
            self.with_pinned(|pinned| unsafe {
                pinned.copy_from_nonoverlapping(chunk.as_ptr().cast(), chunk.len());
                driver!(cuMemcpyHtoDAsync_v2(to + (index * CHUNK_BYTES) as u64, pinned.cast(), chunk.len(), self.raw))?;
                Event::record(self)?.wait()
            })
        })
    }

    /// Copies from the device, after the stream's work so far, and waits.
    ///
    /// # Safety
    /// `from` is initialised device memory of that size.
    pub unsafe fn download(&self, from: *const u8, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        let from = from as u64;
        // In a forked child this fails, where rayon would hang.
        let _current = self.gpu.enter()?;
        if to.len() <= CHUNK_BYTES {
            // SAFETY: the caller's promise, and the copy is waited for.
            unsafe { driver!(cuMemcpyDtoHAsync_v2(to.as_mut_ptr().cast(), from, to.len(), self.raw)) }?;
            return self.synchronize();
        }
        to.par_chunks_mut(CHUNK_BYTES).enumerate().try_for_each(|(index, chunk)| {
            // SAFETY: the caller's promise; the buffer is read only once its copy is done.
            self.with_pinned(|pinned| unsafe {
                driver!(cuMemcpyDtoHAsync_v2(
                    pinned.cast(),
                    from + (index * CHUNK_BYTES) as u64,
                    chunk.len(),
                    self.raw
                ))?;
                Event::record(self)?.wait()?;
                pinned.copy_to_nonoverlapping(chunk.as_mut_ptr().cast(), chunk.len());
                Ok(())
            })
        })
    }
}
