//! State that a process should have only once, such as each GPU's memory pool.
//!
//! Each Python extension links its own copy of this crate, perhaps built by another compiler. The first copy publishes
//! a table with C's layout, and the others adopt it.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};

use crate::lock;
use crate::stack::StackLimit;

/// Must change with the layout or the meaning of anything in the table. A copy adopts only a table that matches.
const LAYOUT: u32 = 1;

#[derive(Default)]
#[repr(C)]
pub(crate) struct GpuState {
    /// The memory pool's handle, or 0 before it is made.
    pub pool: usize,
    pub stack_limit: StackLimit,
}

type Visitor = unsafe extern "C" fn(gpu: &mut GpuState, data: *mut c_void);

#[repr(C)]
pub(crate) struct Table {
    layout: u32,
    /// Whether this process was forked from one that had started the driver.
    pub is_forked: AtomicBool,
    /// Rust's locks have no fixed layout, so the copy that owns the table does the locking for all.
    visit_locked: unsafe extern "C" fn(ordinal: usize, visitor: Visitor, data: *mut c_void),
}

static OWN: Table = Table { layout: LAYOUT, is_forked: AtomicBool::new(false), visit_locked };
static IN_USE: OnceLock<&Table> = OnceLock::new();

pub(crate) fn table() -> &'static Table {
    IN_USE.get_or_init(|| &OWN)
}

/// The address to give to [`adopt_process_state`] in the other copies of this crate.
pub fn process_state_address() -> usize {
    std::ptr::from_ref(table()).expose_provenance()
}

/// Uses another copy's memory pools and stack limits. It does nothing once this copy has tried to open a GPU or given
/// out its own address, or if the other's table has a different layout.
///
/// # Safety
/// `address` came from [`process_state_address`] in this process, in a library that is never unloaded.
pub unsafe fn adopt_process_state(address: usize) {
    let other = std::ptr::with_exposed_provenance::<Table>(address);
    // SAFETY: a table of any layout is a static that starts with its layout's number, and only a match is read further.
    unsafe {
        if other.cast::<u32>().read() == LAYOUT {
            IN_USE.get_or_init(|| &*other);
        }
    }
}

/// # Safety
/// `visitor` may be called once with `data`.
unsafe extern "C" fn visit_locked(ordinal: usize, visitor: Visitor, data: *mut c_void) {
    static GPUS: Mutex<BTreeMap<usize, Arc<Mutex<GpuState>>>> = Mutex::new(BTreeMap::new());
    let gpu = lock(&GPUS).entry(ordinal).or_default().clone();
    // SAFETY: the visitor is called just this once, with the `data` that came with it.
    unsafe { visitor(&mut lock(&gpu), data) }
}

/// Runs `work` with that GPU's state locked against every thread, in every copy of this crate.
pub(crate) fn with_gpu<R>(ordinal: usize, work: impl FnOnce(&mut GpuState) -> R) -> R {
    type Closure<'a> = &'a mut dyn FnMut(&mut GpuState);
    unsafe extern "C" fn call(gpu: &mut GpuState, closure: *mut c_void) {
        // SAFETY: it points to the `Closure` below, which outlives the visit.
        unsafe { (*closure.cast::<Closure<'_>>())(gpu) }
    }
    let (mut work, mut result) = (Some(work), None);
    let mut closure: Closure<'_> = &mut |gpu| result = work.take().map(|work| work(gpu));
    // SAFETY: `call` is given the `Closure` that it expects.
    unsafe { (table().visit_locked)(ordinal, call, (&raw mut closure).cast()) };
    result.unwrap_or_else(|| unreachable!("the table calls every visitor"))
}
