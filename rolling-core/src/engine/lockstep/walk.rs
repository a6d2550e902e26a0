//! The driver for a GPU thread: a few consecutive rows, and three ways to walk their windows.
//!
//! Loops over the rows have constant bounds, and the device build unrolls them all.

use core::mem::MaybeUninit;

use super::row::{Row, Scene, Value};
use super::{DONE, entered};
use crate::engine::bitmap::low_bits;
use crate::for_each_loop;
use crate::engine::frame::Span;
use crate::engine::hint::{keep_branch, keep_rolled};
use crate::engine::team::Block;
use crate::engine::udf::{MAX_ROWS, Udf};

/// Computes `U::ROWS` rows, into the slots from `first_slot`. Unless `may_scatter`, their windows overlap or are short.
///
/// # Safety
/// As for `Scene::run_alone`, for each row.
#[inline(always)]
pub(crate) unsafe fn run_together<U: Udf, T: Copy, F: Future<Output = U::Output>>(
    block: impl Block,
    scene: &Scene<U, u32>,
    begin: impl Fn() -> F,
    row: impl Fn(usize) -> (Span<u32>, T),
    first_slot: usize,
    may_scatter: bool,
) {
    let mut futures = [const { MaybeUninit::<F>::uninit() }; MAX_ROWS];
    let (span, totals) = row(0);
    let mut rows = [Row::new(span, totals, 0); MAX_ROWS];
    let mut crew = Crew { scene, rows: &mut rows, futures: futures.as_mut_ptr().cast::<F>() };
    // SAFETY: the caller's promise; each row is resumed only where it is, and the futures stay put.
    unsafe {
        for r in 0..U::ROWS {
            let (span, totals) = row(r);
            crew.rows[r] = Row::new(span, totals, first_slot + r);
            crew.rows[r].start(scene, crew.futures.add(r), &begin);
        }
        loop {
            for_each_loop!(U, |WALKING, LEFT, reversed| {
                crew.walk::<WALKING>(block, reversed, may_scatter);
                for r in 0..U::ROWS {
                    crew.rows[r].leave::<WALKING, LEFT, U, F>(scene, crew.futures.add(r));
                }
            });
            if crew.count(DONE) == U::ROWS {
                break;
            }
            assert!(U::REPEATS, "the loops ran out of order");
        }
    }
}

struct Crew<'a, U: Udf, T, F> {
    scene: &'a Scene<'a, U, u32>,
    rows: &'a mut [Row<u32, T>; MAX_ROWS],
    futures: *mut F,
}

impl<U: Udf, T: Copy, F: Future<Output = U::Output>> Crew<'_, U, T, F> {
    const LAST: u32 = U::ROWS as u32 - 1;

    #[inline(always)]
    fn count(&self, at: u32) -> usize {
        let mut count = 0;
        for r in 0..U::ROWS {
            count += usize::from(self.rows[r].at == at);
        }
        count
    }

    /// Feeds every row that has entered this loop its values, in order.
    #[inline(always)]
    unsafe fn walk<const WALKING: u32>(&mut self, block: impl Block, reversed: bool, may_scatter: bool) {
        let (first, len) = (self.rows[0].from, self.rows[0].to - self.rows[0].from);
        let mut in_step = true;
        for r in 0..U::ROWS {
            let row = &mut self.rows[r];
            if row.at == entered(WALKING) {
                row.at = WALKING;
            }
            in_step &= (row.at == WALKING) & (row.from == first + r as u32) & (row.to == first + len + r as u32);
        }
        let tile = self.scene.tile;
        // SAFETY: every loop covers a part of its row's window.
        unsafe {
            if block.agree(in_step & ((len >= Self::LAST) | !tile.has_nulls())) {
                for r in 0..U::ROWS {
                    // Restating what was just tested lets the optimiser drop every check from a loop without exits.
                    (self.rows[r].at, self.rows[r].from) = (WALKING, first + r as u32);
                    self.rows[r].to = first + len + r as u32;
                }
                let reach = len + Self::LAST;
                if !tile.has_nulls() && len < Self::LAST {
                    self.abreast::<WALKING>(len, true, reversed);
                } else if !tile.has_nulls() || block.agree(tile.observations(first, first + reach) == reach) {
                    self.staggered::<WALKING, false>(first, len, reversed);
                } else {
                    self.staggered::<WALKING, true>(first, len, reversed);
                }
                return;
            }
            let (mut from, mut to, mut longest, mut total) = (u32::MAX, 0, 0, 0);
            for r in 0..U::ROWS {
                let row = &self.rows[r];
                if (row.at == WALKING) & (row.from < row.to) {
                    (from, to) = (from.min(row.from), to.max(row.to));
                    (longest, total) = (longest.max(row.to - row.from), total + row.to - row.from);
                }
            }
            if may_scatter && !block.agree(to.saturating_sub(from) <= total.min(2 * longest) + 2 * Self::LAST) {
                self.abreast::<WALKING>(longest, false, reversed);
            } else {
                self.ragged::<WALKING>(from, to, reversed);
            }
        }
    }

    /// For equal windows one row apart. Each row starts a step after the one before, so that all meet the same value:
    /// it is loaded once, and whatever depends on it alone is computed once.
    #[inline(always)]
    unsafe fn staggered<const WALKING: u32, const NULLS: bool>(&mut self, first: u32, len: u32, reversed: bool) {
        let (tile, last) = (self.scene.tile, first + len + Self::LAST - 1);
        // The validity of the `count` steps from `step`, in the order that they are taken.
        let validity = |step: u32, count: u32| match (NULLS, reversed) {
            (false, _) => u32::MAX,
            // SAFETY: those steps are in the tile.
            (true, false) => unsafe { tile.observed_word(first + step) },
            // SAFETY: likewise.
            (true, true) => unsafe { tile.observed_word(last + 1 - step - count) }.reverse_bits() >> (32 - count),
        };
        let position = |step: u32| if reversed { last - step } else { first + step };
        let order = |r: usize| if reversed { Self::LAST - r as u32 } else { r as u32 };
        // SAFETY: row `r` gets the steps from `order(r)` to `order(r) + len`, which are its window.
        unsafe {
            let valid = validity(0, Self::LAST);
            for step in 0..Self::LAST {
                let index = |r| (order(r) <= step).then(|| step - order(r));
                self.share::<WALKING>(position(step), valid >> step & 1 != 0, None, index);
            }
            let mut step = Self::LAST;
            while step < len && self.count(WALKING) > 0 {
                // Stop for the next word of validity, and to see whether every row has left.
                let stop = len.min(step + if NULLS { 32 } else { 64 });
                let mut valid = validity(step, (stop - step).min(32));
                while step < stop {
                    self.share::<WALKING>(position(step), !NULLS || valid & 1 != 0, None, |r| Some(step - order(r)));
                    valid >>= 1;
                    step += 1;
                }
            }
            let valid = validity(len, Self::LAST);
            for past in 0..Self::LAST {
                let index = |r| (order(r) > past).then(|| len + past - order(r));
                self.share::<WALKING>(position(len + past), valid >> past & 1 != 0, None, index);
            }
        }
    }

    /// For any windows that overlap. Every value of `from..to` is loaded once, and each row has a mask of its own.
    #[inline(always)]
    unsafe fn ragged<const WALKING: u32>(&mut self, mut from: u32, mut to: u32, reversed: bool) {
        while from < to && self.count(WALKING) > 0 {
            let count = (to - from).min(32);
            let base = if reversed { to - count } else { from };
            let (mut masks, mut ends) = ([0; MAX_ROWS], [0; MAX_ROWS]);
            for r in 0..U::ROWS {
                let row = &self.rows[r];
                let below = |position: u32| low_bits((position as i32 - base as i32).max(0) as u32);
                masks[r] = if row.at == WALKING { below(row.to) & !below(row.from) } else { 0 };
                ends[r] = if reversed { row.to.wrapping_sub(1) } else { row.from };
            }
            // SAFETY: a row is fed only where its mask is set, which is inside its window.
            unsafe {
                let valid = self.scene.tile.observed_word(base);
                let mut bit: u32 = if reversed { 1 << (count - 1) } else { 1 };
                for step in 0..count {
                    let position = if reversed { base + count - 1 - step } else { base + step };
                    let index = |r: usize| if reversed { ends[r].wrapping_sub(position) } else { position.wrapping_sub(ends[r]) };
                    let observed = !self.scene.tile.has_nulls() || valid & bit != 0;
                    self.share::<WALKING>(position, observed, Some((&mut masks, bit)), |r| Some(index(r)));
                    bit = if reversed { bit >> 1 } else { bit << 1 };
                }
            }
            if reversed { to -= count } else { from += count }
        }
    }

    /// For windows with little in common: each row loads its own values.
    #[inline(always)]
    unsafe fn abreast<const WALKING: u32>(&mut self, longest: u32, all_equal: bool, reversed: bool) {
        let tile = self.scene.tile;
        for index in 0..longest {
            keep_rolled();
            for r in 0..U::ROWS {
                let row = &mut self.rows[r];
                if row.at == WALKING && (all_equal || index < row.to - row.from) {
                    let position = if reversed { row.to - 1 - index } else { row.from + index };
                    // SAFETY: the position is in the row's window.
                    unsafe {
                        let observed = tile.is_observed(position);
                        let value = Value { position, observed, items: tile.items(position, observed) };
                        row.feed::<WALKING, U, F>(self.scene, self.futures.add(r), value, index);
                    }
                }
            }
        }
    }

    /// Feeds one value to each walking row for which `index` gives the number of that step. With `masks`, a row is
    /// fed only if it has the given bit, and a row that is not walking has no bits.
    #[inline(always)]
    unsafe fn share<const WALKING: u32>(
        &mut self,
        position: u32,
        observed: bool,
        masks: Option<(&mut [u32; MAX_ROWS], u32)>,
        index: impl Fn(usize) -> Option<u32>,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            // One branch for all the rows, with the flag a constant in each arm.
            if observed {
                self.feed::<WALKING>(position, true, masks, index);
            } else {
                self.feed::<WALKING>(position, false, masks, index);
            }
        }
    }

    #[inline(always)]
    unsafe fn feed<const WALKING: u32>(
        &mut self,
        position: u32,
        observed: bool,
        mut masks: Option<(&mut [u32; MAX_ROWS], u32)>,
        index: impl Fn(usize) -> Option<u32>,
    ) {
        // SAFETY: the caller's promise.
        let value = Value { position, observed, items: unsafe { self.scene.tile.items(position, observed) } };
        for r in 0..U::ROWS {
            let Some(index) = index(r) else { continue };
            let row = &mut self.rows[r];
            if masks.as_ref().map_or(row.at == WALKING, |(masks, bit)| masks[r] & bit != 0) {
                if masks.is_some() && observed {
                    keep_branch();
                }
                // SAFETY: the row is walking, and the caller vouches for the position.
                let walking = unsafe { row.feed::<WALKING, U, F>(self.scene, self.futures.add(r), value, index) };
                if let (false, Some((masks, _))) = (walking, &mut masks) {
                    masks[r] = 0;
                }
            }
        }
    }
}
