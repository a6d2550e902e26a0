//! Builds the libraries that every module links. None of the user's code is in them, so a `Failure::Code` here means
//! that the toolchain is unfit.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use rolling_core::source::SOURCE;

use super::probe::Probe;
use super::{Compiler, Failure, Rustc, TARGET, run};
use crate::device::source::PREAMBLE;

/// Lies beside `rolling-core`, and has the optional flags that its compiler knows, one to a line.
pub const TUNING_FILE: &str = "tuning";

/// Fills `rustc`'s sysroot with `core`, and the copy of `libm` that comes with it, from Rust's `library` directory.
pub fn build_sysroot(rustc: &Rustc, library: &Path) -> Result<(), Failure> {
    let out = rustc.sysroot.join("lib/rustlib").join(TARGET).join("lib");
    fs::create_dir_all(&out)?;
    let build = |name: &str, root: &Path, edition: &str, flags: &[&str]| {
        run(rustc
            .command(&out)
            .args(["--crate-type=rlib", "--crate-name", name, "--edition", edition])
            .args(flags)
            .arg(root))
    };
    let (core, libm) = (library.join("core"), library.join("compiler-builtins/libm"));
    let builtins = rustc.sysroot.join("builtins.rs");
    fs::write(&builtins, "#![feature(compiler_builtins)] #![compiler_builtins] #![no_std]")?;
    let unstable = ["-Zforce-unstable-if-unmarked"];
    build("core", &core.join("src/lib.rs"), &edition(&core), &unstable)?;
    build("compiler_builtins", &builtins, "2024", &unstable)?;
    build(
        "libm",
        &libm.join("src/lib.rs"),
        &edition(&libm),
        &["--cfg=intrinsics_enabled", "--cfg=optimizations_enabled"],
    )
}

/// The edition that a package of Rust's library states, or else the one that its workspace is on.
fn edition(package: &Path) -> String {
    let manifest = fs::read_to_string(package.join("Cargo.toml")).unwrap_or_default();
    manifest.lines().find_map(|line| line.strip_prefix("edition = ")?.split('"').nth(1)).unwrap_or("2024").into()
}

/// Builds `rolling-core` in `out`, with as much help to the optimiser as this compiler allows.
pub fn build_core(rustc: &Rustc, out: &Path) -> Result<(), Failure> {
    for (path, text) in SOURCE.files {
        let path = out.join(path);
        fs::create_dir_all(path.parent().unwrap_or(out))?;
        fs::write(path, text)?;
    }
    let probe = Probe { rustc, core: out };
    fs::write(out.join(TUNING_FILE), probe.tuning()?.join("\n"))?;
    let aids = probe.aids()?;
    // Two aids may need one feature, and naming it twice is an error.
    let features: BTreeSet<String> = aids.iter().map(|aid| aid.attribute()).collect();
    let root = out.join("src/lib.rs");
    fs::write(&root, String::from_iter(features) + &fs::read_to_string(&root)?)?;
    let mut command = rustc.command(out);
    command.args(["src/lib.rs", "--crate-type=rlib", "--crate-name=rolling_core", "--edition=2024", "--extern=libm"]);
    run(command.args(aids.iter().map(|aid| aid.flag())))?;
    check_kernels_build(&Compiler { rustc: rustc.clone(), core: out.into() })
}

/// A compiler that builds libraries but not kernels would otherwise blame the user's code.
fn check_kernels_build(compiler: &Compiler) -> Result<(), Failure> {
    let source = format!(r#"{PREAMBLE} #[unsafe(no_mangle)] extern "ptx-kernel" fn trial() {{}}"#);
    let ptx =
        compiler.build_module(tempfile::tempdir_in(&compiler.core)?.path(), &source, &["--edition=2024".into()])?;
    if ptx.contains(".entry trial(") { Ok(()) } else { Err(Failure::Code("error: its PTX has no kernel".into())) }
}
