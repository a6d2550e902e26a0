//! What a function may be written with.

mod faults;
mod lints;
mod math;
mod operators;
mod portable;
mod scratch;
mod signatures;
mod structs;
#[path = "../support/mod.rs"]
mod support;
