//! Runs rustc for the NVPTX target. It is called directly, since a nested cargo would wait for the outer one's locks.

mod choice;
mod libraries;
mod probe;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{fs, io};

pub use choice::compiler;

use super::cache;
use super::ptx::{self, Linked, Object};

#[derive(Clone)]
pub enum Failure {
    Toolchain(String),
    /// What the compiler said of the user's code.
    Code(String),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Toolchain(format!("`rolling` cannot build GPU code in {}: {error}", cache::DIRECTORY.display()))
    }
}

/// Stands for all that goes into a module, apart from its own source and flags.
pub static RECIPE: LazyLock<(&str, u64)> = LazyLock::new(|| (env!("ROLLING_RECIPE_HASH"), libraries::source_hash()));

const TARGET: &str = "nvptx64-nvidia-cuda";

/// The flags of every device crate.
const FLAGS: &[&str] = &[
    "-Ctarget-cpu=sm_75",
    "-Ctarget-feature=+ptx78",
    "-Copt-level=3",
    "-Cpanic=abort",
    "-Ccodegen-units=1",
    "--cap-lints=allow",
    "--error-format=short",
];

/// A rustc, and the libraries that it has built for the GPU.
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
        command.args(["--target", TARGET]).args(FLAGS).arg("--sysroot").arg(&self.sysroot);
        command
    }
}

fn run(command: &mut Command) -> Result<(), Failure> {
    let output = command.output()?;
    if output.status.success() { Ok(()) } else { Err(Failure::Code(String::from_utf8_lossy(&output.stderr).into())) }
}

/// All that is needed to build modules.
pub struct Compiler {
    rustc: Rustc,
    /// The directory in which `rolling-core` and `rolling-kernels` were built.
    directory: PathBuf,
    /// The PTX of `rolling-kernels`, and that of the crates below it.
    runtime: Object,
    libraries: Vec<Object>,
}

impl Compiler {
    fn open(rustc: Rustc, directory: PathBuf) -> Result<Self, Failure> {
        let read = |path: PathBuf| Ok(Object::parse(&fs::read_to_string(path)?));
        let sysroot = libraries::directory_in(&rustc.sysroot);
        let libraries = [directory.join("rolling_core.s"), sysroot.join("libm.s"), sysroot.join("core.s")];
        let libraries = libraries.into_iter().map(read).collect::<io::Result<_>>()?;
        Ok(Self { runtime: read(directory.join("rolling_kernels.s"))?, libraries, rustc, directory })
    }

    pub fn link_runtime(&self) -> Linked {
        ptx::link_runtime(&self.runtime, &Vec::from_iter(&self.libraries))
    }

    pub fn build_module(&self, work: &Path, source: &str, flags: &[String]) -> Result<Linked, Failure> {
        // The panic handler knows the user's code by its file's one-letter name.
        fs::write(work.join("u"), source)?;
        let mut rustc = self.rustc.command(work);
        rustc.args(["u", "--crate-type=cdylib"]).args(flags).arg("-L").arg(&self.directory);
        rustc.arg(format!("--extern=rolling={}", self.directory.join("librolling_kernels.rlib").display()));
        rustc.args(fs::read_to_string(self.directory.join(libraries::TUNING_FILE))?.lines());
        let may_divide = source.contains('%') || source.contains("rem");
        run(rustc.arg(if may_divide { "--emit=asm,llvm-ir" } else { "--emit=asm" }))?;
        let take = |name: &str| fs::read_to_string(work.join(name));
        if may_divide && take("u.ll")?.contains(" = frem ") {
            let advice =
                "the GPU would get a float remainder wrong here; write it with `%`, outside any macro or `const fn`";
            return Err(Failure::Code(format!("error: {advice}")));
        }
        ptx::link_function(&take("u.s")?, &self.runtime, &Vec::from_iter(&self.libraries))
    }
}
