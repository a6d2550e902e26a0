//! Keeps device builds under cargo's target directory, named by everything that went into them. Each is made in a
//! temporary directory and renamed into place, so a build that is killed, or one beside it, never leaves a broken entry.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::ptx::Linked;
use super::toolchain::{self, Failure};
use super::{arguments, host};

pub struct Module {
    pub id: u64,
    pub deflated: Vec<u8>,
    pub traits: Vec<u8>,
    pub recursive_stack_bytes: usize,
}

const DEFLATED: &str = "module.ptx.deflate";
const TRAITS: &str = "traits";
const STACK: &str = "stack";

/// The cache lies beside the directories of cargo's profiles, so that they all share it. It is found from the paths
/// that the compiler was given, since a target directory can be moved, and its depth varies with cargo's release.
pub static DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| {
    let libraries = arguments::OPTIONS.iter().filter_map(|option| option.strip_prefix("--extern=")?.split_once('='));
    let out = arguments::value("--out-dir");
    let is_profile = |directory: &&Path| directory.join("build").is_dir() && directory.join("incremental").is_dir();
    let mut paths = libraries.map(|(_, path)| path).chain(out);
    let target = paths.find_map(|path| Path::new(path).ancestors().find(is_profile)?.parent());
    let cache = target.unwrap_or(Path::new(out.unwrap_or_default())).join("rolling");
    std::path::absolute(&cache).unwrap_or(cache)
});

/// The directory `name`, which `make` fills if it does not exist yet.
pub fn entry(name: &str, make: impl FnOnce(&Path) -> Result<(), Failure>) -> Result<PathBuf, Failure> {
    let cache = &*DIRECTORY;
    let path = cache.join(name);
    if !path.exists() {
        fs::create_dir_all(cache)?;
        // Whoever holds the lock is making this very entry, so waiting is quicker than making it again.
        let lock = File::create(cache.join(format!("{name}.lock")))?;
        lock.lock()?;
        if !path.exists() {
            let work = tempfile::Builder::new().prefix("unfinished-").tempdir_in(cache)?;
            make(work.path())?;
            fs::rename(work.path(), &path)?;
        }
    }
    Ok(path)
}

/// The kernels of the device crate `source`.
pub fn module(source: &str) -> Result<Module, Failure> {
    let flags = host::flags(source);
    stored((source, &flags), |work| {
        fs::write(work.join("source.rs"), source)?;
        toolchain::compiler()?.build_module(tempfile::tempdir_in(work)?.path(), source, &flags)
    })
}

/// The tasks' kernels, and the routines that every kernel may call.
pub fn runtime() -> Result<Module, Failure> {
    stored((), |_| Ok(toolchain::compiler()?.link_runtime()))
}

fn stored(key: impl Hash, build: impl FnOnce(&Path) -> Result<Linked, Failure>) -> Result<Module, Failure> {
    let mut hasher = DefaultHasher::new();
    (*toolchain::RECIPE, key).hash(&mut hasher);
    let id = hasher.finish();
    let built = entry(&format!("module-{id:016x}"), |work| {
        let Linked { ptx, traits, recursive_stack_bytes } = build(work)?;
        fs::write(work.join("module.ptx"), &ptx)?;
        fs::write(work.join(TRAITS), traits)?;
        fs::write(work.join(STACK), recursive_stack_bytes.to_string())?;
        Ok(fs::write(work.join(DEFLATED), miniz_oxide::deflate::compress_to_vec(ptx.as_bytes(), 1))?)
    })?;
    let recursive_stack_bytes = fs::read_to_string(built.join(STACK))?.parse().map_err(std::io::Error::other)?;
    Ok(Module {
        id,
        deflated: fs::read(built.join(DEFLATED))?,
        traits: fs::read(built.join(TRAITS))?,
        recursive_stack_bytes,
    })
}
