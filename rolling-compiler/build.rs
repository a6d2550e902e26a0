//! Records the compiler, and a hash of how device code is built, which names what is cached.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let rustc = env::var("RUSTC")?;
    let ask = |question: &str| -> io::Result<String> {
        Ok(String::from_utf8_lossy(&Command::new(&rustc).arg(question).output()?.stdout).trim().into())
    };
    let version = ask("--version")?;
    let mut hasher = DefaultHasher::new();
    version.hash(&mut hasher);
    hash_tree(Path::new("src/device"), &mut hasher)?;
    println!("cargo::rustc-env=ROLLING_RECIPE_HASH={:016x}", hasher.finish());
    println!("cargo::rustc-env=ROLLING_RUSTC_VERSION={version}");
    println!("cargo::rustc-env=ROLLING_SYSROOT={}", ask("--print=sysroot")?);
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
