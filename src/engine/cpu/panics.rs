//! Catches a function's panics on the CPU, without printing them. Only a panic hook is told where a panic happened, so
//! this installs one. It passes every other panic on to the hook that was there before.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::Location;
use crate::host::fork::PerProcess;
use crate::host::with_local;

thread_local! {
    /// Whether this thread is inside `catch`.
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
    static LOCATION: Cell<Option<Location>> = const { Cell::new(None) };
}

fn install_hook() {
    static FIRST_USE: PerProcess<OnceLock<()>> = PerProcess::new();
    static IS_INSTALLED: AtomicBool = AtomicBool::new(false);
    // If panics abort, the printed message is all that the user gets. A thread that is panicking may not set a hook.
    if cfg!(panic = "unwind") && !std::thread::panicking() {
        FIRST_USE.get().get_or_init(|| {
            // A forked child has inherited the hook, and must not install it twice.
            if IS_INSTALLED.swap(true, Relaxed) {
                return;
            }
            let others = panic::take_hook();
            panic::set_hook(Box::new(move |info| match IS_CATCHING.get() {
                true => LOCATION.set(info.location().map(|at| Location {
                    file: at.file().into(),
                    line: at.line(),
                    column: at.column(),
                })),
                false => others(info),
            }));
        });
    }
}

/// Gives the location and the message of a panic in `work`.
pub(super) fn catch(work: impl FnOnce()) -> Result<(), (Option<Location>, Option<String>)> {
    install_hook();
    panic::catch_unwind(AssertUnwindSafe(|| with_local(&IS_CATCHING, true, work))).map_err(|payload| {
        let text = payload.downcast_ref::<&str>().map(|text| (*text).to_owned());
        (LOCATION.take(), text.or_else(|| payload.downcast_ref::<String>().cloned()))
    })
}
