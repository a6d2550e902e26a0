//! Builds the libraries that every function needs on the GPU: Rust's `core` and `libm`, and this project's `no_std`
//! crates. None of the user's code is in them, so a compile error here means that the toolchain is unfit.

use std::collections::BTreeSet;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry};

use super::probe::{Probe, Target, flags_for};
use super::{Failure, Rustc, TARGET, Toolchain, run};
use crate::build::in_parallel;

/// The file beside the built crates that lists the optional flags that their compiler accepts, one to a line.
pub const TUNING_FILE: &str = "tuning";

/// Each function of a library is compiled with the code that calls it. The library's own PTX then has only its statics
/// and its `no_mangle` functions, and the many parts of `core` that the GPU's backend cannot compile are never tried.
pub const COMPILE_WITH_CALLER: &str = "-Zcross-crate-inline-threshold=always";
const LIBRARY_FLAGS: &[&str] = &["--crate-type=rlib", COMPILE_WITH_CALLER];

/// This project's crates that are built for the GPU, each after the one that it depends on.
static CRATES: [(&str, &str, &Dir); 2] = [
    ("rolling_core", "libm", &rolling_core::internal::SOURCE),
    ("rolling_kernels", "rolling_core", &rolling_kernels::SOURCE),
];

pub fn source_hash() -> u64 {
    fn add(directory: &Dir, hasher: &mut DefaultHasher) {
        for entry in directory.entries() {
            match entry {
                DirEntry::Dir(inner) => add(inner, hasher),
                DirEntry::File(file) => (file.path(), file.contents()).hash(hasher),
            }
        }
    }
    let mut hasher = DefaultHasher::new();
    CRATES.iter().for_each(|(.., source)| add(source, &mut hasher));
    hasher.finish()
}

/// The directory in which a sysroot has its libraries for the GPU.
pub fn directory_in(sysroot: &Path) -> PathBuf {
    sysroot.join("lib/rustlib").join(TARGET).join("lib")
}

/// Fills `rustc`'s sysroot with `core`, and the copy of `libm` that comes with it, from Rust's `library` directory.
pub fn build_sysroot(rustc: &Rustc, library: &Path) -> Result<(), Failure> {
    let out = directory_in(&rustc.sysroot);
    fs::create_dir_all(&out)?;
    let build = |name: &str, root: &Path, edition: &str, flags: &[&str]| {
        run(rustc
            .command(&out)
            .args(["--crate-name", name, "--edition", edition])
            .args(LIBRARY_FLAGS)
            .arg("--emit=link,asm")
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

/// Builds this project's crates in `out`, with as much help to the optimiser as this compiler allows.
pub fn build_own_crates(rustc: &Rustc, out: &Path) -> Result<(), Failure> {
    for (name, _, source) in &CRATES {
        fs::create_dir(out.join(name))?;
        source.extract(out.join(name))?;
    }
    let probe = Probe { rustc, core: &out.join(CRATES[0].0) };
    let (tuning, aids) = (probe.tuning()?, probe.aids()?);
    fs::write(out.join(TUNING_FILE), tuning.join("\n"))?;
    // Two aids may need one feature, and naming it twice is an error.
    let features: BTreeSet<String> = aids.iter().map(|aid| aid.attribute()).collect();
    let root = probe.core.join("lib.rs");
    fs::write(&root, String::from_iter(features) + &fs::read_to_string(&root)?)?;
    let build = |(name, dependency, _): &(&str, &str, _), flags: &[&str]| {
        let mut command = rustc.command(out);
        command.arg(format!("{name}/lib.rs")).args(["--edition=2024", "-L.", "--crate-name", name]);
        command.args(flags_for(&tuning, if *name == CRATES[0].0 { Target::Core } else { Target::Kernels }));
        run(command.args(["--extern", dependency]).args(flags).args(aids.iter().map(|aid| aid.flag())))
    };
    // Functions are compiled against the libraries and linked with the PTX. Only the PTX has a panic handler, and only
    // it needs optimising.
    let as_library = [LIBRARY_FLAGS, &["-Cno-prepopulate-passes"]].concat();
    CRATES.iter().try_for_each(|library| build(library, &as_library))?;
    let as_ptx = ["--crate-type=cdylib", "--emit=asm", "--cfg=as_ptx"];
    in_parallel(&CRATES, |library| build(library, &as_ptx)).into_iter().collect::<Result<(), _>>()?;
    // A compiler that builds libraries but not kernels would otherwise blame the user's code.
    let has_kernels = Toolchain::open(rustc.clone(), out.into())?.link_runtime().ptx.contains(".entry ");
    if has_kernels { Ok(()) } else { Err(Failure::Code("error: its PTX has no kernel".into())) }
}
