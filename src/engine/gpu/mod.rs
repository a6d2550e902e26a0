//! Runs a launch on a GPU: allocates what its schedule needs, and queues its passes. It reaches the GPU only through
//! a `Backend`, so tests on a machine without one run this same code.

mod backend;
mod cuda;
mod ptx;
mod rival;
mod schedule;

use std::ffi::c_void;
use std::ops::Range;

use rolling_gpu::Shape;
use rolling_kernels::{
    ANNOUNCEMENT_BYTES, BLOCK_THREADS, Conversion, Entry, GRANULE, Job, Launch, Memory, Task, Variant,
};

pub use self::backend::{Backend, Kernel};
pub(super) use self::cuda::Cuda;
pub(super) use self::rival::Rival;
pub(super) use self::schedule::Scheduler;
use self::schedule::{MAX_BLOCK_OUTPUTS, Pass};
use super::strategy::Choice;
use crate::program::Kernels;
use crate::{Error, Result, Strategy};

/// The most blocks for each processor in a kernel that works on the whole column as one team. Past that, each thread
/// takes several pieces, and sets up only once.
const GRID_BLOCKS: usize = 64;

/// Queues the launch's kernels. It tells whether a failure will be reported at its own output.
///
/// # Safety
/// The launch is sound for the back end's function, whose `kernels` these are, and `choice` was made for the two.
/// `more_jobs` is in host memory. All else is in the back end's, and stays alive until the back end has waited.
pub(super) unsafe fn enqueue(
    backend: &mut dyn Backend,
    kernels: &Kernels,
    launch: &Launch,
    choice: Choice,
) -> Result<bool> {
    let (function, traits) = (&kernels.footprint, backend.traits());
    // A program without GPU code states nothing, and gets its own error at the launch.
    if ![0, (function.traits)().column_sizes].contains(&traits.column_sizes) {
        return Err(Error::BadArgument(
            "the function's types are not the same in the GPU's build; remove their `cfg`".into(),
        ));
    }
    let passes = Scheduler::new(backend, function, launch).schedule(choice);
    let mut launch =
        Launch { report: backend.report()?, conversions: kernels.conversions, is_alone: choice.is_alone, ..*launch };
    let kernel = |entry: Entry, launch: &Launch| Kernel {
        name: entry.name(),
        variant: launch.variant().for_kernel(entry, &traits),
    };
    // These are dropped on return, and a back end frees memory only after the kernels that are already queued.
    let (_jobs, _tables, _done);
    if launch.job_count > 1 {
        let bytes = (launch.job_count - 1) * size_of::<Job>();
        _jobs = backend.allocate(bytes)?;
        // SAFETY: the launch has that many more jobs on the host, and the buffer is new and as long.
        unsafe { backend.upload(std::slice::from_raw_parts(launch.more_jobs.cast(), bytes), _jobs.pointer) }?;
        launch.more_jobs = _jobs.pointer.cast();
    }
    // Without the plan's tables, there are only converted values, and the tables that count each window's nulls.
    let with_plan = choice.strategy == Strategy::WholeColumn;
    let converts = launch.conversions.columns != Conversion::None;
    if with_plan || choice.strategy == Strategy::PerRow && (launch.nulls || converts) {
        _tables = backend.allocate((function.bytes)(&launch, Memory::Tables { with_plan }))?;
        launch.tables = _tables.pointer;
        // SAFETY: these are the kernel's parameters, and the tables are new and sized for the launch.
        unsafe {
            launch_grid(
                backend,
                kernel(Entry::Prepare, &launch),
                (launch.rows, 0),
                true,
                &launch,
                &u32::from(with_plan),
            )
        }?;
    }
    if passes.len() > 1 {
        let flags = launch.outputs.div_ceil(GRANULE) * launch.job_count;
        _done = backend.allocate(flags)?;
        // SAFETY: the buffer is new, and that long.
        unsafe { backend.clear(_done.pointer, flags) }?;
        launch.done = _done.pointer.cast();
    }
    let is_exact = matches!(passes[..], [Pass { entry: Entry::Direct, rows_per_thread: 1, .. }]);
    for pass in passes {
        (launch.reach, launch.rows_per_thread) = (pass.reach, pass.rows_per_thread);
        // SAFETY: the launch is the kernel's one parameter, the scheduler has sized the block and its shared memory
        // for it, and the tables that an untiled pass reads were queued above.
        unsafe { backend.launch(kernel(pass.entry, &launch), pass.shape, &mut [param(&launch)]) }?;
    }
    Ok(is_exact)
}

/// The outputs that a block may have had, given that it reported a failure at `output`, in a launch of `outputs`.
pub(super) fn block_from(output: usize, outputs: usize) -> Range<usize> {
    let first = output / GRANULE * GRANULE;
    first..outputs.min(first + MAX_BLOCK_OUTPUTS)
}

/// Queues a task.
///
/// # Safety
/// The task's pointers are to memory of the sizes that its fields state. `findings` is four zeroed `u64`s, unless the
/// task finds nothing. All are on the stream's GPU, and stay alive until the stream has done the work.
pub(super) unsafe fn launch_task<T: Task>(stream: &rolling_gpu::Stream, task: T, findings: *mut u8) -> Result<()> {
    let backend = Cuda::new(stream, &ptx::RUNTIME);
    // SAFETY: these are the parameters of every task's kernel, and the memory that they point to outlives the work.
    unsafe {
        launch_grid(
            &backend,
            Kernel { name: T::NAME, variant: Variant::default() },
            (task.threads(), T::SHARED_BYTES),
            T::SYNCHRONISES,
            &task,
            &findings,
        )
    }
}

/// Queues a kernel whose threads all form one team, and which has work for up to `threads` of them. Each block gets
/// `shared_bytes` for itself.
///
/// # Safety
/// The kernel's parameters are `first`, the address of a counter on which its threads wait for each other, and `last`;
/// and running it with those is sound. Its threads wait only if `synchronises`.
unsafe fn launch_grid<A, B>(
    backend: &dyn Backend,
    kernel: Kernel,
    (threads, shared_bytes): (usize, usize),
    synchronises: bool,
    first: &A,
    last: &B,
) -> Result<()> {
    let blocks = threads.div_ceil(BLOCK_THREADS).min(GRID_BLOCKS * backend.limits().processors).max(1);
    let shape = Shape {
        blocks,
        threads: BLOCK_THREADS,
        shared_bytes: ANNOUNCEMENT_BYTES + shared_bytes,
        is_cooperative: synchronises,
    };
    let counter = synchronises.then(|| backend.allocate(4)).transpose()?;
    let arrivals = counter.as_ref().map_or(std::ptr::null_mut(), |counter| counter.pointer);
    // SAFETY: the counter is new, starts at zero, and is freed only after the kernel, whose parameters these are.
    unsafe {
        if synchronises {
            backend.clear(arrivals, 4)?;
        }
        backend.launch(kernel, shape, &mut [param(first), param(&arrivals), param(last)])
    }
}

fn param<T>(value: &T) -> *mut c_void {
    std::ptr::from_ref(value).cast_mut().cast()
}
