//! Copies between host and device. The driver moves ordinary memory through one pinned buffer on one core, far below
//! the bus's speed, so large copies go in chunks through several pinned buffers, on several cores.

use std::mem::MaybeUninit;
use std::sync::Mutex;

use crate::error::driver;
use crate::stream::Event;
use crate::{GpuError, Result, Stream, lock};

const CHUNK_BYTES: usize = 2 << 20;

/// Copies the part with this number. Parts may be copied in any order, and at once.
pub type CopyPart<'a> = &'a (dyn Fn(usize) -> Result<()> + Sync);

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
        let _current = self.gpu.enter()?;
        // SAFETY: `to` has room for `from`. The driver stages ordinary memory before it returns, but the user's could
        // be pinned, so the copy is waited for.
        unsafe { driver!(cuMemcpyHtoDAsync_v2(to as u64, from.as_ptr().cast(), from.len(), self.raw)) }?;
        self.synchronize()
    }

    /// Copies from the device, after the stream's work so far, and waits.
    ///
    /// # Safety
    /// `from` is initialised device memory of that size.
    pub unsafe fn download(&self, from: *const u8, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        let _current = self.gpu.enter()?;
        // SAFETY: `from` is as long as `to`, which stays borrowed until the copy has been waited for.
        unsafe { driver!(cuMemcpyDtoHAsync_v2(to.as_mut_ptr().cast(), from as u64, to.len(), self.raw)) }?;
        self.synchronize()
    }

    /// `upload`, for a copy that may be large. `run_parts` is given the number of parts, to copy on its threads.
    ///
    /// # Safety
    /// `to` is device memory as long as `from`, which nothing else is using. `run_parts` copies every part, or fails.
    pub unsafe fn upload_in_parts<E: From<GpuError>>(
        &self,
        from: &[MaybeUninit<u8>],
        to: *mut u8,
        run_parts: impl FnOnce(usize, CopyPart) -> Result<(), E>,
    ) -> Result<(), E> {
        if from.len() <= CHUNK_BYTES {
            // SAFETY: `to` has room for `from`, and nothing else is using it.
            return Ok(unsafe { self.upload(from, to) }?);
        }
        let to = to as u64;
        run_parts(from.len().div_ceil(CHUNK_BYTES), &|part| {
            let start = part * CHUNK_BYTES;
            let chunk = &from[start..from.len().min(start + CHUNK_BYTES)];
            // SAFETY: `to` has room for every chunk, and the pinned buffer is ours until its copy is done.
            self.with_pinned(|pinned| unsafe {
                pinned.copy_from_nonoverlapping(chunk.as_ptr().cast(), chunk.len());
                driver!(cuMemcpyHtoDAsync_v2(to + start as u64, pinned.cast(), chunk.len(), self.raw))?;
                Event::record(self)?.wait()
            })
        })
    }

    /// `download`, for a copy that may be large. `run_parts` is given the number of parts, to copy on its threads.
    ///
    /// # Safety
    /// `from` is initialised device memory as long as `to`. `run_parts` copies every part, or fails.
    pub unsafe fn download_in_parts<E: From<GpuError>>(
        &self,
        from: *const u8,
        to: &mut [MaybeUninit<u8>],
        run_parts: impl FnOnce(usize, CopyPart) -> Result<(), E>,
    ) -> Result<(), E> {
        if to.len() <= CHUNK_BYTES {
            // SAFETY: `from` is initialised, and as long as `to`.
            return Ok(unsafe { self.download(from, to) }?);
        }
        let (from, chunks) = (from as u64, Vec::from_iter(to.chunks_mut(CHUNK_BYTES).map(Mutex::new)));
        run_parts(chunks.len(), &|part| {
            let (start, mut chunk) = (part * CHUNK_BYTES, lock(&chunks[part]));
            // SAFETY: `from` holds every chunk, and the pinned buffer is read only once its copy is done.
            self.with_pinned(|pinned| unsafe {
                driver!(cuMemcpyDtoHAsync_v2(pinned.cast(), from + start as u64, chunk.len(), self.raw))?;
                Event::record(self)?.wait()?;
                pinned.copy_to_nonoverlapping(chunk.as_mut_ptr().cast(), chunk.len());
                Ok(())
            })
        })
    }
}
