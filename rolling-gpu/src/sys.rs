//! The part of the CUDA driver's C interface that `rolling` uses, all of it in CUDA 11.8. The library is loaded at run
//! time, so a program starts without it.
//!
//! The crates that bind the whole interface must be told a CUDA version at build time. That fails where the build finds
//! a toolkit that they do not know, or where another crate names another version.
#![allow(non_snake_case, clippy::too_many_arguments, reason = "the driver's own names and signatures")]

use std::ffi::{c_char, c_void};
use std::sync::LazyLock;

use libloading::Library;

/// A context, a stream, an event, a module, a function or a pool.
pub type Handle = *mut c_void;

/// A `CUresult`.
pub type Status = u32;

pub const SUCCESS: Status = 0;
pub const ERROR_OUT_OF_MEMORY: Status = 2;
pub const ERROR_NOT_INITIALIZED: Status = 3;
pub const ERROR_STUB_LIBRARY: Status = 34;
pub const ERROR_NO_DEVICE: Status = 100;
const ERROR_NOT_FOUND: Status = 500;
pub const ERROR_NOT_READY: Status = 600;

pub const DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: u32 = 16;
pub const DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: u32 = 75;
pub const DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: u32 = 76;
pub const DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: u32 = 97;
pub const DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: u32 = 115;
pub const EVENT_DISABLE_TIMING: u32 = 2;
pub const FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: u32 = 1;
pub const FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: u32 = 3;
pub const FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: u32 = 8;
pub const JIT_ERROR_LOG_BUFFER: u32 = 5;
pub const JIT_ERROR_LOG_BUFFER_SIZE_BYTES: u32 = 6;
pub const LIMIT_STACK_SIZE: u32 = 0;
pub const MEMPOOL_ATTR_RELEASE_THRESHOLD: u32 = 4;
pub const MEM_ALLOCATION_TYPE_PINNED: u32 = 1;
pub const MEM_LOCATION_TYPE_DEVICE: u32 = 1;
pub const STREAM_NON_BLOCKING: u32 = 1;

/// A `CUmemPoolProps`.
#[derive(Default)]
#[repr(C)]
pub struct PoolProperties {
    pub allocation_type: u32,
    pub handle_types: u32,
    pub location_type: u32,
    pub ordinal: u32,
    /// Options of Windows and of later drivers, for which zeros are the defaults.
    pub others: [u64; 9],
}

static LIBRARY: LazyLock<Option<Library>> = LazyLock::new(|| {
    // SAFETY: the driver's library may be loaded at any time; it starts nothing until `cuInit`.
    unsafe { Library::new(if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" }) }.ok()
});

pub fn is_installed() -> bool {
    LIBRARY.is_some()
}

macro_rules! functions {
    ($($name:ident($($argument:ident: $ty:ty),*);)*) => {$(
        /// # Safety
        /// The arguments are valid as the driver's manual says.
        pub unsafe fn $name($($argument: $ty),*) -> Status {
            type Function = unsafe extern "system" fn($($ty),*) -> Status;
            static FUNCTION: LazyLock<Option<Function>> = LazyLock::new(|| {
                // SAFETY: that is the symbol's signature, and the library is never unloaded.
                unsafe { LIBRARY.as_ref()?.get(concat!(stringify!($name), "\0")).ok().map(|symbol| *symbol) }
            });
            // SAFETY: the arguments are valid for this function.
            FUNCTION.map_or(ERROR_NOT_FOUND, |function| unsafe { function($($argument),*) })
        }
    )*};
}

functions! {
    cuInit(flags: u32);
    cuDriverGetVersion(version: *mut i32);
    cuGetErrorName(status: Status, name: *mut *const c_char);

    cuDeviceGet(device: *mut i32, ordinal: i32);
    cuDeviceGetAttribute(value: *mut i32, attribute: u32, device: i32);
    cuDeviceGetCount(count: *mut i32);
    cuDeviceGetName(name: *mut c_char, capacity: i32, device: i32);
    cuDevicePrimaryCtxRetain(context: *mut Handle, device: i32);
    cuDeviceTotalMem_v2(bytes: *mut usize, device: i32);

    cuCtxGetLimit(value: *mut usize, limit: u32);
    cuCtxPopCurrent_v2(context: *mut Handle);
    cuCtxPushCurrent_v2(context: Handle);
    cuCtxSetLimit(limit: u32, value: usize);
    cuCtxSynchronize();

    cuStreamCreate(stream: *mut Handle, flags: u32);
    cuStreamDestroy_v2(stream: Handle);
    cuStreamSynchronize(stream: Handle);
    cuStreamWaitEvent(stream: Handle, event: Handle, flags: u32);

    cuEventCreate(event: *mut Handle, flags: u32);
    cuEventDestroy_v2(event: Handle);
    cuEventQuery(event: Handle);
    cuEventRecord(event: Handle, stream: Handle);
    cuEventSynchronize(event: Handle);

    cuMemAlloc_v2(address: *mut u64, bytes: usize);
    cuMemAllocFromPoolAsync(address: *mut u64, bytes: usize, pool: Handle, stream: Handle);
    cuMemFree_v2(address: u64);
    cuMemFreeAsync(address: u64, stream: Handle);
    cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
    cuMemHostAlloc(pointer: *mut *mut c_void, bytes: usize, flags: u32);
    cuMemPoolCreate(pool: *mut Handle, properties: *const PoolProperties);
    cuMemPoolSetAttribute(pool: Handle, attribute: u32, value: *mut c_void);
    cuMemPoolTrimTo(pool: Handle, bytes_to_keep: usize);
    cuMemcpyDtoHAsync_v2(to: *mut c_void, from: u64, bytes: usize, stream: Handle);
    cuMemcpyHtoDAsync_v2(to: u64, from: *const c_void, bytes: usize, stream: Handle);
    cuMemsetD8Async(address: u64, value: u8, bytes: usize, stream: Handle);

    cuModuleLoadDataEx(module: *mut Handle, image: *const c_void, count: u32, options: *mut u32, values: *mut *mut c_void);
    cuModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char);
    cuFuncGetAttribute(value: *mut i32, attribute: u32, function: Handle);
    cuFuncSetAttribute(function: Handle, attribute: u32, value: i32);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: *mut i32, function: Handle, threads: i32, shared_bytes: usize);
    cuLaunchCooperativeKernel(
        function: Handle, blocks_x: u32, blocks_y: u32, blocks_z: u32, threads_x: u32, threads_y: u32, threads_z: u32,
        shared_bytes: u32, stream: Handle, params: *mut *mut c_void
    );
    cuLaunchKernel(
        function: Handle, blocks_x: u32, blocks_y: u32, blocks_z: u32, threads_x: u32, threads_y: u32, threads_z: u32,
        shared_bytes: u32, stream: Handle, params: *mut *mut c_void, extra: *mut *mut c_void
    );
}
