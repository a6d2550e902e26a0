//! Builds one of the user's `no_std` dependencies for the GPU. Cargo does the work, since such a crate may have
//! dependencies and build scripts of its own. It gets its own target directory, or it would wait for the outer cargo.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::SystemTime;

use tinyjson::JsonValue;

use super::libraries::COMPILE_WITH_CALLER;
use super::{FLAGS, Failure, TARGET, Toolchain, has_float_remainder};
use crate::build::cache::{Cache, entry_name};
use crate::build::ptx::Object;
use crate::{Package, Settings};

/// A crate that has been built for the GPU, with the crates that it depends on.
pub struct Dependency {
    /// The flags with which rustc finds it.
    pub flags: [String; 2],
    /// The PTX of each crate, which has what is not compiled with the caller.
    pub objects: Vec<Object>,
    /// Each crate's library, and when it was built. Cargo builds it again whenever anything in it changes.
    pub versions: Vec<(PathBuf, SystemTime)>,
}

/// A dependency as the host's build has it.
struct Wanted {
    library: String,
    /// As in `name@1.2.3`.
    package: String,
    features: Vec<String>,
}

/// A library that cargo reports to have built.
struct Artifact {
    library: String,
    features: Vec<String>,
    metadata: PathBuf,
}

impl Toolchain {
    /// Builds the crate that the user's code calls `name`.
    pub fn build_dependency(&self, name: &str, settings: &Settings, cache: &Cache) -> Result<Dependency, Failure> {
        let failed = |reason: String| Failure::Dependency(name.into(), reason);
        let package = settings.package.as_ref().ok_or_else(|| failed("it is not part of a cargo package".into()))?;
        let wanted = Wanted::find(name, package, &settings.cfgs).map_err(failed)?;

        let mut flags = Vec::from_iter(FLAGS.iter().map(|flag| flag.to_string()));
        flags.extend([COMPILE_WITH_CALLER, "--emit=asm,llvm-ir", "--cap-lints=warn"].map(String::from));
        flags.push(format!("--sysroot={}", self.rustc.sysroot.display()));
        flags.push(format!("-Coverflow-checks={}", settings.overflow_checks));
        flags.push(format!("-Cdebug-assertions={}", settings.debug_assertions));
        // The others come from `RUSTFLAGS`, and so hold in the host's build of the dependency too.
        let is_packages_own = |cfg: &str| cfg == "test" || cfg.starts_with("feature=");
        flags.extend(settings.cfgs.iter().filter(|cfg| !is_packages_own(cfg)).map(|cfg| format!("--cfg={cfg}")));
        flags.extend(self.tuning()?.lines().map(String::from));
        let target = cache.entry(&entry_name("crates", (&package.directory, &flags)), |_| Ok(()))?;

        let build = |features: &[&str]| {
            let mut cargo = cargo(package, "build");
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
        let is_wanted = |of: &&&Artifact| of.library == wanted.library && of.features == wanted.features;
        let Some(root) = artifacts.iter().rfind(is_wanted) else {
            return Err(failed("cargo would build it with other features than it has on the host".into()));
        };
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

impl Wanted {
    /// `cfgs` tell which features the user's own package has, and those may turn on its dependencies' features.
    fn find(name: &str, package: &Package, cfgs: &[String]) -> Result<Self, String> {
        let library = package.dependencies.get(name).ok_or("it is not a dependency")?;
        let features = Vec::from_iter(cfgs.iter().filter_map(|cfg| cfg.strip_prefix("feature=\"")?.strip_suffix('"')));
        // Development dependencies come second, since an ordinary build has not downloaded them.
        for kind in ["normal", "dev"] {
            let mut tree = cargo(package, "tree");
            tree.args(["--depth=1", "--prefix=none", "--format={lib}|{f}|{p}", "--edges", kind]);
            tree.args(["--no-default-features", "--features", &features.join(","), "--package", &package.name]);
            if let Some(found) =
                printed(tree.output())?.lines().filter_map(Self::parse).find(|of| of.library == *library)
            {
                return Ok(found);
            }
        }
        Err("cargo does not list it among this package's dependencies".into())
    }

    /// Reads a line such as `num_complex|libm,std|num-complex v0.4.6`.
    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.split('|');
        let (library, features, mut package) = (fields.next()?, fields.next()?, fields.next()?.split(' '));
        let package = format!("{}@{}", package.next()?, package.next()?.strip_prefix('v')?);
        Some(Self {
            library: library.into(),
            package,
            features: features.split_terminator(',').map(Into::into).collect(),
        })
    }
}

impl Artifact {
    fn parse(message: &str) -> Option<Self> {
        fn field<'a>(object: &'a JsonValue, name: &str) -> Option<&'a JsonValue> {
            if let JsonValue::Object(fields) = object { fields.get(name) } else { None }
        }
        let message: JsonValue = message.parse().ok()?;
        let texts = |name| field(&message, name)?.get::<Vec<_>>()?.iter().map(|text| text.get().cloned()).collect();
        let (features, files): (Option<Vec<String>>, Option<Vec<String>>) = (texts("features"), texts("filenames"));
        let library = field(field(&message, "target")?, "name")?.get::<String>()?.replace('-', "_");
        Some(Self {
            library,
            features: features?,
            metadata: files?.iter().find(|file| file.ends_with(".rmeta"))?.into(),
        })
    }

    /// rustc writes `name-hash.s` beside `libname-hash.rmeta`.
    fn output(&self, extension: &str) -> PathBuf {
        let name = self.metadata.file_name().unwrap_or_default().to_string_lossy();
        self.metadata.with_file_name(Path::new(name.strip_prefix("lib").unwrap_or(&name)).with_extension(extension))
    }
}

fn cargo(package: &Package, subcommand: &str) -> Command {
    let mut cargo = Command::new(&package.cargo);
    cargo.current_dir(&package.directory).args([subcommand, "--offline", "--locked", "--quiet", "--color=never"]);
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
