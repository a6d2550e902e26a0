//! Runs numbered parts of some work on all the CPU's cores. No other module uses rayon.

use std::error::Error as _;
use std::sync::{OnceLock, mpsc};

use rayon::prelude::*;
use rayon::{Scope, ThreadPool, ThreadPoolBuilder};

use super::fork::{self, PerProcess};
use super::interrupt;
use crate::Result;

#[derive(Default)]
struct Pools {
    has_global: OnceLock<bool>,
    /// Used instead of rayon's global pool if that has no threads: in a forked child, or after it failed to start.
    own: OnceLock<ThreadPool>,
}

static POOLS: PerProcess<Pools> = PerProcess::new();

enum Pool {
    /// The pool that this thread works in, or else the global one.
    Current,
    Own(&'static ThreadPool),
}

fn is_worker() -> bool {
    rayon::current_thread_index().is_some() && !fork::is_inherited_thread()
}

/// `None` if the system will start no threads.
fn pool() -> Option<Pool> {
    let Pools { has_global, own } = POOLS.get();
    // If the pool is already running, rayon gives an error without a source.
    let start_global = || ThreadPoolBuilder::new().build_global().err().is_none_or(|error| error.source().is_none());
    if is_worker() || *has_global.get_or_init(|| !fork::is_child() && start_global()) {
        return Some(Pool::Current);
    }
    if own.get().is_none() {
        _ = own.set(ThreadPoolBuilder::new().build().ok()?);
    }
    own.get().map(Pool::Own)
}

/// Calls `work` for each of the parts `0..count`, and gives the `Some` of the lowest part that returned one. Every part
/// before that one has run, and later ones may be skipped. An interruption is an error, and may leave any part undone.
pub(crate) fn find_first<T: Send>(
    count: usize,
    in_parallel: bool,
    work: &(dyn Fn(usize) -> Option<T> + Sync),
) -> Result<Option<T>> {
    let attempt = |part| if interrupt::is_requested() { Some(None) } else { work(part).map(Some) };
    let found = match in_parallel.then(pool).flatten() {
        None => (0..count).find_map(attempt),
        Some(pool) => interrupt::lend_flag(|flag| {
            let mut found = None;
            let attempt = |part| interrupt::under_flag(flag, || attempt(part));
            pool.run(flag.is_some(), &mut || found = (0..count).into_par_iter().find_map_first(attempt));
            found
        }),
    };
    interrupt::check().map(|()| found.flatten())
}

impl Pool {
    /// Runs `work` in the pool. If `polls`, this thread watches for an interruption meanwhile.
    fn run(self, polls: bool, work: &mut (dyn FnMut() + Send)) {
        // One of the pool's own threads must join in. If it only watched, there might be no thread left to do the work.
        match (self, polls && !is_worker()) {
            (Self::Current, false) => work(),
            (Self::Own(pool), false) => pool.install(work),
            (Self::Current, true) => rayon::in_place_scope(|scope| poll_during(scope, work)),
            (Self::Own(pool), true) => pool.in_place_scope(|scope| poll_during(scope, work)),
        }
    }
}

fn poll_during<'a>(scope: &Scope<'a>, work: &'a mut (dyn FnMut() + Send)) {
    // Nothing is ever sent. The channel closes when the work ends, even by a panic.
    let (working, done) = mpsc::channel::<()>();
    scope.spawn(move |_| {
        let _working = working;
        work();
    });
    while done.recv_timeout(interrupt::POLL_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
        interrupt::is_requested();
    }
}
