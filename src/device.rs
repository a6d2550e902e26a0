//! The device that columns live on and work runs on, and copies to and from its memory.

use std::ffi::c_void;
use std::fmt;
use std::slice::{from_raw_parts, from_raw_parts_mut};
use std::sync::Mutex;

use rolling_gpu::{CopyPart, Gpu, GpuError, Stream};

use crate::buffer::{Buffer, advise_huge_pages, release_cached_memory};
use crate::host::fork::PerProcess;
use crate::host::{cores, interrupt, memory};
use crate::{Column, Element, Error, Result, Row};

/// The CPU, or a GPU with a stream to work on. It is cheap to clone.
#[derive(Clone)]
pub struct Device(Option<Stream>);

/// The errors of calls that were dropped before anyone waited for them, until `synchronize` reports them.
static UNSEEN_ERRORS: PerProcess<Mutex<Vec<Unseen>>> = PerProcess::new();

/// The ordinal of the call's device, and its error.
type Unseen = (Option<usize>, Error);

impl Device {
    /// The first GPU, or the CPU where there is none. `ROLLING_DEVICE=cpu` or `gpu` decides instead. A GPU that is
    /// present but does not work is an error.
    pub fn auto() -> Result<Self> {
        match std::env::var_os("ROLLING_DEVICE").unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "cpu" => Ok(Self::cpu()),
            "gpu" => Self::gpu(0),
            "" => match Self::gpu(0) {
                Err(Error::NoGpuCode | Error::Gpu(GpuError::NoDriver | GpuError::NoDevice { .. })) => Ok(Self::cpu()),
                opened => opened,
            },
            other => Err(Error::UnknownDevice(other.into())),
        }
    }

    /// All the CPU's cores, through rayon's current pool. A forked child gets a pool of its own.
    pub fn cpu() -> Self {
        Self(None)
    }

    /// A GPU, by its CUDA ordinal.
    pub fn gpu(ordinal: usize) -> Result<Self> {
        Ok(Self::on(Stream::default_of(open_gpu(ordinal)?)))
    }

    /// A GPU whose work is ordered on the caller's `CUstream`. Null is CUDA's default stream.
    ///
    /// # Safety
    /// The stream belongs to that GPU's primary context, and outlives this device and every column on it.
    pub unsafe fn gpu_on_stream(ordinal: usize, stream: *mut c_void) -> Result<Self> {
        // SAFETY: the stream is of the GPU's primary context, and outlives every clone of this handle.
        Ok(Self::on(unsafe { Stream::borrowed(open_gpu(ordinal)?, stream, None) }))
    }

    /// The `CUstream` that this device's work is ordered on, or `None` for the CPU.
    pub fn raw_stream(&self) -> Option<*mut c_void> {
        self.stream().map(|stream| stream.raw)
    }

    /// Holds back this device's later work until a `CUevent` has happened. The CPU waits for nothing.
    ///
    /// # Safety
    /// `event` is a `CUevent` that has not been destroyed.
    #[doc(hidden)]
    pub unsafe fn wait_for_event(&self, event: *mut c_void) -> Result<()> {
        // SAFETY: the event has not been destroyed.
        Ok(self.stream().map_or(Ok(()), |stream| unsafe { stream.wait_for_event(event) })?)
    }

    /// The GPU's ordinal, or `None` for the CPU.
    pub fn ordinal(&self) -> Option<usize> {
        self.stream().map(|stream| stream.gpu.ordinal)
    }

    /// Copies values, or `Option`s of them, into a column.
    pub fn upload<R: Row>(&self, rows: &[R]) -> Result<Column<R::Element>> {
        Column::upload(self, rows)
    }

    /// Waits for all work on the device. It also returns the error of any enqueued call that was dropped unseen.
    pub fn synchronize(&self) -> Result<()> {
        self.stream().map_or(Ok(()), |stream| stream.gpu.synchronize())?;
        let Ok(mut unseen) = UNSEEN_ERRORS.get().lock() else { return Ok(()) };
        let first = unseen.iter().position(|(ordinal, _)| *ordinal == self.ordinal());
        first.map_or(Ok(()), |index| Err(unseen.remove(index).1))
    }

    /// Gives back the freed memory that is cached to make later calls fast: at most a third of a GPU's, or 256 MiB of
    /// the host's.
    pub fn trim(&self) -> Result<()> {
        match self.stream() {
            None => release_cached_memory(),
            Some(stream) => stream.gpu.trim()?,
        }
        Ok(())
    }

    pub(crate) fn on(stream: Stream) -> Self {
        Self(Some(stream))
    }

    /// `None` for the CPU.
    pub(crate) fn stream(&self) -> Option<&Stream> {
        self.0.as_ref()
    }

    /// The same device, with a stream of its own if it is a GPU.
    pub(crate) fn with_new_stream(&self) -> Result<Self> {
        Ok(Self(self.stream().map(|stream| Stream::new(stream.gpu)).transpose()?))
    }

    /// Leaves an error for the next `synchronize`.
    pub(crate) fn report_later(&self, error: Error) {
        if let Ok(mut unseen) = UNSEEN_ERRORS.get().lock() {
            unseen.push((self.ordinal(), error));
        }
    }

    /// Checks that `what`, which is on `other`, can be used here, and makes this device's later work wait for it.
    pub(crate) fn admit(&self, other: &Self, what: impl Fn() -> String) -> Result<()> {
        if self.ordinal() != other.ordinal() {
            return Err(Error::MixedDevices { what: what(), expected: self.to_string(), found: other.to_string() });
        }
        Ok(self.stream().zip(other.stream()).map_or(Ok(()), |(own, other)| own.wait_for(other))?)
    }

    /// Waits for the work on this device's own stream.
    pub(crate) fn wait(&self) -> Result<()> {
        Ok(self.stream().map_or(Ok(()), Stream::synchronize)?)
    }

    /// Uninitialised memory, aligned to 16 bytes.
    pub(crate) fn allocate(&self, bytes: usize) -> Result<Buffer> {
        self.stream().map_or_else(|| Buffer::on_host(bytes), |stream| Buffer::on_gpu(stream, bytes))
    }

    /// A copy of `bytes` on this device.
    pub(crate) fn store(&self, bytes: &[u8]) -> Result<Buffer> {
        let buffer = self.allocate(bytes.len())?;
        // SAFETY: the buffer is new, and as long as `bytes`.
        unsafe { self.write(bytes, buffer.pointer) }?;
        Ok(buffer)
    }

    /// # Safety
    /// `to` is this device's memory, is as long as `bytes`, and is used by nothing else.
    pub(crate) unsafe fn write(&self, bytes: &[u8], to: *mut u8) -> Result<()> {
        let (from, len) = (bytes.as_ptr(), bytes.len());
        // SAFETY: `to` has room for the bytes, and is not in use, so it does not overlap them.
        unsafe {
            match self.stream() {
                None => copy_on_host(from, to, len),
                Some(stream) => stream.upload_in_parts(from_raw_parts(from.cast(), len), to, on_all_cores),
            }
        }
    }

    /// # Safety
    /// `from` is `count` initialised values in this device's memory.
    pub(crate) unsafe fn read<T: Element>(&self, from: *const u8, count: usize) -> Result<Vec<T>> {
        let (mut values, bytes) = (memory::with_capacity::<T>(count)?, count * size_of::<T>());
        let to = values.as_mut_ptr().cast::<u8>();
        advise_huge_pages(to, bytes);
        // SAFETY: the vector is new and has room for `count` values, all of which the copy initialises.
        unsafe {
            match self.stream() {
                None => copy_on_host(from, to, bytes)?,
                Some(stream) => stream.download_in_parts(from, from_raw_parts_mut(to.cast(), bytes), on_all_cores)?,
            }
            values.set_len(count);
        }
        Ok(values)
    }

    /// A copy on this device of memory on `source`. From one GPU to another, it goes through the host.
    ///
    /// # Safety
    /// `from` is that many initialised bytes of `source`'s memory.
    pub(crate) unsafe fn copy_from(&self, source: &Self, from: *const u8, bytes: usize) -> Result<Buffer> {
        let Some(stream) = source.stream() else {
            // SAFETY: the bytes are initialised, and on the host.
            return self.store(unsafe { from_raw_parts(from, bytes) });
        };
        let host = Buffer::on_host(bytes)?;
        // SAFETY: the buffer is new and that long, and the download initialises it before it is read.
        unsafe {
            stream.download_in_parts(from, from_raw_parts_mut(host.pointer.cast(), bytes), on_all_cores)?;
            if self.stream().is_none() { Ok(host) } else { self.store(from_raw_parts(host.pointer, bytes)) }
        }
    }
}

fn open_gpu(ordinal: usize) -> Result<&'static Gpu> {
    if cfg!(feature = "gpu") { Ok(Gpu::open(ordinal)?) } else { Err(Error::NoGpuCode) }
}

/// # Safety
/// `from` is readable and `to` is writable for that many bytes, and they do not overlap.
unsafe fn copy_on_host(from: *const u8, to: *mut u8, bytes: usize) -> Result<()> {
    // Large enough for the C library to bypass the caches, and small enough to notice an interruption soon.
    const PIECE: usize = 64 << 20;
    (0..bytes).step_by(PIECE).try_for_each(|start| {
        // SAFETY: the piece lies within the first `bytes` of both.
        unsafe { from.add(start).copy_to_nonoverlapping(to.add(start), PIECE.min(bytes - start)) };
        interrupt::check()
    })
}

fn on_all_cores(parts: usize, copy: CopyPart) -> Result<()> {
    cores::find_first(parts, true, &|part| copy(part).err())?.map_or(Ok(()), |error| Err(error.into()))
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.stream() {
            None => f.write_str("the CPU"),
            Some(stream) => write!(f, "GPU {} ({})", stream.gpu.ordinal, stream.gpu.name),
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}
