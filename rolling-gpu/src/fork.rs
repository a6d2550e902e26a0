//! Refuses the GPU to a forked child. The child has none of the driver's threads, so a call there could wait for ever.

use std::sync::atomic::Ordering::Relaxed;

use crate::process::table;
use crate::{GpuError, Result};

/// Makes [`check`] fail in every child that is forked from now on.
pub(crate) fn watch() {
    #[cfg(unix)]
    {
        extern "C" fn in_child() {
            table().is_forked.store(true, Relaxed);
        }
        // The first call of `table` takes a lock, which the handler must never do.
        table();
        static WATCHING: std::sync::Once = std::sync::Once::new();
        // SAFETY: the handler only reads and writes atomics, which a newly forked child may.
        WATCHING.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
    }
}

/// Fails in a forked child. Call it before taking any lock, since a thread that held one at the fork is gone.
pub(crate) fn check() -> Result<()> {
    if table().is_forked.load(Relaxed) { Err(GpuError::Forked) } else { Ok(()) }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::Gpu;

    #[test]
    fn only_the_child_is_refused_a_gpu() {
        watch();
        let mut status = 0;
        // SAFETY: the child is refused before it takes a lock or allocates, and then exits.
        unsafe {
            match libc::fork() {
                0 => libc::_exit(i32::from(!matches!(Gpu::open(0), Err(GpuError::Forked)))),
                child => assert_eq!(libc::waitpid(child, &mut status, 0), child),
            }
        }
        assert_eq!(status, 0);
        assert!(check().is_ok());
    }
}
