//! Starts a launch on either kind of device, and tells how it ended.

use std::ops::Range;

use rolling_kernels::{Launch, MAX_RANKED_ROWS};

use super::cpu::{self, Walk};
use super::gpu::{self, Backend, Cuda, Rival, Scheduler};
use super::strategy::{self, Choice};
use crate::{AnyCall, AnyColumn, Error, Location, Program, Result, Strategy};

/// How a call is run. Only tests ask for anything but the usual.
#[derive(Clone, Copy)]
pub(crate) enum Route {
    Usual,
    /// With this walk, instead of the one that is timed to be fastest. On a GPU, in lockstep without being timed.
    Walk(Walk),
    /// As on a GPU, through the back end that this makes for columns of a given length.
    Simulated(fn(usize) -> Box<dyn Backend>),
}

/// How a launch ended.
#[derive(Default)]
pub(super) enum Outcome {
    #[default]
    Done,
    /// The function ran as written, and this is the first output for which it panicked.
    Panicked(Panic),
    /// The function failed for one of these outputs, but the launch cannot tell which. All earlier ones are computed.
    /// The range starts at a multiple of `GRANULE`, and ends at one or with the launch's outputs.
    Suspect(Range<usize>),
}

pub(super) struct Panic {
    pub output: usize,
    pub location: Option<Location>,
    pub message: Option<String>,
}

/// Runs one program's launches, one at a time. Dropping it waits for the last one.
pub(super) struct Executor {
    program: &'static Program,
    state: State,
}

enum State {
    /// A launch on the CPU has ended by the time that `start` returns.
    Cpu { walk: Option<Walk>, outcome: Outcome },
    Gpu {
        backend: Box<dyn Backend>,
        outputs: usize,
        /// Whether the function runs as written, and a failure is reported at its own output.
        is_exact: bool,
        may_race: bool,
    },
}

impl Executor {
    /// An executor on the device of `first`, the call's first column.
    pub fn new(call: &AnyCall, first: &AnyColumn) -> Self {
        let on_cpu = |walk| State::Cpu { walk, outcome: Outcome::Done };
        let may_race = !matches!(call.route, Route::Walk(_));
        let on_gpu = |backend| State::Gpu { backend, outputs: 0, is_exact: false, may_race };
        let state = match (first.device.stream(), call.route) {
            (Some(stream), _) => on_gpu(Box::new(Cuda::new(stream, call.program.kernels.code))),
            (None, Route::Simulated(backend_for)) => on_gpu(backend_for(first.len)),
            (None, Route::Walk(walk)) => on_cpu(Some(walk)),
            (None, Route::Usual) => on_cpu(None),
        };
        Self { program: call.program, state }
    }

    /// What `start` would choose, as far as that is known without timing anything.
    pub fn expected_choice(&self, launch: &Launch, as_written: bool) -> Choice {
        let choice = self.choose(launch, as_written);
        self.rival(launch, choice).filter(Rival::has_won).map_or(choice, |rival| rival.choice)
    }

    fn rival(&self, launch: &Launch, choice: Choice) -> Option<Rival> {
        let State::Gpu { backend, may_race: true, .. } = &self.state else { return None };
        Rival::of(&**backend, self.program, launch, choice)
    }

    fn choose(&self, launch: &Launch, as_written: bool) -> Choice {
        let function = &self.program.footprint;
        let gpu = match &self.state {
            State::Cpu { .. } => None,
            State::Gpu { backend, .. } => Some(Scheduler::new(&**backend, &self.program.kernels.footprint, launch)),
        };
        strategy::choose(function, launch, as_written, gpu.as_ref())
    }

    /// Refuses a launch whose tables would have to sort more rows than they can number.
    pub fn check_size(&self, launch: &Launch, as_written: bool) -> Result<()> {
        if launch.rows > MAX_RANKED_ROWS
            && (self.program.footprint.traits)().sorts
            && self.choose(launch, as_written).strategy == Strategy::WholeColumn
        {
            let what = "a quantile or rank over windows this long";
            return Err(Error::TooLarge { what, limit: MAX_RANKED_ROWS, rows: launch.rows });
        }
        Ok(())
    }

    /// # Safety
    /// The launch meets the terms of `Launch` for this program and device, and passes `check_size`. Its memory stays
    /// alive until `wait` returns or the executor is dropped.
    pub unsafe fn start(&mut self, launch: &Launch, as_written: bool) -> Result<()> {
        if launch.first == launch.outputs {
            return Ok(());
        }
        let (program, choice) = (self.program, self.choose(launch, as_written));
        let rival = self.rival(launch, choice);
        match &mut self.state {
            // SAFETY: the launch is sound for the program, and the device is the CPU, so its memory is the host's.
            State::Cpu { walk, outcome } => *outcome = unsafe { cpu::run(program, launch, choice.strategy, *walk) }?,
            // SAFETY: the launch is sound and outlives the work, and both choices were made for it and this back end.
            State::Gpu { backend, outputs, is_exact, .. } => unsafe {
                let choice = rival.map_or(Ok(choice), |rival| rival.race(&mut **backend, program, launch, choice))?;
                *outputs = launch.outputs;
                *is_exact = gpu::enqueue(&mut **backend, &program.kernels, launch, choice)? && as_written;
            },
        }
        Ok(())
    }

    /// Waits for the launch that was last started.
    pub fn wait(&mut self) -> Result<Outcome> {
        match &mut self.state {
            State::Cpu { outcome, .. } => Ok(std::mem::take(outcome)),
            State::Gpu { backend, outputs, is_exact, .. } => Ok(match backend.wait()? {
                None => Outcome::Done,
                Some(failure) if *is_exact => Outcome::Panicked(Panic {
                    output: failure.output,
                    location: self.program.kernels.code.place(failure.line).map(Into::into),
                    message: failure.fault.message().map(Into::into),
                }),
                Some(failure) => Outcome::Suspect(gpu::block_from(failure.output, *outputs)),
            }),
        }
    }
}
