//! Chooses the toolchain that builds device code: the user's own if it can, or else a supported one from rustup.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs, iter};

use super::{Compiler, FLAGS, Failure, RECIPE, Rustc, libraries};
use crate::device::cache;

/// The releases with which device builds are tested.
const SUPPORTED: [&str; 2] = ["1.95", "1.96"];

/// The compiler for modules. The first call builds its libraries, unless they are cached.
pub fn compiler() -> Result<&'static Compiler, Failure> {
    static CHOSEN: LazyLock<Result<Compiler, Failure>> = LazyLock::new(choose);
    CHOSEN.as_ref().map_err(Failure::clone)
}

fn choose() -> Result<Compiler, Failure> {
    let own = Toolchain::own();
    if own.has_built_core() {
        return own.prepare();
    }
    let mut candidates = Vec::from_iter(iter::once(own.clone()).chain(Toolchain::supported_in_rustup()));
    // One that has worked before goes first, so that the user's own does not fail anew for every crate.
    candidates.sort_by_key(|toolchain| !toolchain.has_built_core());
    let mut complaint = None;
    for toolchain in candidates.iter().filter(|toolchain| toolchain.library.is_some()) {
        match toolchain.prepare() {
            Err(Failure::Code(output)) if *toolchain == own => complaint = Some(output),
            Err(Failure::Code(_)) => {}
            settled => return settled,
        }
    }
    Err(Failure::Toolchain(advice(&own, complaint.as_deref())))
}

/// `complaint` is what the user's own compiler said, if it had the source to try.
fn advice(own: &Toolchain, complaint: Option<&str>) -> String {
    let problem = match complaint {
        Some(output) => format!("it said `{}`", output.lines().find(|line| line.contains("error")).unwrap_or(output)),
        None => "Rust's library source is neither installed nor at `RUST_SRC_PATH`".into(),
    };
    let command = if complaint.is_none() && own.is_supported() {
        "rustup component add rust-src".into()
    } else {
        format!("rustup toolchain install {} --profile minimal --component rust-src", SUPPORTED[0])
    };
    format!(
        "`rolling` cannot build GPU code with {}: {problem}. Run `{command}`, and build again as before. \
         To run on the CPU alone, turn off its default features",
        own.version
    )
}

#[derive(Clone, PartialEq)]
struct Toolchain {
    rustc: PathBuf,
    /// What `rustc --version` prints.
    version: String,
    /// The source of its standard library.
    library: Option<PathBuf>,
}

impl Toolchain {
    /// The toolchain that is running the macro.
    fn own() -> Self {
        let mut root = PathBuf::from(env!("ROLLING_SYSROOT"));
        if !root.exists() {
            // It has moved since the macro was built. The running compiler is in its `bin`.
            root = env::current_exe().ok().and_then(|program| Some(program.ancestors().nth(2)?.into())).unwrap_or(root);
        }
        // The installed source is sure to match, whereas the variable may be left over from another release.
        let library = installed_library(&root).or_else(|| library_at(Path::new(&env::var_os("RUST_SRC_PATH")?)));
        Self { rustc: root.join("bin/rustc"), version: env!("ROLLING_RUSTC_VERSION").into(), library }
    }

    /// Newest first. The directory is read, since a call to rustup may start a download.
    fn supported_in_rustup() -> Vec<Self> {
        let home = env::var_os("RUSTUP_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".rustup")));
        let entries = home.and_then(|home| fs::read_dir(home.join("toolchains")).ok()).into_iter().flatten();
        let mut found: Vec<Self> =
            entries.filter_map(|entry| Self::at(&entry.ok()?.path())).filter(Self::is_supported).collect();
        found.sort_by(|a, b| b.version.cmp(&a.version));
        found
    }

    fn at(root: &Path) -> Option<Self> {
        let (rustc, library) = (root.join("bin/rustc"), installed_library(root)?);
        let version = String::from_utf8(Command::new(&rustc).arg("--version").output().ok()?.stdout).ok()?;
        Some(Self { rustc, version: version.trim().into(), library: Some(library) })
    }

    fn is_supported(&self) -> bool {
        let release = self.version.split(' ').nth(1).and_then(|number| number.rsplit_once('.'));
        release.is_some_and(|(series, patch)| SUPPORTED.contains(&series) && patch.parse::<u32>().is_ok())
    }

    fn entry_name(&self, kind: &str, recipe: impl Hash) -> String {
        format!("{kind}-{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one((&self.version, recipe)))
    }

    fn has_built_core(&self) -> bool {
        cache::DIRECTORY.join(self.entry_name("core", *RECIPE)).exists()
    }

    fn prepare(&self) -> Result<Compiler, Failure> {
        let with_sysroot = |sysroot: &Path| Rustc { program: self.rustc.clone(), sysroot: sysroot.into() };
        let name = self.entry_name("sysroot", (FLAGS, include_str!("libraries.rs")));
        let rustc = with_sysroot(&cache::entry(&name, |work| {
            let library = self.library.as_ref().ok_or_else(|| Failure::Toolchain(advice(self, None)))?;
            libraries::build_sysroot(&with_sysroot(work), library)
        })?);
        let core = cache::entry(&self.entry_name("core", *RECIPE), |work| libraries::build_own_crates(&rustc, work))?;
        Compiler::open(rustc, core)
    }
}

fn installed_library(root: &Path) -> Option<PathBuf> {
    library_at(&root.join("lib/rustlib/src/rust/library"))
}

fn library_at(directory: &Path) -> Option<PathBuf> {
    std::path::absolute(directory).ok().filter(|directory| directory.join("core/src/lib.rs").exists())
}
