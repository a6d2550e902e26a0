//! Chooses the toolchain that builds device code: the user's own if it can, or else a supported one from rustup.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, iter};

use super::{FLAGS, Failure, RECIPE, Rustc, Toolchain, libraries};
use crate::build::cache::{Cache, entry_name};

/// The releases with which device builds are tested.
const SUPPORTED: [&str; 2] = ["1.95", "1.96"];

/// Gives a toolchain that is ready to build functions. Its libraries are built first, unless they are cached.
pub fn choose(own: &Installation, cache: &Cache) -> Result<Toolchain, Failure> {
    if own.is_prepared(cache) {
        return own.prepare(cache);
    }
    let mut candidates = Vec::from_iter(iter::once(own.clone()).chain(Installation::supported_in_rustup()));
    // One that has worked before goes first, so that the user's own does not fail anew for every crate.
    candidates.sort_by_key(|candidate| !candidate.is_prepared(cache));
    let mut complaint = None;
    for candidate in candidates.iter().filter(|candidate| candidate.library.is_some()) {
        match candidate.prepare(cache) {
            Err(Failure::Code(output)) if candidate == own => complaint = Some(output),
            Err(Failure::Code(_)) => {}
            settled => return settled,
        }
    }
    Err(Failure::Toolchain(advice(own, complaint.as_deref())))
}

/// `complaint` is what the user's own compiler said, if it had the source to try.
fn advice(own: &Installation, complaint: Option<&str>) -> String {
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

/// A release of Rust on this machine.
#[derive(Clone, PartialEq)]
pub struct Installation {
    rustc: PathBuf,
    /// What `rustc --version` prints.
    pub version: String,
    /// The source of its standard library.
    library: Option<PathBuf>,
}

impl Installation {
    /// The release in the directory `root`, which the user has chosen.
    pub fn own(root: &Path) -> Self {
        // The installed source is sure to match, whereas the variable may be left over from another release.
        let library = installed_library(root).or_else(|| library_at(Path::new(&env::var_os("RUST_SRC_PATH")?)));
        let rustc = root.join("bin/rustc");
        match version(&rustc) {
            Some(version) => Self { rustc, version, library },
            None => Self { version: format!("`{}`, which does not run", rustc.display()), rustc, library: None },
        }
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
        Some(Self { version: version(&rustc)?, rustc, library: Some(library) })
    }

    fn is_supported(&self) -> bool {
        let release = self.version.split(' ').nth(1).and_then(|number| number.rsplit_once('.'));
        release.is_some_and(|(series, patch)| SUPPORTED.contains(&series) && patch.parse::<u32>().is_ok())
    }

    /// The names of its two entries in the cache: one with Rust's libraries, and one with this project's.
    fn entries(&self) -> [String; 2] {
        let sysroot = entry_name("sysroot", (&self.version, FLAGS, include_str!("libraries.rs")));
        [sysroot, entry_name("core", (&self.version, *RECIPE))]
    }

    pub fn is_prepared(&self, cache: &Cache) -> bool {
        self.entries().iter().all(|name| cache.has(name))
    }

    fn prepare(&self, cache: &Cache) -> Result<Toolchain, Failure> {
        let with_sysroot = |sysroot: &Path| Rustc { program: self.rustc.clone(), sysroot: sysroot.into() };
        let [sysroot, core] = self.entries();
        let rustc = with_sysroot(&cache.entry(&sysroot, |work| {
            let library = self.library.as_ref().ok_or_else(|| Failure::Toolchain(advice(self, None)))?;
            libraries::build_sysroot(&with_sysroot(work), library)
        })?);
        let core = cache.entry(&core, |work| libraries::build_own_crates(&rustc, work))?;
        Toolchain::open(rustc, core)
    }
}

fn version(rustc: &Path) -> Option<String> {
    let output = Command::new(rustc).arg("--version").output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().into())
}

fn installed_library(root: &Path) -> Option<PathBuf> {
    library_at(&root.join("lib/rustlib/src/rust/library"))
}

fn library_at(directory: &Path) -> Option<PathBuf> {
    std::path::absolute(directory).ok().filter(|directory| directory.join("core/src/lib.rs").exists())
}
