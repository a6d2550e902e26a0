//! Runs rustc for the NVPTX target, on the libraries and on each function.

mod choice;
mod dependencies;
mod libraries;
mod probe;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{fmt, fs, io};

pub use choice::{Installation, choose};
pub use dependencies::Dependency;

use super::Loops;
use super::ptx::{self, Linked, Object};

/// Why there is no device code.
#[derive(Clone)]
pub enum Failure {
    /// No function can be built. This says why, and what to do.
    Toolchain(String),
    /// The crate of this name cannot be built, and this says why.
    Dependency(String, String),
    /// What rustc said of the code that it was given.
    Code(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Toolchain(message) | Self::Code(message) => formatter.write_str(message),
            Self::Dependency(name, reason) => write!(
                formatter,
                "the crate `{name}` does not build for the GPU: {reason}. It must be `no_std`, with no `std` feature \
                 turned on. If your crate needs that feature, use `{name}` through a `no_std` crate of your own"
            ),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Toolchain(format!("`rolling` cannot build GPU code: {error}"))
    }
}

/// Stands for all of this project's code that goes into a module, or that builds it.
pub static RECIPE: LazyLock<(&str, u64)> = LazyLock::new(|| (env!("ROLLING_RECIPE_HASH"), libraries::source_hash()));

const TARGET: &str = "nvptx64-nvidia-cuda";

/// The flags of every device crate.
const FLAGS: &[&str] =
    &["-Ctarget-cpu=sm_75", "-Ctarget-feature=+ptx78", "-Copt-level=3", "-Cpanic=abort", "-Ccodegen-units=1"];

/// A rustc, and the directory with the `core` that it has built for the GPU.
#[derive(Clone)]
struct Rustc {
    program: PathBuf,
    sysroot: PathBuf,
}

impl Rustc {
    fn command(&self, directory: &Path) -> Command {
        let mut command = Command::new(&self.program);
        command
            .current_dir(directory)
            .env("RUSTC_BOOTSTRAP", "1")
            .env_remove("CARGO_MAKEFLAGS")
            .env_remove("MAKEFLAGS");
        command
            .args(["--target", TARGET])
            .args(FLAGS)
            .args(["--cap-lints=allow", "--error-format=short", "--sysroot"])
            .arg(&self.sysroot);
        command
    }
}

fn run(command: &mut Command) -> Result<(), Failure> {
    let output = command.output()?;
    if output.status.success() { Ok(()) } else { Err(Failure::Code(String::from_utf8_lossy(&output.stderr).into())) }
}

/// Whether LLVM's code has a float `%`. The GPU's backend would compute it as `a - trunc(a / b) * b`, which is wrong for
/// large quotients.
fn has_float_remainder(llvm_ir: &Path) -> io::Result<bool> {
    Ok(fs::read_to_string(llvm_ir)?.contains(" = frem "))
}

/// A rustc whose libraries are ready, so that it can build functions.
pub struct Toolchain {
    rustc: Rustc,
    /// The directory in which `rolling-core` and `rolling-kernels` were built.
    directory: PathBuf,
    /// The PTX of `rolling-kernels`, and that of the crates below it.
    runtime: Object,
    libraries: Vec<Object>,
    /// The optional flags that it accepts.
    tuning: Vec<String>,
}

/// One function's crate for the GPU.
pub struct DeviceCrate<'a> {
    pub source: &'a str,
    pub flags: &'a [String],
    pub dependencies: &'a [&'a Dependency],
    pub loops: Loops,
}

impl Toolchain {
    fn open(rustc: Rustc, directory: PathBuf) -> Result<Self, Failure> {
        let read = |path: PathBuf| Ok(Object::parse(&fs::read_to_string(path)?));
        let sysroot = libraries::directory_in(&rustc.sysroot);
        let libraries = [directory.join("rolling_core.s"), sysroot.join("libm.s"), sysroot.join("core.s")];
        let libraries = libraries.into_iter().map(read).collect::<io::Result<_>>()?;
        let tuning = fs::read_to_string(directory.join(libraries::TUNING_FILE))?.lines().map(String::from).collect();
        Ok(Self { runtime: read(directory.join("rolling_kernels.s"))?, libraries, tuning, rustc, directory })
    }

    /// The cache's entries that hold its libraries.
    pub fn entries(&self) -> [&Path; 2] {
        [&self.rustc.sysroot, &self.directory]
    }

    pub fn link_runtime(&self) -> Linked {
        ptx::link_runtime(&self.runtime, &Vec::from_iter(&self.libraries))
    }

    /// Finds the crate's type errors, without generating code. `work` is an empty directory.
    pub fn check(&self, work: &Path, device_crate: &DeviceCrate) -> Result<(), Failure> {
        self.compile(work, device_crate, "metadata")
    }

    pub fn build(&self, work: &Path, device_crate: &DeviceCrate) -> Result<Linked, Failure> {
        let DeviceCrate { source, dependencies, .. } = device_crate;
        // Writing out LLVM's code takes time, so it is done only where a `%` could be found.
        let may_divide = source.contains('%') || source.contains("rem") || !dependencies.is_empty();
        self.compile(work, device_crate, if may_divide { "asm,llvm-ir" } else { "asm" })?;
        if may_divide && has_float_remainder(&work.join("u.ll"))? {
            let advice = "the GPU would get a float remainder wrong here; write it with `%` in your own crate, outside any \
                macro or `const fn`";
            return Err(Failure::Code(format!("error: {advice}")));
        }
        let libraries = dependencies.iter().flat_map(|dependency| &dependency.objects).chain(&self.libraries);
        ptx::link_function(
            &fs::read_to_string(work.join("u.s"))?,
            device_crate.loops,
            &self.runtime,
            &Vec::from_iter(libraries),
        )
    }

    fn compile(&self, work: &Path, device_crate: &DeviceCrate, outputs: &str) -> Result<(), Failure> {
        // The panic handler knows the user's code by its file's one-letter name.
        fs::write(work.join("u"), device_crate.source)?;
        let mut rustc = self.rustc.command(work);
        rustc.args(["u", "--crate-type=cdylib", "--emit", outputs]).args(device_crate.flags);
        rustc.arg("-L").arg(&self.directory);
        rustc.arg(format!("--extern=rolling={}", self.directory.join("librolling_kernels.rlib").display()));
        rustc.args(device_crate.dependencies.iter().flat_map(|dependency| &dependency.flags));
        run(rustc.args(probe::flags_for(&self.tuning, probe::Target::Function(device_crate.loops))))
    }
}
