//! Allocates GPU memory. It comes from a pool, which allocates and frees in a stream's order, if the GPU has pools.

use crate::error::{check, driver};
use crate::{Gpu, GpuError, Result, Stream, process, sys};

/// Mapping a gigabyte takes longer than running a kernel over it, so the pool caches freed memory for the next call. To
/// leave room for other libraries, it caches at most the card's memory divided by this.
const CACHE_DIVISOR: usize = 3;

pub(crate) struct Pool(sys::Handle);

impl Pool {
    /// The process's one pool on that GPU.
    ///
    /// # Safety
    /// The GPU's context is current.
    pub unsafe fn of(ordinal: usize, total_bytes: usize) -> Result<Self> {
        process::with_gpu(ordinal, |gpu| {
            if gpu.pool == 0 {
                // SAFETY: this runs on the calling thread, whose context is the GPU's.
                gpu.pool = unsafe { Self::new(ordinal, total_bytes) }?.0 as usize;
            }
            Ok(Self(gpu.pool as sys::Handle))
        })
    }

    /// # Safety
    /// The GPU's context is current.
    unsafe fn new(ordinal: usize, total_bytes: usize) -> Result<Self> {
        let properties = sys::PoolProperties {
            allocation_type: sys::MEM_ALLOCATION_TYPE_PINNED,
            location_type: sys::MEM_LOCATION_TYPE_DEVICE,
            ordinal: ordinal as u32,
            ..Default::default()
        };
        // SAFETY: the context is current, and the threshold is a `u64`.
        unsafe {
            let pool = driver!(cuMemPoolCreate(_, &properties))?;
            let mut cached = (total_bytes / CACHE_DIVISOR) as u64;
            let threshold = sys::MEMPOOL_ATTR_RELEASE_THRESHOLD;
            driver!(cuMemPoolSetAttribute(pool, threshold, (&raw mut cached).cast()))?;
            Ok(Self(pool))
        }
    }
}

impl Gpu {
    /// Gives back the memory that is cached for later calls, in the pool and as threads' stacks.
    pub fn trim(&self) -> Result<()> {
        self.synchronize()?;
        self.restore_stack_limit()?;
        // SAFETY: the pool lives as long as the process.
        self.pool.as_ref().map_or(Ok(()), |pool| unsafe { driver!(cuMemPoolTrimTo(pool.0, 0)) })
    }
}

/// Device memory, aligned to 256 bytes. It is freed in its stream's order.
pub struct Allocation {
    pointer: u64,
    stream: Stream,
}

impl Allocation {
    pub fn new(stream: &Stream, bytes: usize) -> Result<Self> {
        let _current = stream.gpu.enter()?;
        let (mut pointer, size) = (0, bytes.max(1));
        // SAFETY: the context is current, and the pool and the stream are live.
        let (call, code) = unsafe {
            match &stream.gpu.pool {
                Some(pool) => {
                    ("cuMemAllocFromPoolAsync", sys::cuMemAllocFromPoolAsync(&mut pointer, size, pool.0, stream.raw))
                }
                None => ("cuMemAlloc", sys::cuMemAlloc_v2(&mut pointer, size)),
            }
        };
        match code {
            sys::ERROR_OUT_OF_MEMORY => Err(GpuError::OutOfMemory { bytes }),
            code => check(call, code).map(|()| Self { pointer, stream: stream.clone() }),
        }
    }

    pub fn pointer(&self) -> *mut u8 {
        self.pointer as *mut u8
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let Ok(_current) = self.stream.gpu.enter() else { return };
        // SAFETY: the memory is ours, and is freed after its stream's work. Whoever uses it on another stream keeps it
        // alive until that work is done.
        let _ = unsafe {
            match self.stream.gpu.pool {
                Some(_) => driver!(cuMemFreeAsync(self.pointer, self.stream.raw)),
                None => self.stream.synchronize().and_then(|()| driver!(cuMemFree_v2(self.pointer))),
            }
        };
    }
}

#[cfg(test)]
mod tests {
    use std::mem::MaybeUninit;

    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn memory_works_without_a_pool() {
        let mut gpu = Gpu::new(0).unwrap();
        gpu.pool = None;
        let stream = Stream::default_of(Box::leak(Box::new(gpu)));
        let (free, bytes) = (stream.gpu.free_bytes().unwrap(), 1 << 30);
        let memory = Allocation::new(&stream, bytes).unwrap();
        let mut last = [MaybeUninit::new(0)];
        // SAFETY: both stay within the allocation, and `last` is initialised.
        unsafe {
            stream.fill(memory.pointer(), bytes, 7).unwrap();
            stream.download(memory.pointer().add(bytes - 1), &mut last).unwrap();
            assert_eq!(last[0].assume_init(), 7);
        }
        drop(memory);
        assert!(stream.gpu.free_bytes().unwrap() > free - bytes / 2);
        assert!(matches!(Allocation::new(&stream, 1 << 50), Err(GpuError::OutOfMemory { .. })));
        stream.gpu.trim().unwrap();
    }
}
