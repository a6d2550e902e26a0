//! Records what the macro needs and cannot find out while it expands: the compiler, and the source of `rolling-core`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let rustc = env::var("RUSTC")?;
    let ask = |question: &str| Command::new(&rustc).arg(question).output().map(|output| output.stdout);
    let core = env::var("DEP_ROLLING_CORE_SRC")?;

    let mut hasher = DefaultHasher::new();
    ask("-vV")?.hash(&mut hasher);
    println!("cargo::rustc-env=ROLLING_TOOLCHAIN_HASH={:016x}", hasher.finish());
    hash_tree(Path::new(&core), &mut hasher)?;
    hash_tree(Path::new("src/device"), &mut hasher)?;
    println!("cargo::rustc-env=ROLLING_CORE_HASH={:016x}", hasher.finish());

    // `OUT_DIR` is `target/<profile>/build/<package>/out`, and all profiles can share one cache.
    let out = PathBuf::from(env::var("OUT_DIR")?);
    println!("cargo::rustc-env=ROLLING_CACHE={}", out.ancestors().nth(4).unwrap_or(&out).join("rolling").display());
    println!("cargo::rustc-env=ROLLING_SYSROOT={}", String::from_utf8(ask("--print=sysroot")?)?.trim());
    println!("cargo::rustc-env=ROLLING_CORE_SRC={core}");
    println!("cargo::rerun-if-changed={core}");
    println!("cargo::rerun-if-changed=src/device");
    println!("cargo::rerun-if-env-changed=DOCS_RS");
    Ok(())
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_file() {
        fs::read(path)?.hash(hasher);
        return Ok(());
    }
    let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    entries.iter().try_for_each(|entry| hash_tree(entry, hasher))
}
