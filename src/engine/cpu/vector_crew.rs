//! Runs the window loops of 64 rows together on one CPU core, a row in each vector *lane*. Such rows are a *crew*.
//!
//! Each row is a future, which pauses whenever its loop wants a value. The futures are stored transposed, word by word.
//! A loop over the lanes copies each into one slot, resumes it there, and copies it back. A future thus always runs at
//! the same address, as pinning demands, and the optimiser sees a plain loop over arrays, which it vectorises.

mod course;

use std::mem::MaybeUninit;

use course::{Course, Progress, Rows, Stagger};
use rolling_kernels::{
    Args, Crew, DONE, Given, Items, Outcome, Params, Plan, Results, START, Scene, Span, State, Step, Summaries, Tables,
    Tile, Udf, drive, entered, for_vectors, resume, vectors,
};

use super::Walk;
use super::spans::Spans;
use super::tile::{Chunk, Staging};
use crate::{ElementType, Output};

pub(super) use vectors::has_narrow as are_available;

pub(super) const LANES: usize = 64;

/// The steps that a lane takes while its future is in registers.
const BURST: usize = 4;

/// The largest future that can run in a crew, in 64-bit words.
const MAX_WORDS: usize = 40;

#[repr(C, align(8))]
struct Slot<F>(MaybeUninit<F>);

pub(super) const fn fits<F>() -> bool {
    size_of::<Slot<F>>() <= 8 * MAX_WORDS
}

/// Whether the processor has the vectors, and the chunk fills them with windows that lie close together.
pub(super) fn suits(chunk: &Chunk) -> bool {
    if chunk.count < LANES || !vectors::has_narrow() {
        return false;
    }
    let Spans::Listed(spans) = chunk.spans else { return true };
    let hull = |(from, to, longest): (usize, usize, usize), span: &Span<usize>| {
        (from.min(span.start), to.max(span.end), longest.max(span.size()))
    };
    let (from, to, longest) = vectors::with_widest(
        #[inline(always)]
        || spans[..LANES].iter().fold((usize::MAX, 0, 0), hull),
    );
    to - from <= 4 * (longest + LANES)
}

/// A plan's tables, the plan, and the summary of each row's window.
type Summarised<'a, P, L> = (&'a Tables<P, L>, L, *const State<P, L>);

/// Fills the chunk's results.
///
/// # Safety
/// The chunk `suits`, and the future `fits`. The tile is loaded and holds the spans, and each row has its summary.
#[inline(always)]
pub(super) unsafe fn run<U: Udf, P: Plan<U::Params>, F: Future<Output = U::Output>>(
    tile: &Tile<U::Params, usize>,
    chunk: &Chunk,
    summarised: Summarised<U::Params, P>,
    walk: Walk,
    begin: impl Fn() -> F,
) {
    // SAFETY: the tile holds the spans, and the chunk's buffer is a `Staging`. `suits` has found narrow vectors, and
    // the wide copy runs only if the processor has those too.
    unsafe {
        let room = &mut MaybeUninit::uninit();
        let rows = Rows::fill(room, chunk.spans, tile);
        let may_go_abreast = walk == Walk::Abreast && matches!(chunk.spans, Spans::Regular(_));
        // The results go straight to the chunk's buffer, and the optimiser is told that nothing else lies there.
        let results = &mut *chunk.results.cast();
        if cfg!(target_arch = "x86_64") && vectors::has_wide() {
            return with_wide::<U, P, F>(tile, rows, results, chunk.min_periods, summarised, may_go_abreast, begin);
        }
        with_narrow::<U, P, F>(tile, rows, results, chunk.min_periods, summarised, may_go_abreast, begin);
    }
}

macro_rules! variants {
    ($($vectors:ident: $name:ident $wide:literal),*) => {$(for_vectors! { $vectors:
        /// Each thing that the loops read or write is a parameter of its own, so that the optimiser knows that they do
        /// not alias.
        ///
        /// # Safety
        /// As for `run`, and the processor has these vectors.
        #[inline(never)]
        unsafe fn $name<U: Udf, P: Plan<U::Params>, F: Future<Output = U::Output>>(
            tile: &Tile<U::Params, usize>,
            rows: &Rows,
            results: &mut Staging,
            min_periods: usize,
            (tables, plan, states): Summarised<U::Params, P>,
            may_go_abreast: bool,
            begin: impl Fn() -> F,
        ) {
            let (mut slot, mut words) = (Slot(MaybeUninit::uninit()), MaybeUninit::<Words>::uninit());
            // SAFETY: the crew is new, the tile is loaded and holds the rows' spans, and each row has its summary. The
            // words are `MaybeUninit`, so they need no initialising.
            unsafe {
                drive::<U, _>(&mut VectorCrew::<U, P, F, _, $wide> {
                    scene: Scene { tile, results: Results::new(results.as_mut_ptr().cast(), LANES), min_periods },
                    rows,
                    summaries: tables.summaries(plan, tile),
                    states,
                    begin,
                    may_go_abreast,
                    slot: &raw mut slot,
                    words: &mut words.assume_init_mut().0,
                    progress: &mut Progress::default(),
                });
            }
        }
    })*};
}
variants!(narrow: with_narrow false, wide: with_wide true);

/// The futures of all lanes, transposed.
#[repr(align(64))]
struct Words([[MaybeUninit<u64>; LANES]; MAX_WORDS]);

macro_rules! resumptions {
    ($($vectors:ident: $name:ident),*) => {$(for_vectors! { $vectors:
        /// `resume`, with a copy for each call site, since each passes a closure of another type. LLVM optimises each
        /// copy by itself, while the future is still behind a pointer and its state is easy to follow. It then inlines
        /// the copy whatever its size, as it has one caller, which is built for the same vectors.
        ///
        /// # Safety
        /// As for `resume`, and the processor has these vectors.
        #[inline]
        unsafe fn $name<const AT: u32, U: Udf, F: Future<Output = U::Output>, T: Copy>(
            future: *mut F,
            given: Given<Args<U>, T>,
            step: Option<Step<Items<U>>>,
            _: impl FnOnce(),
        ) -> Outcome<F::Output> {
            // SAFETY: the future is `U`'s for these totals, is at `AT`, and is at the address where it last ran.
            unsafe { resume::<AT, U, F, T>(future, given, step) }
        }
    })*};
}
resumptions!(narrow: resume_narrow, wide: resume_wide);

/// `WIDE` tells which vectors it is built for.
struct VectorCrew<'a, U: Udf, P: Plan<U::Params>, F, B, const WIDE: bool> {
    scene: Scene<'a, U, usize>,
    rows: &'a Rows,
    summaries: Summaries<'a, U::Params, usize, P>,
    states: *const State<U::Params, P>,
    begin: B,
    may_go_abreast: bool,
    slot: *mut Slot<F>,
    words: &'a mut [[MaybeUninit<u64>; LANES]; MAX_WORDS],
    progress: &'a mut Progress,
}

impl<U: Udf, P: Plan<U::Params>, F: Future<Output = U::Output>, B: Fn() -> F, const WIDE: bool> Crew
    for VectorCrew<'_, U, P, F, B, WIDE>
{
    #[inline(always)]
    unsafe fn start(&mut self) {
        for lane in 0..LANES {
            // SAFETY: the slot is free, and a new future is at `START`.
            unsafe {
                self.visit(
                    lane,
                    #[inline(always)]
                    |crew| {
                        crew.slot.cast::<F>().write((crew.begin)());
                        crew.progress.at[lane] = DONE as usize;
                        crew.scene.results.put(lane, None);
                        if crew.rows.observations[lane] >= crew.scene.min_periods {
                            crew.advance::<START>(crew.scene.tile, lane, None, || ());
                        }
                    },
                );
            }
        }
    }

    #[inline(always)]
    unsafe fn run_loop<const WALKING: u32, const LEFT: u32>(&mut self, reversed: bool) {
        // The progress goes by value: once its address was known outside, the loops below could not be vectorised.
        let course = if self.may_go_abreast && self.progress.is_in_step(entered(WALKING)) {
            Some(Course::Abreast { from: self.progress.from[0], to: self.progress.to[0], is_whole: true })
        } else {
            self.progress.clone().course(entered(WALKING), self.may_go_abreast)
        };
        let Some(course) = course else { return };
        for at in &mut self.progress.at {
            *at = if *at == entered(WALKING) as usize { WALKING as usize } else { *at };
        }
        // SAFETY: every loop covers a part of its row's window, and each lane is resumed only at the pause that it is
        // at.
        unsafe {
            match course {
                Course::Abreast { from, to, is_whole } => self.abreast::<WALKING>(from, to, is_whole, reversed),
                Course::Staggered => self.staggered::<WALKING>(reversed),
            }
            for lane in 0..LANES {
                self.visit(
                    lane,
                    #[inline(always)]
                    |crew| {
                        if crew.progress.at[lane] == WALKING as usize {
                            crew.advance::<WALKING>(crew.scene.tile, lane, None, || ());
                        }
                        if crew.progress.at[lane] == LEFT as usize {
                            crew.advance::<LEFT>(crew.scene.tile, lane, None, || ());
                        }
                    },
                );
            }
        }
    }

    #[inline(always)]
    fn is_done(&self) -> bool {
        // `DONE` has every bit set that any other state has.
        self.progress.at.iter().fold(DONE as usize, |all, at| all & at) == DONE as usize
    }
}

/// # Safety
/// Every method needs a crew that was made on the terms of `run`, and any `lane` to be below `LANES`. A lane may be
/// resumed only at the pause that it is at, and given only steps that its loop covers. A `tile` is the scene's, or a copy
/// without nulls if the crew's rows have none.
impl<U: Udf, P: Plan<U::Params>, F: Future<Output = U::Output>, B, const WIDE: bool> VectorCrew<'_, U, P, F, B, WIDE> {
    /// Whether the future is likely to hold an `f32`. The optimiser would split the copy of a whole word around that, into
    /// loads and stores that it cannot vectorise.
    const HAS_HALF_WORDS: bool = {
        let (results, mut column) = (U::Output::COLUMNS, 0);
        while column < results.len && !matches!(results.list[column], ElementType::F32) {
            column += 1;
        }
        column < results.len || align_of::<F>() < 8
    };

    /// Runs `work` with the lane's future in the slot.
    #[inline(always)]
    unsafe fn visit(&mut self, lane: usize, work: impl FnOnce(&mut Self)) {
        // SAFETY: the lane exists, and every visit uses the same type.
        unsafe {
            if const { Self::HAS_HALF_WORDS } {
                self.visit_by::<u32>(lane, work)
            } else {
                self.visit_by::<u64>(lane, work)
            }
        }
    }

    #[inline(always)]
    unsafe fn visit_by<Word: Copy>(&mut self, lane: usize, work: impl FnOnce(&mut Self)) {
        let count = const { if fits::<F>() { size_of::<Slot<F>>() / size_of::<Word>() } else { 0 } };
        let slot = self.slot.cast::<MaybeUninit<Word>>();
        let place = |crew: &mut Self, word: usize| {
            crew.words.as_mut_ptr().cast::<MaybeUninit<Word>>().wrapping_add(word * LANES + lane)
        };
        // SAFETY: the slot has that many words, there is room for as many of each lane's, and nothing else uses them.
        unsafe {
            (0..count).for_each(|word| *slot.add(word) = *place(self, word));
            work(self);
            (0..count).for_each(|word| *place(self, word) = *slot.add(word));
        }
    }

    /// Resumes the future in the slot, which is `lane`'s and at `AT`. Tells whether it wants another value.
    #[inline(always)]
    unsafe fn advance<const AT: u32>(
        &mut self,
        tile: &Tile<U::Params, usize>,
        lane: usize,
        step: Option<Step<Items<U>>>,
        site: impl FnOnce(),
    ) -> bool {
        let rows = self.rows;
        let span = Span { start: rows.start[lane], end: rows.end[lane], row: rows.row[lane] };
        // SAFETY: the tile holds the lane's span, and `states` has its summary. The slot, where every future always
        // runs, holds this lane's, which is at `AT`. The results have a place for each lane.
        unsafe {
            let totals = self.summaries.totals(*self.states.add(lane), span);
            let given = Scene::<U, _> { tile, ..self.scene }.given(span, rows.observations[lane], totals);
            let outcome = if const { WIDE } {
                resume_wide::<AT, U, F, _>(self.slot.cast(), given, step, site)
            } else {
                resume_narrow::<AT, U, F, _>(self.slot.cast(), given, step, site)
            };
            match outcome {
                Outcome::Walking => return true,
                Outcome::Paused(at) => self.progress.at[lane] = at as usize,
                Outcome::Entered(at, rows) => {
                    (self.progress.at[lane], self.progress.from[lane], self.progress.to[lane]) =
                        (at as usize, rows.start, rows.end)
                }
                Outcome::Done(result) => {
                    self.progress.at[lane] = DONE as usize;
                    self.scene.results.put(lane, Some(result));
                }
            }
        }
        false
    }

    /// Gives each walking lane up to `STEPS` steps: those that `step` says it wants. Without `CHECKED`, every lane must
    /// be walking at the start, and the result tells whether all still are.
    #[inline(always)]
    unsafe fn feed<const WALKING: u32, const CHECKED: bool, const STEPS: usize>(
        &mut self,
        tile: &Tile<U::Params, usize>,
        step: impl Fn(usize, usize) -> (bool, Step<Items<U>>),
    ) -> bool {
        let mut all_walking = true;
        for lane in 0..LANES {
            // SAFETY: `visit` puts the lane's future in the slot. It is resumed only while it is at `WALKING`, and only
            // with steps that its loop covers.
            unsafe {
                self.visit(
                    lane,
                    #[inline(always)]
                    |crew| {
                        let mut walking = !CHECKED || crew.progress.at[lane] == WALKING as usize;
                        // Spelled out, since only a loop with no loop inside it is vectorised.
                        macro_rules! steps {
                        ($($ahead:literal)*) => {$(if const { $ahead < STEPS } {
                            let (wanted, step) = step(lane, $ahead);
                            if walking & wanted {
                                walking = crew.advance::<WALKING>(tile, lane, Some(step), || ());
                            }
                        })*};
                    }
                        steps!(0 1 2 3);
                        all_walking &= walking;
                    },
                );
            }
        }
        all_walking
    }

    /// Walks equal windows one row apart, whose loops all cover `from..to` of them: at each step, every lane is at the
    /// same place in its own window. With `is_whole`, every lane is walking.
    #[inline(always)]
    unsafe fn abreast<const WALKING: u32>(&mut self, from: usize, to: usize, is_whole: bool, reversed: bool) {
        let (tile, first) = (self.scene.tile, self.rows.start[0]);
        let (len, mut index) = (to - from, 0);
        let offset = |index: usize| if reversed { to - 1 - index } else { from + index };
        // SAFETY: each lane's value is in its window, whether or not the lane is walking.
        unsafe {
            let (current, last) = (self.rows.row[0], self.rows.end[LANES - 1]);
            let mut unchecked = is_whole && tile.has_no_nulls_in(first.min(current), last.max(current + LANES));
            let dense = &tile.with_nulls(false);
            while unchecked && index + BURST <= len {
                unchecked = self.feed::<WALKING, false, BURST>(dense, |lane, ahead| {
                    let (index, offset) = (index + ahead, offset(index + ahead));
                    let position = first + offset + lane;
                    (true, Step { items: tile.items(position, true), observed: true, index, offset, position })
                });
                index += BURST;
            }
            while index < len && (index % 32 != 28 || course::any_at(self.progress.at, WALKING)) {
                let offsets: [usize; 2] = std::array::from_fn(|ahead| offset((index + ahead).min(len - 1)));
                let valid = offsets.map(|at| {
                    u64::from(tile.observed_word(first + at)) | u64::from(tile.observed_word(first + at + 32)) << 32
                });
                self.feed::<WALKING, true, 2>(tile, |lane, ahead| {
                    let (offset, observed) = (offsets[ahead], valid[ahead] >> lane & 1 != 0);
                    // With one window, lowered code reads a value only if it is observed, so it needs no null check.
                    let position = first + offset + lane;
                    let items = tile.items(position, observed || <U::Params>::WINDOWS == 1);
                    (
                        ahead == 0 || index + ahead < len,
                        Step { items, observed, index: index + ahead, offset, position },
                    )
                });
                index += 2;
            }
        }
    }

    /// Walks any windows that overlap: at each step, all lanes that want it are given the same value.
    #[inline(always)]
    unsafe fn staggered<const WALKING: u32>(&mut self, reversed: bool) {
        let (tile, starts) = (self.scene.tile, &self.rows.start);
        let Stagger { firsts, lengths, any, mut all } = self.progress.clone().stagger(starts, WALKING, reversed);
        for count in 0..any.len() {
            if count % 16 == 15 && !course::any_at(self.progress.at, WALKING) {
                break;
            }
            let position = if reversed { any.end - 1 - count } else { any.start + count };
            let step = |lane: usize, items, observed| {
                let index =
                    if reversed { firsts[lane].wrapping_sub(position) } else { position.wrapping_sub(firsts[lane]) };
                (
                    index < lengths[lane],
                    Step { items, observed, index, offset: position.wrapping_sub(starts[lane]), position },
                )
            };
            // SAFETY: the position is in the tile, and a lane is fed only inside its own range.
            let all_walking = unsafe {
                let observed = tile.is_observed(position);
                let (items, valid_items) = (tile.items(position, observed), tile.items(position, true));
                match (observed, all.contains(&position)) {
                    (true, true) => {
                        self.feed::<WALKING, false, 1>(tile, |lane, _| (true, step(lane, valid_items, true).1))
                    }
                    (true, false) => self.feed::<WALKING, true, 1>(tile, |lane, _| step(lane, valid_items, true)),
                    (false, _) => self.feed::<WALKING, true, 1>(tile, |lane, _| step(lane, items, false)),
                }
            };
            if !all_walking {
                all = 0..0;
            }
        }
    }
}
