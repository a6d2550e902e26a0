//! How a GPU thread's crew takes its rows through one loop. There are three walks:
//!
//! - `staggered`, for equal windows one row apart: all rows are given the same value at each step.
//! - `abreast`, for such windows when they are very short: each row loads its own values.
//! - `ragged`, for any other windows: like `staggered`, with tests of which rows want each value.
//!
//! A *taper* is the head or the tail of a walk, where only some of the rows want each value.

use core::convert::identity;

use super::row::Value;
use super::thread_crew::ThreadCrew;
use crate::entries::MAX_THREAD_ROWS;
use crate::hint::{keep_branch, keep_rolled};
use crate::tables::Plan;
use crate::team::{Block, Index};
use crate::udf::{Items, Udf};

/// The steps whose values are loaded together, ahead of their use.
const BURST: u32 = 4;

/// The rows of the tile that a walk covers. Its steps are numbered from 0, in the walk's own direction.
#[derive(Clone, Copy)]
struct Course {
    from: u32,
    to: u32,
    reversed: bool,
}

impl Course {
    #[inline(always)]
    fn position(self, step: u32) -> u32 {
        if self.reversed { self.to - 1 - step } else { self.from + step }
    }

    /// The steps that cover the rows `from..to`.
    #[inline(always)]
    fn steps(self, from: u32, to: u32) -> (u32, u32) {
        match self.reversed {
            true => (self.to - to, self.to - from),
            false => (from - self.from, to - self.from),
        }
    }
}

/// # Safety
/// Every unsafe method needs a crew that has started, over a loaded tile. `WALKING` is the pause of the loop in
/// question, and any steps that a method is given lie within the tile.
impl<
    'a,
    U: Udf,
    P: Plan<U::Params>,
    F: Future<Output = U::Output>,
    const FIXED: bool,
    const NULLS: bool,
    const REGULAR: bool,
> ThreadCrew<'a, U, P, F, FIXED, NULLS, REGULAR>
{
    const LAST: u32 = Self::SIZE as u32 - 1;
    const EVERY_ROW: u32 = (1 << Self::SIZE) - 1;

    /// Feeds every row that has entered this loop its values, in order.
    #[inline(always)]
    pub(super) unsafe fn walk<const WALKING: u32>(&mut self, block: impl Block, reversed: bool) {
        let (first, len) = (self.rows[0].from, self.rows[0].to - self.rows[0].from);
        let mut in_step = true;
        self.walking = 0;
        for r in 0..Self::SIZE {
            let row = &mut self.rows[r];
            self.walking |= u32::from(row.enter(WALKING)) << r;
            in_step &= (row.from == first + r as u32) & (row.to == first + len + r as u32);
        }
        // SAFETY: each walk feeds a row only the positions of its own loop.
        unsafe {
            if const { REGULAR } && block.agree(in_step & (self.walking == Self::EVERY_ROW)) {
                // Restating what was just tested lets the optimiser drop every check.
                self.walking = Self::EVERY_ROW;
                if len >= Self::LAST {
                    self.staggered::<WALKING>(Course { from: first, to: first + len + Self::LAST, reversed }, len);
                } else {
                    self.abreast::<WALKING>(first, len, reversed);
                }
                return;
            }
            self.ragged::<WALKING>(block, Course { from: 0, to: self.scene.tile.extent.len, reversed });
        }
    }

    /// Returns a loader for the `count` steps from `step`, whose validity is read at once. It may be asked only for
    /// those steps, counted from 0.
    #[inline(always)]
    unsafe fn values(
        &self,
        course: Course,
        step: u32,
        count: u32,
    ) -> impl Fn(&Self, u32) -> Value<u32, Items<U>> + use<'a, U, P, F, FIXED, NULLS, REGULAR> {
        // SAFETY: the steps lie within the tile, so the lowest of their positions does.
        let lowest = unsafe { course.position(if course.reversed { step + count - 1 } else { step }).bounded() };
        // SAFETY: the tile is loaded, and holds `lowest`.
        let valid = unsafe { self.scene.tile.observed_word(lowest) };
        move |crew, ahead| {
            let above = if course.reversed { count - 1 - ahead } else { ahead };
            // SAFETY: `ahead` is below `count`, so this is the position of one of the steps, which the tile holds.
            unsafe { crew.load(lowest + above, valid >> above & 1 != 0) }
        }
    }

    /// Takes the steps `step..end`, which every row's loop must cover. `first` gives the step at which a row's starts.
    #[inline(always)]
    unsafe fn steady<const WALKING: u32, const BURSTS: bool>(
        &mut self,
        course: Course,
        mut step: u32,
        end: u32,
        first: impl Fn(usize) -> u32,
    ) {
        // SAFETY: the steps lie within the tile, and within the loop of every row that is walking.
        unsafe {
            while const { BURSTS && !U::IS_BULKY } && step + BURST <= end && self.wants_more() {
                keep_rolled();
                let value = self.values(course, step, BURST);
                let values = [value(self, 0), value(self, 1), value(self, 2), value(self, 3)];
                for ahead in 0..BURST {
                    self.share(
                        values[ahead as usize],
                        #[inline(always)]
                        |crew, value, r| crew.offer::<WALKING>(r, value, step + ahead - first(r)),
                    );
                }
                step += BURST;
            }
            self.singly(
                course,
                step,
                end,
                #[inline(always)]
                |crew, value, r, step| crew.offer::<WALKING>(r, value, step - first(r)),
            );
        }
    }

    /// Takes the `LAST` steps from `step`. It calls `feed` for the rows that would want each step if their windows were
    /// equal and one row apart: one row more with each step at the head of a walk, and one fewer at its tail.
    #[inline(always)]
    unsafe fn taper(
        &mut self,
        course: Course,
        step: u32,
        is_head: bool,
        mut feed: impl FnMut(&mut Self, Value<u32, Items<U>>, usize, u32),
    ) {
        // SAFETY: the `LAST` steps from `step` lie within the tile, and only those are loaded.
        unsafe {
            let value = self.values(course, step, Self::LAST);
            for ahead in 0..Self::LAST {
                self.share(
                    value(self, ahead),
                    #[inline(always)]
                    |crew, value, r| {
                        if (Self::delay(course, r) <= ahead) == is_head {
                            feed(crew, value, r, step + ahead)
                        }
                    },
                );
            }
        }
    }

    /// The steps by which row `r` starts after the first row to start, if windows are equal and one row apart.
    #[inline(always)]
    fn delay(course: Course, r: usize) -> u32 {
        if course.reversed { Self::LAST - r as u32 } else { r as u32 }
    }

    /// Takes the steps `step..end` in a plain loop, which is the least code. It calls `feed` for every row.
    #[inline(always)]
    unsafe fn singly(
        &mut self,
        course: Course,
        mut step: u32,
        end: u32,
        mut feed: impl FnMut(&mut Self, Value<u32, Items<U>>, usize, u32),
    ) {
        let end = if self.wants_more() { end } else { step };
        while step < end {
            keep_rolled();
            // SAFETY: the steps `step..end` lie within the tile, which is loaded.
            unsafe {
                let value = self.load(course.position(step), self.scene.tile.is_observed(course.position(step)));
                self.share(
                    value,
                    #[inline(always)]
                    |crew, value, r| feed(crew, value, r, step),
                );
            }
            step += 1;
        }
    }

    /// For equal windows one row apart. Each row starts a step after the one before, so that all meet the same value:
    /// it is loaded once, and whatever depends on it alone is computed once. Every row's loop must cover the `len`
    /// steps from its `delay`, and `len` must be at least `LAST`.
    #[inline(always)]
    unsafe fn staggered<const WALKING: u32>(&mut self, course: Course, len: u32) {
        // SAFETY: each row gets the `len` steps from its delay, which are its window.
        unsafe {
            let feed = identity(
                #[inline(always)]
                |crew: &mut Self, value, r, step| crew.offer::<WALKING>(r, value, step - Self::delay(course, r)),
            );
            self.taper(course, 0, true, feed);
            self.steady::<WALKING, true>(course, Self::LAST, len, |r| Self::delay(course, r));
            self.taper(course, len, false, feed);
        }
    }

    /// For any windows; each value is still loaded once. Rows are tested only at the steps before the last loop starts
    /// and after the first one ends. The course is the whole tile.
    #[inline(always)]
    unsafe fn ragged<const WALKING: u32>(&mut self, block: impl Block, course: Course) {
        let (mut firsts, mut ends) = ([0; MAX_THREAD_ROWS], [0; MAX_THREAD_ROWS]);
        let (mut first_start, mut last_start, mut first_end, mut last_end) = (u32::MAX, 0, u32::MAX, 0);
        for r in 0..Self::SIZE {
            (firsts[r], ends[r]) = course.steps(self.rows[r].from, self.rows[r].to);
            (first_start, last_start) = (first_start.min(firsts[r]), last_start.max(firsts[r]));
            (first_end, last_end) = (first_end.min(ends[r]), last_end.max(ends[r]));
        }
        // Edges mostly move by at most one row from each window to the next. A taper then serves, with half the tests
        // of `singly`.
        let (mut head_tapers, mut tail_tapers) = (last_start >= Self::LAST, first_end + Self::LAST <= course.to);
        for r in 0..Self::SIZE {
            head_tapers &= last_start + Self::delay(course, r) <= firsts[r] + Self::LAST;
            tail_tapers &= ends[r] <= first_end + Self::delay(course, r);
        }
        let overlap = last_start <= first_end;
        // SAFETY: a row is fed only the steps of its own range.
        unsafe {
            let head = identity(
                #[inline(always)]
                |crew: &mut Self, value, r: usize, step: u32| {
                    if firsts[r] <= step {
                        crew.give::<WALKING>(r, value, step - firsts[r])
                    }
                },
            );
            let tail = identity(
                #[inline(always)]
                |crew: &mut Self, value, r: usize, step: u32| {
                    if step < ends[r] {
                        crew.give::<WALKING>(r, value, step - firsts[r])
                    }
                },
            );
            if const { !FIXED } && block.agree(head_tapers & overlap) {
                self.taper(course, last_start - Self::LAST, true, head);
            } else {
                self.singly(course, first_start, last_start.min(first_end), head);
            }
            // Equal windows seldom come here unless a null has ended a row early, so only then are bursts worth compiling.
            if const { REGULAR && !NULLS } {
                self.steady::<WALKING, false>(course, last_start, first_end, |r| firsts[r]);
            } else {
                self.steady::<WALKING, true>(course, last_start, first_end, |r| firsts[r]);
            }
            if const { !FIXED } && block.agree(tail_tapers & overlap) {
                self.taper(course, first_end, false, tail);
            } else {
                self.singly(
                    course,
                    first_end,
                    last_end,
                    #[inline(always)]
                    |crew, value, r, step| {
                        if (firsts[r] <= step) & (step < ends[r]) {
                            crew.give::<WALKING>(r, value, step - firsts[r])
                        }
                    },
                );
            }
        }
    }

    /// `offer`, for use behind a test of whether the row wants the value. It keeps that test a branch.
    #[inline(always)]
    unsafe fn give<const WALKING: u32>(&mut self, r: usize, value: Value<u32, Items<U>>, index: u32) {
        if value.observed {
            keep_branch();
        }
        // SAFETY: the value is from the tile, and row `r`'s loop covers its position.
        unsafe { self.offer::<WALKING>(r, value, index) }
    }

    /// For equal windows one row apart that are too short to stagger: each row loads its own values. Row `r`'s loop
    /// must cover the `len` rows from `from + r`.
    #[inline(always)]
    unsafe fn abreast<const WALKING: u32>(&mut self, from: u32, len: u32, reversed: bool) {
        for index in 0..len {
            keep_rolled();
            let first = Course { from, to: from + len, reversed }.position(index);
            // SAFETY: each position is in its row's loop.
            unsafe {
                let value = self.values(Course { from: first, to: 0, reversed: false }, 0, Self::SIZE as u32);
                for r in 0..Self::SIZE {
                    self.branch(
                        value(self, r as u32),
                        #[inline(always)]
                        |crew, value| crew.offer::<WALKING>(r, value, index),
                    );
                }
            }
        }
    }
}
