//! Gives a forked child fresh copies of this crate's statics. The child has only the thread that forked, so a lock that
//! another thread held would stay locked for ever, and a pool would have no workers.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

/// The forks between this process and the one that first used the library.
static FORKS: AtomicUsize = AtomicUsize::new(0);

thread_local!(static HAS_FORKED: Cell<bool> = const { Cell::new(false) });

fn watch_for_forks() {
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Relaxed);
        HAS_FORKED.set(true);
    }
    // A `Once` could itself be left locked by a fork. Without one, two threads may both install the handler, and each
    // fork is then counted twice, which does no harm.
    static IS_WATCHING: AtomicBool = AtomicBool::new(false);
    if !IS_WATCHING.load(Acquire) {
        // SAFETY: the handler takes no lock, so it can run in a child that was forked at any moment.
        #[cfg(unix)]
        unsafe {
            libc::pthread_atfork(None, None, Some(in_child))
        };
        IS_WATCHING.store(true, Release);
    }
}

pub(super) fn is_child() -> bool {
    FORKS.load(Relaxed) > 0
}

/// Whether this thread was copied from the parent process.
pub(super) fn is_inherited_thread() -> bool {
    HAS_FORKED.get()
}

/// A static that starts again from its default in a forked child. The parent's value is left there untouched, since it
/// may be half changed.
pub(crate) struct PerProcess<T> {
    /// The value, and `FORKS` in the process that made it.
    newest: AtomicPtr<(T, usize)>,
    value: PhantomData<T>,
}

impl<T: Default + Sync> PerProcess<T> {
    pub const fn new() -> Self {
        Self { newest: AtomicPtr::new(std::ptr::null_mut()), value: PhantomData }
    }

    pub fn get(&'static self) -> &'static T {
        loop {
            let (newest, forks) = (self.newest.load(Acquire), FORKS.load(Relaxed));
            // SAFETY: the pointer is null or from a box that is never freed.
            if let Some((value, _)) = unsafe { newest.as_ref() }.filter(|(_, made_at)| *made_at == forks) {
                return value;
            }
            watch_for_forks();
            let fresh = Box::into_raw(Box::new((T::default(), forks)));
            if self.newest.compare_exchange(newest, fresh, AcqRel, Acquire).is_err() {
                // SAFETY: another thread's box was published instead, so nothing else has seen this one.
                drop(unsafe { Box::from_raw(fresh) });
            }
        }
    }
}
