//! What this project's tests and its Python package need beyond the public API. None of it is stable.

pub use crate::buffer::Buffer;
#[cfg(feature = "arrow-columns")]
pub use crate::column::arrow::{data_type_of, element_of};
use crate::engine::Route;
pub use crate::engine::{Backend, Kernel, Walk};
use crate::generated::DeviceCode;
pub use crate::host::interrupt::interruptible;
#[cfg(feature = "stats")]
pub use crate::stats::ranking::rank_by_route;
use crate::{AnyCall, Program};

/// The program's kernels for the GPU.
pub fn device_code(program: &Program) -> &DeviceCode {
    program.kernels.code
}

/// Makes a call on the CPU use this walk, instead of the fastest.
pub fn with_walk(call: AnyCall, walk: Walk) -> AnyCall {
    AnyCall { route: Route::Walk(walk), ..call }
}

/// Makes a call on the CPU run as it would on a GPU. `backend_for` is given the number of rows in its columns.
///
/// # Safety
/// The back end has the kernels of the call's program, and its memory is the host's.
pub unsafe fn with_backend(call: AnyCall, backend_for: fn(usize) -> Box<dyn Backend>) -> AnyCall {
    AnyCall { route: Route::Simulated(backend_for), ..call }
}
