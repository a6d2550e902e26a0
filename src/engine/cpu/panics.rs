//! Catches a function's panics. Only a panic hook is told their location, so one is installed; it passes on every
//! panic that is not a rolling function's.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::Location;
use crate::host::fork::PerProcess;
use crate::host::with_local;

thread_local! {
    static QUIET: Cell<bool> = const { Cell::new(false) };
    static LOCATION: Cell<Option<Location>> = const { Cell::new(None) };
}

fn install_hook() {
    static FIRST_USE: PerProcess<OnceLock<()>> = PerProcess::new();
    static IS_INSTALLED: AtomicBool = AtomicBool::new(false);
    // Where panics abort, their message is all that the user gets. And std forbids changing the hook in a panic.
    if cfg!(panic = "unwind") && !std::thread::panicking() {
        FIRST_USE.get().get_or_init(|| {
            // A forked child has its parent's hook.
            if IS_INSTALLED.swap(true, Relaxed) {
                return;
            }
            let others = panic::take_hook();
            panic::set_hook(Box::new(move |info| match QUIET.get() {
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

/// Runs `work` on this thread without printing its panics.
fn quietly(work: impl FnOnce()) {
    install_hook();
    with_local(&QUIET, true, work);
}

/// Gives the location and the message of a panic in `work`.
pub(super) fn catch(work: impl FnOnce()) -> Result<(), (Option<Location>, Option<String>)> {
    panic::catch_unwind(AssertUnwindSafe(|| quietly(work))).map_err(|payload| {
        let text = payload.downcast_ref::<&str>().map(|text| (*text).to_owned());
        (LOCATION.take(), text.or_else(|| payload.downcast_ref::<String>().cloned()))
    })
}
