//! What exists only on the GPU: real thread blocks, the panic handler, and the kernels' entry points.

mod block;
mod entries;
mod runtime;

pub use block::{GpuBlock, GpuGrid};
pub use runtime::fail;
