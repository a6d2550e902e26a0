//! Builds one of the user's `no_std` dependencies for the GPU. Cargo does the work, since such a crate may have
//! dependencies and build scripts of its own. It gets its own target directory, or it would wait for the outer cargo.
//!
//! That cargo chooses versions and features by itself, so they are compared with the outer one's records.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, SystemTime};

use tinyjson::JsonValue;

use super::libraries::COMPILE_WITH_CALLER;
use super::probe::{Target, flags_for};
use super::{FLAGS, Failure, TARGET, Toolchain, has_float_remainder};
use crate::build::cache::{Cache, entry_name};
use crate::build::ptx::Object;
use crate::{Package, Settings};

/// These are for the host to have alone. Whatever else they turn on is listed as a feature too.
const HOST_FEATURES: [&str; 3] = ["default", "std", "alloc"];

/// How many seconds to wait for cargo's record of a library, which it writes once the library's code is generated.
const PATIENCE: u32 = 300;

/// A crate that has been built for the GPU, with the crates that it depends on.
pub struct Dependency {
    /// The flags with which rustc finds it.
    pub flags: [String; 2],
    /// The PTX of each crate, which has what is not compiled with the caller.
    pub objects: Vec<Object>,
    /// Each crate's library, and when it was built. Cargo builds it again whenever anything in it changes.
    pub versions: Vec<(PathBuf, SystemTime)>,
}

/// A library as the host's build has it.
struct Wanted {
    library: String,
    /// As in `name` or `name@1.2.3`.
    package: String,
    features: Vec<String>,
    /// Its first file. That of a member is relative to the workspace.
    source: PathBuf,
}

/// A library that cargo reports to have built.
struct Artifact {
    library: String,
    features: Vec<String>,
    source: PathBuf,
    metadata: PathBuf,
}

impl Toolchain {
    /// Builds the crate that the user's code calls `name`.
    pub fn build_dependency(&self, name: &str, settings: &Settings, cache: &Cache) -> Result<Dependency, Failure> {
        let failed = |reason: String| Failure::Dependency(name.into(), reason);
        let package = settings.package.as_ref().ok_or_else(|| failed("it is not part of a cargo package".into()))?;
        let on_host = package.dependencies.get(name).ok_or_else(|| failed("it is not a dependency".into()))?;
        let differs = |how: String| Failure::Toolchain(format!("`{name}` could differ on the GPU: {how}"));
        let wanted = Wanted::read(on_host).map_err(differs)?;

        let mut flags = Vec::from_iter(FLAGS.iter().map(|flag| flag.to_string()));
        flags.extend([COMPILE_WITH_CALLER, "--emit=asm,llvm-ir", "--cap-lints=warn"].map(String::from));
        flags.push(format!("--sysroot={}", self.rustc.sysroot.display()));
        flags.push(format!("-Coverflow-checks={}", settings.overflow_checks));
        flags.push(format!("-Cdebug-assertions={}", settings.debug_assertions));
        // The others come from `RUSTFLAGS`, and so hold in the host's build of the dependency too.
        let is_packages_own = |cfg: &str| cfg == "test" || cfg.starts_with("feature=");
        flags.extend(settings.cfgs.iter().filter(|cfg| !is_packages_own(cfg)).map(|cfg| format!("--cfg={cfg}")));
        flags.extend(flags_for(&self.tuning, Target::Dependency).cloned());
        let target = cache.entry(&entry_name("crates", (&package.directory, &flags)), |_| Ok(()))?;

        let build = |features: &[&str]| {
            let mut cargo = cargo_build(package);
            cargo.args(["--release", "--lib", "--message-format=json-render-diagnostics", "--target", TARGET]);
            cargo.args(["--package", &wanted.package]).args(features);
            cargo.env("CARGO_TARGET_DIR", &target).env("CARGO_BUILD_BUILD_DIR", &target);
            cargo.env("RUSTC", &self.rustc.program).env("RUSTC_BOOTSTRAP", "1");
            cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
            cargo.env("CARGO_PROFILE_RELEASE_LTO", "false").env("CARGO_PROFILE_RELEASE_DEBUG", "false");
            printed(cargo.env("CARGO_INCREMENTAL", "0").output())
        };
        // Cargo takes a list of features only for a member of the workspace. For others it chooses them itself.
        let report = build(&["--no-default-features", "--features", &wanted.features.join(",")])
            .or_else(|error| if error.contains("outside of workspace") { build(&[]) } else { Err(error) })
            .map_err(failed)?;
        let artifacts = Vec::from_iter(report.lines().filter_map(Artifact::parse));
        let artifacts = Vec::from_iter(artifacts.iter().filter(|of| of.metadata.starts_with(target.join(TARGET))));
        let root = artifacts.iter().rfind(|of| of.library == wanted.library);
        let root = root.ok_or_else(|| failed("it is not an ordinary library".into()))?;
        for used in libraries_in(on_host, &artifacts)? {
            Wanted::read(&used).and_then(|used| used.compare(&artifacts)).map_err(differs)?;
        }
        let (library, directory) = (root.metadata.with_extension("rlib"), root.metadata.parent().unwrap_or(&target));
        let flags = [format!("--extern={name}={}", library.display()), format!("-Ldependency={}", directory.display())];
        let mut dependency = Dependency { flags, objects: Vec::new(), versions: Vec::new() };
        for artifact in artifacts {
            if has_float_remainder(&artifact.output("ll"))? {
                return Err(failed(format!("`{}` has a float `%`, which the GPU would get wrong", artifact.library)));
            }
            dependency.objects.push(Object::parse(&fs::read_to_string(artifact.output("s"))?));
            dependency.versions.push((artifact.metadata.clone(), fs::metadata(&artifact.metadata)?.modified()?));
        }
        // Cargo reports the crates in the order in which they happen to finish.
        dependency.versions.sort();
        Ok(dependency)
    }
}

/// The host's library `root`, and those of its direct and indirect dependencies that the GPU's build has too.
fn libraries_in(root: &Path, artifacts: &[&Artifact]) -> std::io::Result<Vec<PathBuf>> {
    // A library's metadata has the hash in the name of each library that it uses.
    let metadata = fs::read(root.with_extension("rmeta")).or_else(|_| fs::read(root))?;
    let metadata = String::from_utf8_lossy(&metadata);
    let files = fs::read_dir(root.with_file_name(""))?.flatten().map(|found| found.path());
    let used = files.filter(|file| file.extension() == root.extension()).filter(|file| {
        name_and_hash(file)
            .is_some_and(|(name, hash)| artifacts.iter().any(|of| of.library == name) && metadata.contains(hash))
    });
    Ok(used.chain([root.into()]).collect())
}

/// A library's file is called `libNAME-HASH.rlib`.
fn name_and_hash(library: &Path) -> Option<(&str, &str)> {
    library.file_stem()?.to_str()?.strip_prefix("lib")?.split_once('-')
}

impl Wanted {
    fn read(file: &Path) -> Result<Self, String> {
        let read = || {
            let (library, hash) = name_and_hash(file)?;
            let mut records = fs::read_dir(file.parent()?.with_file_name(".fingerprint")).ok()?.flatten();
            let (package, record) = records.find_map(|found| {
                let package = found.file_name().to_str()?.strip_suffix(hash)?.strip_suffix('-')?.to_owned();
                Some((package, found.path().join(format!("lib-{library}.json"))))
            })?;
            let record: JsonValue = (0..PATIENCE * 10).find_map(|tries| {
                std::thread::sleep(Duration::from_millis(if tries == 0 { 0 } else { 100 }));
                fs::read_to_string(&record).ok()?.parse().ok()
            })?;
            let features = texts(&field(&record, "features")?.get::<String>()?.parse().ok()?)?;
            // This is a rule for `make`, in which a space in a path has a backslash before it.
            let rule =
                fs::read_to_string(file.with_file_name(format!("{library}-{hash}.d"))).ok()?.replace("\\ ", "\0");
            let source = PathBuf::from(rule.split_whitespace().nth(1)?.replace('\0', " "));
            // A registry's package lies in a directory called `NAME-VERSION`.
            let version = source
                .iter()
                .filter_map(|part| part.to_str()?.strip_prefix(&package)?.strip_prefix('-'))
                .rfind(|version| version.starts_with(char::is_numeric) && version.matches('.').count() >= 2);
            let package = version.map_or(package.clone(), |version| format!("{package}@{version}"));
            Some(Self { library: library.into(), package, features, source })
        };
        read().ok_or_else(|| format!("cargo has no record of how it built {}; use helpers instead", file.display()))
    }

    /// Fails unless one of the `artifacts` is this library, with these features.
    fn compare(&self, artifacts: &[&Artifact]) -> Result<(), String> {
        let Self { library, package, features, source } = self;
        let Some(built) = artifacts.iter().find(|of| of.library == *library && of.source.ends_with(source)) else {
            return Err(format!(
                "cargo would take another version of `{package}` for it; make the package of this function a member \
                 of the workspace that is being built"
            ));
        };
        let is_in_one = |feature: &&String| features.contains(feature) != built.features.contains(feature);
        let mut uneven = features.iter().chain(&built.features).filter(is_in_one);
        uneven.find(|feature| !HOST_FEATURES.contains(&feature.as_str())).map_or(Ok(()), |feature| {
            Err(format!(
                "only one of the two builds has the feature `{feature}` of `{package}`; turn it on where your \
                 `no_std` crate, or else this package, lists `{package}` under `[dependencies]`"
            ))
        })
    }
}

impl Artifact {
    fn parse(message: &str) -> Option<Self> {
        let message: JsonValue = message.parse().ok()?;
        let (target, files) = (field(&message, "target")?, texts(field(&message, "filenames")?)?);
        Some(Self {
            library: field(target, "name")?.get::<String>()?.replace('-', "_"),
            features: texts(field(&message, "features")?)?,
            source: field(target, "src_path")?.get::<String>()?.into(),
            metadata: files.iter().find(|file| file.ends_with(".rmeta"))?.into(),
        })
    }

    /// rustc writes `name-hash.s` beside `libname-hash.rmeta`.
    fn output(&self, extension: &str) -> PathBuf {
        let name = self.metadata.file_name().unwrap_or_default().to_string_lossy();
        self.metadata.with_file_name(Path::new(name.strip_prefix("lib").unwrap_or(&name)).with_extension(extension))
    }
}

fn field<'a>(object: &'a JsonValue, name: &str) -> Option<&'a JsonValue> {
    if let JsonValue::Object(fields) = object { fields.get(name) } else { None }
}

fn texts(list: &JsonValue) -> Option<Vec<String>> {
    list.get::<Vec<_>>()?.iter().map(|text| text.get().cloned()).collect()
}

fn cargo_build(package: &Package) -> Command {
    let mut cargo = Command::new(&package.cargo);
    cargo.current_dir(&package.directory).args(["build", "--offline", "--locked", "--quiet", "--color=never"]);
    // Under clippy the outer cargo wraps rustc, and its pool of jobs is not passed on to a macro's children.
    cargo.env("RUSTC_WORKSPACE_WRAPPER", "").env_remove("CARGO_MAKEFLAGS").env_remove("MAKEFLAGS");
    cargo
}

/// What cargo printed, or else the first error that it reported.
fn printed(output: std::io::Result<Output>) -> Result<String, String> {
    let output = output.map_err(|error| format!("cargo did not run: {error}"))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into());
    }
    let errors = String::from_utf8_lossy(&output.stderr);
    let first = errors.lines().find(|line| line.starts_with("error")).unwrap_or(&errors);
    Err(first.split_once(": ").map_or(first, |(_, problem)| problem).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_must_have_the_source_and_the_features_that_it_has_on_the_host() {
        let profile = tempfile::tempdir().unwrap();
        let (deps, record) = (profile.path().join("deps"), profile.path().join(".fingerprint/a-b-0f"));
        fs::create_dir_all(&deps).and_then(|()| fs::create_dir_all(&record)).unwrap();
        fs::write(record.join("lib-a_b.json"), r#"{"features": "[\"fast\", \"std\"]"}"#).unwrap();
        fs::write(deps.join("a_b-0f.d"), r"/my\ deps/a_b-0f.d: /my\ crates/a-b-1.2.3/lib.rs other.rs").unwrap();
        let wanted = Wanted::read(&deps.join("liba_b-0f.rlib")).unwrap();
        assert_eq!(wanted.package, "a-b@1.2.3");
        let compare = |version: &str, features: &[&str]| {
            let (source, features) =
                (format!("/my crates/a-b-{version}/lib.rs").into(), features.iter().map(|it| it.to_string()).collect());
            wanted.compare(&[&Artifact { library: "a_b".into(), features, source, metadata: PathBuf::new() }])
        };
        assert_eq!(compare("1.2.3", &["fast"]), Ok(()));
        assert!(compare("1.2.3", &[]).unwrap_err().contains("`fast`"));
        assert!(compare("1.2.3", &["fast", "exact"]).unwrap_err().contains("`exact`"));
        assert!(compare("1.2.4", &["fast"]).unwrap_err().contains("another version"));
    }
}
