//! Loads and launches kernels. Each is compiled by the driver when it is first launched, once per GPU.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use crate::error::{check, driver, name_of};
use crate::{Gpu, GpuError, Result, Stream, lock, sys};

/// A kernel, and how to get its text when it is first launched.
#[derive(Clone, Copy)]
pub struct KernelSource<'a> {
    /// Tells apart the modules that have a kernel of this name.
    pub module: u64,
    pub name: &'static str,
    pub ptx: &'a dyn Fn() -> String,
    /// The stack that a thread needs if the kernel can recurse, which the driver cannot tell; otherwise 0.
    pub recursive_stack_bytes: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub blocks: usize,
    pub threads: usize,
    pub shared_bytes: usize,
    /// Whether the blocks wait for each other. They are then cut down to as many as can run at once.
    pub is_cooperative: bool,
}

#[derive(Clone, Copy)]
struct Kernel {
    function: usize,
    stack_bytes: usize,
}

/// A kernel, or `None` until its first launch has compiled it.
type Loading = Arc<Mutex<Option<Kernel>>>;

/// Each kernel has a lock of its own, so that compiling one holds up no other.
#[derive(Default)]
pub(crate) struct Kernels {
    loaded: Mutex<HashMap<(u64, &'static str), Loading>>,
    loads: AtomicUsize,
}

impl Gpu {
    /// How many kernels the driver has been asked to compile.
    pub fn kernels_loaded(&self) -> usize {
        self.kernels.loads.load(Ordering::Relaxed)
    }

    fn kernel(&self, source: KernelSource) -> Result<Kernel> {
        let loading = lock(&self.kernels.loaded).entry((source.module, source.name)).or_default().clone();
        let mut kernel = lock(&loading);
        match *kernel {
            Some(kernel) => Ok(kernel),
            None => Ok(*kernel.insert(self.load(source)?)),
        }
    }

    fn load(&self, source: KernelSource) -> Result<Kernel> {
        let (ptx, entry) = (&*(source.ptx)(), source.name);
        let text = |text| CString::new(text).unwrap_or_default();
        let mut log = vec![0u8; 4096];
        let mut options = [sys::JIT_ERROR_LOG_BUFFER, sys::JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), (log.len() - 1) as *mut c_void];
        let mut module = std::ptr::null_mut();
        self.kernels.loads.fetch_add(1, Ordering::Relaxed);
        // SAFETY: the context is current, and the strings and the log outlive their calls.
        unsafe {
            let code = sys::cuModuleLoadDataEx(
                &mut module,
                text(ptx).as_ptr().cast(),
                2,
                options.as_mut_ptr(),
                values.as_mut_ptr(),
            );
            if code == sys::ERROR_OUT_OF_MEMORY {
                return Err(GpuError::OutOfMemory { bytes: ptx.len() });
            } else if code != sys::SUCCESS {
                let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy().into();
                return Err(GpuError::Jit { code: name_of(code), log });
            }
            let function = driver!(cuModuleGetFunction(_, module, text(entry).as_ptr()))?;
            let shared = sys::FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            let fixed_shared = driver!(cuFuncGetAttribute(_, sys::FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function))?;
            driver!(cuFuncSetAttribute(function, shared, self.limits.shared_bytes as i32 - fixed_shared))?;
            let fixed_stack = driver!(cuFuncGetAttribute(_, sys::FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, function))?;
            let stack_bytes = source.recursive_stack_bytes.max(fixed_stack as usize);
            Ok(Kernel { function: function as usize, stack_bytes })
        }
    }
}

impl Stream {
    /// Queues a kernel.
    ///
    /// # Safety
    /// `params` point to the kernel's parameters, and running it with them and this shape is sound.
    pub unsafe fn launch(&self, source: KernelSource, shape: Shape, params: &mut [*mut c_void]) -> Result<()> {
        let _current = self.gpu.enter()?;
        let Kernel { function, stack_bytes } = self.gpu.kernel(source)?;
        let [mut blocks, threads, shared] =
            [shape.blocks, shape.threads, shape.shared_bytes].map(|n| n.try_into().unwrap_or(u32::MAX));
        let (function, params) = (function as sys::Handle, params.as_mut_ptr());
        if shape.is_cooperative {
            // SAFETY: the context is current, and the kernel is loaded in it.
            let resident = unsafe {
                driver!(cuOccupancyMaxActiveBlocksPerMultiprocessor(_, function, threads as i32, shape.shared_bytes))
            }?;
            blocks = blocks.min(resident as u32 * self.gpu.limits.processors as u32);
        }
        self.with_stack(stack_bytes, || {
            // SAFETY: the context is current, the kernel is loaded in it, and `params` and the shape suit the kernel.
            match unsafe {
                if shape.is_cooperative {
                    sys::cuLaunchCooperativeKernel(function, blocks, 1, 1, threads, 1, 1, shared, self.raw, params)
                } else {
                    let extra = std::ptr::null_mut();
                    sys::cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, shared, self.raw, params, extra)
                }
            } {
                // All that a launch allocates is the stacks of the threads that can be resident.
                sys::ERROR_OUT_OF_MEMORY => Err(GpuError::Stack { bytes: stack_bytes }),
                code => check("cuLaunchKernel", code),
            }
        })
    }
}
