//! The language that a rolling function is written in: windows, values that may be null, math, reductions and time.
//! It is compiled twice, by cargo for the host and by `#[rolling_udf]` for the GPU. Use it through the `rolling` crate.
#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(asm_experimental_arch))]

#[cfg(not(target_arch = "nvptx64"))]
extern crate std;

#[cfg(target_arch = "nvptx64")]
#[doc(hidden)]
pub mod aids;
mod bits;
mod element;
#[allow(missing_docs, reason = "partly internal")]
mod fault;
mod masked;
mod math;
#[allow(missing_docs, reason = "partly internal")]
mod number;
#[allow(missing_docs, reason = "partly internal")]
mod order;
#[allow(missing_docs, reason = "partly internal")]
mod output;
#[allow(missing_docs, reason = "partly internal")]
mod overflow;
#[allow(missing_docs, reason = "partly internal")]
mod portable;
pub mod reduce;
mod scratch;
pub mod time;
pub mod window;

pub use element::{Element, ElementType, Row};
pub use masked::{Cast, Masked, NULL, Null};
pub use math::Float;
pub use number::Number;
pub use output::Output;
pub use reduce::Reduction;
pub use scratch::Scratch;
pub use window::Window;

/// The names that are in scope inside every rolling function.
pub mod prelude {
    pub use crate::time::{Date, Microseconds, Milliseconds, Nanoseconds, Seconds, Time, Timestamp};
    pub use crate::{Cast, Element, Float, Masked, NULL, Number, Reduction, Scratch, Window, reduce};
}

/// What the other crates of this project build on. None of it is stable.
#[doc(hidden)]
pub mod internal {
    pub use crate::bits::{bit_at, bits_from, low_bits};
    #[cfg(target_arch = "nvptx64")]
    pub use crate::fault::fail;
    pub use crate::fault::{Fault, raise};
    pub use crate::number::Arithmetic;
    pub use crate::order::{InOrder, Ranks, Selects};
    pub use crate::output::{Family, Field, MAX_RESULTS, Sink, Types};
    pub use crate::overflow::Overflow;
    pub use crate::portable::{FloatRemainder, Widen, downcast, remainder, same_type};

    /// This crate's own text, from which it is built for the GPU.
    #[cfg(feature = "source")]
    pub static SOURCE: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
}

#[cfg(as_ptx)]
panic_handler!();
