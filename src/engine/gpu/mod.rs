//! Runs a launch on a GPU, and finds out what a panic there really was.

mod ptx;
mod schedule;
mod simulator;

use std::ffi::c_void;

use rolling_gpu::{Allocation, KernelSource, Limits, ReportSlot, Shape, Stream};
use rolling_kernels::{ANNOUNCEMENT_BYTES, Entry, Failure, GRANULE, Job, KernelTraits, Launch, Memory, Task};
use schedule::{MAX_BLOCK_OUTPUTS, Schedule};
pub use simulator::simulate;

use super::batch::Panicked;
use super::{DeviceCode, Program};
use crate::{Error, Result, Strategy};

/// The threads of a block that takes part in column-wide work.
const GRID_THREADS: usize = 256;

/// The most such blocks for each processor. Past that, each thread takes several pieces, and sets up once.
const GRID_BLOCKS: usize = 64;

fn param<T>(value: &T) -> *mut c_void {
    std::ptr::from_ref(value).cast_mut().cast()
}

/// # Safety
/// `params` point to the kernel's parameters, and running it with them and this shape is sound.
unsafe fn launch_kernel(
    stream: &Stream,
    code: &DeviceCode,
    name: &'static str,
    shape: Shape,
    params: &mut [*mut c_void],
) -> Result<()> {
    if code.deflated_ptx.is_empty() {
        return Err(Error::NoGpuCode);
    }
    let ptx = &|| code.ptx(name, stream.gpu.major_capability);
    let source = KernelSource { module: code.id, name, ptx, recursive_stack_bytes: code.recursive_stack_bytes };
    // SAFETY: `params` and the shape suit the kernel.
    Ok(unsafe { stream.launch(source, shape, params) }?)
}

/// Launches a kernel whose threads all form one team, which has work for up to `threads` of them.
///
/// # Safety
/// The kernel's parameters are `first`, the address of a counter for its `sync`s, and `last`; and running it with
/// those is sound. It has no `sync` unless `synchronises`.
unsafe fn launch_grid<A, B>(
    stream: &Stream,
    (code, name): (&DeviceCode, &'static str),
    (threads, synchronises): (usize, bool),
    first: &A,
    last: &B,
) -> Result<()> {
    let blocks = threads.div_ceil(GRID_THREADS).clamp(1, GRID_BLOCKS * stream.gpu.limits.processors);
    let shape = Shape { blocks, threads: GRID_THREADS, shared_bytes: ANNOUNCEMENT_BYTES, is_cooperative: synchronises };
    let counter = synchronises.then(|| Allocation::new(stream, 4)).transpose()?;
    let arrivals = counter.as_ref().map_or(std::ptr::null_mut(), Allocation::pointer);
    // SAFETY: the counter is new, starts at zero, and is freed in the stream's order, after the kernel.
    unsafe {
        if synchronises {
            stream.fill(arrivals, 4, 0)?;
        }
        launch_kernel(stream, code, name, shape, &mut [param(first), param(&arrivals), param(last)])
    }
}

/// # Safety
/// As for `Task::run`, until the stream has done the work.
pub(super) unsafe fn launch_task<T: Task>(stream: &Stream, task: T, findings: *mut u8) -> Result<()> {
    // SAFETY: these are a task kernel's parameters, and the task's memory outlives the work.
    unsafe { launch_grid(stream, (&ptx::RUNTIME, T::NAME), (task.threads(), T::SYNCHRONISES), &task, &findings) }
}

fn schedule(program: &Program, traits: KernelTraits, launch: &Launch, as_written: bool, limits: Limits) -> Schedule {
    if as_written {
        Schedule::as_written(&program.footprint, launch)
    } else {
        Schedule::new(&program.footprint, traits, launch, limits)
    }
}

/// The schedule for the kernels that were built for the GPU.
fn schedule_on(stream: &Stream, program: &Program, launch: &Launch, as_written: bool) -> Schedule {
    schedule(program, KernelTraits::unpack(program.code.device.traits), launch, as_written, stream.gpu.limits)
}

/// Whether the last pass needs whole-column tables, and if so whether with the plan's.
fn tables_needed(schedule: &Schedule) -> Option<bool> {
    schedule.untiled_because.and(schedule.passes.last()).map(|pass| pass.entry != Entry::Direct)
}

pub(super) fn strategy(
    stream: &Stream,
    program: &Program,
    launch: &Launch,
    as_written: bool,
) -> (Strategy, Option<&'static str>) {
    let schedule = schedule_on(stream, program, launch, as_written);
    let strategy = match tables_needed(&schedule) {
        None => Strategy::Tiles,
        Some(true) => Strategy::WholeColumn,
        Some(false) => Strategy::PerRow,
    };
    (strategy, schedule.untiled_because)
}

/// A launch that is on its way. Dropping it waits.
pub(super) struct Queued {
    slot: ReportSlot,
    stream: Stream,
    program: &'static Program,
}

impl Queued {
    /// # Safety
    /// The launch is sound for the program, and stays so until this is finished or dropped.
    pub unsafe fn new(stream: &Stream, program: &'static Program, launch: &Launch, as_written: bool) -> Result<Self> {
        let mut queued = Self { slot: ReportSlot::new(stream)?, stream: stream.clone(), program };
        // SAFETY: the caller's promise.
        unsafe { queued.enqueue(*launch, as_written) }?;
        Ok(queued)
    }

    unsafe fn enqueue(&mut self, mut launch: Launch, as_written: bool) -> Result<()> {
        let (stream, program, code) = (&self.stream, self.program, &self.program.code.device);
        let schedule = schedule_on(stream, program, &launch, as_written);
        launch.report = self.slot.lend();
        // These are freed in the stream's order, after the kernels that use them.
        let (_jobs, _tables, _done);
        // SAFETY: the caller's promise, and the schedule sizes every table and every block's shared memory.
        unsafe {
            if launch.job_count > 1 {
                let jobs =
                    std::slice::from_raw_parts(launch.more_jobs.cast(), (launch.job_count - 1) * size_of::<Job>());
                _jobs = Allocation::new(stream, jobs.len())?;
                stream.upload(jobs, _jobs.pointer())?;
                launch.more_jobs = _jobs.pointer().cast();
            }
            if let Some(with_plan) = tables_needed(&schedule).filter(|with_plan| *with_plan || launch.nulls) {
                _tables = Allocation::new(stream, (program.footprint.bytes)(&launch, Memory::Tables { with_plan }))?;
                launch.tables = _tables.pointer();
                launch_grid(
                    stream,
                    (code, Entry::Prepare.name()),
                    (launch.rows, true),
                    &launch,
                    &u32::from(with_plan),
                )?;
            }
            if schedule.passes.len() > 1 {
                let granules = launch.outputs.div_ceil(GRANULE) * launch.job_count;
                _done = Allocation::new(stream, granules)?;
                stream.fill(_done.pointer(), granules, 0)?;
                launch.done = _done.pointer().cast();
            }
            for pass in &schedule.passes {
                (launch.reach, launch.rows_per_thread) = (pass.reach, pass.rows_per_thread);
                launch_kernel(stream, code, pass.entry.name(), pass.shape, &mut [param(&launch)])?;
            }
        }
        Ok(())
    }

    /// Waits. A lowered kernel says only which block failed first, so the function as written is run over that block
    /// to find the row. If it does not fail there, lockstep had given up, and it computes the rows that follow too.
    ///
    /// # Safety
    /// `launch` is the one that was queued.
    pub unsafe fn finish(mut self, launch: &Launch) -> Result<Option<Panicked>> {
        let Some(suspect) = self.slot.wait()? else { return Ok(None) };
        (self.program.reruns)().add();
        let first = suspect.output / GRANULE * GRANULE;
        let end = launch.outputs.min(first + MAX_BLOCK_OUTPUTS);
        for outputs in [first..end, end..launch.outputs].into_iter().filter(|outputs| !outputs.is_empty()) {
            // SAFETY: these are some of the queued launch's outputs, from a multiple of the granule.
            unsafe { self.enqueue(Launch { first: outputs.start, outputs: outputs.end, ..*launch }, true) }?;
            if let Some(Failure { output, line, fault }) = self.slot.wait()? {
                let location = self.program.code.device.place(line).map(Into::into);
                return Ok(Some(Panicked { output, location, message: fault.message().map(Into::into) }));
            }
        }
        Ok(None)
    }
}
