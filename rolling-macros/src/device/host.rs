//! The settings of the compilation that the macro is running in. The device must share those that change what code means.

use std::sync::LazyLock;

/// Whether to build device code: not without the feature, and not for an editor or a documentation site.
pub fn is_wanted() -> bool {
    let in_editor = std::env::current_exe().is_ok_and(|program| program.to_string_lossy().contains("rust-analyzer"));
    cfg!(feature = "gpu") && !in_editor && std::env::var_os("DOCS_RS").is_none()
}

/// The compiler's arguments, each option joined to its value as `-Cname=value` or `--name=value`.
static OPTIONS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let mut words = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).flat_map(|word| {
        let listed = word.strip_prefix('@').and_then(|path| std::fs::read_to_string(path).ok());
        listed.map_or(vec![word], |text| text.lines().map(String::from).collect())
    });
    std::iter::from_fn(|| {
        let word = words.next()?;
        Some(match word.as_str() {
            "-C" | "--codegen" => format!("-C{}", words.next()?),
            "--edition" | "--cfg" | "--crate-name" => format!("{word}={}", words.next()?),
            "-O" => "-Copt-level=3".into(),
            _ => word.replace("--codegen=", "-C"),
        })
    })
    .collect()
});

fn value(option: &str) -> Option<&'static str> {
    OPTIONS.iter().rev().find_map(|given| {
        let (name, value) = given.split_once('=').unwrap_or((given, ""));
        (name.replace('_', "-") == option).then_some(value)
    })
}

fn switch(option: &str) -> Option<bool> {
    value(option).map(|value| !matches!(value, "n" | "no" | "off" | "false"))
}

/// Whether integer overflow panics on the host.
pub fn checks_overflow() -> bool {
    switch("-Coverflow-checks")
        .unwrap_or(switch("-Cdebug-assertions").unwrap_or(matches!(value("-Copt-level"), None | Some("0"))))
}

/// The flags that give `source` the meaning that it has on the host.
pub fn flags(source: &str) -> Vec<String> {
    let assertions = switch("-Cdebug-assertions").unwrap_or(matches!(value("-Copt-level"), None | Some("0")));
    // The built-ins check their own sums, so one build of them serves every profile.
    let is_built_in = value("--crate-name") == Some("rolling");
    let mut flags = vec![
        format!("--edition={}", value("--edition").unwrap_or("2024")),
        format!("-Coverflow-checks={}", !is_built_in && switch("-Coverflow-checks").unwrap_or(assertions)),
    ];
    // These are left out where they cannot matter, so that more builds share one result.
    if source.contains("cfg") || source.contains("debug_assert") {
        flags.push(format!("-Cdebug-assertions={assertions}"));
        flags.extend(OPTIONS.iter().filter(|option| option.starts_with("--cfg=")).cloned());
        flags.extend(OPTIONS.iter().any(|option| option == "--test").then(|| "--cfg=test".into()));
    }
    flags
}
