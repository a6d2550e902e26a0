//! The command line of the compiler that the macro is running in.

use std::sync::LazyLock;

/// The compiler's arguments, each option joined to its value as `-Cname=value` or `--name=value`.
pub static OPTIONS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let mut words = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).flat_map(|word| {
        let listed = word.strip_prefix('@').and_then(|path| std::fs::read_to_string(path).ok());
        listed.map_or(vec![word], |text| text.lines().map(String::from).collect())
    });
    std::iter::from_fn(|| {
        let word = words.next()?;
        Some(match word.as_str() {
            "-C" | "--codegen" => format!("-C{}", words.next()?),
            "--edition" | "--cfg" | "--crate-name" | "--extern" | "--out-dir" => format!("{word}={}", words.next()?),
            "-O" => "-Copt-level=3".into(),
            _ => word.replace("--codegen=", "-C"),
        })
    })
    .collect()
});

pub fn value(option: &str) -> Option<&'static str> {
    OPTIONS.iter().rev().find_map(|given| {
        let (name, value) = given.split_once('=').unwrap_or((given, ""));
        (name.replace('_', "-") == option).then_some(value)
    })
}

pub fn switch(option: &str) -> Option<bool> {
    value(option).map(|value| !matches!(value, "n" | "no" | "off" | "false"))
}
