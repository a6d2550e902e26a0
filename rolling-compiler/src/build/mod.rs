//! The last phase: turns the text of a device crate into PTX, by running rustc, or finds that PTX in the cache.

mod cache;
mod ptx;
mod toolchain;

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rolling_kernels::KernelTraits;

use self::cache::{Cache, entry_name};
use self::ptx::Linked;
pub use self::toolchain::Failure;
use self::toolchain::{Dependency, DeviceCrate, Installation, RECIPE, Toolchain};
use crate::{DeviceBuild, Settings};

/// The files of a module's entry in the cache. `source.rs` lies beside them, for people to read.
const PTX: &str = "module.ptx";
const EMBEDDED: &str = "embedded";
const BUILT_WITH: &str = "built-with";

/// The effort that goes into compressing PTX, from 1 to 10.
const COMPRESSION_LEVEL: u8 = 1;

/// The kernels of one function, for one list of types.
pub struct Module {
    /// Equal for modules that have the same code.
    pub id: u64,
    pub deflated: Vec<u8>,
    pub traits: [u8; KernelTraits::PACKED_BYTES],
    pub recursive_stack_bytes: usize,
    entry: PathBuf,
}

impl Module {
    pub fn ptx(&self) -> io::Result<String> {
        fs::read_to_string(self.entry.join(PTX))
    }

    fn write(entry: &Path, Linked { ptx, traits, recursive_stack_bytes }: Linked) -> io::Result<()> {
        let deflated = miniz_oxide::deflate::compress_to_vec(ptx.as_bytes(), COMPRESSION_LEVEL);
        fs::write(entry.join(EMBEDDED), [&recursive_stack_bytes.to_le_bytes()[..], &traits, &deflated].concat())?;
        fs::write(entry.join(PTX), ptx)
    }

    fn read(entry: PathBuf, id: u64) -> io::Result<Self> {
        let bytes = fs::read(entry.join(EMBEDDED))?;
        let damaged = || io::Error::other(format!("{} is damaged; delete it", entry.display()));
        let (stack, rest) = bytes.split_first_chunk().ok_or_else(damaged)?;
        let (&traits, deflated) = rest.split_first_chunk().ok_or_else(damaged)?;
        Ok(Self { id, deflated: deflated.into(), traits, recursive_stack_bytes: usize::from_le_bytes(*stack), entry })
    }
}

/// Which loops a function has over its windows. The options that suit its kernels depend on that.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Loops {
    /// Only reductions and rankings.
    InPlan,
    Lowered,
    /// Rows share some work, and some loops run as written.
    Mixed,
    /// Rows share nothing.
    AsWritten,
}

/// Builds device code. It opens the cache and prepares a toolchain only when they are first needed.
pub struct Builder {
    pub settings: Settings,
    opened: OnceLock<Result<(Cache, Installation), Failure>>,
    toolchain: OnceLock<Result<Toolchain, Failure>>,
    dependencies: Mutex<HashMap<String, Result<Arc<Dependency>, Failure>>>,
}

impl Builder {
    pub fn new(settings: Settings) -> Self {
        Self { settings, opened: OnceLock::new(), toolchain: OnceLock::new(), dependencies: Mutex::default() }
    }

    /// Whether there is any use in writing a device crate.
    pub fn is_active(&self) -> bool {
        match self.settings.device {
            DeviceBuild::CpuOnly | DeviceBuild::Skip => false,
            // Preparing a toolchain takes far longer than anyone expects of a check.
            DeviceBuild::Check => self.opened().is_ok_and(|(cache, own)| own.is_prepared(cache)),
            DeviceBuild::Full => true,
        }
    }

    /// Builds the device crate `source`, which names these `crates` of the user's. A check gives no module.
    pub fn function(&self, source: &str, crates: &BTreeSet<String>, loops: Loops) -> Result<Option<Module>, Failure> {
        let ((cache, own), flags) = (self.opened()?, self.flags(source));
        if self.settings.device == DeviceBuild::Check {
            // Cargo cannot check a dependency against our `core` without building it.
            if crates.is_empty() {
                let device_crate = DeviceCrate { source, flags: &flags, dependencies: &[], loops };
                let name = entry_name("checked", (&own.version, *RECIPE, source, &flags));
                cache.entry(&name, |_| self.toolchain()?.check(cache.workspace()?.path(), &device_crate))?;
            }
            return Ok(None);
        }
        let dependencies = crates.iter().map(|name| self.dependency(name)).collect::<Result<Vec<_>, _>>()?;
        let dependencies = Vec::from_iter(dependencies.iter().map(Arc::as_ref));
        let versions = Vec::from_iter(dependencies.iter().map(|dependency| &dependency.versions));
        let built = self.cached((source, &flags, versions, loops), |toolchain, entry| {
            fs::write(entry.join("source.rs"), source)?;
            toolchain.build(
                cache.workspace()?.path(),
                &DeviceCrate { source, flags: &flags, dependencies: &dependencies, loops },
            )
        });
        built.map(Some)
    }

    /// Builds the device code that involves no user function.
    pub fn runtime(&self) -> Result<Module, Failure> {
        self.cached((), |toolchain, _| Ok(toolchain.link_runtime()))
    }

    fn cached(
        &self,
        key: impl std::hash::Hash,
        build: impl FnOnce(&Toolchain, &Path) -> Result<Linked, Failure>,
    ) -> Result<Module, Failure> {
        let (cache, own) = self.opened()?;
        let id = cache::hash((&own.version, *RECIPE, key));
        let entry = cache.entry(&entry_name("module", id), |entry| {
            let toolchain = self.toolchain()?;
            let names = toolchain.entries().map(|path| path.file_name().unwrap_or_default().to_string_lossy());
            fs::write(entry.join(BUILT_WITH), names.join("\n"))?;
            Ok(Module::write(entry, build(toolchain, entry)?)?)
        })?;
        // The next edit will need the toolchain, even if this build did not.
        fs::read_to_string(entry.join(BUILT_WITH))?.lines().try_for_each(|name| cache.claim(name))?;
        Ok(Module::read(entry, id)?)
    }

    /// The flags that give `source` the meaning that it has on the host.
    fn flags(&self, source: &str) -> Vec<String> {
        let Settings { edition, overflow_checks, debug_assertions, cfgs, .. } = &self.settings;
        let mut flags = vec![format!("--edition={edition}"), format!("-Coverflow-checks={overflow_checks}")];
        // These are left out where they cannot matter, so that more profiles can use one module.
        if source.contains("cfg") || source.contains("debug_assert") {
            flags.push(format!("-Cdebug-assertions={debug_assertions}"));
            flags.extend(cfgs.iter().map(|cfg| format!("--cfg={cfg}")));
        }
        flags
    }

    fn opened(&self) -> Result<&(Cache, Installation), Failure> {
        let Settings { cache, client, toolchain, .. } = &self.settings;
        let open = || match Cache::open(cache, client) {
            Ok(opened) => Ok((opened, Installation::own(toolchain))),
            Err(error) => Err(io::Error::other(format!("{}: {error}", cache.display())).into()),
        };
        self.opened.get_or_init(open).as_ref().map_err(Failure::clone)
    }

    fn toolchain(&self) -> Result<&Toolchain, Failure> {
        let (cache, own) = self.opened()?;
        self.toolchain.get_or_init(|| toolchain::choose(own, cache)).as_ref().map_err(Failure::clone)
    }

    fn dependency(&self, name: &str) -> Result<Arc<Dependency>, Failure> {
        let build = || self.toolchain()?.build_dependency(name, &self.settings, &self.opened()?.0).map(Arc::new);
        let mut built = self.dependencies.lock().unwrap_or_else(PoisonError::into_inner);
        built.entry(name.into()).or_insert_with(build).clone()
    }
}

/// Maps `work` over `inputs` on all cores. Rayon would add seconds to every user's first build, for this one use.
pub fn in_parallel<T: Sync, R: Send>(inputs: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let share = inputs.len().div_ceil(std::thread::available_parallelism().map_or(1, usize::from)).max(1);
    std::thread::scope(|scope| {
        let threads: Vec<_> =
            inputs.chunks(share).map(|part| scope.spawn(|| part.iter().map(&work).collect::<Vec<_>>())).collect();
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
