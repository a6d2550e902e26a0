//! Runs rustc for the NVPTX target. It is called directly, since a nested cargo would wait for the outer one's locks.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

pub enum Failure {
    Toolchain(String),
    /// What the compiler said of the user's code.
    Code(String),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Toolchain(format!("`rolling` cannot build GPU code in {}: {error}", env!("ROLLING_CACHE")))
    }
}

const TARGET: &str = "nvptx64-nvidia-cuda";

const LLVM_OPTIONS: &[&str] = &[
    // The backend has no library calls, so conversions from 128-bit integers must be expanded.
    "-expand-fp-convert-bits=64",
    // A thread's rows live in registers only once the short loops over them are unrolled, whatever their size.
    "-unroll-threshold=100000",
    "-unroll-full-max-count=16",
    // The driver's assembler unrolls the other loops itself.
    "-unroll-runtime=false",
    "-unroll-allow-partial=false",
    "-unroll-allow-peeling=false",
    "-inlinehint-threshold=1000",
    // In a large kernel, an iterator's `Option` would otherwise stay a flag, and its loop could not be unrolled.
    "-max-jump-threading-live-blocks=2000",
];

fn rustc(directory: &Path) -> Command {
    let mut command = Command::new(Path::new(env!("ROLLING_SYSROOT")).join("bin/rustc"));
    command.current_dir(directory).env("RUSTC_BOOTSTRAP", "1").env_remove("CARGO_MAKEFLAGS").env_remove("MAKEFLAGS");
    command.args([
        "--target",
        TARGET,
        "-Ctarget-cpu=sm_75",
        "-Ctarget-feature=+ptx78",
        "-Copt-level=3",
        "-Cpanic=abort",
    ]);
    command.args(["--cap-lints=allow", "--error-format=short", "-Ccodegen-units=1", "-Zub-checks=no"]);
    command
}

fn run(command: &mut Command) -> Result<(), Failure> {
    let output = command.output()?;
    if output.status.success() { Ok(()) } else { Err(Failure::Code(String::from_utf8_lossy(&output.stderr).into())) }
}

/// Builds a library. It holds none of the user's code, so a failure is the toolchain's.
fn library(
    out: &Path,
    name: &str,
    source: &Path,
    configure: impl FnOnce(&mut Command) -> &mut Command,
) -> Result<(), Failure> {
    run(configure(rustc(out).args(["--crate-type=rlib", "--crate-name", name]).arg(source))).map_err(|failure| {
        match failure {
            Failure::Code(output) => Failure::Toolchain(format!(
                "this Rust toolchain cannot build `{name}` for the GPU. Use a stable release that `rolling` supports \
             (1.95 or 1.96), or turn off its default features to run on the CPU alone. rustc said: {}",
                output.lines().find(|line| line.contains("error")).unwrap_or(&output)
            )),
            other => other,
        }
    })
}

fn libraries(sysroot: &Path) -> PathBuf {
    sysroot.join("lib/rustlib").join(TARGET).join("lib")
}

/// Builds `core`, and the copy of `libm` that comes with it.
pub fn build_sysroot(sysroot: &Path) -> Result<(), Failure> {
    let source = Path::new(env!("ROLLING_SYSROOT")).join("lib/rustlib/src/rust/library");
    if !source.join("core/src/lib.rs").exists() {
        return Err(Failure::Toolchain(
            "`rolling` needs Rust's library source to build for the GPU: run `rustup component add rust-src`. \
             To run on the CPU alone, turn off its default features"
                .into(),
        ));
    }
    let (out, builtins) = (libraries(sysroot), sysroot.join("builtins.rs"));
    fs::create_dir_all(&out)?;
    fs::write(&builtins, "#![feature(compiler_builtins)] #![compiler_builtins] #![no_std]")?;
    let unstable = ["--edition=2024", "-Zforce-unstable-if-unmarked"];
    library(&out, "core", &source.join("core/src/lib.rs"), |rustc| rustc.args(unstable))?;
    library(&out, "compiler_builtins", &builtins, |rustc| rustc.args(unstable).arg("--sysroot").arg(sysroot))?;
    library(&out, "libm", &source.join("compiler-builtins/libm/src/lib.rs"), |rustc| {
        rustc
            .args(["--edition=2021", "--cfg=intrinsics_enabled", "--cfg=optimizations_enabled", "--sysroot"])
            .arg(sysroot)
    })
}

pub fn build_core(out: &Path, sysroot: &Path) -> Result<(), Failure> {
    library(out, "rolling_core", &Path::new(env!("ROLLING_CORE_SRC")).join("lib.rs"), |rustc| {
        rustc.args(["--edition=2024", "--extern=libm", "--sysroot"]).arg(sysroot)
    })
}

pub fn build_module(
    work: &Path,
    sysroot: &Path,
    core: &Path,
    source: &str,
    flags: &[String],
) -> Result<String, Failure> {
    // The panic handler knows the user's code by its file's one-letter name.
    fs::write(work.join("u"), source)?;
    let mut rustc = rustc(work);
    rustc.args(["u", "--crate-type=cdylib", "-Clto=fat", "--sysroot"]).arg(sysroot).args(flags);
    rustc.arg(format!("--extern=rolling={}", core.join("librolling_core.rlib").display()));
    rustc.args(LLVM_OPTIONS.iter().map(|option| format!("-Cllvm-args={option}")));
    // Without `link`, LTO would leave out `core`. `true` is a linker that does nothing.
    let may_divide = source.contains('%') || source.contains("rem");
    run(rustc.args(["-Clinker=true", if may_divide { "--emit=link,asm,llvm-ir" } else { "--emit=link,asm" }]))?;
    let take = |name: &str| fs::read_to_string(work.join(name));
    if may_divide && take("u.ll")?.contains(" = frem ") {
        let advice =
            "the GPU would get a float remainder wrong here; write it with `%`, outside any macro or `const fn`";
        return Err(Failure::Code(format!("error: {advice}")));
    }
    Ok(take("u.s")?)
}
