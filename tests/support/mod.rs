//! What the test binaries share.
#![allow(dead_code, reason = "each binary uses a part")]

pub mod model;
mod routes;

pub use routes::*;
