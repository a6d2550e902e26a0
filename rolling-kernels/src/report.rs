//! How a GPU kernel tells the host which row failed, and the count of the times that a function had to be run again.

use core::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use rolling_core::internal::Fault;

/// Counts the times that a function's faster form has failed, and the function as written has been run instead. Such a
/// rerun gives the right answer and so would hide a broken kernel; the tests therefore check this count too.
#[derive(Default)]
pub struct Reruns(AtomicU64);

impl Reruns {
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    pub fn add(&self) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }

    pub fn count(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

/// Where the threads of one call report a failure.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Report {
    /// Set on any failure. It is in host memory, so that a call that succeeds needs no copy from the GPU to learn that.
    pub failed: *const AtomicU32,
    /// In device memory: the least [`Failure::pack`] so far.
    pub lowest: *const AtomicU64,
}

impl Report {
    /// Whether output 0 has failed, which is also how a failure in building the whole-column tables is reported. No
    /// lower row can then fail, and the tables may be incomplete, so nothing more should be computed.
    ///
    /// # Safety
    /// `lowest` points to live memory on this device.
    #[inline(always)]
    pub unsafe fn is_hopeless(self) -> bool {
        // SAFETY: `lowest` points to a live atomic on this device.
        Failure::unpack(unsafe { &*self.lowest }.load(Ordering::Relaxed)).output == 0
    }
}

/// One failing row of a GPU kernel.
#[derive(Clone, Copy, Debug)]
pub struct Failure {
    /// The output that failed, or the first output of the tile that did.
    pub output: usize,
    /// The line in the crate that was generated for the GPU, or 0 if the panic was outside that crate.
    pub line: u32,
    pub fault: Fault,
}

impl Failure {
    pub const NONE: u64 = u64::MAX;

    /// Failures of lower rows pack to lower values.
    #[inline(always)]
    pub fn pack(self) -> u64 {
        (self.output as u64) << 24 | u64::from(self.line & 0xf_ffff) << 4 | self.fault as u64
    }

    #[inline(always)]
    pub fn unpack(packed: u64) -> Self {
        let fault = Fault::ALL.get(packed as usize & 0xf).copied().unwrap_or(Fault::Panic);
        Self { output: (packed >> 24) as usize, line: (packed >> 4) as u32 & 0xf_ffff, fault }
    }
}
