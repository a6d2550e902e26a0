//! Slots in which kernels report a failure to the host, one for each call in flight.
//!
//! A slot is a flag in host memory and a `u64` in GPU memory. A failing thread sets the flag and lowers the number. A
//! call that went well thus needs no copy from the GPU to find that out.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use crate::error::driver;
use crate::{Result, Stream, fork, lock};

const SLOTS_AT_ONCE: usize = 1024;

/// The two addresses of each free slot. Its flag is 0 and its number is `u64::MAX`.
#[derive(Default)]
pub(crate) struct Slots(Mutex<Vec<(usize, usize)>>);

pub struct ReportSlot {
    stream: Stream,
    failed: &'static AtomicU32,
    lowest: usize,
    /// Whether it has been lent since the last `wait`.
    in_use: bool,
}

impl ReportSlot {
    pub fn new(stream: &Stream) -> Result<Self> {
        fork::check()?;
        let mut free = lock(&stream.gpu.slots.0);
        if free.is_empty() {
            let _current = stream.gpu.enter()?;
            // SAFETY: both blocks are new, and last as long as the process. With unified addressing, which every
            // supported GPU has, kernels reach pinned host memory at its own address.
            unsafe {
                let failed = driver!(cuMemHostAlloc(_, 4 * SLOTS_AT_ONCE, 0))?.cast::<u32>();
                failed.write_bytes(0, SLOTS_AT_ONCE);
                let lowest = driver!(cuMemAlloc_v2(_, 8 * SLOTS_AT_ONCE))? as usize;
                stream.fill(lowest as *mut u8, 8 * SLOTS_AT_ONCE, 0xff)?;
                stream.synchronize()?;
                free.extend((0..SLOTS_AT_ONCE).map(|slot| (failed.add(slot) as usize, lowest + 8 * slot)));
            }
        }
        let (failed, lowest) = free.pop().unwrap_or_else(|| unreachable!("slots were just added"));
        // SAFETY: the flag lasts as long as the process.
        Ok(Self { stream: stream.clone(), failed: unsafe { &*(failed as *const AtomicU32) }, lowest, in_use: false })
    }

    /// The addresses of the flag and the number, for kernels on the slot's stream.
    pub fn lend(&mut self) -> (*const AtomicU32, *const AtomicU64) {
        self.in_use = true;
        (self.failed, self.lowest as *const AtomicU64)
    }

    /// Waits for the stream, and takes the lowest number that its kernels reported, if they reported any.
    pub fn wait(&mut self) -> Result<Option<u64>> {
        self.stream.synchronize()?;
        let mut failure = None;
        if self.failed.swap(0, Ordering::Acquire) != 0 {
            let mut bytes = [std::mem::MaybeUninit::new(0); 8];
            // SAFETY: the number is 8 bytes of GPU memory that only this slot uses, and its kernels have ended.
            unsafe {
                self.stream.download(self.lowest as *const u8, &mut bytes)?;
                self.stream.fill(self.lowest as *mut u8, 8, 0xff)?;
                failure = Some(u64::from_ne_bytes(bytes.map(|byte| byte.assume_init())));
            }
            self.stream.synchronize()?;
        }
        self.in_use = false;
        self.stream.gpu.release_unused_stack()?;
        Ok(failure)
    }
}

impl Drop for ReportSlot {
    /// Waits for any kernels that have the slot, so that their memory can be dropped right afterwards.
    fn drop(&mut self) {
        if fork::check().is_ok() && (!self.in_use || self.wait().is_ok()) {
            lock(&self.stream.gpu.slots.0).push((self.failed.as_ptr() as usize, self.lowest));
        }
    }
}
