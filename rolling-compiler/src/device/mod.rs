//! Compiles device crates to PTX with the host's own rustc.

mod arguments;
mod cache;
mod host;
mod portable;
mod ptx;
mod source;
mod toolchain;

use std::sync::atomic::{AtomicBool, Ordering};

use proc_macro2::{Literal, Span, TokenStream};
use quote::quote;

pub use host::{checks_overflow, is_wanted};
pub use portable::{is_cfg_test, make_portable};
pub use source::{DeviceSource, place};

use self::toolchain::Failure;

pub enum BuildError {
    /// The toolchain cannot build device code at all.
    Toolchain(String),
    /// The same, and an earlier expansion has said so.
    Reported,
    Code(Span, String),
}

/// Gives a `DeviceCode` expression for each source.
pub fn build(sources: &[DeviceSource]) -> Result<Vec<TokenStream>, BuildError> {
    let texts: Vec<&str> = sources.iter().map(|source| source.text.as_str()).collect();
    sources
        .iter()
        .zip(in_parallel(&texts, |text| cache::module(text)))
        .map(|(source, built)| embed(source, built))
        .collect()
}

/// Gives a `DeviceCode` expression for the runtime.
pub fn build_runtime() -> Result<TokenStream, BuildError> {
    embed(&DeviceSource::new(TokenStream::new()), cache::runtime())
}

fn embed(source: &DeviceSource, built: Result<cache::Module, Failure>) -> Result<TokenStream, BuildError> {
    static REPORTED: AtomicBool = AtomicBool::new(false);
    match built {
        Ok(cache::Module { id, deflated, traits, recursive_stack_bytes }) => {
            let (ptx, traits, places) =
                (Literal::byte_string(&deflated), Literal::byte_string(&traits), source.places());
            Ok(quote!(::rolling::generated::DeviceCode {
                id: #id, deflated_ptx: #ptx, traits: *#traits, recursive_stack_bytes: #recursive_stack_bytes, #places
            }))
        }
        Err(Failure::Toolchain(_)) if REPORTED.swap(true, Ordering::Relaxed) => Err(BuildError::Reported),
        Err(Failure::Toolchain(message)) => Err(BuildError::Toolchain(message)),
        Err(Failure::Code(output)) => Err(explain(source, &output)),
    }
}

/// Maps `work` over `inputs` on all cores. Rayon would add seconds to every user's first build, for this one use.
fn in_parallel<T: Sync, R: Send>(inputs: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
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

/// Turns the first error of the device's compiler into advice at the user's own token.
fn explain(source: &DeviceSource, output: &str) -> BuildError {
    // In the short format, an error reads `u:12:1: error[E0425]: cannot find ...`.
    let first = output.lines().find(|line| line.contains("error") || line.contains("ERROR")).unwrap_or(output);
    let line = first.strip_prefix("u:").and_then(|rest| rest.split(':').next()?.parse().ok());
    let problem = first.split_once("error").and_then(|(_, rest)| rest.split_once(": ")).map_or(first, |(_, text)| text);
    let name = problem.split('`').nth(1).unwrap_or_default();
    let message = if ["cannot find", "failed to resolve", "unresolved import"]
        .iter()
        .any(|start| problem.starts_with(start))
    {
        format!(
            "`{name}` is out of reach of the GPU's build, which sees only the marked item; \
             define or import it inside the function, or put both in a `#[rolling_udf] mod`"
        )
    } else if ["sort", "sort_by", "sort_by_key", "to_vec", "to_string", "to_owned"].contains(&name) {
        format!("`{name}` allocates, which a rolling function cannot; sort a `Scratch<T, N>` with `sort_unstable_by`")
    } else if problem.contains("unsupported library call") {
        "the GPU cannot convert a float to a 128-bit integer inside a macro or a `const fn`; move the cast out".into()
    } else {
        format!("this does not build for the GPU: {problem}")
    };
    BuildError::Code(source.span_of(line), message)
}
