//! Device memory, from a stream-ordered pool.

use std::mem::MaybeUninit;

use cudarc::driver::sys::{self, CUresult};

use crate::error::{check, driver};
use crate::{Gpu, GpuError, Result, Stream};

/// Mapping a gigabyte takes longer than a kernel over it, so freed memory is kept for the next call: up to this share
/// of the card, to leave room for other libraries.
const KEPT_SHARE: usize = 3;

pub(crate) struct Pool(sys::CUmemoryPool);

impl Pool {
    /// # Safety
    /// The device's context is current.
    pub unsafe fn new(ordinal: usize, total_bytes: usize) -> Result<Self> {
        // SAFETY: the properties are plain integers, and those that matter are set before they are read.
        unsafe {
            let mut properties = MaybeUninit::<sys::CUmemPoolProps>::zeroed();
            let fields = properties.as_mut_ptr();
            (&raw mut (*fields).allocType).write(sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED);
            // A location is a type and an ordinal, whose field has different names in different CUDA versions.
            let location = [sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE as u32, ordinal as u32];
            (&raw mut (*fields).location).cast::<[u32; 2]>().write(location);
            let pool = driver!(cuMemPoolCreate(_, fields))?;
            let mut kept = (total_bytes / KEPT_SHARE) as u64;
            let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
            driver!(cuMemPoolSetAttribute(pool, threshold, (&raw mut kept).cast()))?;
            Ok(Self(pool))
        }
    }
}

impl Gpu {
    /// Returns the memory that is kept for later calls.
    pub fn trim(&self) -> Result<()> {
        self.synchronize()?;
        // SAFETY: the pool lives as long as the process.
        unsafe { driver!(cuMemPoolTrimTo(self.pool.0, 0)) }
    }
}

/// Device memory, aligned to 256 bytes. It is freed in its stream's order.
pub struct Allocation {
    pointer: sys::CUdeviceptr,
    stream: Stream,
}

impl Allocation {
    pub fn new(stream: &Stream, bytes: usize) -> Result<Self> {
        let _current = stream.gpu.enter()?;
        let mut pointer = 0;
        // SAFETY: the pool and the stream are live.
        match unsafe { sys::cuMemAllocFromPoolAsync(&mut pointer, bytes.max(1), stream.gpu.pool.0, stream.raw) } {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Err(GpuError::OutOfMemory { bytes }),
            code => check("cuMemAllocFromPoolAsync", code).map(|()| Self { pointer, stream: stream.clone() }),
        }
    }

    pub fn pointer(&self) -> *mut u8 {
        self.pointer as *mut u8
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let _current = self.stream.gpu.enter();
        // SAFETY: the memory is ours, and whoever uses it on another stream keeps it alive until that work is done.
        let _ = unsafe { driver!(cuMemFreeAsync(self.pointer, self.stream.raw)) };
    }
}
