//! Runs a *task* on a device: work over a whole column that involves no user's function, such as checking keys.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;

use rolling_kernels::{Findings, Task};

use super::gpu::launch_task;
use super::team::HostTeam;
use crate::{Device, Result};

impl Device {
    /// Runs a task, waits for it, and gives the four numbers that it found.
    ///
    /// # Safety
    /// The task's pointers are to this device's memory, of the sizes that its fields state.
    pub(crate) unsafe fn run_task(&self, task: impl Task) -> Result<[u64; 4]> {
        let Some(stream) = self.stream() else {
            let (findings, failure) = (<[AtomicU64; 4]>::default(), OnceLock::new());
            // SAFETY: the task's memory is the host's, and the findings start at zero and outlive the task.
            unsafe { task.run(HostTeam { runs_users_code: false, failure: &failure }, Findings(&findings)) };
            return failure.into_inner().map_or(Ok(findings.map(AtomicU64::into_inner)), Err);
        };
        let findings = self.allocate(32)?;
        // SAFETY: the task's memory is this GPU's. The findings are cleared first, and reading them waits for the task.
        let found = unsafe {
            stream.fill(findings.pointer, 32, 0)?;
            launch_task(stream, task, findings.pointer)?;
            self.read::<u64>(findings.pointer, 4)?
        };
        Ok(std::array::from_fn(|index| found[index]))
    }

    /// Queues a task without waiting for it.
    ///
    /// # Safety
    /// The task reports no findings. Its pointers are to this device's memory, of the sizes that its fields state,
    /// which stays alive until the device has done the work.
    pub(crate) unsafe fn enqueue_task(&self, task: impl Task) -> Result<()> {
        // SAFETY: the task's memory is this device's and outlives the work, and it needs no room for findings.
        unsafe {
            match self.stream() {
                None => self.run_task(task).map(drop),
                Some(stream) => launch_task(stream, task, std::ptr::null_mut()),
            }
        }
    }
}
