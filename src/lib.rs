//! Runs your own function over rolling windows, on an NVIDIA GPU or the CPU.
//!
// The manual is included for rustdoc alone, so that editing it rebuilds nothing.
#![cfg_attr(doc, doc = include_str!("../README.md"))]

// So that the macros' paths work in this crate too.
extern crate self as rolling;

mod buffer;
mod call;
mod column;
mod device;
mod engine;
mod error;
mod explanation;
mod expr;
#[doc(hidden)]
pub mod generated;
mod host;
#[doc(hidden)]
pub mod internal;
mod program;
#[cfg(feature = "stats")]
pub mod stats;
mod stream;
mod windows;

pub use call::{AnyCall, Argument, Call, Columns, Function, Pending, Selection};
pub use column::{AnyColumn, Column, RawColumn};
#[cfg(feature = "cudarc")]
pub use cudarc;
pub use device::Device;
pub use error::{Error, Location, Result};
pub use explanation::{Explanation, Strategy};
pub use expr::{Expr, Operand};
pub use program::{Parameter, ParameterKind, Program};
pub use rolling_core::{
    Cast, Element, ElementType, Float, Masked, NULL, Null, Number, Output, Reduction, Row, Scratch, Window, reduce,
    time, window,
};
pub use rolling_gpu::GpuError;
/// Compiles a closure where it is written. See [`rolling_udf`] for the language.
///
/// ```
/// # use rolling::prelude::*;
/// let limit = 2.5;
/// let above = rolling_closure!([limit: f64] |w: Window<f64>| -> usize { w.valid().filter(|&x| x > limit).count() });
/// let x = Device::auto()?.upload(&[1.0, 3.0, 4.0])?;
/// assert_eq!(above.apply(&x, &Rolling::rows(2))?.to_vec()?, [None, Some(1), Some(2)]);
/// # Ok::<(), rolling::Error>(())
/// ```
pub use rolling_macros::rolling_closure;
/// Compiles a function for the GPU and the CPU, and adds `name::apply` and `name::call`.
#[cfg_attr(doc, doc = include_str!("../docs/language.md"))]
pub use rolling_macros::rolling_udf;
pub use rolling_macros::{Output, rolling_helper};
pub use stream::{Stream, Streamed};
pub use windows::{Closed, Groups, Offset, Order, Overlap, Rolling};

/// Everything needed to write a function and to run it.
pub mod prelude {
    pub use rolling_core::prelude::*;
    pub use rolling_macros::Output;

    pub use crate::{
        Closed, Column, Device, Groups, Offset, Order, Rolling, rolling_closure, rolling_helper, rolling_udf,
    };
}
