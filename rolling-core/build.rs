//! Embeds this crate's source, so that `#[rolling_udf]` can build it for the GPU wherever the files have gone since.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut files = Vec::new();
    read_tree(Path::new("src"), &mut files)?;
    files.sort();
    let mut hasher = DefaultHasher::new();
    files.hash(&mut hasher);
    let source = format!("Source {{ files: &{files:?}, hash: {} }}", hasher.finish());
    fs::write(Path::new(&env::var("OUT_DIR")?).join("source.rs"), source)?;
    println!("cargo::rerun-if-changed=src");
    Ok(())
}

fn read_tree(directory: &Path, files: &mut Vec<(PathBuf, String)>) -> io::Result<()> {
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        if path.is_dir() {
            read_tree(&path, files)?;
        } else if path.is_file() && path.extension().is_some_and(|extension| extension == "rs") {
            files.push((path.clone(), fs::read_to_string(path)?));
        }
    }
    Ok(())
}
