//! All the host's cores, as one team for column-wide work.

use std::ops::Range;
use std::sync::OnceLock;

use rolling_kernels::Team;

use crate::Error;
use crate::host::{cores, stack};

/// Less work than this is not worth waking another core for.
const GRAIN: usize = 8192;

#[derive(Clone, Copy)]
pub(crate) struct HostTeam<'a> {
    pub runs_users_code: bool,
    /// Once this is set, all later work is skipped, since it would read what was left unwritten.
    pub failure: &'a OnceLock<Error>,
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
        let attempt = |part| {
            if self.runs_users_code {
                return stack::on_large(0, &|| run(part)).err();
            }
            run(part);
            None
        };
        if self.failure.get().is_none()
            && let Ok(Some(error)) | Err(error) = cores::find_first(count.div_ceil(grain), count > 4 * grain, &attempt)
        {
            _ = self.failure.set(error);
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
                rolling_kernels::Alone.pack(words.add(part.start), part.len(), |index| bit(32 * part.start + index));
            });
        }
    }

    fn sync(self) {}
}
