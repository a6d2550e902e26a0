//! All that the compiler needs to know besides the code itself.

use std::collections::BTreeMap;
use std::path::PathBuf;

/// How to compile. The GPU's build must agree with the host's on whatever changes the meaning of code.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The directory in which device builds are stored. Several processes may use it at once.
    pub cache: PathBuf,
    /// Names what is being compiled. The cache holds on to whatever the latest compiler with this name has built or used.
    pub client: String,
    /// The directory that `rustc --print sysroot` gives. If that release cannot build GPU code, one of rustup's is used.
    pub toolchain: PathBuf,
    /// What to do for the GPU.
    pub device: DeviceBuild,
    /// Rust's edition, such as `2024`.
    pub edition: String,
    /// Whether integer overflow panics.
    pub overflow_checks: bool,
    /// Whether `debug_assert!` is on.
    pub debug_assertions: bool,
    /// The values of rustc's `--cfg`, such as `feature="fast"`.
    pub cfgs: Vec<String>,
    /// The first file of the crate that is being compiled. Helpers that are marked in that crate are within reach.
    pub crate_root: Option<PathBuf>,
    /// The package that is being compiled. Its `no_std` dependencies are within reach.
    pub package: Option<Package>,
}

impl Settings {
    /// The settings of a release build, with the toolchain that built this library.
    pub fn new(cache: impl Into<PathBuf>, client: impl Into<String>) -> Self {
        Self {
            cache: cache.into(),
            client: client.into(),
            toolchain: env!("ROLLING_SYSROOT").into(),
            device: DeviceBuild::Full,
            edition: "2024".into(),
            overflow_checks: false,
            debug_assertions: false,
            cfgs: Vec::new(),
            crate_root: None,
            package: None,
        }
    }
}

/// How much is done for the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceBuild {
    /// Nothing. The code will never run on a GPU, so it may use items that are not marked.
    CpuOnly,
    /// Only the checks that need no second compiler, as in an editor.
    Skip,
    /// Also the GPU's type checks, if the cache has the libraries for them. No code is generated.
    Check,
    /// PTX is built.
    Full,
}

/// A cargo package.
#[derive(Clone, Debug)]
pub struct Package {
    /// The `cargo` program.
    pub cargo: PathBuf,
    /// The directory of the package's `Cargo.toml`.
    pub directory: PathBuf,
    /// For each name by which code can use another crate, the library that cargo has built of it for the host.
    pub dependencies: BTreeMap<String, PathBuf>,
}
