//! The kernels of the tasks, each under its `Task::NAME`.

use core::sync::atomic::AtomicU32;

use super::GpuGrid;
use crate::task::*;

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
    link_starts: LinkStarts, mark_items: MarkItems, mark_every: MarkEvery, measure_reach: MeasureReach,
    measure_keys: MeasureKeys, pack_keys: PackKeys, count_digits: CountDigits, add_up_counts: AddUpCounts,
    deal_items: DealItems, list_places: ListPlaces, transpose: Transpose, list_transposed: ListTransposed,
    evaluate: Evaluate, rank_groups: RankGroups
);
