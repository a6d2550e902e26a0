//! Reports a failing row to the host, and supplies what `core` expects of its environment.

use core::arch::asm;
use core::sync::atomic::Ordering::Relaxed;

use super::block::shared_memory;
use crate::report::{Failure, Report};
use crate::team::{ANNOUNCEMENT_BYTES, RECURSION_BYTES};
use rolling_core::aids::thread_index;
use rolling_core::internal::Fault;

/// What the panic handler needs to know. It has no other way to the kernel's parameters.
#[repr(C)]
pub(super) struct Announcement {
    report: Report,
    first: usize,
    per_thread: bool,
    stack_floor: u32,
}

const _: () = assert!(size_of::<Announcement>() <= ANNOUNCEMENT_BYTES);

impl Announcement {
    #[inline(always)]
    pub fn new(report: Report, first: usize, per_thread: bool) -> Self {
        Self { report, first, per_thread, stack_floor: stack_pointer().saturating_sub(RECURSION_BYTES) }
    }
}

/// Ends this thread. Unlike a trap, that leaves the CUDA context usable, and PTX releases any barrier that was
/// waiting for the thread.
#[inline(always)]
pub(super) fn exit() -> ! {
    // SAFETY: no destructor on the device has anything to release.
    unsafe { asm!("exit;", options(noreturn, nostack)) }
}

#[cold]
#[unsafe(export_name = "rolling_report")]
extern "C" fn report(fault: Fault, line: u32) -> ! {
    // SAFETY: a kernel announces and synchronises before any code that can panic; the report outlives the launch.
    unsafe {
        let Announcement { report, first, per_thread, .. } = shared_memory().cast::<Announcement>().read();
        let output = first + if per_thread { thread_index() as usize } else { 0 };
        let failure = Failure { output, line, fault }.pack();
        if (*report.lowest).load(Relaxed) > failure {
            (*report.lowest).fetch_min(failure, Relaxed);
            (*report.failed).store(1, Relaxed);
        }
    }
    exit()
}

#[inline(always)]
fn stack_pointer() -> u32 {
    let pointer: u64;
    // SAFETY: this only reads a register.
    unsafe { asm!("stacksave.u64 {};", out(reg64) pointer, options(nomem, nostack)) };
    pointer as u32
}

/// The linker puts a call to this at the start of every recursive function, since overflowing the stack would destroy the
/// CUDA context.
#[unsafe(no_mangle)]
extern "C" fn rolling_check_stack() {
    // SAFETY: a kernel announces and synchronises before it calls the user's function.
    if stack_pointer() < unsafe { (*shared_memory().cast::<Announcement>()).stack_floor } {
        report(Fault::StackFull, 0);
    }
}

/// Comparing slices calls this.
#[unsafe(no_mangle)]
unsafe extern "C" fn memcmp(a: *const u8, b: *const u8, len: usize) -> i32 {
    for index in 0..len {
        // SAFETY: the caller has `len` bytes on each side. Volatile, so that this loop is not turned into a call.
        let (a, b) = unsafe { (a.add(index).read_volatile(), b.add(index).read_volatile()) };
        if a != b {
            return i32::from(a) - i32::from(b);
        }
    }
    0
}
