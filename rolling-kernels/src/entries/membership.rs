//! Chooses which of a thread's consecutive rows run together as a crew. A row is a *member* if it has enough
//! observations for the function to be called, and its window is close enough to the others'.

use super::MAX_THREAD_ROWS;
use crate::frame::Span;
use crate::hint::keep_branch;
use crate::lockstep::Admitted;
use crate::results::Results;
use rolling_core::Output;

/// A row that is left out has its place filled by a copy of a member, whose result there is overwritten later. Every
/// place then runs the function, so the optimiser knows which pause each is at, and no step needs a test.
pub(super) struct Membership<T> {
    size: usize,
    pub rows: [Admitted<u32, T>; MAX_THREAD_ROWS],
    /// A bit for each row that has enough observations.
    pub called: u32,
    /// A bit for each of those that is in the crew.
    pub members: u32,
}

/// `may_join` decides whether a row can be a member. It is given the windows of the first row with enough observations,
/// of the latest member, and of the row in question.
impl<T: Copy> Membership<T> {
    /// A crew in which all `size` rows are members.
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

    /// Decides which rows are members, and fills the places of the others.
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

    /// Stores null for the rows with too few observations. Call it after the crew has run.
    ///
    /// # Safety
    /// The `size` slots from `first_slot` are in `results`, and are this thread's alone.
    #[inline(always)]
    pub unsafe fn clear_uncalled<O: Output>(&self, results: Results<O>, first_slot: usize) {
        if self.called != (1 << self.size) - 1 {
            for r in 0..self.size {
                if self.called >> r & 1 == 0 {
                    // SAFETY: `r` is below `size`, so the slot exists and is this thread's.
                    unsafe { results.put(first_slot + r, None) };
                }
            }
        }
    }
}
