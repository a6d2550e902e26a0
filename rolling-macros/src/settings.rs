//! Works out the compiler's settings from the build that the macro is running in.

use std::env;
use std::path::{Path, PathBuf};

use rolling_compiler::{DeviceBuild, Package, Settings};

use crate::arguments::Arguments;

pub fn of_this_build() -> Settings {
    let arguments = Arguments::of_this_process();
    let is_built_in = arguments.value("--crate-name") == Some("rolling");
    let mut cfgs = Vec::from_iter(arguments.values("--cfg").map(String::from));
    cfgs.extend(arguments.value("--test").map(|_| "test".into()));
    let (device, package) = (device_build(&arguments, is_built_in), package(&arguments));
    // Cargo's own hash of a build would not do: it changes with every upgrade, after which the old entries should go.
    let (profile, directory) = (arguments.value("--out-dir"), package.as_ref().map(|package| &package.directory));
    // Each run of the doctests has a temporary directory of its own.
    let [source, profile] = [arguments.source(), profile].map(|path| path.filter(|path| !path.contains("rustdoctest")));
    let client = format!("{:?}", (directory, source, profile, &cfgs, device));

    let mut settings = Settings::new(cache(&arguments), client);
    if !settings.toolchain.exists() {
        // It has moved since the macro was built. The running compiler is in its `bin`.
        let running = env::current_exe().ok().and_then(|program| Some(program.ancestors().nth(2)?.into()));
        settings.toolchain = running.unwrap_or(settings.toolchain);
    }
    let is_unoptimised = matches!(arguments.value("-Copt-level"), None | Some("0"));
    settings.debug_assertions = arguments.switch("-Cdebug-assertions").unwrap_or(is_unoptimised);
    // The built-in statistics check their own sums, so one build of them serves every profile.
    settings.overflow_checks =
        !is_built_in && arguments.switch("-Coverflow-checks").unwrap_or(settings.debug_assertions);
    settings.edition = arguments.value("--edition").map_or(settings.edition, String::from);
    settings.crate_root = arguments.source().map(PathBuf::from);
    (settings.device, settings.cfgs, settings.package) = (device, cfgs, package);
    settings
}

fn device_build(arguments: &Arguments, is_built_in: bool) -> DeviceBuild {
    let program = env::current_exe().unwrap_or_default();
    let program = program.file_name().unwrap_or_default().to_string_lossy();
    // Read with `option_env!`, so that cargo builds everything again when the variable comes or goes.
    let is_for_reading = option_env!("DOCS_RS").is_some() || program.contains("rust-analyzer") || program == "rustdoc";
    let outputs = Vec::from_iter(arguments.values("--emit").flat_map(|kinds| kinds.split(',')));
    let is_check =
        !outputs.is_empty() && outputs.iter().all(|kind| kind.starts_with("metadata") || kind.starts_with("dep-info"));
    if !cfg!(feature = "gpu") {
        DeviceBuild::CpuOnly
    } else if is_for_reading || is_check && is_built_in {
        DeviceBuild::Skip
    } else if is_check {
        DeviceBuild::Check
    } else {
        DeviceBuild::Full
    }
}

/// The cache lies beside the directories of cargo's profiles, so that they all use it. It is found from the paths that
/// rustc was given, since a target directory can be moved, and its depth varies with cargo's release.
fn cache(arguments: &Arguments) -> PathBuf {
    let out = arguments.value("--out-dir").map(Path::new);
    let is_profile = |directory: &&Path| directory.join("build").is_dir() && directory.join("incremental").is_dir();
    let searched = arguments.values("-L").filter_map(|given| given.strip_prefix("dependency=")).map(Path::new);
    let targets = searched.chain(out).filter_map(|path| path.ancestors().find(is_profile)?.parent());
    // With `--target`, only the macros' profile is at the top of the target directory.
    let target = targets.min_by_key(|target| target.components().count());
    target.or(out).unwrap_or(Path::new("")).join("rolling")
}

fn package(arguments: &Arguments) -> Option<Package> {
    let libraries = arguments.values("--extern").filter_map(|given| given.split_once('='));
    Some(Package {
        cargo: env::var_os("CARGO")?.into(),
        directory: env::var_os("CARGO_MANIFEST_DIR")?.into(),
        dependencies: libraries.map(|(name, file)| (name.into(), file.into())).collect(),
    })
}
