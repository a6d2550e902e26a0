//! Memory on either kind of device.

use std::any::Any;
use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex};

use memmap2::MmapMut;

use crate::host::fork::PerProcess;
use crate::host::memory;
use crate::{Error, Result};

pub(crate) type Owner = Arc<dyn Any + Send + Sync>;

/// An address, and whatever keeps it alive.
#[derive(Clone)]
pub(crate) struct Buffer {
    pub pointer: *mut u8,
    pub owner: Owner,
}

// SAFETY: a buffer is written only while it is being made, or through a column that has no other holder.
unsafe impl Send for Buffer {}
// SAFETY: likewise.
unsafe impl Sync for Buffer {}

/// From this size, host memory is mapped in huge pages, whose faults cost far less per byte.
const HUGE_BYTES: usize = 2 << 20;

/// Even so, fresh pages cost as much as a cheap function. This much freed memory is kept for the next call.
const KEPT_BYTES: usize = 256 << 20;

static KEPT: PerProcess<Mutex<Vec<MmapMut>>> = PerProcess::new();

/// The owner of memory that someone else may be reading.
pub(crate) struct ReadOnly(
    #[expect(dead_code, reason = "it only keeps the memory alive")] pub Box<dyn Any + Send + Sync>,
);

struct Mapping(Option<MmapMut>);

impl Drop for Mapping {
    fn drop(&mut self) {
        let Ok(mut kept) = KEPT.get().lock() else { return };
        kept.extend(self.0.take().filter(|map| map.len() <= KEPT_BYTES));
        while kept.iter().map(|map| map.len()).sum::<usize>() > KEPT_BYTES {
            kept.remove(0);
        }
    }
}

pub(crate) fn release_kept_memory() {
    if let Ok(mut kept) = KEPT.get().lock() {
        kept.clear();
    }
}

impl Buffer {
    /// Uninitialised host memory, aligned to 16 bytes.
    pub fn host(bytes: usize) -> Result<Self> {
        if bytes < HUGE_BYTES {
            let mut memory: Vec<MaybeUninit<u128>> = memory::with_capacity(bytes.div_ceil(16))?;
            return Ok(Self { pointer: memory.as_mut_ptr().cast(), owner: Arc::new(memory) });
        }
        let size = bytes.checked_next_multiple_of(HUGE_BYTES).ok_or(Error::OutOfMemory { bytes })?;
        let kept = KEPT
            .get()
            .lock()
            .ok()
            .and_then(|mut kept| kept.iter().rposition(|map| map.len() == size).map(|index| kept.remove(index)));
        let fresh = || {
            MmapMut::map_anon(size).or_else(|_| {
                release_kept_memory();
                MmapMut::map_anon(size)
            })
        };
        let mut map = kept.map_or_else(fresh, Ok).map_err(|_| Error::OutOfMemory { bytes })?;
        advise_huge_pages(map.as_mut_ptr(), size);
        Ok(Self { pointer: map.as_mut_ptr(), owner: Arc::new(Mapping(Some(map))) })
    }

    /// Whether the memory may be written, given that the caller has this many of its owner's handles.
    pub fn is_writable(&self, handles: usize) -> bool {
        Arc::strong_count(&self.owner) == handles && Arc::weak_count(&self.owner) == 0 && !self.owner.is::<ReadOnly>()
    }

    pub fn offset(&self, bytes: usize) -> Self {
        Self { pointer: self.pointer.wrapping_add(bytes), owner: self.owner.clone() }
    }
}

/// Asks for huge pages behind memory that is about to be filled. It is only advice: small pages work too.
pub(crate) fn advise_huge_pages(memory: *mut u8, bytes: usize) {
    let skipped = memory.align_offset(HUGE_BYTES);
    if bytes >= skipped.saturating_add(HUGE_BYTES) {
        // SAFETY: this advice changes neither what memory holds nor whether it is mapped.
        #[cfg(target_os = "linux")]
        unsafe {
            libc::madvise(
                memory.wrapping_add(skipped).cast(),
                (bytes - skipped) / HUGE_BYTES * HUGE_BYTES,
                libc::MADV_HUGEPAGE,
            )
        };
    }
}

pub(crate) fn bytes_of<T: crate::Element>(values: &[T]) -> &[u8] {
    // SAFETY: an element has no padding.
    unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }
}
