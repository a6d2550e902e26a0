//! Finds out which unstable features and options a compiler still has. Each is used only if it does.

use std::fs;
use std::path::Path;

use super::{Failure, Rustc, run};
use crate::build::{Loops, in_parallel};

/// A `cfg(aid = name)` of `rolling-core`'s `aids.rs`, and the feature that the code behind it needs.
pub struct Aid {
    name: &'static str,
    feature: &'static str,
}

impl Aid {
    pub fn flag(&self) -> String {
        format!("--cfg=aid={:?}", self.name)
    }

    pub fn attribute(&self) -> String {
        format!("#![feature({})]", self.feature)
    }
}

const AIDS: &[Aid] = &[
    Aid { name: "float_math", feature: "core_float_math" },
    Aid { name: "special_registers", feature: "stdarch_nvptx" },
    Aid { name: "algebraic_add", feature: "float_algebraic" },
    Aid { name: "known_values", feature: "core_intrinsics" },
    Aid { name: "intrinsic_abi", feature: "link_llvm_intrinsics" },
    Aid { name: "intrinsic_as_c", feature: "link_llvm_intrinsics" },
];

/// What is being compiled.
#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Core,
    Kernels,
    Dependency,
    Function(Loops),
}

/// Flags that suit only some targets, each with the test for those.
const FOR_SOME: &[(&str, Applies)] = &[
    // Rewriting loops' counters slows both the build and the code of reductions. Lowered loops over nulls gain from it.
    ("-Cllvm-args=-disable-lsr", |target| target == Target::Function(Loops::InPlan)),
    // That pass takes a call for one instruction, and so copies whole loops of the engine. Users' iterators need it.
    ("-Zmir-enable-passes=-JumpThreading", |target| target == Target::Kernels),
    // Only the highest level moves the test for nulls out of loops that run as written. The engine's have no need of it.
    ("-Copt-level=2", |target| target != Target::Function(Loops::AsWritten)),
];

type Applies = fn(Target) -> bool;

/// Those of a compiler's `accepted` flags that suit the target.
pub fn flags_for(accepted: &[String], target: Target) -> impl Iterator<Item = &String> {
    accepted.iter().filter(move |flag| FOR_SOME.iter().all(|(limited, suits)| limited != flag || suits(target)))
}

const FOR_ALL: &[&str] = &[
    // These passes take a tenth of the build, and a GPU's thread has no vectors to gain from.
    "-Cno-vectorize-loops",
    "-Cno-vectorize-slp",
    // Unrolling a crew's loops exposes tests and masks that the usual passes have already gone by.
    "-Cpasses=bdce instcombine<no-verify-fixpoint> simplifycfg reassociate loop(indvars) simplifycfg",
    // Debug assertions would otherwise turn on `core`'s checks of unsafe calls.
    "-Zub-checks=no",
    // The backend has no library calls, so conversions from 128-bit integers must be expanded.
    "-Cllvm-args=-expand-fp-convert-bits=64",
    // A thread's rows live in registers only once the short loops over them are unrolled, whatever their size.
    "-Cllvm-args=-unroll-threshold=100000",
    "-Cllvm-args=-unroll-full-max-count=16",
    // The driver's assembler unrolls the other loops itself.
    "-Cllvm-args=-unroll-runtime=false",
    "-Cllvm-args=-unroll-allow-partial=false",
    "-Cllvm-args=-unroll-allow-peeling=false",
    "-Cllvm-args=-inlinehint-threshold=1000",
    // In a large kernel, an iterator's `Option` would otherwise stay a flag, and its loop could not be unrolled.
    "-Cllvm-args=-max-jump-threading-live-blocks=2000",
];

/// Compiles `aids.rs` by itself, which takes a moment.
pub struct Probe<'a> {
    pub rustc: &'a Rustc,
    /// The directory that holds `rolling-core`'s source.
    pub core: &'a Path,
}

impl Probe<'_> {
    pub fn aids(&self) -> Result<Vec<&'static Aid>, Failure> {
        passing(AIDS, |aid| self.compiles(&aid.attribute(), &[&aid.flag()]))
    }

    /// The optional flags that this compiler accepts.
    pub fn tuning(&self) -> Result<Vec<String>, Failure> {
        let all = Vec::from_iter(FOR_SOME.iter().map(|(flag, _)| *flag).chain(FOR_ALL.iter().copied()));
        let accepted = if self.compiles("", &all)? {
            all.iter().collect()
        } else {
            passing(&all, |flag| self.compiles("", &[flag]))?
        };
        Ok(accepted.into_iter().map(ToString::to_string).collect())
    }

    fn compiles(&self, attribute: &str, flags: &[&str]) -> Result<bool, Failure> {
        let work = tempfile::tempdir_in(self.core)?;
        let root = r#"#![no_std] #![feature(asm_experimental_arch)] #[path = "../aids.rs"] mod aids;"#;
        fs::write(work.path().join("probe.rs"), format!("{attribute} {root}"))?;
        let mut rustc = self.rustc.command(work.path());
        match run(rustc
            .args(["probe.rs", "--edition=2024", "--crate-type=rlib", "--emit=asm", "--cfg=probe"])
            .args(flags))
        {
            // LLVM takes an intrinsic that it does not know for a foreign function.
            Ok(()) => Ok(!fs::read_to_string(work.path().join("probe.s"))?.contains(".extern .func")),
            Err(Failure::Code(_)) => Ok(false),
            Err(failure) => Err(failure),
        }
    }
}

fn passing<T: Sync>(all: &[T], test: impl Fn(&T) -> Result<bool, Failure> + Sync) -> Result<Vec<&T>, Failure> {
    let verdicts = in_parallel(all, test).into_iter().collect::<Result<Vec<_>, _>>()?;
    Ok(all.iter().zip(verdicts).filter_map(|(item, passed)| passed.then_some(item)).collect())
}
