//! Starts the driver and opens a GPU: checks that it is new enough, and holds its context and its caches.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::marker::PhantomData;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{check, driver};
use crate::memory::Pool;
use crate::module::Kernels;
use crate::report::Slots;
use crate::stack::StackUsers;
use crate::transfer::Staging;
use crate::{GpuError, Result, fork, lock, sys};

/// Kernels are PTX 7.8 for `sm_75`.
const OLDEST_DRIVER: i32 = 11_080;
const OLDEST_CARD: (i32, i32) = (7, 5);

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The most shared memory that a block may have.
    pub shared_bytes: usize,
    pub processors: usize,
}

/// A GPU stays open for the rest of the process, as it does under the CUDA runtime.
pub struct Gpu {
    pub ordinal: usize,
    pub name: String,
    pub limits: Limits,
    /// The first number of its compute capability.
    pub major_capability: i32,
    context: sys::Handle,
    pub(crate) default_stream: sys::Handle,
    /// Some virtual GPUs have none.
    pub(crate) pool: Option<Pool>,
    pub(crate) kernels: Kernels,
    pub(crate) slots: Slots,
    pub(crate) staging: Staging,
    pub(crate) stack_users: StackUsers,
}

// SAFETY: the raw pointers are the driver's handles, which belong to no particular thread.
unsafe impl Send for Gpu {}
// SAFETY: the driver lets several threads use a handle at once, and all else that changes is behind a lock.
unsafe impl Sync for Gpu {}

static OPEN: Mutex<BTreeMap<usize, &'static Gpu>> = Mutex::new(BTreeMap::new());

impl Gpu {
    /// The GPUs that have been opened. A forked child has none that it can use.
    pub fn opened() -> Vec<&'static Self> {
        fork::check().map_or(Vec::new(), |()| lock(&OPEN).values().copied().collect())
    }

    pub fn open(ordinal: usize) -> Result<&'static Self> {
        fork::check()?;
        let mut open = lock(&OPEN);
        if let Some(gpu) = open.get(&ordinal) {
            return Ok(gpu);
        }
        let gpu = Box::leak(Box::new(Self::new(ordinal)?));
        open.insert(ordinal, gpu);
        Ok(gpu)
    }

    pub(crate) fn new(ordinal: usize) -> Result<Self> {
        let count = start_driver()?;
        if ordinal >= count {
            return Err(GpuError::NoDevice { ordinal, count });
        }
        // SAFETY: the driver is started, and its version is checked before any call that an old one lacks.
        unsafe {
            let version = driver!(cuDriverGetVersion(_))?;
            if version < OLDEST_DRIVER {
                return Err(GpuError::OldDriver { version });
            }
            let device = driver!(cuDeviceGet(_, ordinal as i32))?;
            let mut name = [0; 256];
            driver!(cuDeviceGetName(name.as_mut_ptr(), 255, device))?;
            let name = CStr::from_ptr(name.as_ptr()).to_string_lossy().into_owned();
            let attribute = |attribute| driver!(cuDeviceGetAttribute(_, attribute, device));
            let major = attribute(sys::DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
            let minor = attribute(sys::DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
            if (major, minor) < OLDEST_CARD {
                return Err(GpuError::OldCard { name, major, minor });
            }
            let limits = Limits {
                shared_bytes: attribute(sys::DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize,
                processors: attribute(sys::DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
            };
            let context = driver!(cuDevicePrimaryCtxRetain(_, device))?;
            let _current = Current::new(context)?;
            let total_bytes = driver!(cuDeviceTotalMem_v2(_, device))?;
            let has_pools = attribute(sys::DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0;
            let pool = has_pools.then(|| Pool::of(ordinal, total_bytes)).transpose()?;
            let default_stream = driver!(cuStreamCreate(_, sys::STREAM_NON_BLOCKING))?;
            let (kernels, slots, staging, stack_users) = Default::default();
            Ok(Self {
                ordinal,
                name,
                limits,
                major_capability: major,
                context,
                default_stream,
                pool,
                kernels,
                slots,
                staging,
                stack_users,
            })
        }
    }

    /// Makes this the thread's context until the guard is dropped, and then restores the user's.
    pub(crate) fn enter(&self) -> Result<Current> {
        fork::check()?;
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

/// Starts the driver, and gives the number of GPUs.
fn start_driver() -> Result<usize> {
    // In a forked child the driver refuses to start again. This remembers that there was no GPU to lose, so that the
    // child can still fall back to the CPU.
    static HAS_NO_GPU: AtomicBool = AtomicBool::new(false);
    if !sys::is_installed() {
        return Err(GpuError::NoDriver);
    } else if HAS_NO_GPU.load(Ordering::Relaxed) {
        return Ok(0);
    }
    // SAFETY: the library is loaded, and every version of it has these calls.
    unsafe {
        match sys::cuInit(0) {
            sys::ERROR_STUB_LIBRARY => Err(GpuError::NoDriver),
            // The driver answers this in a forked child if some other library had started it in the parent.
            sys::ERROR_NOT_INITIALIZED => Err(GpuError::Forked),
            sys::ERROR_NO_DEVICE => {
                HAS_NO_GPU.store(true, Ordering::Relaxed);
                Ok(0)
            }
            code => {
                check("cuInit", code)?;
                fork::watch();
                Ok(driver!(cuDeviceGetCount(_))? as usize)
            }
        }
    }
}

/// While this lives, a GPU's context is the thread's current one. It cannot be sent to another thread.
pub(crate) struct Current(PhantomData<*mut ()>);

impl Current {
    fn new(context: sys::Handle) -> Result<Self> {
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
