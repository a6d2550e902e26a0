//! What exists only on the GPU: real thread blocks and grids, failure reports, and the kernels' entry points.

mod block;
mod entries;
mod fetch;
mod grid;
mod runtime;
mod tasks;

pub use block::{GpuBlock, vote};
pub use grid::GpuGrid;

pub enum GpuTeam {
    Block(GpuBlock),
    Grid(GpuGrid),
}
