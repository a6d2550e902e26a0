//! Tells `rolling-macros` where this crate's source is.

fn main() {
    println!("cargo::metadata=src={}/src", env!("CARGO_MANIFEST_DIR"));
    println!("cargo::rerun-if-changed=build.rs");
}
