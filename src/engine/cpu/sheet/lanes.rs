//! The part of a sheet's work that is compiled for each function. Summaries are stored transposed, word by word, so the
//! optimiser sees plain loops over the lanes and vectorises them, whatever the reduction.

use std::convert::identity;
use std::hint::black_box;
use std::mem::MaybeUninit;

use rolling_kernels::{Admitted, Folds, Plan, Results, Scene, Span, State, Tables, Tile, Udf, for_vectors, vectors};

use super::{Cut, Sheet, step_bytes};
use crate::Output;

pub const LANES: usize = 32;

/// A summary is given the care of a full `combine` each time that it has grown by this many rows.
const CARE_PERIOD: usize = 256;

/// The summaries of the newer rows take turns in this many places.
const RING: usize = 8;

/// The steps between two calls of `Sheet::look_ahead`.
const AHEAD_PERIOD: usize = 64 / LANES;

#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct Words<S>(S);

/// A state for each lane. Word `i` of all of them lies together.
#[repr(C, align(64))]
pub struct Lanes<S>(MaybeUninit<[Words<S>; LANES]>);

/// # Safety
/// For both methods, `lane` is below `LANES`.
impl<S: Copy> Lanes<S> {
    const WORDS: usize = size_of::<Words<S>>() / 8;

    #[inline(always)]
    unsafe fn set(this: *mut Self, lane: usize, state: S) {
        let state = Words(state);
        let (from, to) = ((&raw const state).cast::<MaybeUninit<u64>>(), this.cast::<MaybeUninit<u64>>());
        for word in 0..Self::WORDS {
            // SAFETY: a state has `WORDS` words, and there is room for as many of each lane's.
            unsafe { *to.add(word * LANES + lane) = *from.add(word) };
        }
    }

    /// The lane must have been set.
    #[inline(always)]
    unsafe fn get(this: *const Self, lane: usize) -> S {
        let mut state = MaybeUninit::<Words<S>>::uninit();
        let (from, to) = (this.cast::<MaybeUninit<u64>>(), state.as_mut_ptr().cast::<MaybeUninit<u64>>());
        // SAFETY: these are the words that `set` took from a state.
        unsafe {
            for word in 0..Self::WORDS {
                *to.add(word) = *from.add(word * LANES + lane);
            }
            state.assume_init().0
        }
    }
}

/// A summary for each lane, with its `Tally`.
type Line<U, P, T> = Lanes<(State<<U as Udf>::Params, P>, T)>;

/// Fills the sheet's results.
///
/// # Safety
/// The tile is `U`'s, is loaded and holds the sheet's windows, and the tables are built over the sheet's rows. `older`
/// has room for a piece's rows and one more, and `begin` makes the lowered future. The processor has narrow vectors.
#[inline(always)]
pub unsafe fn compute<U: Udf, P: Plan<U::Params>, F: Future<Output = U::Output>>(
    tile: &Tile<U::Params, usize>,
    sheet: &Sheet,
    (tables, plan): (&Tables<U::Params, P>, P),
    older: *mut Line<U, P, usize>,
    begin: impl Fn() -> F + Copy,
) {
    let bytes = sheet.cut.outputs.len() / LANES * const { step_bytes(&U::Output::COLUMNS) };
    // SAFETY: the sheet has room for the results of every step, and the rest is as this function requires.
    unsafe {
        let results = std::slice::from_raw_parts_mut(sheet.results.cast(), bytes);
        if tile.may_have_nulls() {
            let older = std::slice::from_raw_parts_mut(older.cast(), sheet.cut.piece + 1);
            with_narrow::<U, P, F, usize>(tile, sheet, (tables, plan), older, results, begin);
        } else {
            let older = std::slice::from_raw_parts_mut(older.cast(), sheet.cut.piece + 1);
            if cfg!(target_arch = "x86_64") && vectors::has_wide() {
                return with_wide::<U, P, F, ()>(tile, sheet, (tables, plan), older, results, begin);
            }
            with_narrow::<U, P, F, ()>(tile, sheet, (tables, plan), older, results, begin);
        }
    }
}

/// How a summary counts its observations: in a `usize`, or not at all in a tile without nulls.
trait Tally: Copy + Default {
    const HAS_NULLS: bool;

    fn and(self, observed: bool) -> Self;

    /// The observations in a window of `rows` rows that is made of these two parts.
    fn total(self, other: Self, rows: usize) -> usize;
}

impl Tally for usize {
    const HAS_NULLS: bool = true;

    #[inline(always)]
    fn and(self, observed: bool) -> Self {
        self.wrapping_add(observed.into())
    }

    #[inline(always)]
    fn total(self, other: Self, _: usize) -> usize {
        self.wrapping_add(other)
    }
}

impl Tally for () {
    const HAS_NULLS: bool = false;

    #[inline(always)]
    fn and(self, _: bool) {}

    #[inline(always)]
    fn total(self, (): (), rows: usize) -> usize {
        rows
    }
}

macro_rules! variants {
    ($($vectors:ident: $name:ident),*) => {$(for_vectors! { $vectors:
        /// Each thing that the loops write is a parameter of its own, so that the optimiser knows that it aliases nothing.
        ///
        /// # Safety
        /// As for `scan_pieces`, and the processor has these vectors.
        #[inline(never)]
        unsafe fn $name<U: Udf, P: Plan<U::Params>, F: Future<Output = U::Output>, T: Tally>(
            tile: &Tile<U::Params, usize>,
            sheet: &Sheet,
            (tables, plan): (&Tables<U::Params, P>, P),
            older: &mut [Line<U, P, T>],
            results: &mut [MaybeUninit<u8>],
            begin: impl Fn() -> F + Copy,
        ) {
            // SAFETY: the terms are the same.
            unsafe { scan_pieces::<U, P, F, T>(tile, sheet, (tables, plan), older, results, begin) }
        }
    })*};
}
variants!(narrow: with_narrow, wide: with_wide);

/// # Safety
/// As for `compute`. Without `T::HAS_NULLS`, the tile has no nulls.
#[inline(always)]
unsafe fn scan_pieces<U: Udf, P: Plan<U::Params>, F: Future<Output = U::Output>, T: Tally>(
    tile: &Tile<U::Params, usize>,
    sheet: &Sheet,
    (tables, plan): (&Tables<U::Params, P>, P),
    older: &mut [Line<U, P, T>],
    results: &mut [MaybeUninit<u8>],
    begin: impl Fn() -> F + Copy,
) {
    let Sheet { cut: Cut { ref outputs, window, piece }, first, min_periods, .. } = *sheet;
    let (pieces, results, older) = (sheet.cut.order(0).pieces(), results.as_mut_ptr(), older.as_mut_ptr());
    // Given a constant count, the optimiser would unroll the loops over the lanes, and then often fail to vectorise them.
    let lanes = 0..black_box(LANES) & LANES;
    // Given a product, it would vectorise them only for pieces of one row.
    let lane_starts: [usize; LANES] = black_box(std::array::from_fn(|lane| lane * piece));
    let min_periods = if T::HAS_NULLS { min_periods } else { 0 };
    let first = Span { end: first.start + window.max(1), ..first };
    // Updating states in place would tempt it into masked stores, which some processors are very slow at.
    let mut ring = [const { Lanes(MaybeUninit::uninit()) }; RING + 1];
    let ring = ring.as_mut_ptr();
    // SAFETY: a lane reads only the pieces that its windows reach, which the sheet has, and every state is set before it
    // is read. Each window is one of the sheet's, and each step has a place of its own in the results.
    unsafe {
        let rows = &Tile::<U::Params, _>::of(&sheet.rows).with_nulls(T::HAS_NULLS);
        let (tile, summaries) = (&tile.with_nulls(T::HAS_NULLS), tables.summaries(plan, rows));
        let (folds, mut done) = (summaries.folds(), 0);
        // Without nulls, every lane's summary has as many values as it has rows.
        let get = identity(
            #[inline(always)]
            |lanes, lane: usize, rows: usize| {
                let (state, tally): (_, T) = Lanes::get(lanes, lane);
                (if T::HAS_NULLS { state } else { folds.known_to_have(state, rows as i64 as f64) }, tally)
            },
        );
        let add_line = identity(
            #[inline(always)]
            |from, to, rows_so_far: usize, place: usize, as_oldest: bool| {
                let observed = u64::from(rows.observed_word(place));
                for lane in lanes.clone() {
                    let ((state, tally), observed) =
                        (get(from, lane, rows_so_far), !T::HAS_NULLS || observed >> lane & 1 != 0);
                    let state = summaries.add_quickly(state, place + lane, observed, as_oldest);
                    Lanes::set(to, lane, (state, tally.and(observed)));
                }
            },
        );
        lanes.clone().for_each(|lane| Lanes::set(older, lane, (folds.empty(), T::default())));
        for first_piece in (0..outputs.len() / piece).step_by(LANES) {
            ring.copy_from_nonoverlapping(older, 1);
            // Entry `n` of `older` summarises the last `n` rows of each piece.
            for added in 0..piece {
                // If the optimiser sees the places going backwards, it guards its vector loop with a test that fails.
                let (from, place) = (older.add(added), black_box((piece - 1 - added) * pieces + first_piece));
                add_line(from, from.add(1), added, place, true);
                if added % CARE_PERIOD == CARE_PERIOD - 1 {
                    *from.add(1) = cared_for(folds, from.add(1).read());
                }
            }
            let (mut line, mut next_piece) = (0, first_piece + 1);
            for added in 1..window + 1 {
                let newer = ring.add((added - 1) % RING);
                // From here on, the newer rows so far end the windows that start at this row of their pieces.
                if let Some(start) = (added + piece - 1).checked_sub(window) {
                    let step = results.add(done * const { step_bytes(&U::Output::COLUMNS) }).cast();
                    let scene = Scene::<U, usize> { tile, results: Results::new(step, LANES), min_periods };
                    for lane in lanes.clone() {
                        let (older, newer) =
                            (get(older.add(piece - start), lane, piece - start), get(newer, lane, added - 1));
                        let span: Span<usize> =
                            first.shifted(first_piece * piece + start + *lane_starts.get_unchecked(lane));
                        let totals = summaries.totals(folds.combine(older.0, newer.0, true), span);
                        let observations = older.1.total(newer.1, window);
                        let mut result = None;
                        if observations >= min_periods {
                            result = Some(scene.call_alone(begin, Admitted { span, observations, totals }));
                        }
                        scene.results.put(lane, result);
                    }
                    if done % AHEAD_PERIOD == 0 {
                        (sheet.look_ahead)(done * LANES);
                    }
                    done += 1;
                }
                if added < window {
                    add_line(newer, newer.add(1), added - 1, line * pieces + next_piece, false);
                    (line, next_piece) = if line + 1 == piece { (0, next_piece + 1) } else { (line + 1, next_piece) };
                    if added % CARE_PERIOD == 0 {
                        *newer.add(1) = cared_for(folds, newer.add(1).read());
                    }
                    if added % RING == 0 {
                        ring.copy_from_nonoverlapping(ring.add(RING), 1);
                    }
                }
            }
        }
    }
}

/// The same summaries, after whatever the reductions do to keep long ones accurate. They go by value, so that the
/// optimiser still knows every use of their memory.
///
/// # Safety
/// Every lane has been set.
#[cold]
#[inline(never)]
unsafe fn cared_for<R: Folds, T: Copy>(folds: R, mut lanes: Lanes<(R::State, T)>) -> Lanes<(R::State, T)> {
    for lane in 0..black_box(LANES) {
        // SAFETY: the lane exists, and has been set.
        unsafe {
            let (state, tally) = Lanes::get(&lanes, lane);
            Lanes::set(&mut lanes, lane, (folds.combine(folds.empty(), state, false), tally));
        }
    }
    lanes
}
