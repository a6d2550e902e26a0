//! Where columns live and work runs.

use std::fmt;
use std::mem::MaybeUninit;
use std::sync::Mutex;

#[cfg(feature = "gpu")]
use rolling_gpu::{Allocation, Gpu, GpuError, Stream};

use crate::buffer::{Buffer, advise_huge_pages, release_kept_memory};
use crate::host::fork::PerProcess;
use crate::host::{interrupt, memory};
use crate::{Column, Element, Error, Result, Row};

/// The CPU, or a GPU with a stream to work on. It is cheap to clone.
#[derive(Clone)]
pub struct Device(pub(crate) Backend);

#[derive(Clone)]
pub(crate) enum Backend {
    Cpu,
    #[cfg(feature = "gpu")]
    Gpu(Stream),
}

/// The errors of calls that nobody waited for, with their GPUs' ordinals.
static UNSEEN_ERRORS: PerProcess<Mutex<Vec<Unseen>>> = PerProcess::new();

type Unseen = (Option<usize>, Error);

impl Device {
    /// The first GPU, or the CPU where there is none. `ROLLING_DEVICE=cpu` or `gpu` decides instead. A GPU that is
    /// present but does not work is an error.
    pub fn auto() -> Result<Self> {
        match std::env::var_os("ROLLING_DEVICE").unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "cpu" => Ok(Self::cpu()),
            "gpu" => Self::gpu(0),
            "" => match Self::gpu(0) {
                Err(Error::NoGpuCode) => Ok(Self::cpu()),
                #[cfg(feature = "gpu")]
                Err(Error::Gpu(GpuError::NoDriver | GpuError::NoDevice { .. })) => Ok(Self::cpu()),
                opened => opened,
            },
            other => Err(Error::UnknownDevice(other.into())),
        }
    }

    /// All the CPU's cores, through rayon's current pool. A forked child gets a pool of its own.
    pub fn cpu() -> Self {
        Self(Backend::Cpu)
    }

    /// A GPU, by its CUDA ordinal.
    pub fn gpu(ordinal: usize) -> Result<Self> {
        #[cfg(feature = "gpu")]
        return Ok(Self(Backend::Gpu(Stream::default_of(Gpu::open(ordinal)?))));
        #[cfg(not(feature = "gpu"))]
        Err((ordinal, Error::NoGpuCode).1)
    }

    /// A GPU whose work is ordered on the caller's `CUstream`. Null is CUDA's default stream.
    ///
    /// # Safety
    /// The stream belongs to that GPU's primary context, and outlives this device and every column on it.
    #[cfg(feature = "gpu")]
    pub unsafe fn gpu_on_stream(ordinal: usize, stream: *mut std::ffi::c_void) -> Result<Self> {
        // SAFETY: the caller's promise.
        Ok(Self(Backend::Gpu(unsafe { Stream::borrowed(Gpu::open(ordinal)?, stream, None) })))
    }

    /// The `CUstream` that this device's work is ordered on, or `None` for the CPU.
    pub fn raw_stream(&self) -> Option<*mut std::ffi::c_void> {
        match &self.0 {
            Backend::Cpu => None,
            #[cfg(feature = "gpu")]
            Backend::Gpu(stream) => Some(stream.raw),
        }
    }

    /// Holds back this device's later work until a `CUevent` has happened. The CPU waits for nothing.
    ///
    /// # Safety
    /// The event is live.
    #[doc(hidden)]
    #[cfg(feature = "gpu")]
    pub unsafe fn wait_for_event(&self, event: *mut std::ffi::c_void) -> Result<()> {
        match &self.0 {
            Backend::Cpu => Ok(()),
            // SAFETY: the event is live.
            Backend::Gpu(stream) => Ok(unsafe { stream.wait_for_event(event) }?),
        }
    }

    /// The GPU's ordinal, or `None` for the CPU.
    pub fn ordinal(&self) -> Option<usize> {
        match &self.0 {
            Backend::Cpu => None,
            #[cfg(feature = "gpu")]
            Backend::Gpu(stream) => Some(stream.gpu.ordinal),
        }
    }

    /// Copies values, or `Option`s of them, into a column.
    pub fn upload<R: Row>(&self, rows: &[R]) -> Result<Column<R::Element>> {
        Column::upload(self, rows)
    }

    /// Waits for all work on the device. It also returns the error of any enqueued call that was dropped unseen.
    pub fn synchronize(&self) -> Result<()> {
        #[cfg(feature = "gpu")]
        if let Backend::Gpu(stream) = &self.0 {
            stream.gpu.synchronize()?;
        }
        let Ok(mut unseen) = UNSEEN_ERRORS.get().lock() else { return Ok(()) };
        let first = unseen.iter().position(|(ordinal, _)| *ordinal == self.ordinal());
        first.map_or(Ok(()), |index| Err(unseen.remove(index).1))
    }

    /// Gives back the freed memory that is kept to make later calls fast: at most a third of a GPU's, or 256 MiB of
    /// the host's.
    pub fn trim(&self) -> Result<()> {
        match &self.0 {
            Backend::Cpu => release_kept_memory(),
            #[cfg(feature = "gpu")]
            Backend::Gpu(stream) => stream.gpu.trim()?,
        }
        Ok(())
    }

    pub(crate) fn keep_unseen(&self, error: Error) {
        if let Ok(mut unseen) = UNSEEN_ERRORS.get().lock() {
            unseen.push((self.ordinal(), error));
        }
    }

    /// Checks that `what`, which is on `other`, can be used here, and orders this device's work after what made it.
    pub(crate) fn admit(&self, other: &Self, what: impl Fn() -> String) -> Result<()> {
        match (&self.0, &other.0) {
            _ if self.ordinal() != other.ordinal() => {
                Err(Error::MixedDevices { what: what(), expected: self.to_string(), found: other.to_string() })
            }
            #[cfg(feature = "gpu")]
            (Backend::Gpu(stream), Backend::Gpu(other)) => Ok(stream.wait_for(other)?),
            _ => Ok(()),
        }
    }

    /// Waits for the work that was queued through this handle.
    pub(crate) fn wait(&self) -> Result<()> {
        #[cfg(feature = "gpu")]
        if let Backend::Gpu(stream) = &self.0 {
            stream.synchronize()?;
        }
        Ok(())
    }

    /// Uninitialised memory, aligned to 16 bytes.
    pub(crate) fn allocate(&self, bytes: usize) -> Result<Buffer> {
        match &self.0 {
            Backend::Cpu => Buffer::host(bytes),
            #[cfg(feature = "gpu")]
            Backend::Gpu(stream) => {
                let memory = Allocation::new(stream, bytes)?;
                Ok(Buffer { pointer: memory.pointer(), owner: std::sync::Arc::new(memory) })
            }
        }
    }

    pub(crate) fn store(&self, bytes: &[u8]) -> Result<Buffer> {
        let buffer = self.allocate(bytes.len())?;
        // SAFETY: the buffer is new, and that long.
        unsafe { self.write(bytes, buffer.pointer) }?;
        Ok(buffer)
    }

    /// # Safety
    /// `to` is this device's memory, that long, and nothing else is using it.
    pub(crate) unsafe fn write(&self, bytes: &[u8], to: *mut u8) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match &self.0 {
                Backend::Cpu => copy_on_host(bytes.as_ptr(), to, bytes.len())?,
                #[cfg(feature = "gpu")]
                Backend::Gpu(stream) => stream.upload_in_parts(
                    std::slice::from_raw_parts(bytes.as_ptr().cast(), bytes.len()),
                    to,
                    on_all_cores,
                )?,
            }
        }
        Ok(())
    }

    /// # Safety
    /// `from` is that many initialised bytes of `source`'s memory.
    pub(crate) unsafe fn copy_from(&self, source: &Self, from: *const u8, bytes: usize) -> Result<Buffer> {
        // SAFETY: the caller's promise, and the buffer is new.
        unsafe {
            match &source.0 {
                Backend::Cpu => self.store(std::slice::from_raw_parts(from, bytes)),
                #[cfg(feature = "gpu")]
                Backend::Gpu(stream) => {
                    let host = Buffer::host(bytes)?;
                    stream.download_in_parts(
                        from,
                        std::slice::from_raw_parts_mut(host.pointer.cast(), bytes),
                        on_all_cores,
                    )?;
                    if self.ordinal().is_none() { Ok(host) } else { self.copy_from(&Self::cpu(), host.pointer, bytes) }
                }
            }
        }
    }

    /// The same device, with a stream of its own if it is a GPU.
    pub(crate) fn with_new_stream(&self) -> Result<Self> {
        match &self.0 {
            Backend::Cpu => Ok(self.clone()),
            #[cfg(feature = "gpu")]
            Backend::Gpu(stream) => Ok(Self(Backend::Gpu(Stream::new(stream.gpu)?))),
        }
    }

    /// # Safety
    /// `from` is this device's memory, and holds `count` values.
    pub(crate) unsafe fn read<T: Element>(&self, from: *const u8, count: usize) -> Result<Vec<T>> {
        let (mut values, bytes) = (memory::with_capacity::<T>(count)?, count * size_of::<T>());
        // SAFETY: the caller's promise; the copy fills what was reserved.
        unsafe {
            let to = std::slice::from_raw_parts_mut(values.as_mut_ptr().cast::<MaybeUninit<u8>>(), bytes);
            advise_huge_pages(to.as_mut_ptr().cast(), bytes);
            match &self.0 {
                Backend::Cpu => copy_on_host(from, to.as_mut_ptr().cast(), bytes)?,
                #[cfg(feature = "gpu")]
                Backend::Gpu(stream) => stream.download_in_parts(from, to, on_all_cores)?,
            }
            values.set_len(count);
        }
        Ok(values)
    }
}

/// # Safety
/// `from` is readable and `to` is writable for that many bytes, and they do not overlap.
unsafe fn copy_on_host(from: *const u8, to: *mut u8, bytes: usize) -> Result<()> {
    // Large enough for the C library to copy past the caches, and small enough to be interrupted between.
    const PIECE: usize = 64 << 20;
    (0..bytes).step_by(PIECE).try_for_each(|start| {
        // SAFETY: the piece lies within the first `bytes` of both.
        unsafe { from.add(start).copy_to_nonoverlapping(to.add(start), PIECE.min(bytes - start)) };
        interrupt::check()
    })
}

#[cfg(feature = "gpu")]
fn on_all_cores(parts: usize, copy: rolling_gpu::CopyPart) -> Result<()> {
    crate::host::cores::find_first(parts, true, &|part| copy(part).err())?.map_or(Ok(()), |error| Err(error.into()))
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Backend::Cpu => f.write_str("the CPU"),
            #[cfg(feature = "gpu")]
            Backend::Gpu(stream) => write!(f, "GPU {} ({})", stream.gpu.ordinal, stream.gpu.name),
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}
