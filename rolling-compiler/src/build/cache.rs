//! The directory in which device builds are stored, and the rules for deleting them.
//!
//! An *entry* is a directory whose name is a hash of all that went into it. It is filled under another name and then
//! renamed, so a build that is killed, or one that runs at the same time, never leaves a broken entry.
//!
//! A *client* is one way of compiling one crate. Each has a file that lists the entries that its latest build used.
//! Entries that no client lists are deleted, but only by a build that has the cache to itself.

use std::collections::HashSet;
use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::toolchain::Failure;

/// How long an entry outlives its last use, so that undoing an edit or mending a syntax error builds nothing.
const UNUSED_ENTRY_LIFE: Duration = Duration::from_secs(24 * 60 * 60);
/// How long a client that is not built any more, such as a deleted test, holds on to its entries.
const IDLE_CLIENT_LIFE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// What the name of an entry can start with. Pruning leaves all other files alone.
const KINDS: [&str; 5] = ["sysroot", "core", "crates", "module", "checked"];
const UNFINISHED: &str = "unfinished-";
const CLIENTS: &str = "clients";

pub fn hash(key: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(key)
}

pub fn entry_name(kind: &str, key: impl Hash) -> String {
    format!("{kind}-{:016x}", hash(key))
}

pub struct Cache {
    directory: PathBuf,
    /// This client's list of entries.
    used: File,
    /// Every build holds this lock together with the others, and pruning needs it alone.
    _in_use: File,
}

impl Cache {
    pub fn open(directory: &Path, client: &str) -> io::Result<Self> {
        let directory = std::path::absolute(directory)?;
        fs::create_dir_all(directory.join(CLIENTS))?;
        let in_use = File::create(directory.join("in-use"))?;
        if in_use.try_lock().is_ok() {
            // What cannot be deleted now does no harm, and is tried again by the next build.
            _ = prune(&directory);
            in_use.unlock()?;
        }
        in_use.lock_shared()?;
        let list = directory.join(CLIENTS).join(format!("{:016x}", hash(client)));
        // The client has needed these entries until now, so this is when their time starts to run out.
        for name in fs::read_to_string(&list).unwrap_or_default().lines() {
            _ = File::open(directory.join(name)).and_then(|entry| entry.set_modified(SystemTime::now()));
        }
        fs::write(&list, "")?;
        Ok(Self { used: File::options().append(true).open(list)?, directory, _in_use: in_use })
    }

    pub fn has(&self, name: &str) -> bool {
        self.directory.join(name).exists()
    }

    /// Records that this client needs an entry.
    pub fn claim(&self, name: &str) -> io::Result<()> {
        (&self.used).write_all(format!("{name}\n").as_bytes())
    }

    /// The entry `name`, which `make` fills if it does not exist yet.
    pub fn entry(&self, name: &str, make: impl FnOnce(&Path) -> Result<(), Failure>) -> Result<PathBuf, Failure> {
        self.claim(name)?;
        if !self.has(name) {
            // Whoever holds the lock is making this very entry, so waiting is quicker than making it again.
            let lock_file = self.directory.join(format!("{UNFINISHED}{name}.lock"));
            let lock = File::create(&lock_file)?;
            lock.lock()?;
            if !self.has(name) {
                let work = self.workspace()?;
                make(work.path())?;
                fs::rename(work.path(), self.directory.join(name))?;
            }
            // Nobody needs the lock once the entry exists. Another waiter may have removed it already.
            _ = fs::remove_file(lock_file);
        }
        Ok(self.directory.join(name))
    }

    /// An empty directory, which is deleted when it is dropped.
    pub fn workspace(&self) -> io::Result<tempfile::TempDir> {
        tempfile::Builder::new().prefix(UNFINISHED).tempdir_in(&self.directory)
    }
}

/// No other build may be using the cache.
fn prune(directory: &Path) -> io::Result<()> {
    let is_older =
        |path: &Path, age| Ok::<_, io::Error>(path.metadata()?.modified()?.elapsed().is_ok_and(|is| is > age));
    let mut used = HashSet::new();
    for client in fs::read_dir(directory.join(CLIENTS))? {
        let list = client?.path();
        if is_older(&list, IDLE_CLIENT_LIFE)? {
            fs::remove_file(list)?;
        } else {
            used.extend(fs::read_to_string(list)?.lines().map(String::from));
        }
    }
    for found in fs::read_dir(directory)?.collect::<io::Result<Vec<_>>>()? {
        let (mut path, name) = (found.path(), found.file_name().to_string_lossy().into_owned());
        let is_entry = name.split_once('-').is_some_and(|(kind, hash)| {
            KINDS.contains(&kind) && hash.len() == 16 && u64::from_str_radix(hash, 16).is_ok()
        });
        if is_entry && !used.contains(&name) && is_older(&path, UNUSED_ENTRY_LIFE)? {
            // If this build is killed while deleting, what is left must not look like an entry.
            path.set_file_name(format!("{UNFINISHED}{name}"));
            fs::rename(found.path(), &path)?;
        } else if !name.starts_with(UNFINISHED) {
            continue;
        }
        _ = fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(cache: &Cache, key: &str) -> PathBuf {
        let entry = cache.entry(&entry_name("module", key), |work| Ok(fs::write(work.join("code"), key)?));
        entry.unwrap_or_else(|_| panic!("could not add {key}"))
    }

    fn build<const N: usize>(directory: &Path, client: &str, keys: [&str; N]) -> [PathBuf; N] {
        let cache = Cache::open(directory, client).unwrap();
        keys.map(|key| add(&cache, key))
    }

    /// Makes everything in the cache look older by this many days.
    fn wait(directory: &Path, days: u32) {
        for found in fs::read_dir(directory).unwrap().chain(fs::read_dir(directory.join(CLIENTS)).unwrap()) {
            let file = File::open(found.unwrap().path()).unwrap();
            file.set_modified(file.metadata().unwrap().modified().unwrap() - UNUSED_ENTRY_LIFE * days).unwrap();
        }
    }

    #[test]
    fn an_entry_goes_a_day_after_its_last_client_has_left_it() {
        let directory = &tempfile::tempdir().unwrap();
        let [edited, of_both] = build(directory.path(), "debug", ["edited", "of both"]);
        build(directory.path(), "release", ["of both"]);
        wait(directory.path(), 10);
        let [new] = build(directory.path(), "debug", ["new"]);
        build(directory.path(), "debug", ["new"]);
        assert!(edited.exists());
        wait(directory.path(), 2);
        build(directory.path(), "debug", ["new"]);
        assert_eq!([&edited, &of_both, &new].map(|entry| entry.exists()), [false, true, true]);
        wait(directory.path(), 20);
        build(directory.path(), "debug", ["new"]);
        assert_eq!([&of_both, &new].map(|entry| entry.exists()), [false, true]);
    }

    #[test]
    fn leftovers_go_once_no_other_build_is_running() {
        let directory = &tempfile::tempdir().unwrap();
        let running = Cache::open(directory.path(), "one").unwrap();
        let (entry, work) = (add(&running, "key"), running.workspace().unwrap().keep());
        fs::write(directory.path().join("core-notes"), "not the cache's").unwrap();
        wait(directory.path(), 100);
        build(directory.path(), "other", []);
        assert!(entry.exists() && work.exists());
        drop(running);
        build(directory.path(), "other", []);
        let mut left = Vec::from_iter(fs::read_dir(directory).unwrap().map(|found| found.unwrap().file_name()));
        left.sort();
        assert_eq!(left, ["clients", "core-notes", "in-use"]);
    }

    #[test]
    fn builds_at_the_same_time_make_an_entry_once() {
        let (directory, (made, times)) = (&tempfile::tempdir().unwrap(), std::sync::mpsc::channel());
        let make = |_: &Path| {
            std::thread::sleep(Duration::from_millis(50));
            made.send(()).map_err(|_| Failure::Code(String::new()))
        };
        let open = |client: &&str| Cache::open(directory.path(), client).unwrap();
        let caches = Vec::from_iter(["one", "two", "three"].iter().map(open));
        std::thread::scope(|scope| {
            for cache in &caches {
                scope.spawn(|| assert!(cache.entry(&entry_name("module", 1), make).is_ok_and(|entry| entry.exists())));
            }
        });
        assert_eq!(times.try_iter().count(), 1);
    }
}
