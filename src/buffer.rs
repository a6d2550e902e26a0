//! Allocates memory on either kind of device, and caches large blocks of the host's for the next call.

use std::any::Any;
use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex};

use memmap2::MmapMut;
use rolling_gpu::{Allocation, Stream};

use crate::host::fork::PerProcess;
use crate::host::memory;
use crate::{Error, Result};

/// Memory on some device. Clones refer to the same memory.
#[derive(Clone)]
pub struct Buffer {
    /// The first byte.
    pub pointer: *mut u8,
    /// Whatever keeps the memory alive.
    pub owner: Arc<dyn Any + Send + Sync>,
}

// SAFETY: the owner is `Send`, and the memory belongs to no particular thread.
unsafe impl Send for Buffer {}
// SAFETY: the memory is written only before its buffer is handed out, or while no other handle to its owner exists.
unsafe impl Sync for Buffer {}

/// From this size, host memory is mapped in huge pages, whose page faults cost far less for each byte.
const HUGE_BYTES: usize = 2 << 20;

/// Even huge pages take as long to fault in as a cheap function takes to run, so this much freed memory is cached.
const MAX_CACHED_BYTES: usize = 256 << 20;

/// Freed mappings, the oldest first.
static CACHE: PerProcess<Mutex<Vec<MmapMut>>> = PerProcess::new();

/// Wraps the owner of memory that someone else may be reading, so that no result is written over it.
pub(crate) struct ReadOnly(
    #[expect(dead_code, reason = "it only keeps the memory alive")] pub Box<dyn Any + Send + Sync>,
);

/// A mapping that goes to the cache when it is dropped.
struct Mapping(Option<MmapMut>);

impl Drop for Mapping {
    fn drop(&mut self) {
        let Ok(mut cache) = CACHE.get().lock() else { return };
        cache.extend(self.0.take().filter(|map| map.len() <= MAX_CACHED_BYTES));
        while cache.iter().map(|map| map.len()).sum::<usize>() > MAX_CACHED_BYTES {
            cache.remove(0);
        }
    }
}

fn take_cached(bytes: usize) -> Option<MmapMut> {
    let mut cache = CACHE.get().lock().ok()?;
    let newest = cache.iter().rposition(|map| map.len() == bytes)?;
    Some(cache.remove(newest))
}

pub(crate) fn release_cached_memory() {
    if let Ok(mut cache) = CACHE.get().lock() {
        cache.clear();
    }
}

impl Buffer {
    /// Uninitialised host memory, aligned to 16 bytes.
    pub(crate) fn on_host(bytes: usize) -> Result<Self> {
        if bytes < HUGE_BYTES {
            let mut memory: Vec<MaybeUninit<u128>> = memory::with_capacity(bytes.div_ceil(16))?;
            return Ok(Self { pointer: memory.as_mut_ptr().cast(), owner: Arc::new(memory) });
        }
        let size = bytes.checked_next_multiple_of(HUGE_BYTES).ok_or(Error::OutOfMemory { bytes })?;
        let fresh = || {
            MmapMut::map_anon(size).or_else(|_| {
                release_cached_memory();
                MmapMut::map_anon(size)
            })
        };
        let mut map = take_cached(size).map_or_else(fresh, Ok).map_err(|_| Error::OutOfMemory { bytes })?;
        advise_huge_pages(map.as_mut_ptr(), size);
        Ok(Self { pointer: map.as_mut_ptr(), owner: Arc::new(Mapping(Some(map))) })
    }

    /// Uninitialised GPU memory. When it is dropped, it is freed after the work queued so far on the stream.
    pub(crate) fn on_gpu(stream: &Stream, bytes: usize) -> Result<Self> {
        let memory = Allocation::new(stream, bytes)?;
        Ok(Self { pointer: memory.pointer(), owner: Arc::new(memory) })
    }

    /// Whether no one else can be reading the memory, given that the caller holds `handles` clones of its owner.
    pub(crate) fn is_writable(&self, handles: usize) -> bool {
        Arc::strong_count(&self.owner) == handles && Arc::weak_count(&self.owner) == 0 && !self.owner.is::<ReadOnly>()
    }

    pub(crate) fn offset(&self, bytes: usize) -> Self {
        Self { pointer: self.pointer.wrapping_add(bytes), owner: self.owner.clone() }
    }
}

/// Asks for huge pages behind memory that is about to be filled. It is only advice: small pages work too.
pub(crate) fn advise_huge_pages(memory: *mut u8, bytes: usize) {
    let skipped = memory.align_offset(HUGE_BYTES);
    if bytes >= skipped.saturating_add(HUGE_BYTES) {
        let (start, len) = (memory.wrapping_add(skipped), (bytes - skipped) / HUGE_BYTES * HUGE_BYTES);
        // SAFETY: this advice changes neither what memory holds nor whether it is mapped.
        #[cfg(target_os = "linux")]
        unsafe {
            libc::madvise(start.cast(), len, libc::MADV_HUGEPAGE)
        };
    }
}

pub(crate) fn bytes_of<T: crate::Element>(values: &[T]) -> &[u8] {
    // SAFETY: no element type has padding, so every byte of the slice is initialised.
    unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }
}
