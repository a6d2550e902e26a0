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
mod variant;
#[cfg(not(target_arch = "nvptx64"))]
pub mod vectors;

#[cfg(target_arch = "nvptx64")]
pub use nvptx::{GpuBlock, GpuGrid};
// The GPU's build knows this crate as `rolling`.
#[cfg(target_arch = "nvptx64")]
pub use rolling_core::*;

// What the host's engine, the compiler and a function's entry points use.
pub use self::arena::Arena;
pub use self::bitmap::Bitmap;
pub use self::conversion::{Conversion, Conversions};
pub use self::entries::{
    Entry, Fixed, Form, General, MAX_THREAD_ROWS, Prepare, SCANNED_ROWS, Scan, Summarised, direct, whole_column_shapes,
};
pub use self::footprint::{Footprint, Memory};
pub use self::frame::{Cursor, Edge, Extent, Frame, GroupStarts, Span};
pub use self::launch::{Destination, GRANULE, Input, Job, Launch, MAX_JOBS, MAX_PARAMS, Reach};
pub use self::lockstep::{
    Admitted, Crew, DONE, Given, MAX_LOOPS, Outcome, Pause, START, Scene, Step, drive, entered, left, resume, walking,
};
pub use self::params::{ParamKind, ParamType, Params};
pub use self::report::{Failure, Report, Reruns};
pub use self::results::{Results, column_in, store_flags, store_results};
pub use self::routine::FOR_SM_80;
pub use self::tables::{Folds, Inferred, Lookup, MAX_RANKED_ROWS, Plan, PlanShape, State, Summaries, Tables};
pub use self::task::{
    AddUpCounts, BLOCK_THREADS, CheckBounds, CheckOrder, CountDigits, DealItems, Findings, Gather, GroupTables,
    KeyColumn, KeyField, LinkStarts, ListPlaces, ListTransposed, MarkEvery, MarkItems, MarkStarts, Matrix, MeasureKeys,
    MeasureReach, PackKeys, RankGroups, SortItems, SortPass, Task, Transpose, arithmetic,
};
#[cfg(not(target_arch = "nvptx64"))]
pub use self::team::Alone;
pub use self::team::{ANNOUNCEMENT_BYTES, Block, RECURSION_BYTES, Team};
#[cfg(not(target_arch = "nvptx64"))]
pub use self::tile::transposed::{Transposition, transpose};
pub use self::tile::{AnyTile, Tile, TileShape};
pub use self::traits::KernelTraits;
pub use self::udf::{Args, Items, Start, Udf, Visitor};
pub use self::variant::Variant;

/// All that the code written by `#[rolling_udf]` names on both devices.
pub mod generated {
    pub use rolling_core::internal::{Family, Field, FloatRemainder, InOrder, Overflow, Sink, Types, Widen};

    pub use crate::hint::keep_loads;
    pub use crate::lockstep::{
        Attempt, Counter, RowByRow, Stepwise, both, by_key, follows, keyed, result_of, scan, uniform,
    };
    pub use crate::params::{CurrentOf, Params, ScalarOf, SliceOf, WindowOf, lent};
    pub use crate::report::Reruns;
    pub use crate::tables::{
        Checked, CheckedReduction, CheckedTotal, Distinct, HoistedValues, Inferred, Margins, Total, Unchecked, fold,
        hoisted, lagged, picked, ranking, repeats, stretches, within,
    };
    pub use crate::udf::{Args, Udf, Visitor};
}

/// This crate's own text, from which it is built for the GPU.
#[cfg(feature = "source")]
pub static SOURCE: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");

#[cfg(as_ptx)]
panic_handler!();
