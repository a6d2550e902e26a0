//! The driver for a GPU thread: a crew of consecutive rows, and three ways to walk their windows.
//!
//! Loops over the rows have constant bounds, and the device build unrolls them all.

use core::mem::MaybeUninit;

use super::DONE;
use super::row::{Admitted, Row, Scene, Value};
use crate::engine::hint::{keep_branch, keep_rolled, opaque, small};
use crate::engine::team::Block;
use crate::engine::udf::{Items, MAX_ROWS, Udf};
use crate::for_each_loop;

/// The steps whose values are loaded together, ahead of their use.
const BURST: u32 = 4;

/// The rows that run together, out of a thread's `rows`. More of them share more of each load and of each value's own
/// work, but their locals must fit in registers, and the code grows with the square of their number.
pub(crate) const fn crew_size<F>(rows: usize) -> usize {
    if rows == MAX_ROWS && size_of::<F>() > 24 { MAX_ROWS / 3 } else { rows }
}

/// Computes a crew's rows, into the slots from `first_slot`. With `FIXED`, their windows are equal and one row apart.
///
/// # Safety
/// As for `Scene::run_alone`, for each row.
#[inline(always)]
pub(crate) unsafe fn run_together<
    U: Udf,
    T: Copy,
    F: Future<Output = U::Output>,
    const FIXED: bool,
    const NULLS: bool,
>(
    block: impl Block,
    scene: &Scene<U, u32>,
    begin: impl Fn() -> F,
    row: impl Fn(usize) -> Admitted<u32, T>,
    first_slot: usize,
) {
    let mut futures = [const { MaybeUninit::<F>::uninit() }; MAX_ROWS];
    let mut rows = core::array::from_fn(|_| Row::new(row(0)));
    let mut crew =
        Crew::<U, T, F, FIXED, NULLS> { scene, rows: &mut rows, futures: futures.as_mut_ptr().cast(), walking: 0 };
    let size = Crew::<U, T, F, FIXED, NULLS>::SIZE;
    // SAFETY: the caller's promise; each row is resumed only where it is, and the futures stay put.
    unsafe {
        for r in 0..size {
            crew.rows[r] = Row::new(row(r));
            crew.rows[r].start(scene, crew.futures.add(r), &begin);
        }
        loop {
            for_each_loop!(U, |WALKING, LEFT, reversed| {
                crew.walk::<WALKING>(block, reversed);
                for r in 0..size {
                    crew.rows[r].leave::<WALKING, LEFT, U, F>(scene, crew.futures.add(r));
                }
            });
            if crew.all(DONE) {
                break;
            }
            assert!(U::REPEATS, "the loops ran out of order");
        }
        for r in 0..size {
            scene.results.put(first_slot + r, crew.rows[r].take_result());
        }
    }
}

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
            true => (self.to.wrapping_sub(to), self.to.wrapping_sub(from)),
            false => (from.wrapping_sub(self.from), to.wrapping_sub(self.from)),
        }
    }
}

struct Crew<'a, U: Udf, T, F, const FIXED: bool, const NULLS: bool> {
    scene: &'a Scene<'a, U, u32>,
    rows: &'a mut [Row<u32, T, U::Output>; MAX_ROWS],
    futures: *mut F,
    /// A bit for each row that is in the loop being walked. It is a constant in a loop without exits.
    walking: u32,
}

/// A row may be fed only the positions of the loop that it is walking, which are all in the tile.
impl<U: Udf, T: Copy, F: Future<Output = U::Output>, const FIXED: bool, const NULLS: bool>
    Crew<'_, U, T, F, FIXED, NULLS>
{
    const SIZE: usize = crew_size::<F>(if FIXED { U::FIXED_ROWS[NULLS as usize] } else { U::ROWS });
    const LAST: u32 = Self::SIZE as u32 - 1;
    const EVERY_ROW: u32 = (1 << Self::SIZE) - 1;

    #[inline(always)]
    fn all(&self, at: u32) -> bool {
        let mut all = true;
        for r in 0..Self::SIZE {
            all &= self.rows[r].at == at;
        }
        all
    }

    #[inline(always)]
    fn wants_more(&self) -> bool {
        let mut coasting = U::MAY_COAST;
        for r in 0..Self::SIZE {
            coasting &= self.rows[r].coasting;
        }
        (self.walking != 0) & !coasting
    }

    /// Feeds every row that has entered this loop its values, in order.
    #[inline(always)]
    unsafe fn walk<const WALKING: u32>(&mut self, block: impl Block, reversed: bool) {
        let (first, len) = (self.rows[0].from, self.rows[0].to - self.rows[0].from);
        let mut in_step = true;
        self.walking = 0;
        for r in 0..Self::SIZE {
            let row = &mut self.rows[r];
            self.walking |= u32::from(row.enter(WALKING)) << r;
            in_step &= (row.from == first + r as u32) & (row.to == first + len + r as u32);
        }
        // SAFETY: see above.
        unsafe {
            if const { FIXED }
                && block.agree(in_step & (self.walking == Self::EVERY_ROW) & (len >= Self::LAST || !NULLS))
            {
                // Restating what was just tested lets the optimiser drop every check.
                self.walking = Self::EVERY_ROW;
                if NULLS || len >= Self::LAST {
                    self.staggered::<WALKING>(Course { from: first, to: first + len + Self::LAST, reversed }, len);
                } else {
                    self.abreast::<WALKING>(len, reversed, |_, r| (first + r as u32, len));
                }
                return;
            }
            let (mut from, mut to, mut longest) = (u32::MAX, 0, 0);
            for r in 0..Self::SIZE {
                let row = &self.rows[r];
                (from, to, longest) = (from.min(row.from), to.max(row.to), longest.max(row.to - row.from));
            }
            if const { !FIXED } && !block.agree(to - from <= 3 * (longest + Self::LAST)) {
                self.abreast::<WALKING>(longest, reversed, |row, _| (row.from, row.to - row.from));
            } else {
                self.ragged::<WALKING>(block, Course { from: small(from), to: small(to), reversed });
            }
        }
    }

    /// Which of the `count` steps from `step` are observed, from the lowest bit up.
    #[inline(always)]
    unsafe fn validity(&self, course: Course, step: u32, count: u32) -> u32 {
        // SAFETY: the caller keeps the steps within the course.
        unsafe {
            match course.reversed {
                _ if !NULLS => u32::MAX,
                false => self.scene.tile.observed_word(course.from + step),
                true => self.scene.tile.observed_word(course.to - step - count).reverse_bits() >> (32 - count),
            }
        }
    }

    /// For equal windows one row apart. Each row starts a step after the one before, so that all meet the same value:
    /// it is loaded once, and whatever depends on it alone is computed once.
    #[inline(always)]
    unsafe fn staggered<const WALKING: u32>(&mut self, course: Course, len: u32) {
        let delay = |r: usize| if course.reversed { Self::LAST - r as u32 } else { r as u32 };
        // SAFETY: row `r` gets the `len` steps from `delay(r)`, which are its window.
        unsafe {
            let valid = self.validity(course, 0, Self::LAST);
            for step in 0..Self::LAST {
                let value = self.load(course.position(step), valid >> step & 1 != 0);
                self.share(
                    value,
                    #[inline(always)]
                    |crew, value, r| _ = (delay(r) <= step).then(|| crew.offer::<WALKING>(r, value, step - delay(r))),
                );
            }
            self.steady::<WALKING>(course, Self::LAST, len, delay);
            let valid = self.validity(course, len, Self::LAST);
            for past in 0..Self::LAST {
                let value = self.load(course.position(len + past), valid >> past & 1 != 0);
                self.share(
                    value,
                    #[inline(always)]
                    |crew, value, r| {
                        _ = (delay(r) > past).then(|| crew.offer::<WALKING>(r, value, len + past - delay(r)))
                    },
                );
            }
        }
    }

    /// Takes the steps `step..end`, which are in the loop of every row that is walking.
    #[inline(always)]
    unsafe fn steady<const WALKING: u32>(
        &mut self,
        course: Course,
        mut step: u32,
        end: u32,
        delay: impl Fn(usize) -> u32,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            while step + BURST <= end && self.wants_more() {
                keep_rolled();
                let valid = self.validity(course, step, BURST);
                let load = |ahead: u32| self.load(course.position(small(step) + ahead), valid >> ahead & 1 != 0);
                let values = [load(0), load(1), load(2), load(3)];
                for ahead in 0..BURST {
                    self.share(
                        values[ahead as usize],
                        #[inline(always)]
                        |crew, value, r| crew.offer::<WALKING>(r, value, step + ahead - delay(r)),
                    );
                }
                step += BURST;
            }
            let end = if self.wants_more() { end } else { step };
            self.singly(
                course,
                step,
                end,
                #[inline(always)]
                |crew, value, r, step| crew.offer::<WALKING>(r, value, step - delay(r)),
            );
        }
    }

    /// Takes the steps `step..end` in the least code.
    #[inline(always)]
    unsafe fn singly(
        &mut self,
        course: Course,
        mut step: u32,
        end: u32,
        mut feed: impl FnMut(&mut Self, Value<u32, Items<U>>, usize, u32),
    ) {
        while step < end {
            keep_rolled();
            // SAFETY: the caller keeps the steps within the course.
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

    /// For any windows that overlap; each value is still loaded once. Up to the first end of a window, and from the
    /// last start before that, the same rows take every step. Only outside that stretch is each step tested.
    #[inline(always)]
    unsafe fn ragged<const WALKING: u32>(&mut self, block: impl Block, course: Course) {
        let (mut firsts, mut lens, end) = ([0; MAX_ROWS], [0; MAX_ROWS], course.to - course.from);
        let mut common = (0, end);
        for r in 0..Self::SIZE {
            let steps = course.steps(self.rows[r].from, self.rows[r].to);
            (firsts[r], lens[r]) = (steps.0, if self.walking >> r & 1 != 0 { steps.1 - steps.0 } else { 0 });
            common.1 = common.1.min(steps.1);
        }
        for r in 0..Self::SIZE {
            // Fixed windows mostly overlap, so their stretch is for every row or for none.
            common.0 = common.0.max(if FIXED || firsts[r] <= common.1 { firsts[r] } else { 0 });
        }
        common.0 = common.0.min(common.1);
        let leader = if course.reversed { Self::SIZE - 1 } else { 0 };
        let mut part = (0, common.0);
        // SAFETY: a row is fed only the steps of its own range, and has none once it stops walking.
        unsafe {
            // A loop, so that both tested parts are one piece of code.
            for is_head in (0..opaque(2)).map(|index| index == 0) {
                keep_rolled();
                self.singly(
                    course,
                    part.0,
                    part.1,
                    #[inline(always)]
                    |crew, value, r, step| {
                        let index = step.wrapping_sub(firsts[r]);
                        if index < lens[r] && !crew.give::<WALKING>(r, value, index) {
                            lens[r] = 0;
                        }
                    },
                );
                if !is_head {
                    break;
                }
                part = (common.1, end);
                if const { FIXED } {
                    self.steady::<WALKING>(course, common.0, common.1, |r| firsts[r]);
                    (0..Self::SIZE).for_each(|r| lens[r] *= self.walking >> r & 1);
                    continue;
                }
                let mut takers = 0;
                (0..Self::SIZE).for_each(|r| takers |= u32::from((lens[r] > 0) & (firsts[r] <= common.0)) << r);
                let mut take = |crew: &mut Self, value, r: usize, step: u32, takers: &mut u32| {
                    if *takers >> r & 1 != 0 && !crew.give::<WALKING>(r, value, step - firsts[r]) {
                        (*takers, lens[r]) = (*takers & !(1 << r), 0);
                    }
                };
                // The others can reuse what a row that is never skipped has computed from the value.
                if block.agree(takers >> leader & 1 != 0) {
                    takers |= 1 << leader;
                    self.singly(
                        course,
                        common.0,
                        common.1,
                        #[inline(always)]
                        |crew, value, r, step| take(crew, value, r, step, &mut takers),
                    );
                } else {
                    self.singly(
                        course,
                        common.0,
                        common.1,
                        #[inline(always)]
                        |crew, value, r, step| take(crew, value, r, step, &mut takers),
                    );
                }
            }
        }
    }

    /// For windows with little in common: each row loads its own values. `range` gives a loop's start and length.
    #[inline(always)]
    unsafe fn abreast<const WALKING: u32>(
        &mut self,
        longest: u32,
        reversed: bool,
        range: impl Fn(&Row<u32, T, U::Output>, usize) -> (u32, u32),
    ) {
        let tile = self.scene.tile;
        for index in 0..longest {
            keep_rolled();
            for r in 0..Self::SIZE {
                let (from, len) = range(&self.rows[r], r);
                if FIXED || index < len {
                    let position = Course { from, to: from + len, reversed }.position(small(index));
                    // SAFETY: the position is in the row's loop.
                    unsafe {
                        let observed = tile.is_observed(position);
                        let value = Value { position, observed, items: tile.items(position, observed) };
                        self.offer::<WALKING>(r, value, index);
                    }
                }
            }
        }
    }

    /// Loads a position's values as if they were valid, so that the load need not wait for the branch on that.
    #[inline(always)]
    unsafe fn load(&self, position: u32, observed: bool) -> Value<u32, Items<U>> {
        // SAFETY: the caller keeps the position in the tile.
        Value { position, observed, items: unsafe { self.scene.tile.early_items(position) } }
    }

    /// Calls `feed` with the value for each row. There is one branch on validity, with the flag a constant in each arm.
    #[inline(always)]
    unsafe fn share(
        &mut self,
        value: Value<u32, Items<U>>,
        mut feed: impl FnMut(&mut Self, Value<u32, Items<U>>, usize),
    ) {
        if const { !NULLS } || value.observed {
            if NULLS {
                keep_branch();
            }
            for r in 0..Self::SIZE {
                feed(self, Value { observed: true, ..value }, r);
            }
        } else {
            // SAFETY: the caller keeps the position in the tile.
            let items = unsafe { self.scene.tile.items(value.position, false) };
            for r in 0..Self::SIZE {
                feed(self, Value { observed: false, items, ..value }, r);
            }
        }
    }

    /// Feeds a row that is walking, and tells whether it still is.
    #[inline(always)]
    unsafe fn feed<const WALKING: u32>(&mut self, r: usize, value: Value<u32, Items<U>>, index: u32) -> bool {
        // SAFETY: the caller keeps the position in the row's loop.
        let walking = unsafe {
            if const { U::MAY_COAST } {
                self.rows[r].feed_or_coast::<WALKING, U, F>(self.scene, self.futures.add(r), value, index)
            } else {
                self.rows[r].feed::<WALKING, U, F>(self.scene, self.futures.add(r), value, index)
            }
        };
        if !walking {
            self.walking &= !(1 << r);
        }
        walking
    }

    /// The same, for a row that the caller has chosen by a test.
    #[inline(always)]
    unsafe fn give<const WALKING: u32>(&mut self, r: usize, value: Value<u32, Items<U>>, index: u32) -> bool {
        if value.observed {
            keep_branch();
        }
        // SAFETY: the caller's promise.
        unsafe { self.feed::<WALKING>(r, value, index) }
    }

    /// Feeds a row if it is walking.
    #[inline(always)]
    unsafe fn offer<const WALKING: u32>(&mut self, r: usize, value: Value<u32, Items<U>>, index: u32) {
        if self.walking >> r & 1 != 0 {
            // SAFETY: the caller's promise.
            unsafe { self.feed::<WALKING>(r, value, index) };
        }
    }
}
