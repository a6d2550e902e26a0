//! Lets a host end a long call early, as Python does on Ctrl-C.
//!
//! The thread that made the call asks the host now and then whether to stop, and sets a flag that the workers read. The
//! flag is never cleared, so once one step has stopped part way, no later step runs on its unfinished results.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use super::{stack, with_local};
use crate::{Error, Result};

pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// A simple loop goes through this many items between checks.
const PIECE: usize = 1 << 14;

type Poll<'a> = &'a (dyn Fn() -> bool + Sync);

/// What a thread consults to learn whether its call is interrupted.
struct Watch<'a> {
    flag: &'a AtomicBool,
    /// Only on the thread that made the call: the host's function, and the time when it was last called.
    poll: Option<(Poll<'a>, Cell<Duration>)>,
}

thread_local!(static WATCH: Cell<*const Watch<'static>> = const { Cell::new(std::ptr::null()) });

impl Watch<'_> {
    fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        with_local(&WATCH, std::ptr::from_ref(self).cast(), work)
    }

    fn with_current<T>(work: impl FnOnce(Option<&Watch>) -> T) -> T {
        // SAFETY: the pointer is set only while `during` borrows the watch, further up this thread's calls.
        work(unsafe { WATCH.get().as_ref() })
    }
}

/// Runs `work`, and calls `should_stop` on this thread every few hundredths of a second while the library is busy on
/// the CPU. Once that gives `true`, the library's calls within `work` fail with `Error::Interrupted`.
pub fn interruptible<T>(should_stop: impl Fn() -> bool + Sync, work: impl FnOnce() -> T) -> T {
    Watch { flag: &AtomicBool::new(false), poll: Some((&should_stop, now().into())) }.during(work)
}

/// Whether to stop. Code that stops part way must make sure that `check` is called before its results are used.
pub(crate) fn is_requested() -> bool {
    Watch::with_current(|watch| {
        let Some(Watch { flag, poll }) = watch else { return false };
        if let Some((should_stop, last)) = poll
            && now() >= last.get() + POLL_INTERVAL / 2
            && !flag.load(Relaxed)
        {
            flag.store(stack::on_own(should_stop), Relaxed);
            last.set(now());
        }
        flag.load(Relaxed)
    })
}

/// Whether `is_requested` can give `true`. A tight loop asks this once beforehand.
pub(crate) fn is_possible() -> bool {
    !WATCH.get().is_null()
}

/// Whether this is the thread that asks the host.
pub(super) fn is_polled_here() -> bool {
    Watch::with_current(|watch| watch.is_some_and(|watch| watch.poll.is_some()))
}

pub(crate) fn check() -> Result<()> {
    if is_requested() { Err(Error::Interrupted) } else { Ok(()) }
}

/// Goes through `0..count` in order, a piece at a time, unless it is interrupted.
pub(crate) fn in_pieces(count: usize, mut work: impl FnMut(Range<usize>)) -> Result<()> {
    (0..count).step_by(PIECE).try_for_each(|start| check().map(|()| work(start..count.min(start + PIECE))))
}

/// Lends this thread's flag, if it has one, so that it can be passed to workers.
pub(super) fn lend_flag<T>(work: impl FnOnce(Option<&AtomicBool>) -> T) -> T {
    Watch::with_current(|watch| work(watch.map(|watch| watch.flag)))
}

/// Runs a part of another thread's call, under that call's flag. Any call of this worker's own has no say meanwhile.
pub(super) fn under_flag<T>(flag: Option<&AtomicBool>, work: impl FnOnce() -> T) -> T {
    match flag {
        Some(flag) => Watch { flag, poll: None }.during(work),
        None => with_local(&WATCH, std::ptr::null(), work),
    }
}

/// The time to within a few milliseconds. It is read every few rows, which the exact clock is too slow for.
#[cfg(target_os = "linux")]
fn now() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes to `time` and nothing else.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC_COARSE, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

#[cfg(not(target_os = "linux"))]
fn now() -> Duration {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default()
}
