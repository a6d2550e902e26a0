//! The host's teams for column-wide work.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::OnceLock;

use rolling_core::engine::Team;

use crate::Error;
use crate::host::{cores, stack};

/// Less work than this is not worth waking another core for.
const GRAIN: usize = 8192;

#[derive(Clone, Copy)]
pub(crate) enum HostTeam<'a> {
    /// Once `failure` is set, all later work is skipped, since it would read what was left unwritten.
    Cores { runs_users_code: bool, failure: &'a OnceLock<Error> },
    /// Does no work, but notes the threads that each phase could use: for a GPU to be launched with.
    #[cfg_attr(not(feature = "gpu"), expect(dead_code))]
    Counting(&'a RefCell<Vec<usize>>),
}

/// The threads that each phase of `work` could use.
#[cfg(feature = "gpu")]
pub(crate) fn phases(work: impl FnOnce(HostTeam)) -> Vec<usize> {
    let phases = RefCell::new(vec![0]);
    work(HostTeam::Counting(&phases));
    phases.into_inner()
}

impl HostTeam<'_> {
    /// Not generic, so that rayon is instantiated once.
    unsafe fn share_out(self, count: usize, threads_each: usize, work: &dyn Fn(Range<usize>)) {
        struct Shared<'a>(&'a dyn Fn(Range<usize>));
        // SAFETY: the callers of `spread` and `pack` promise that their work may run at once.
        unsafe impl Sync for Shared<'_> {}
        impl Shared<'_> {
            fn run(&self, part: Range<usize>) {
                self.0(part);
            }
        }

        let (work, grain) = (&Shared(work), GRAIN / threads_each);
        let run = |part: usize| work.run(part * grain..count.min(part * grain + grain));
        match self {
            Self::Cores { failure, .. } if failure.get().is_some() => {}
            Self::Cores { runs_users_code, failure } => {
                let attempt = |part| {
                    if runs_users_code {
                        return stack::on_large(0, &|| run(part)).err();
                    }
                    run(part);
                    None
                };
                if let Ok(Some(error)) | Err(error) =
                    cores::find_first(count.div_ceil(grain), count > 4 * grain, &attempt)
                {
                    _ = failure.set(error);
                }
            }
            Self::Counting(phases) => {
                phases
                    .borrow_mut()
                    .last_mut()
                    .into_iter()
                    .for_each(|threads| *threads = (count * threads_each).max(*threads));
            }
        }
    }
}

impl Team for HostTeam<'_> {
    unsafe fn spread(self, count: usize, work: impl Fn(usize)) {
        // SAFETY: the caller's promise.
        unsafe { self.share_out(count, 1, &|part| part.for_each(&work)) }
    }

    unsafe fn pack(self, words: *mut u32, count: usize, bit: impl Fn(usize) -> bool) {
        // SAFETY: the caller's promise, and each part has words of its own.
        unsafe {
            self.share_out(count, 32, &|part| {
                rolling_core::engine::Alone
                    .pack(words.add(part.start), part.len(), |index| bit(32 * part.start + index));
            });
        }
    }

    fn sync(self) {
        if let Self::Counting(phases) = self {
            phases.borrow_mut().push(0);
        }
    }
}
