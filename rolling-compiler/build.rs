//! Records where the toolchain is, and a hash of `src/build`, so that a change there leaves cached builds unused.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let sysroot = Command::new(env::var("RUSTC")?).arg("--print=sysroot").output()?.stdout;
    let mut hasher = DefaultHasher::new();
    hash_tree(Path::new("src/build"), &mut hasher)?;
    println!("cargo::rustc-env=ROLLING_RECIPE_HASH={:016x}", hasher.finish());
    println!("cargo::rustc-env=ROLLING_SYSROOT={}", String::from_utf8(sysroot)?.trim());
    println!("cargo::rerun-if-changed=src/build");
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
