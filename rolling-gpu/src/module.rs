//! Loads and launches kernels. Each is compiled by the driver when it is first launched, once per GPU.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use rolling_core::engine::RECURSION_BYTES;

use crate::error::{check, driver, name_of};
use crate::{Gpu, GpuError, Result, Stream, lock, sys};

/// One or more PTX files, with several kernels.
#[derive(Clone, Copy)]
pub struct Module {
    pub id: u64,
    pub deflated_ptx: &'static [u8],
}

impl Module {
    /// PTX with this kernel alone, since the driver would compile the others too.
    pub fn ptx(self, entry: &str) -> String {
        let files = miniz_oxide::inflate::decompress_to_vec(self.deflated_ptx).unwrap_or_default();
        let (files, declaration) = (String::from_utf8_lossy(&files), format!(".entry {entry}("));
        let file = files.split(".version").find(|file| file.contains(&declaration)).unwrap_or_default();
        let mut skipping = false;
        let keep = |line: &&str| {
            skipping |= line.starts_with(".visible .entry ") && !line.contains(&declaration);
            let kept = !skipping;
            skipping &= *line != "}";
            kept
        };
        [".version"].into_iter().chain(file.lines().filter(keep).flat_map(|line| [line, "\n"])).collect()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub blocks: usize,
    pub threads: usize,
    pub shared_bytes: usize,
}

#[derive(Clone, Copy)]
struct Kernel {
    function: usize,
    stack_bytes: usize,
}

type Loading = Arc<Mutex<Option<Kernel>>>;

/// Each kernel has a lock of its own, so that compiling one holds up no other.
#[derive(Default)]
pub(crate) struct Kernels {
    loaded: Mutex<HashMap<(u64, &'static str), Loading>>,
    loads: AtomicUsize,
}

/// The module for compute capability 8.0 and later: each line that has a comment for those becomes that comment.
pub fn with_asynchronous_copies(ptx: &str) -> String {
    let upgrade = |line| {
        if line == ".target sm_75" { ".target sm_80" } else { str::rsplit(line, "// sm_80:").next().unwrap_or(line) }
    };
    ptx.lines().flat_map(|line| [upgrade(line), "\n"]).collect()
}

/// The stack that a module's frames could take together, if any of its functions can call itself.
fn recursive_stack(ptx: &str) -> Option<usize> {
    let frame =
        |line: &str| line.split_once("__local_depot")?.1.split_once('[')?.1.split_once(']')?.0.parse::<usize>().ok();
    // The allowance covers the registers that the assembler spills, which PTX does not show.
    let frames = || ptx.lines().filter_map(frame).sum::<usize>() + RECURSION_BYTES as usize + (4 << 10);
    ptx.contains("call rolling_check_stack;").then(frames)
}

impl Gpu {
    /// How many kernels the driver has been asked to compile.
    pub fn kernels_loaded(&self) -> usize {
        self.kernels.loads.load(Ordering::Relaxed)
    }

    fn kernel(&self, module: Module, entry: &'static str) -> Result<Kernel> {
        let loading = lock(&self.kernels.loaded).entry((module.id, entry)).or_default().clone();
        let mut kernel = lock(&loading);
        match *kernel {
            Some(kernel) => Ok(kernel),
            None => {
                let mut ptx = module.ptx(entry);
                if self.copies_asynchronously {
                    ptx = with_asynchronous_copies(&ptx);
                }
                Ok(*kernel.insert(self.load(&ptx, entry)?))
            }
        }
    }

    fn load(&self, ptx: &str, entry: &str) -> Result<Kernel> {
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
            driver!(cuFuncSetAttribute(function, shared, self.limits.shared_bytes as i32))?;
            let fixed_stack = driver!(cuFuncGetAttribute(_, sys::FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, function))?;
            let stack_bytes = recursive_stack(ptx).unwrap_or(fixed_stack as usize);
            Ok(Kernel { function: function as usize, stack_bytes })
        }
    }
}

impl Stream {
    /// Queues a kernel.
    ///
    /// # Safety
    /// `params` point to the kernel's parameters, and running it with them and this shape is sound.
    pub unsafe fn launch(
        &self,
        module: Module,
        entry: &'static str,
        shape: Shape,
        params: &mut [*mut c_void],
    ) -> Result<()> {
        let _current = self.gpu.enter()?;
        let Kernel { function, stack_bytes } = self.gpu.kernel(module, entry)?;
        let [blocks, threads, shared] =
            [shape.blocks, shape.threads, shape.shared_bytes].map(|n| n.try_into().unwrap_or(u32::MAX));
        let (params, extra) = (params.as_mut_ptr(), std::ptr::null_mut());
        self.with_stack(stack_bytes, || {
            // SAFETY: the context is current, the kernel is loaded in it, and `params` and the shape suit the kernel.
            match unsafe {
                sys::cuLaunchKernel(function as _, blocks, 1, 1, threads, 1, 1, shared, self.raw, params, extra)
            } {
                // All that a launch allocates is the stacks of the threads that can be resident.
                sys::ERROR_OUT_OF_MEMORY => Err(GpuError::Stack { bytes: stack_bytes }),
                code => check("cuLaunchKernel", code),
            }
        })
    }
}
