//! What the engine needs from a GPU. CUDA provides it, and so does the simulator in the tests.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use rolling_gpu::{Limits, Shape};
use rolling_kernels::{Failure, KernelTraits, Report, Variant};

use crate::Result;
use crate::buffer::Buffer;

/// One of a module's kernels.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    /// An `Entry`'s name, or a task's.
    pub name: &'static str,
    /// The driver compiles each variant apart.
    pub variant: Variant,
}

/// A queue of work on a GPU, which has the kernels of one function.
///
/// # Safety
/// Work runs in the order in which it was queued, and has ended once `wait` returns or the back end is dropped.
/// `limits` and `traits` are true of the GPU and its kernels, and never change.
pub unsafe trait Backend: Send {
    /// How large the GPU is.
    fn limits(&self) -> Limits;

    /// How the function's kernels were compiled.
    fn traits(&self) -> KernelTraits;

    /// Uninitialised memory, aligned to 16 bytes. When it is dropped, it is freed after the work queued so far.
    fn allocate(&self, bytes: usize) -> Result<Buffer>;

    /// Fills memory with zeros.
    ///
    /// # Safety
    /// `to` is that many bytes of this GPU's memory, which nothing else is using.
    unsafe fn clear(&self, to: *mut u8, bytes: usize) -> Result<()>;

    /// Copies bytes from the host, which may reuse them on return.
    ///
    /// # Safety
    /// `to` is as many bytes of this GPU's memory, which nothing else is using.
    unsafe fn upload(&self, from: &[MaybeUninit<u8>], to: *mut u8) -> Result<()>;

    /// Queues a kernel.
    ///
    /// # Safety
    /// `params` point to the kernel's parameters, and running it with them and this shape is sound.
    unsafe fn launch(&self, kernel: Kernel, shape: Shape, params: &mut [*mut c_void]) -> Result<()>;

    /// Where the kernels that are launched before the next `wait` are to report a panic.
    fn report(&mut self) -> Result<Report>;

    /// Waits for the kernels that were given `report`, and takes the lowest failure that they reported.
    fn wait(&mut self) -> Result<Option<Failure>>;
}
