//! The macros that a device crate ends with.

/// Defines the kernels of one function, under the names of `Entry`. They come in two halves of about equal work, which
/// `--cfg first_half` and `--cfg second_half` turn on, so that two cores can compile them.
#[macro_export]
macro_rules! device_entries {
    ($udf:ty) => {
        const _: () = {
            use $crate::engine::*;
            #[cfg(first_half)]
            $crate::device_entries!(@tiled $udf: fixed Fixed false, fixed_nulls Fixed true);
            #[cfg(second_half)]
            $crate::device_entries!(@tiled $udf: general General false, general_nulls General true);

            #[cfg(first_half)]
            #[unsafe(no_mangle)]
            unsafe extern "ptx-kernel" fn prepare(launch: Launch, phase: i32, with_plan: u32) {
                Traits::state::<$udf>();
                let block = GpuBlock::current();
                block.announce(launch.report, 0, false);
                // SAFETY: the report outlives the launch.
                if !block.every_thread(|_| with_plan == 0 || !unsafe { launch.report.is_hopeless() }) {
                    return;
                }
                let team = OnePhase { team: GpuGrid, countdown: &::core::cell::Cell::new(phase) };
                // SAFETY: the host launches the phases in order.
                unsafe { Prepare::run::<$udf>(team, &launch, with_plan != 0) }
            }

            #[cfg(second_half)]
            #[unsafe(no_mangle)]
            unsafe extern "ptx-kernel" fn summarised(launch: Launch) {
                // SAFETY: the host has planned the launch for this kernel.
                unsafe { Summarised::run::<$udf>(GpuBlock::current(), &launch) }
            }

            #[cfg(first_half)]
            #[unsafe(no_mangle)]
            unsafe extern "ptx-kernel" fn scan(launch: Launch) {
                // SAFETY: the host has planned the launch for this kernel.
                unsafe { Scan::run::<$udf>(GpuBlock::current(), &launch) }
            }

            #[cfg(first_half)]
            #[unsafe(export_name = "direct")]
            unsafe extern "ptx-kernel" fn as_written(launch: Launch) {
                // SAFETY: the host has planned the launch for this kernel.
                unsafe { direct::<$udf>(GpuBlock::current(), &launch) }
            }
        };
    };
    (@tiled $udf:ty: $($name:ident $kernel:ident $nulls:literal),*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "ptx-kernel" fn $name(launch: Launch) {
            // SAFETY: the host has planned the launch for this kernel.
            unsafe { $kernel::<_, $nulls>::run::<$udf>(GpuBlock::current(), &launch) }
        }
    )*};
}

/// Defines the kernels of the tasks, under their `Task::NAME`s.
#[macro_export]
macro_rules! task_entries {
    () => {
        $crate::task_entries!(
            gather: Gather, check_order: CheckOrder, check_bounds: CheckBounds, mark_starts: MarkStarts,
            link_starts: LinkStarts, measure_reach: MeasureReach
        );
    };
    ($($name:ident: $task:ident),*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "ptx-kernel" fn $name(task: $crate::engine::$task, phase: i32, findings: *const u8) {
            use $crate::engine::*;
            let team = OnePhase { team: GpuGrid, countdown: &::core::cell::Cell::new(phase) };
            // SAFETY: the host has filled in the task, and launches its phases in order.
            unsafe { task.run(team, Findings(findings.cast())) }
        }
    )*};
}
