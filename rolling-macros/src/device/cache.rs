//! Keeps device builds under cargo's target directory, named by everything that went into them. Each is made in a
//! temporary directory and renamed into place, so a build that is killed, or one beside it, never leaves a broken entry.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::toolchain::{self, Failure};
use super::{arguments, host, ptx};

pub struct Module {
    pub id: u64,
    pub deflated: Vec<u8>,
    pub traits: u128,
}

const DEFLATED: &str = "module.ptx.deflate";
const TRAITS: &str = "traits";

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

/// With `in_halves`, two compilers run at once, and the module is their two PTX files one after the other.
pub fn module(source: &str, in_halves: bool) -> Result<Module, Failure> {
    let flags = host::flags(source);
    let mut hasher = DefaultHasher::new();
    (toolchain::RECIPE, source, &flags).hash(&mut hasher);
    let id = hasher.finish();
    let built = entry(&format!("module-{id:016x}"), |work| {
        let compiler = toolchain::compiler()?;
        let compile = |halves: &[&str]| {
            let flags = flags.iter().cloned().chain(halves.iter().map(|half| format!("--cfg={half}_half")));
            let scratch = tempfile::tempdir_in(work)?;
            let ptx = ptx::finish(&compiler.build_module(scratch.path(), source, &flags.collect::<Vec<_>>())?)?;
            fs::write(work.join(format!("{}.ptx", halves[0])), &ptx)?;
            Ok(ptx)
        };
        let parts: &[&[&str]] = if in_halves { &[&["first"], &["second"]] } else { &[&["first", "second"]] };
        let ptx =
            super::in_parallel(parts, |halves| compile(halves)).into_iter().collect::<Result<String, Failure>>()?;
        fs::write(work.join("source.rs"), source)?;
        fs::write(work.join(TRAITS), ptx::stated_traits(&ptx).to_le_bytes())?;
        Ok(fs::write(work.join(DEFLATED), miniz_oxide::deflate::compress_to_vec(ptx.as_bytes(), 1))?)
    })?;
    let mut traits = [0; 16];
    File::open(built.join(TRAITS))?.read_exact(&mut traits)?;
    Ok(Module { id, deflated: fs::read(built.join(DEFLATED))?, traits: u128::from_le_bytes(traits) })
}
