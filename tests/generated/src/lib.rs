//! Functions that nobody tuned the macro to, each compared with plain Rust. `scripts/check-generated` runs many.
#![cfg(test)]

#[macro_use]
mod plain;

#[allow(warnings, unused, clippy::all, clippy::undocumented_unsafe_blocks, reason = "a grammar wrote them")]
mod generated {
    use rolling::prelude::*;

    include!(concat!(env!("OUT_DIR"), "/functions.rs"));
}

#[cfg(feature = "ordinary")]
#[allow(clippy::all, reason = "they are written as users write")]
mod ordinary;
