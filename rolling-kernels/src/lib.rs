//! The code that runs a rolling function over a column, for both the CPU and the GPU. It is generic over the function,
//! so the function is inlined into it. Use it through the `rolling` crate; nothing here is stable.
#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(abi_ptx, asm_experimental_arch))]
#![allow(missing_docs, reason = "not a public interface")]

#[cfg(not(target_arch = "nvptx64"))]
extern crate std;

mod arena;
mod bitmap;
mod conversion;
mod entries;
mod footprint;
mod frame;
mod hint;
mod launch;
mod lockstep;
#[cfg(target_arch = "nvptx64")]
mod nvptx;
mod params;
mod report;
mod results;
mod routine;
mod tables;
mod task;
mod team;
mod tile;
mod traits;
mod udf;
#[cfg(not(target_arch = "nvptx64"))]
pub mod vectors;

#[cfg(target_arch = "nvptx64")]
pub use nvptx::*;
// The GPU's build knows this crate as `rolling`.
#[cfg(target_arch = "nvptx64")]
pub use rolling_core::*;
pub use {
    arena::*, bitmap::*, entries::*, footprint::*, frame::*, launch::*, lockstep::*, params::*, report::*, results::*,
    routine::FOR_SM_80, tables::*, task::*, team::*, tile::*, traits::*, udf::*,
};

/// All that the code written by `#[rolling_udf]` names on both devices.
pub mod generated {
    pub use rolling_core::internal::{FloatRemainder, Overflow, Widen, median, quantile, rank};

    pub use crate::lockstep::{Counter, RowByRow, Stepwise, both, by_key, keyed, scan};
    pub use crate::params::{CurrentOf, ScalarOf, SliceOf, WindowOf, lent};
    pub use crate::report::Reruns;
    pub use crate::tables::{
        Checked, CheckedReduction, CheckedTotal, HoistedValues, Inferred, Total, Unchecked, fold, hoisted, picked,
        ranking,
    };
    pub use crate::udf::{Args, Udf, Visitor};
}

/// This crate's own text, from which it is built for the GPU.
#[cfg(feature = "source")]
pub static SOURCE: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");

#[cfg(as_ptx)]
panic_handler!();
