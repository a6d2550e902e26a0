//! Tells `rolling-macros` where this crate's source is, and checks an assumption about the compiler.

use std::pin::pin;
use std::task::{Context, Waker};

fn main() {
    println!("cargo::metadata=src={}/src", env!("CARGO_MANIFEST_DIR"));
    println!("cargo::rerun-if-changed=src");
    assert!(coroutine_states_are_as_assumed(), "`rolling` does not support this compiler's layout of futures");
}

/// `lockstep::resume` tells the optimiser that state 0 is "not started" and that paused states start at 3.
fn coroutine_states_are_as_assumed() -> bool {
    fn state<F>(future: &F) -> u32 {
        // SAFETY: a discriminant is a plain integer, and `transmute_copy` refuses one that is too small.
        unsafe { std::mem::transmute_copy(&std::mem::discriminant(future)) }
    }
    let mut future = pin!(async { std::future::pending::<()>().await });
    let fresh = state(&*future);
    let paused = future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending();
    fresh == 0 && paused && state(&*future) == 3
}
