//! The macro that a function's device crate ends with.

/// Defines the kernels of one function, under the names of `Entry`, and what `core` expects of a whole program.
#[macro_export]
macro_rules! device_entries {
    ($udf:ty) => {
        const _: () = {
            use $crate::{Fixed, General, GpuBlock, GpuGrid, Launch, Prepare, Scan, Summarised};

            $crate::device_entries!(@blocks $udf:
                "fixed" Fixed::<_, false>::run::<$udf>, "fixed_nulls" Fixed::<_, true>::run::<$udf>,
                "general" General::run::<$udf>, "summarised" Summarised::run::<$udf>,
                "scan" Scan::run::<$udf>, "direct" $crate::direct::<$udf>
            );

            #[unsafe(no_mangle)]
            unsafe extern "ptx-kernel" fn prepare(launch: Launch, arrivals: *const u32, with_plan: u32) {
                let block = GpuBlock::current();
                $crate::Block::announce(block, launch.report, 0, false);
                $crate::Team::sync(block);
                // SAFETY: the host launches this cooperatively, with a zero at `arrivals` and tables sized for it.
                unsafe {
                    let grid = GpuGrid::new(arrivals.cast(), launch.report.lowest.cast());
                    Prepare::run::<$udf>(grid, &launch, with_plan != 0)
                }
            }

            #[unsafe(no_mangle)]
            extern "C" fn rolling_traits() -> *const u8 {
                $crate::KernelTraits::of::<$udf>().as_ptr()
            }

            $crate::panic_handler!();
        };
    };
    (@blocks $udf:ty: $($name:literal $run:expr),*) => {$(
        const _: () = {
            #[unsafe(export_name = $name)]
            unsafe extern "ptx-kernel" fn kernel(launch: Launch) {
                // SAFETY: the host has checked the launch, and sized the block and its memory for this kernel.
                unsafe { $run(GpuBlock::current(), &launch) }
            }
        };
    )*};
}
