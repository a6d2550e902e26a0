//! Streams, which are a GPU's queues of work, and the events by which one waits for another.

use std::any::Any;
use std::sync::Arc;

use crate::error::driver;
use crate::{Gpu, Result, sys};

/// CUDA's fixed handles for its two kinds of default stream.
const LEGACY: sys::Handle = 1 as _;
const PER_THREAD: sys::Handle = 2 as _;

#[derive(Clone)]
pub struct Stream {
    pub gpu: &'static Gpu,
    pub raw: sys::Handle,
    _owner: Option<Arc<dyn Any + Send + Sync>>,
}

// SAFETY: the raw pointer is the driver's handle, which belongs to no particular thread.
unsafe impl Send for Stream {}
// SAFETY: the driver lets several threads queue work on one stream at once.
unsafe impl Sync for Stream {}

impl Stream {
    /// The stream that `rolling` uses unless it is given another.
    pub fn default_of(gpu: &'static Gpu) -> Self {
        Self { gpu, raw: gpu.default_stream, _owner: None }
    }

    pub fn new(gpu: &'static Gpu) -> Result<Self> {
        let _current = gpu.enter()?;
        // SAFETY: the context is current.
        let raw = unsafe { driver!(cuStreamCreate(_, sys::STREAM_NON_BLOCKING)) }?;
        Ok(Self { gpu, raw, _owner: Some(Arc::new(Owned(Self { gpu, raw, _owner: None }))) })
    }

    /// # Safety
    /// `raw` is a stream of the GPU's primary context, which lives as long as `owner`, or as this and its clones.
    pub unsafe fn borrowed(gpu: &'static Gpu, raw: sys::Handle, owner: Option<Arc<dyn Any + Send + Sync>>) -> Self {
        // `PER_THREAD` names a different stream on each thread, but work is queued from several threads. The legacy
        // stream is ordered with all of those streams, so it can stand in for any.
        Self { gpu, raw: if raw == PER_THREAD { LEGACY } else { raw }, _owner: owner }
    }

    pub fn synchronize(&self) -> Result<()> {
        let _current = self.gpu.enter()?;
        // SAFETY: the stream is live.
        unsafe { driver!(cuStreamSynchronize(self.raw)) }
    }

    /// Holds back this stream's later work until the other's work so far is done.
    pub fn wait_for(&self, other: &Self) -> Result<()> {
        if self.raw == other.raw {
            return Ok(());
        }
        let _current = self.gpu.enter()?;
        let event = Event::record(other)?;
        // SAFETY: the event lives to the end of this function.
        unsafe { self.wait_for_event(event.0) }
    }

    /// Holds back this stream's later work until a `CUevent` has happened.
    ///
    /// # Safety
    /// The event is live.
    pub unsafe fn wait_for_event(&self, event: *mut std::ffi::c_void) -> Result<()> {
        let _current = self.gpu.enter()?;
        // SAFETY: both are live, and the driver keeps what it needs of an event that is destroyed early.
        unsafe { driver!(cuStreamWaitEvent(self.raw, event, 0)) }
    }

    /// # Safety
    /// The bytes are device memory that nothing else is using.
    pub unsafe fn fill(&self, pointer: *mut u8, bytes: usize, value: u8) -> Result<()> {
        let _current = self.gpu.enter()?;
        // SAFETY: the context is current, and the bytes are device memory that nothing else is using.
        unsafe { driver!(cuMemsetD8Async(pointer as u64, value, bytes, self.raw)) }
    }
}

/// Destroys a stream that this crate made, once its last clone is dropped.
struct Owned(Stream);

impl Drop for Owned {
    fn drop(&mut self) {
        let Ok(_current) = self.0.gpu.enter() else { return };
        // SAFETY: this is the last handle; the driver lets queued work finish.
        let _ = unsafe { driver!(cuStreamDestroy_v2(self.0.raw)) };
    }
}

/// Marks a point in a stream's work. The stream's context must be current whenever it is used or dropped.
pub(crate) struct Event(sys::Handle);

impl Event {
    pub fn record(stream: &Stream) -> Result<Self> {
        // SAFETY: the stream is live.
        unsafe {
            let event = Self(driver!(cuEventCreate(_, sys::EVENT_DISABLE_TIMING))?);
            driver!(cuEventRecord(event.0, stream.raw)).map(|()| event)
        }
    }

    pub fn is_pending(&self) -> bool {
        // SAFETY: the event is live.
        unsafe { sys::cuEventQuery(self.0) == sys::ERROR_NOT_READY }
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: the event is live.
        unsafe { driver!(cuEventSynchronize(self.0)) }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event was made by `record`, and nothing else has its handle.
        let _ = unsafe { driver!(cuEventDestroy_v2(self.0)) };
    }
}
