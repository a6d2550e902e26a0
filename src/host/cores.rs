//! Shares work out among the CPU's cores. It is the only user of rayon.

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
    /// Stands in for rayon's global pool where that has no threads.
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
    // An error without a source says that the pool is running already.
    let start_global = || ThreadPoolBuilder::new().build_global().err().is_none_or(|error| error.source().is_none());
    if is_worker() || *has_global.get_or_init(|| !fork::is_child() && start_global()) {
        return Some(Pool::Current);
    }
    if own.get().is_none() {
        _ = own.set(ThreadPoolBuilder::new().build().ok()?);
    }
    own.get().map(Pool::Own)
}

/// Calls `work` for the parts `0..count`, and gives what the lowest part to find anything found. Later parts may be
/// skipped. If the call is interrupted, any may be skipped or cut short, and the result is an error.
pub(crate) fn find_first<T: Send>(
    count: usize,
    in_parallel: bool,
    work: &(dyn Fn(usize) -> Option<T> + Sync),
) -> Result<Option<T>> {
    let attempt = |part| if interrupt::is_requested() { Some(None) } else { work(part).map(Some) };
    let found = match in_parallel.then(pool).flatten() {
        None => (0..count).find_map(attempt),
        Some(pool) => interrupt::with_flag(|flag| {
            let mut found = None;
            let attempt = |part| interrupt::heeding(flag, || attempt(part));
            pool.run(flag.is_some(), &mut || found = (0..count).into_par_iter().find_map_first(attempt));
            found
        }),
    };
    interrupt::check().map(|()| found.flatten())
}

impl Pool {
    /// Runs `work` in the pool. If `polls`, this thread looks out for an interruption meanwhile.
    fn run(self, polls: bool, work: &mut (dyn FnMut() + Send)) {
        // A worker that only waited could leave its pool with nobody to do the work.
        match (self, polls && !is_worker()) {
            (Self::Current, false) => work(),
            (Self::Own(pool), false) => pool.install(work),
            (Self::Current, true) => rayon::in_place_scope(|scope| poll_during(scope, work)),
            (Self::Own(pool), true) => pool.in_place_scope(|scope| poll_during(scope, work)),
        }
    }
}

fn poll_during<'a>(scope: &Scope<'a>, work: &'a mut (dyn FnMut() + Send)) {
    let (working, done) = mpsc::channel::<()>();
    scope.spawn(move |_| {
        let _working = working;
        work();
    });
    while done.recv_timeout(interrupt::POLL_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
        interrupt::is_requested();
    }
}
