//! What a rolling function is written with, and the kernels that run it. This crate is compiled twice: by cargo for
//! the host, and by `#[rolling_udf]` for the GPU. Use it through the `rolling` crate.
#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(asm_experimental_arch))]

#[cfg(not(target_arch = "nvptx64"))]
extern crate std;

#[cfg(target_arch = "nvptx64")]
mod aids;
mod element;
#[doc(hidden)]
pub mod engine;
mod masked;
mod math;
mod number;
pub mod reduce;
mod scratch;
#[cfg(not(target_arch = "nvptx64"))]
#[doc(hidden)]
pub mod source;
pub mod time;
pub mod window;

pub use element::{Element, ElementType, Row};
#[doc(inline)]
pub use engine::Output;
pub use masked::{Cast, Masked, NULL, Null};
pub use math::Float;
pub use number::Number;
pub use reduce::Reduction;
pub use scratch::Scratch;
pub use window::Window;

/// The names that are in scope inside every rolling function.
pub mod prelude {
    pub use crate::time::{Date, Microseconds, Milliseconds, Nanoseconds, Seconds, Time, Timestamp};
    pub use crate::{Cast, Element, Float, Masked, NULL, Number, Reduction, Scratch, Window, reduce};
}
