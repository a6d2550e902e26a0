//! Runs a call that has been checked.
//!
//! The call's windows are divided among *executions*, each of which is one `Launch` over the columns. An execution
//! makes the result columns and hands the launch to an *executor*, which picks a strategy and runs it on the CPU or a
//! GPU. If the function panics, a *rerun* finds the first row for which it does.

mod cpu;
mod execution;
mod executor;
mod gpu;
mod race;
mod rerun;
mod strategy;
mod tasks;
mod team;

use std::sync::Arc;

use rolling_kernels::MAX_JOBS;

pub use self::cpu::Walk;
pub(crate) use self::cpu::{TileJob, run_tile};
use self::execution::Execution;
use self::executor::Executor;
pub(crate) use self::executor::Route;
pub use self::gpu::{Backend, Kernel};
pub(crate) use self::team::HostTeam;
use crate::windows::Resolved;
use crate::{AnyCall, AnyColumn, Device, Result, Strategy};

/// The strategy that the call would run with over these windows, and the reason if it is not tiles.
pub(crate) fn strategy(
    call: &AnyCall,
    first: &AnyColumn,
    windows: &[Arc<Resolved>],
) -> (Strategy, Option<&'static str>) {
    let choice =
        Executor::new(call, first).expected_choice(&execution::describe(call, first, windows), call.as_written);
    (choice.strategy, choice.reason.map(strategy::Reason::text))
}

/// A call that has been started. It holds all the memory that the work uses, and dropping it waits for the work.
pub(crate) struct Running {
    pub device: Device,
    executions: Vec<Execution>,
}

impl Running {
    /// `first` and `windows` are what `call.resolve()` gave. `targets` are columns to write one window's results over.
    pub fn start(
        call: &AnyCall,
        first: &AnyColumn,
        windows: &[Arc<Resolved>],
        targets: Option<&[&mut AnyColumn]>,
    ) -> Result<Self> {
        let launches = windows.chunk_by(|a, b| a.can_launch_with(b)).flat_map(|alike| alike.chunks(MAX_JOBS));
        let executions = launches.map(|windows| Execution::start(call, first, windows, targets));
        Ok(Self { device: first.device.clone(), executions: executions.collect::<Result<_>>()? })
    }

    /// Waits, and gives each window's result columns.
    pub fn finish(self) -> Result<Vec<Vec<AnyColumn>>> {
        let mut results = Vec::new();
        for execution in self.executions {
            results.extend(execution.finish()?);
        }
        Ok(results)
    }
}
