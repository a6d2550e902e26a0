//! The errors of a GPU and its driver, and the macro that turns a driver call's status into one.

use std::ffi::CStr;
use std::mem::MaybeUninit;

use crate::Result;
use crate::sys::{self, Status};

/// A fault of the GPU or its driver.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GpuError {
    /// The NVIDIA driver's library is not installed.
    #[error("no NVIDIA driver is installed")]
    NoDriver,
    /// There is no such GPU.
    #[error("there is no GPU {ordinal}; the driver sees {count}")]
    NoDevice { ordinal: usize, count: usize },
    /// The process was forked from one that had used CUDA.
    #[error(
        "a GPU cannot be used in a process that was forked after CUDA started; \
         start the process afresh (in Python, with the \"spawn\" method of `multiprocessing`), or use the CPU"
    )]
    Forked,
    /// The driver is too old.
    #[error("the driver supports CUDA {}.{}; 11.8 or later is needed (driver 520)", version / 1000, version % 1000 / 10)]
    OldDriver { version: i32 },
    /// The card is too old.
    #[error("{name} has compute capability {major}.{minor}; 7.5 or later is needed")]
    OldCard { name: String, major: i32, minor: i32 },
    /// The driver could not compile a kernel.
    #[error("the driver rejected the kernel ({code}); CUDA 11.8 and compute capability 7.5 are needed. Its log: {log}")]
    Jit { code: String, log: String },
    /// The device's memory is full. The device and every column are still usable.
    #[error("the GPU has no room for {bytes} more bytes")]
    OutOfMemory { bytes: usize },
    /// A function's arrays and scratch space are too large.
    #[error(
        "the function needs {bytes} bytes of stack per thread, which the GPU cannot give; make its arrays and `Scratch` smaller"
    )]
    Stack { bytes: usize },
    /// Any other failure of a driver call.
    #[error("{call} failed: {code}")]
    Driver { call: &'static str, code: String },
}

pub(crate) fn check(call: &'static str, status: Status) -> Result<()> {
    if status == sys::SUCCESS { Ok(()) } else { Err(GpuError::Driver { call, code: name_of(status) }) }
}

pub(crate) fn name_of(status: Status) -> String {
    let mut name = std::ptr::null();
    // SAFETY: if the call succeeds, `name` points to a string that the driver keeps for good.
    unsafe {
        match sys::cuGetErrorName(status, &mut name) {
            sys::SUCCESS => CStr::from_ptr(name).to_string_lossy().into(),
            _ => format!("error {status}"),
        }
    }
}

/// Makes a driver call that writes one value.
///
/// # Safety
/// The call is sound, and writes the value if it succeeds.
pub(crate) unsafe fn fetch<T>(call: &'static str, write: impl FnOnce(*mut T) -> Status) -> Result<T> {
    let mut value = MaybeUninit::uninit();
    check(call, write(value.as_mut_ptr()))?;
    // SAFETY: the call succeeded, so it wrote the value.
    Ok(unsafe { value.assume_init() })
}

/// Calls the driver, and names the call in any error. `_` in first place stands for the value that the call writes.
macro_rules! driver {
    ($call:ident(_ $(, $argument:expr)*)) => {
        $crate::error::fetch(stringify!($call), |value| $crate::sys::$call(value $(, $argument)*))
    };
    ($call:ident($($argument:expr),*)) => {
        $crate::error::check(stringify!($call), $crate::sys::$call($($argument),*))
    };
}
pub(crate) use driver;
