//! Lets all the CPU's cores work as one `Team` on a whole column, for tasks and for whole-column tables.

use std::ops::Range;
use std::sync::OnceLock;

use rolling_kernels::{Alone, Team};

use crate::Error;
use crate::host::{cores, stack};

/// A core takes this many rows at a time. Fewer would not be worth waking it for.
const GRAIN: usize = 8192;

#[derive(Clone, Copy)]
pub(crate) struct HostTeam<'a> {
    /// If so, the work runs on a large stack.
    pub runs_users_code: bool,
    /// Once this is set, all later work is skipped, since it would read what was left unwritten.
    pub failure: &'a OnceLock<Error>,
}

/// Work whose parts may run on several threads at once.
struct Concurrent<'a>(&'a dyn Fn(Range<usize>));

// SAFETY: it is made only by `in_parts`, whose work touches different memory in different parts.
unsafe impl Sync for Concurrent<'_> {}

impl Concurrent<'_> {
    fn run(&self, part: Range<usize>) {
        self.0(part);
    }
}

impl HostTeam<'_> {
    /// Calls `work` for parts of `0..count`, each item of which stands for `rows_each` rows. It is not generic, so that
    /// rayon's code is compiled only once.
    ///
    /// # Safety
    /// No call of `work` writes to anything that another call touches.
    unsafe fn in_parts(self, count: usize, rows_each: usize, work: &dyn Fn(Range<usize>)) {
        let (work, grain) = (&Concurrent(work), GRAIN / rows_each);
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
        // SAFETY: `spread` requires that no call of `work` writes to anything that another touches.
        unsafe { self.in_parts(count, 1, &|part| part.for_each(&work)) }
    }

    unsafe fn spread_long(self, count: usize, work: impl Fn(usize)) {
        // SAFETY: no call of `work` writes to anything that another touches.
        unsafe { self.in_parts(count, GRAIN, &|part| part.for_each(&work)) }
    }

    unsafe fn pack(self, words: *mut u32, count: usize, bit: impl Fn(usize) -> bool) {
        // SAFETY: the `count` words are writable, each part fills only its own, and calls of `bit` may run at once.
        unsafe {
            self.in_parts(count, 32, &|part| {
                Alone.pack(words.add(part.start), part.len(), |index| bit(32 * part.start + index));
            });
        }
    }

    /// There is nothing to wait for, since `spread` and `pack` return only when their work is done.
    fn sync(self) {}
}
