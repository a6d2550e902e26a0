//! The kernels of the tasks, each under its `Task::NAME`.

use core::sync::atomic::AtomicU32;

use super::GpuGrid;
use crate::task::{CheckBounds, CheckOrder, Findings, Gather, LinkStarts, MarkStarts, MeasureReach, Task};

macro_rules! kernels {
    ($($name:ident: $task:ident),*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "ptx-kernel" fn $name(task: $task, arrivals: *const AtomicU32, findings: Findings) {
            // SAFETY: the host has filled in the task, and launches it cooperatively if it `SYNCHRONISES`.
            unsafe { task.run(GpuGrid::new(arrivals, core::ptr::null()), findings) }
        }
    )*};
}
kernels!(
    gather: Gather, check_order: CheckOrder, check_bounds: CheckBounds, mark_starts: MarkStarts,
    link_starts: LinkStarts, measure_reach: MeasureReach
);
