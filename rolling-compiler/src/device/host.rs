//! The settings of the compilation that the macro is running in. The device must share those that change what code means.

use super::arguments::{OPTIONS, switch, value};

/// Whether to build device code: not without the feature, and not for an editor or a documentation site.
pub fn is_wanted() -> bool {
    let in_editor = std::env::current_exe().is_ok_and(|program| program.to_string_lossy().contains("rust-analyzer"));
    cfg!(feature = "gpu") && !in_editor && std::env::var_os("DOCS_RS").is_none()
}

fn has_debug_assertions() -> bool {
    switch("-Cdebug-assertions").unwrap_or(matches!(value("-Copt-level"), None | Some("0")))
}

/// Whether integer overflow panics on the host.
pub fn checks_overflow() -> bool {
    switch("-Coverflow-checks").unwrap_or_else(has_debug_assertions)
}

/// The flags that give `source` the meaning that it has on the host.
pub fn flags(source: &str) -> Vec<String> {
    // The built-ins check their own sums, so one build of them serves every profile.
    let is_built_in = value("--crate-name") == Some("rolling");
    let mut flags = vec![
        format!("--edition={}", value("--edition").unwrap_or("2024")),
        format!("-Coverflow-checks={}", !is_built_in && checks_overflow()),
    ];
    // These are left out where they cannot matter, so that more builds share one result.
    if source.contains("cfg") || source.contains("debug_assert") {
        flags.push(format!("-Cdebug-assertions={}", has_debug_assertions()));
        flags.extend(OPTIONS.iter().filter(|option| option.starts_with("--cfg=")).cloned());
        flags.extend(OPTIONS.iter().any(|option| option == "--test").then(|| "--cfg=test".into()));
    }
    flags
}
