//! How functions are run. It is for generated code and the other `rolling` crates; nothing here is stable.

pub(crate) mod abi;
pub(crate) mod arena;
pub(crate) mod bitmap;
pub(crate) mod fault;
pub(crate) mod footprint;
pub(crate) mod frame;
pub(crate) mod hint;
pub(crate) mod kernel;
pub(crate) mod lockstep;
#[cfg(target_arch = "nvptx64")]
pub(crate) mod nvptx;
pub(crate) mod order;
pub(crate) mod output;
pub(crate) mod params;
pub(crate) mod plan;
pub(crate) mod portable;
pub(crate) mod task;
pub(crate) mod team;
pub(crate) mod tile;
pub(crate) mod traits;
pub(crate) mod udf;

#[cfg(target_arch = "nvptx64")]
pub use nvptx::*;
pub use {
    abi::*, arena::*, bitmap::*, fault::*, footprint::*, frame::*, kernel::*, lockstep::*, order::*, output::*,
    params::*, plan::*, portable::*, task::*, team::*, tile::*, traits::*, udf::*,
};
