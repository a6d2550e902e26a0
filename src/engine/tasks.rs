//! Runs the chores of `rolling_kernels::task` on a device.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;

use rolling_kernels::{Findings, Task};

use super::team::HostTeam;
use crate::device::Backend;
use crate::{Device, Result};

impl Device {
    /// Runs a task, waits for it, and gives what it found.
    ///
    /// # Safety
    /// As for `Task::run`.
    pub(crate) unsafe fn run_task(&self, task: impl Task) -> Result<[u64; 4]> {
        // SAFETY: the caller's promise; the findings are cleared first, and outlive the task.
        unsafe {
            match &self.0 {
                Backend::Cpu => {
                    let (findings, failure) = (<[AtomicU64; 4]>::default(), OnceLock::new());
                    task.run(HostTeam { runs_users_code: false, failure: &failure }, Findings(&findings));
                    failure.into_inner().map_or(Ok(findings.map(AtomicU64::into_inner)), Err)
                }
                #[cfg(feature = "gpu")]
                Backend::Gpu(stream) => {
                    let findings = self.allocate(32)?;
                    stream.fill(findings.pointer, 32, 0)?;
                    super::gpu::launch_task(stream, task, findings.pointer)?;
                    let found = self.read::<u64>(findings.pointer, 4)?;
                    Ok(std::array::from_fn(|index| found[index]))
                }
            }
        }
    }

    /// Queues a task that finds nothing.
    ///
    /// # Safety
    /// As for `Task::run`, until the device has done the work.
    pub(crate) unsafe fn enqueue_task(&self, task: impl Task) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match &self.0 {
                Backend::Cpu => self.run_task(task).map(drop),
                #[cfg(feature = "gpu")]
                Backend::Gpu(stream) => super::gpu::launch_task(stream, task, std::ptr::null_mut()),
            }
        }
    }
}
