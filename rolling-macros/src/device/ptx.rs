//! Checks and finishes the PTX that rustc wrote.

use std::collections::{HashMap, HashSet};

use rolling_core::engine::Traits;

use super::toolchain::Failure;

const CHECK: &str = "rolling_check_stack";

/// The name in a `.func` or `.entry` line, if the line is one.
fn declared(line: &str) -> Option<&str> {
    let is_function = line.starts_with('.') && (line.contains(".func ") || line.contains(".entry "));
    is_function.then(|| line.trim_end_matches(['(', ')']).rsplit(' ').next()).flatten()
}

/// The target of a `call`: a function's name, or a register.
fn callee(line: &str) -> Option<&str> {
    let operands = line.trim_start().strip_prefix("call")?.trim_start_matches(".uni").trim_start();
    operands.trim_start_matches("(retval0),").split([',', ';']).next().map(str::trim)
}

/// Drops comments, applies register limits, refuses unresolved symbols, and guards the stack in every function that can call itself.
pub fn finish(ptx: &str) -> Result<String, Failure> {
    let (mut lines, mut body) = (Vec::new(), 0);
    for line in ptx.lines().filter(|line| !line.trim_start().is_empty()) {
        if line == "{" {
            body = lines.len();
        }
        match line.trim_start().strip_prefix("//").map(str::trim_start) {
            Some(limit) if limit.starts_with(".maxnreg") && !lines[body..=body].contains(&limit) => {
                lines.insert(body, limit)
            }
            Some(_) if line.trim_start().starts_with(Traits::MARK) => lines.push(line),
            Some(_) => {}
            None => lines.push(line),
        }
    }
    if let Some(name) = lines.iter().find(|line| line.starts_with(".extern .func")).and_then(|line| declared(line)) {
        return Err(Failure::Code(format!("error: it needs the foreign function `{name}`")));
    }
    let mut calls: HashMap<&str, HashSet<&str>> = HashMap::new();
    let mut function = "";
    for line in &lines {
        function = declared(line).unwrap_or(function);
        calls.entry(function).or_default().extend(callee(line));
    }
    let mut finished = String::with_capacity(ptx.len());
    let mut guarded = false;
    for line in &lines {
        if let Some(name) = declared(line) {
            guarded = !line.contains(".entry ") && may_recurse(name, &calls);
        }
        finished.extend([line, "\n"]);
        if line.starts_with(".address_size") {
            finished.extend([".visible .func ", CHECK, "();\n"]);
        } else if guarded && *line == "{" {
            finished.extend(["\tcall ", CHECK, ";\n"]);
        }
    }
    Ok(finished)
}

/// The packed `Traits` that a function's kernels state. The tasks' state none.
pub fn stated_traits(ptx: &str) -> u128 {
    ptx.lines().find_map(|line| line.trim_start().strip_prefix(Traits::MARK)?.parse().ok()).unwrap_or_default()
}

/// A call through a pointer could lead anywhere.
fn may_recurse(function: &str, calls: &HashMap<&str, HashSet<&str>>) -> bool {
    let (mut seen, mut pending) = (HashSet::new(), vec![function]);
    while let Some(caller) = pending.pop() {
        pending.extend(calls.get(caller).into_iter().flatten().filter(|callee| seen.insert(**callee)));
    }
    seen.iter().any(|callee| *callee == function || callee.starts_with('%'))
}
