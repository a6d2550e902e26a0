//! This crate's own text, from which `#[rolling_udf]` builds it for the GPU.

pub struct Source {
    /// The path of each file within the package, and its text.
    pub files: &'static [(&'static str, &'static str)],
    pub hash: u64,
}

pub const SOURCE: Source = include!(concat!(env!("OUT_DIR"), "/source.rs"));
