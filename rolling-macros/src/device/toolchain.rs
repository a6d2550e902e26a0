//! Runs rustc for the NVPTX target. It is called directly, since a nested cargo would wait for the outer one's locks.

mod choice;
mod libraries;
mod probe;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

pub use choice::compiler;

use super::cache;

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
pub const RECIPE: (&str, u64) = (env!("ROLLING_RECIPE_HASH"), rolling_core::source::SOURCE.hash);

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
    /// The directory in which `rolling-core` was built.
    core: PathBuf,
}

impl Compiler {
    pub fn build_module(&self, work: &Path, source: &str, flags: &[String]) -> Result<String, Failure> {
        // The panic handler knows the user's code by its file's one-letter name.
        fs::write(work.join("u"), source)?;
        let mut rustc = self.rustc.command(work);
        rustc.args(["u", "--crate-type=cdylib", "-Clto=fat"]).args(flags);
        rustc.arg(format!("--extern=rolling={}", self.core.join("librolling_core.rlib").display()));
        rustc.args(fs::read_to_string(self.core.join(libraries::TUNING_FILE))?.lines());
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
}
