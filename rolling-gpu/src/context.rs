//! One GPU: its primary context, and what all of its streams share.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::marker::PhantomData;
use std::sync::{LazyLock, Mutex};

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};

use crate::error::{check, driver};
use crate::memory::Pool;
use crate::module::Kernels;
use crate::report::Slots;
use crate::transfer::Staging;
use crate::{GpuError, Limits, Result, lock};

/// Kernels are PTX 7.8 for `sm_75`.
const OLDEST_DRIVER: i32 = 11_080;
const OLDEST_CARD: (i32, i32) = (7, 5);

/// A GPU stays open for the rest of the process, as it does under the CUDA runtime.
pub struct Gpu {
    pub ordinal: usize,
    pub name: String,
    pub limits: Limits,
    pub(crate) copies_asynchronously: bool,
    context: sys::CUcontext,
    pub(crate) default_stream: sys::CUstream,
    pub(crate) pool: Pool,
    pub(crate) kernels: Kernels,
    pub(crate) slots: Slots,
    pub(crate) staging: Staging,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Gpu {}
// SAFETY: likewise, and at once.
unsafe impl Sync for Gpu {}

impl Gpu {
    pub fn open(ordinal: usize) -> Result<&'static Self> {
        static OPEN: Mutex<BTreeMap<usize, &'static Gpu>> = Mutex::new(BTreeMap::new());
        let mut open = lock(&OPEN);
        if let Some(gpu) = open.get(&ordinal) {
            return Ok(gpu);
        }
        let gpu = Box::leak(Box::new(Self::new(ordinal)?));
        open.insert(ordinal, gpu);
        Ok(gpu)
    }

    fn new(ordinal: usize) -> Result<Self> {
        // SAFETY: this only tries to load the library. Any other call would panic without it.
        static HAS_DRIVER: LazyLock<bool> = LazyLock::new(|| unsafe { sys::is_culib_present() });
        if !*HAS_DRIVER {
            return Err(GpuError::NoDriver);
        }
        // SAFETY: the driver is loaded, and its version is checked before any call that an old one lacks.
        unsafe {
            let count = match sys::cuInit(0) {
                CUresult::CUDA_ERROR_STUB_LIBRARY => return Err(GpuError::NoDriver),
                CUresult::CUDA_ERROR_NO_DEVICE => 0,
                code => check("cuInit", code).and_then(|()| driver!(cuDeviceGetCount(_)))? as usize,
            };
            if ordinal >= count {
                return Err(GpuError::NoDevice { ordinal, count });
            }
            let version = driver!(cuDriverGetVersion(_))?;
            if version < OLDEST_DRIVER {
                return Err(GpuError::OldDriver { version });
            }
            let device = driver!(cuDeviceGet(_, ordinal as i32))?;
            let mut name = [0; 256];
            driver!(cuDeviceGetName(name.as_mut_ptr(), 255, device))?;
            let name = CStr::from_ptr(name.as_ptr()).to_string_lossy().into_owned();
            let attribute = |attribute| driver!(cuDeviceGetAttribute(_, attribute, device));
            let major = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
            let minor = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
            if (major, minor) < OLDEST_CARD {
                return Err(GpuError::OldCard { name, major, minor });
            }
            let limits = Limits {
                shared_bytes: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize,
                processors: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
            };
            let context = driver!(cuDevicePrimaryCtxRetain(_, device))?;
            let _current = Current::new(context)?;
            let pool = Pool::new(ordinal, driver!(cuDeviceTotalMem_v2(_, device))?)?;
            let default_stream = driver!(cuStreamCreate(_, sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32))?;
            let (kernels, slots, staging) = Default::default();
            Ok(Self {
                ordinal,
                name,
                limits,
                copies_asynchronously: major >= 8,
                context,
                default_stream,
                pool,
                kernels,
                slots,
                staging,
            })
        }
    }

    /// Makes this the thread's context until the guard is dropped, and then restores the user's.
    pub(crate) fn enter(&self) -> Result<Current> {
        Current::new(self.context)
    }

    /// Waits for all work on the GPU, whoever queued it.
    pub fn synchronize(&self) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the context is current.
        unsafe { driver!(cuCtxSynchronize()) }
    }

    /// The bytes that no one has allocated.
    pub fn free_bytes(&self) -> Result<usize> {
        let _current = self.enter()?;
        let mut total = 0;
        // SAFETY: the context is current.
        unsafe { driver!(cuMemGetInfo_v2(_, &mut total)) }
    }
}

pub(crate) struct Current(PhantomData<*mut ()>);

impl Current {
    fn new(context: sys::CUcontext) -> Result<Self> {
        // SAFETY: the context is retained for the rest of the process.
        unsafe { driver!(cuCtxPushCurrent_v2(context)) }.map(|()| Self(PhantomData))
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        // SAFETY: this thread pushed a context in `new`.
        let _ = unsafe { driver!(cuCtxPopCurrent_v2(_)) };
    }
}
