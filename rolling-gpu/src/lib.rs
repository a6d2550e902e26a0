//! The CUDA driver layer of `rolling`. Use it through that crate; nothing here is stable.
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

/// The data behind our locks is valid at every step, so a panic elsewhere does not spoil it.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
