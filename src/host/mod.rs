//! Gets threads, stacks and memory from the process that the library runs in, and copes with its being forked or
//! interrupted.

pub(crate) mod cores;
pub(crate) mod fork;
pub(crate) mod interrupt;
pub(crate) mod memory;
pub(crate) mod stack;

use std::cell::Cell;
use std::thread::LocalKey;

/// Gives a thread-local another value until `work` returns or panics.
pub(crate) fn with_local<T: Copy, R>(local: &'static LocalKey<Cell<T>>, value: T, work: impl FnOnce() -> R) -> R {
    struct Restore<T: Copy + 'static>(&'static LocalKey<Cell<T>>, T);
    impl<T: Copy> Drop for Restore<T> {
        fn drop(&mut self) {
            self.0.set(self.1);
        }
    }
    let _restore = Restore(local, local.replace(value));
    work()
}
