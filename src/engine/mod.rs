//! What runs a call. It is public for generated code and this project's other crates; nothing here is stable.

mod argument;
mod batch;
mod code;
mod cpu;
#[cfg(feature = "gpu")]
mod gpu;
mod request;
mod selection;
mod tasks;
mod team;

#[cfg(feature = "arrow")]
pub use crate::column::arrow::{data_type_of, element_of};
pub use crate::generated::{Compiled, DeviceCode};
pub use crate::host::interrupt::interruptible;
pub use crate::host::memory::reserve;
pub use argument::Argument;
pub use code::Program;
pub use cpu::Walk;
#[cfg(feature = "gpu")]
pub use gpu::simulate;
pub use request::Request;
pub(crate) use request::Running;
pub use rolling_core::internal::Sink;
#[cfg(feature = "gpu")]
pub use rolling_gpu as driver;
pub use rolling_kernels::*;
pub use selection::Selection;

use crate::{Call, Function, Rolling};

pub fn call<F: Function, const N: usize>(arguments: [Argument; N], window: Option<&Rolling>) -> Call<F> {
    Call::new(Request::new(F::program(), arguments.into(), window))
}

/// Makes the CPU use this walk instead of the fastest, and report its panics as they are, for tests.
pub fn with_walk<F>(mut call: Call<F>, walk: Walk) -> Call<F> {
    call.request.walk = Some(walk);
    call
}

/// `Request::only`, for a typed call.
pub fn only<F>(mut call: Call<F>, selection: Selection) -> crate::Result<Call<F>> {
    call.request = call.request.only(selection)?;
    Ok(call)
}

pub fn run_untyped<F>(call: Call<F>) -> crate::Result<Vec<Vec<crate::AnyColumn>>> {
    call.request.run()
}
