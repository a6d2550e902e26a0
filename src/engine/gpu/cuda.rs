//! The back end for a real GPU: a CUDA stream, through the driver.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use rolling_gpu::{KernelSource, Limits, ReportSlot, Shape, Stream};
use rolling_kernels::{Failure, KernelTraits, Report};

use super::{Backend, Kernel};
use crate::buffer::Buffer;
use crate::generated::DeviceCode;
use crate::{Error, Result};

pub(in crate::engine) struct Cuda {
    /// Taken when a function is first launched. Dropping it waits for the stream.
    slot: Option<ReportSlot>,
    stream: Stream,
    code: &'static DeviceCode,
}

impl Cuda {
    pub fn new(stream: &Stream, code: &'static DeviceCode) -> Self {
        Self { slot: None, stream: stream.clone(), code }
    }
}

// SAFETY: a CUDA stream runs its work in order, and the slot waits for the stream both in `wait` and when it is
// dropped. The limits come from the driver, and the traits from the build that made the kernels.
unsafe impl Backend for Cuda {
    fn limits(&self) -> Limits {
        self.stream.gpu.limits
    }

    fn traits(&self) -> KernelTraits {
        KernelTraits::unpack(self.code.traits)
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer> {
        Buffer::on_gpu(&self.stream, bytes)
    }

    unsafe fn clear(&self, to: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: the bytes are this GPU's, and nothing else is using them.
        Ok(unsafe { self.stream.fill(to, bytes, 0) }?)
    }

    unsafe fn upload(&self, from: &[MaybeUninit<u8>], to: *mut u8) -> Result<()> {
        // SAFETY: `to` is this GPU's and as long as `from`, and nothing else is using it.
        Ok(unsafe { self.stream.upload(from, to) }?)
    }

    unsafe fn launch(&self, kernel: Kernel, shape: Shape, params: &mut [*mut c_void]) -> Result<()> {
        let code = self.code;
        if code.deflated_ptx.is_empty() {
            return Err(Error::NoGpuCode);
        }
        let ptx = &|| code.ptx(kernel, self.stream.gpu.major_capability);
        let (module, name) = (code.id << 8 | u64::from(kernel.variant.bits()), kernel.name);
        let source = KernelSource { module, name, ptx, recursive_stack_bytes: code.recursive_stack_bytes };
        // SAFETY: the source is that of the named kernel, which `params` and the shape suit.
        Ok(unsafe { self.stream.launch(source, shape, params) }?)
    }

    fn report(&mut self) -> Result<Report> {
        let slot = match &mut self.slot {
            Some(slot) => slot,
            none => none.insert(ReportSlot::new(&self.stream)?),
        };
        let (failed, lowest) = slot.lend();
        Ok(Report { failed, lowest })
    }

    fn wait(&mut self) -> Result<Option<Failure>> {
        let Some(slot) = &mut self.slot else { return Ok(None) };
        Ok(slot.wait()?.map(Failure::unpack))
    }
}
