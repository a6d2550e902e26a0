//! Compiles rolling functions to Rust for the host and PTX for the GPU. `#[rolling_udf]` is a thin layer over it, and a
//! program can call it at run time:
//!
//! ```no_run
//! use rolling_compiler::{Compiler, Settings};
//!
//! let source = "#[rolling_udf] fn spread(w: Window<f64>) -> Masked<f64> { w.max() - w.min() }";
//! let compiled = Compiler::new(Settings::new("target/rolling", "spread")).compile(source).unwrap();
//! assert_eq!(compiled.functions[0].name, "spread");
//! ```
//!
//! A function passes through four phases, each a module: `parse`, `analyse`, `emit` and `build`. `pipeline` takes it
//! through them, for the macros (`macros`) and for source text (`text`).

mod analyse;
mod build;
mod emit;
mod macros;
mod parse;
mod pipeline;
mod settings;
mod text;

pub use pipeline::Compiler;
pub use settings::{DeviceBuild, Package, Settings};
pub use text::{Compiled, CompiledFunction, Error};
