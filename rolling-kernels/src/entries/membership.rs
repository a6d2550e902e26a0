//! Chooses the rows that run as a crew.

use super::MAX_THREAD_ROWS;
use crate::frame::Span;
use crate::hint::keep_branch;
use crate::lockstep::Admitted;
use crate::results::Results;
use rolling_core::Output;

/// The place of a row that is left out is taken by a member, whose call is repeated and its result overwritten. Every
/// place then runs the function, so the optimiser can tell where each is in it, and no step needs a test.
pub(super) struct Membership<T> {
    size: usize,
    pub rows: [Admitted<u32, T>; MAX_THREAD_ROWS],
    /// A bit for each row that has enough observations, and for each of those that is in its own place.
    pub called: u32,
    pub members: u32,
}

/// A `may_join` is given the first window that is called for, the last member's, and the next.
impl<T: Copy> Membership<T> {
    /// All `size` rows.
    #[inline(always)]
    pub fn new(size: usize, row: impl Fn(usize) -> Admitted<u32, T>) -> Self {
        let mut rows = [row(0); MAX_THREAD_ROWS];
        for r in 1..size {
            rows[r] = row(r);
        }
        Self { size, rows, called: (1 << size) - 1, members: (1 << size) - 1 }
    }

    /// Whether `choose` would keep every row.
    #[inline(always)]
    pub fn is_whole(&self, min_periods: usize, may_join: impl Fn(Span<u32>, Span<u32>, Span<u32>) -> bool) -> bool {
        let (mut fewest, mut all_join) = (self.rows[0].observations, true);
        for r in 1..self.size {
            fewest = fewest.min(self.rows[r].observations);
            all_join &= may_join(self.rows[0].span, self.rows[r - 1].span, self.rows[r].span);
        }
        all_join & (fewest as usize >= min_periods)
    }

    #[inline(always)]
    pub fn choose(&mut self, min_periods: usize, may_join: impl Fn(Span<u32>, Span<u32>, Span<u32>) -> bool) {
        keep_branch();
        let (is_called, mut leader) =
            (|row: Admitted<u32, T>| row.observations as usize >= min_periods, self.rows[self.size - 1]);
        for r in (0..self.size - 1).rev() {
            leader = if is_called(self.rows[r]) { self.rows[r] } else { leader };
        }
        let mut last = leader;
        (self.called, self.members) = (0, 0);
        for r in 0..self.size {
            let row = self.rows[r];
            let joins = is_called(row) & may_join(leader.span, last.span, row.span);
            last = if joins { row } else { last };
            self.rows[r] = last;
            self.called |= u32::from(is_called(row)) << r;
            self.members |= u32::from(joins) << r;
        }
    }

    /// Makes the rows that are not called for null, once the crew has run.
    ///
    /// # Safety
    /// As for `Results::put`, for each row.
    #[inline(always)]
    pub unsafe fn clear_uncalled<O: Output>(&self, results: Results<O>, first_slot: usize) {
        if self.called != (1 << self.size) - 1 {
            for r in 0..self.size {
                if self.called >> r & 1 == 0 {
                    // SAFETY: the caller's promise.
                    unsafe { results.put(first_slot + r, None) };
                }
            }
        }
    }
}
