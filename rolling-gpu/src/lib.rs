//! A safe layer over the parts of the CUDA driver that `rolling` uses: GPUs, streams, memory, copies and launches. It
//! knows nothing of windows or of the kernels that it launches. Use it through `rolling`; nothing here is stable.
#![allow(missing_docs, reason = "not a public interface")]

mod context;
mod error;
mod fork;
mod memory;
mod module;
mod process;
mod report;
mod stack;
mod stream;
mod sys;
mod transfer;

pub use context::{Gpu, Limits};
pub use error::GpuError;
pub use memory::Allocation;
pub use module::{KernelSource, Shape};
pub use process::{adopt_process_state, process_state_address};
pub use report::ReportSlot;
pub use stream::Stream;
pub use transfer::CopyPart;

type Result<T, E = GpuError> = std::result::Result<T, E>;

/// Ignores poisoning, since the data behind this crate's locks is valid even after a panic.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
