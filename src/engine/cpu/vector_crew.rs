//! The driver for a CPU core: 64 rows in vector lanes.
//!
//! The rows' futures are stored transposed, word by word. A loop over the lanes copies each into one slot, resumes it
//! there, and copies it back. A future thus always runs at the same address, as pinning demands, and the optimiser sees
//! a plain loop over arrays, which it vectorises.

use std::array::from_fn;
use std::mem::MaybeUninit;

use rolling_core::internal::MAX_RESULTS;
use rolling_kernels::for_each_loop;
use rolling_kernels::{
    Alone, Args, DONE, Given, Items, Job, Outcome, Params, Plan, Results, START, Scene, Span, State, Step, Summaries,
    Tile, Udf, entered, resume,
};

use super::Walk;
use super::spans::Spans;

pub(super) const LANES: usize = 64;

/// The steps that a lane takes while its future is in registers.
const BURST: usize = 4;

const MAX_WORDS: usize = 40;

/// Room for `Results` of `LANES` rows: each column has at most 16 bytes and a flag per row.
pub(super) type Staging = MaybeUninit<[[u128; LANES]; MAX_RESULTS + 1]>;

#[repr(C, align(8))]
struct Slot<F>(MaybeUninit<F>);

pub(super) const fn fits<F>() -> bool {
    size_of::<Slot<F>>() <= 8 * MAX_WORDS
}

/// On x86-64, lanes are built for AVX2 and for AVX-512 only.
pub(super) fn are_available() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("lzcnt")
        && is_x86_feature_detected!("popcnt");
    #[cfg(not(target_arch = "x86_64"))]
    true
}

/// Up to `LANES` consecutive outputs.
pub(super) struct Group<'a, U: Udf, P: Plan<U::Params>> {
    pub tile: &'a Tile<U::Params, usize>,
    pub window: &'a Job,
    pub spans: Spans<'a>,
    pub summaries: Summaries<'a, U::Params, usize, P>,
    pub states: *const State<U::Params, P>,
    pub first: usize,
    pub count: usize,
    pub walk: Walk,
}

/// Computes and stores the group, unless lanes do not suit it.
///
/// # Safety
/// The tile is loaded and holds the spans, each row has its summary, the outputs are this thread's, and the future
/// fits.
#[inline(always)]
pub(super) unsafe fn run<U: Udf, P: Plan<U::Params>, F: Future<Output = U::Output>>(
    group: &Group<U, P>,
    begin: impl Fn() -> F,
) -> bool {
    if group.count < LANES || !are_available() || are_scattered(group.spans) {
        return false;
    }
    // SAFETY: the caller's promise, and the processor's features are checked.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        match is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512bw")
        {
            true => with_avx512(group, group.tile, begin),
            false => with_avx2(group, group.tile, begin),
        }
        #[cfg(not(target_arch = "x86_64"))]
        drive::<U, P, F, false>(group, group.tile, begin);
    }
    true
}

/// Whether the windows cover many more rows together than any of them does alone.
fn are_scattered(spans: Spans) -> bool {
    let Spans::Listed(spans) = spans else { return false };
    let hull = |(from, to, longest): (usize, usize, usize), span: &Span<usize>| {
        (from.min(span.start), to.max(span.end), longest.max(span.size()))
    };
    let (from, to, longest) = spans[..LANES].iter().fold((usize::MAX, 0, 0), hull);
    to - from > 4 * (longest + LANES)
}

macro_rules! variants {
    ($($name:ident $wide:literal $features:literal),*) => {$(
        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = $features)]
        #[inline(never)]
        unsafe fn $name<U: Udf, P: Plan<U::Params>, F: Future<Output = U::Output>>(
            group: &Group<U, P>,
            tile: &Tile<U::Params, usize>,
            begin: impl Fn() -> F,
        ) {
            // SAFETY: the caller's promise.
            unsafe { drive::<U, P, F, $wide>(group, tile, begin) }
        }
    )*};
}
variants!(with_avx2 false "avx2,fma,bmi1,bmi2,lzcnt,popcnt", with_avx512 true "avx512vl,avx512dq,avx512bw,fma,bmi1,bmi2,lzcnt,popcnt");

#[repr(align(64))]
struct Aligned<T>(T);

/// A value for each lane. All are 64 bits wide, so that they share one vector shape.
type Each = [usize; LANES];

type Words = [[MaybeUninit<u64>; LANES]; MAX_WORDS];

/// `tile` is the group's, passed apart so that the optimiser knows that nothing writes to it.
#[inline(always)]
unsafe fn drive<U: Udf, P: Plan<U::Params>, F: Future<Output = U::Output>, const WIDE: bool>(
    group: &Group<U, P>,
    tile: &Tile<U::Params, usize>,
    begin: impl Fn() -> F,
) {
    let (mut staging, mut slot) = (Staging::uninit(), Slot(MaybeUninit::uninit()));
    let results = Results::<U::Output>::new(staging.as_mut_ptr().cast(), LANES);
    let (mut at, mut from, mut to) = (Aligned([0; LANES]), Aligned([0; LANES]), Aligned([0; LANES]));
    let mut words = MaybeUninit::<Aligned<Words>>::uninit();
    // SAFETY: the caller's promise; each lane is resumed only where it is.
    unsafe {
        let rows = Rows::new(group.spans, tile);
        let scene = Scene::<U, usize> { tile, results, min_periods: group.window.frame.min_periods };
        let mut lanes = Lanes::<U, P, F, WIDE> {
            scene,
            rows: &rows,
            summaries: group.summaries,
            states: group.states,
            slot: &raw mut slot,
            words: &mut words.assume_init_mut().0,
            at: &mut at.0,
            from: &mut from.0,
            to: &mut to.0,
        };
        lanes.start(begin);
        let abreast = group.walk == Walk::Abreast && matches!(group.spans, Spans::Regular(_));
        while lanes.count(DONE) < LANES {
            for_each_loop!(U, |WALKING, LEFT, reversed| if lanes.count(entered(WALKING)) > 0 {
                lanes.walk::<WALKING>(abreast, reversed);
                lanes.leave::<WALKING, LEFT>();
            });
        }
        results.store(Alone, |column| group.window.destinations[column], group.first, LANES);
    }
}

#[repr(align(64))]
struct Rows {
    start: Each,
    end: Each,
    row: Each,
    observations: Each,
}

impl Rows {
    #[inline(always)]
    unsafe fn new<P: Params>(spans: Spans, tile: &Tile<P, usize>) -> Self {
        let each = |field: fn(Span<usize>) -> usize| match spans {
            Spans::Regular(first) => from_fn(|lane| field(first) + lane),
            Spans::Listed(spans) => from_fn(|lane| field(spans[lane])),
        };
        let (start, end): (Each, Each) = (each(|span| span.start), each(|span| span.end));
        // SAFETY: the tile holds the spans.
        let observations = from_fn(|lane| unsafe { tile.observations(start[lane], end[lane]) });
        Self { start, end, row: each(|span| span.row), observations }
    }
}

/// A closure gives each place that calls this a copy of its own. LLVM optimises that apart, while the future is still
/// behind a pointer and its state easy to follow, and then inlines it whatever its size, as it has one caller.
#[inline]
unsafe fn resume_here<const AT: u32, U: Udf, F: Future<Output = U::Output>, T: Copy>(
    future: *mut F,
    given: Given<Args<U>, T>,
    step: Option<Step<Items<U>>>,
    _: impl FnOnce(),
) -> Outcome<F::Output> {
    // SAFETY: the caller's promise.
    unsafe { resume::<AT, U, F, T>(future, given, step) }
}

/// `WIDE` only keeps the copies for each instruction set apart.
struct Lanes<'a, U: Udf, P: Plan<U::Params>, F, const WIDE: bool> {
    scene: Scene<'a, U, usize>,
    rows: &'a Rows,
    summaries: Summaries<'a, U::Params, usize, P>,
    states: *const State<U::Params, P>,
    slot: *mut Slot<F>,
    words: &'a mut Words,
    at: &'a mut Each,
    /// The rows of its own window that each lane's loop covers.
    from: &'a mut Each,
    to: &'a mut Each,
}

impl<U: Udf, P: Plan<U::Params>, F: Future<Output = U::Output>, const WIDE: bool> Lanes<'_, U, P, F, WIDE> {
    const WORDS: usize = if fits::<F>() { size_of::<Slot<F>>() / 8 } else { 0 };

    #[inline(always)]
    fn count(&self, at: u32) -> usize {
        self.at.iter().filter(|&&lane| lane == at as usize).count()
    }

    /// Runs `work` with the lane's future in the slot.
    #[inline(always)]
    unsafe fn visit(&mut self, lane: usize, work: impl FnOnce(&mut Self)) {
        let slot = self.slot.cast::<MaybeUninit<u64>>();
        // SAFETY: the slot has that many words.
        unsafe {
            (0..Self::WORDS).for_each(|word| *slot.add(word) = self.words[word][lane]);
            work(self);
            (0..Self::WORDS).for_each(|word| self.words[word][lane] = *slot.add(word));
        }
    }

    /// Resumes the future in the slot, which is `lane`'s and at `AT`. Tells whether it wants another value.
    #[inline(always)]
    unsafe fn advance<const AT: u32>(
        &mut self,
        lane: usize,
        step: Option<Step<Items<U>>>,
        site: impl FnOnce(),
    ) -> bool {
        let rows = self.rows;
        let span = Span { start: rows.start[lane], end: rows.end[lane], row: rows.row[lane] };
        // SAFETY: the caller's promise.
        unsafe {
            let given =
                self.scene.given(span, rows.observations[lane], self.summaries.totals(*self.states.add(lane), span));
            match resume_here::<AT, U, F, _>(self.slot.cast(), given, step, site) {
                Outcome::Walking => return true,
                Outcome::Paused(at) => self.at[lane] = at as usize,
                Outcome::Entered(at, rows) => {
                    (self.at[lane], self.from[lane], self.to[lane]) = (at as usize, rows.start, rows.end)
                }
                Outcome::Done(result) => {
                    self.at[lane] = DONE as usize;
                    self.scene.results.put(lane, Some(result));
                }
            }
        }
        false
    }

    #[inline(always)]
    unsafe fn start(&mut self, begin: impl Fn() -> F) {
        for lane in 0..LANES {
            // SAFETY: the slot is free, and a new future is at `START`.
            unsafe {
                self.visit(
                    lane,
                    #[inline(always)]
                    |lanes| {
                        lanes.slot.cast::<F>().write(begin());
                        lanes.at[lane] = DONE as usize;
                        lanes.scene.results.put(lane, None);
                        if lanes.rows.observations[lane] >= lanes.scene.min_periods {
                            lanes.advance::<START>(lane, None, || ());
                        }
                    },
                );
            }
        }
    }

    #[inline(always)]
    unsafe fn leave<const WALKING: u32, const LEFT: u32>(&mut self) {
        for lane in 0..LANES {
            // SAFETY: each pause is checked.
            unsafe {
                self.visit(
                    lane,
                    #[inline(always)]
                    |lanes| {
                        if lanes.at[lane] == WALKING as usize {
                            lanes.advance::<WALKING>(lane, None, || ());
                        }
                        if lanes.at[lane] == LEFT as usize {
                            lanes.advance::<LEFT>(lane, None, || ());
                        }
                    },
                );
            }
        }
    }

    /// Gives each walking lane up to `STEPS` steps: those that `step` says it wants. Without `CHECKED`, all lanes are
    /// walking and want all steps, and the result tells whether they still are.
    #[inline(always)]
    unsafe fn feed<const WALKING: u32, const CHECKED: bool, const STEPS: usize>(
        &mut self,
        step: impl Fn(usize, usize) -> (bool, Step<Items<U>>),
    ) -> bool {
        let mut all_walking = true;
        for lane in 0..LANES {
            // SAFETY: the caller's promise.
            unsafe {
                self.visit(
                    lane,
                    #[inline(always)]
                    |lanes| {
                        let mut walking = !CHECKED || lanes.at[lane] == WALKING as usize;
                        // Spelled out, since only a loop with no loop inside it is vectorised.
                        macro_rules! steps {
                        ($($ahead:literal)*) => {$(if const { $ahead < STEPS } {
                            let (wanted, step) = step(lane, $ahead);
                            if walking & wanted {
                                walking = lanes.advance::<WALKING>(lane, Some(step), || ());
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

    /// Feeds every lane that has entered this loop its values, in order.
    #[inline(always)]
    unsafe fn walk<const WALKING: u32>(&mut self, abreast: bool, reversed: bool) {
        let mut ranges = (usize::MAX, 0, usize::MAX, 0);
        for lane in 0..LANES {
            if self.at[lane] == entered(WALKING) as usize {
                let (from, to) = (self.from[lane], self.to[lane]);
                ranges = (ranges.0.min(from), ranges.1.max(from), ranges.2.min(to), ranges.3.max(to));
            }
        }
        self.at.iter_mut().for_each(|at| *at = if *at == entered(WALKING) as usize { WALKING as usize } else { *at });
        // SAFETY: every loop covers a part of its row's window.
        unsafe {
            if abreast && ranges.0 == ranges.1 && ranges.2 == ranges.3 {
                self.abreast::<WALKING>(ranges.0, ranges.2, reversed);
            } else {
                self.shared::<WALKING>(reversed);
            }
        }
    }

    /// For equal windows one row apart, whose loops all cover `from..to` of them.
    #[inline(always)]
    unsafe fn abreast<const WALKING: u32>(&mut self, from: usize, to: usize, reversed: bool) {
        let (tile, first) = (self.scene.tile, self.rows.start[0]);
        let (len, mut index) = (to - from, 0);
        let offset = |index: usize| if reversed { to - 1 - index } else { from + index };
        // SAFETY: each lane's value is in its window, whether or not the lane is walking.
        unsafe {
            let reach = len + LANES - 1;
            let mut unchecked =
                self.count(WALKING) == LANES && tile.observations(first + from, first + from + reach) == reach;
            while unchecked && index + BURST <= len {
                unchecked = self.feed::<WALKING, false, BURST>(|lane, ahead| {
                    let (index, offset) = (index + ahead, offset(index + ahead));
                    let position = first + offset + lane;
                    (true, Step { items: tile.items(position, true), observed: true, index, offset, position })
                });
                index += BURST;
            }
            while index < len && (index % 32 != 28 || self.count(WALKING) > 0) {
                let offsets: [usize; 2] = from_fn(|ahead| offset((index + ahead).min(len - 1)));
                let valid = offsets.map(|at| {
                    u64::from(tile.observed_word(first + at)) | u64::from(tile.observed_word(first + at + 32)) << 32
                });
                self.feed::<WALKING, true, 2>(|lane, ahead| {
                    let (offset, observed) = (offsets[ahead], valid[ahead] >> lane & 1 != 0);
                    // Lowered code looks at a lone window's value only if it is observed.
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

    /// For any windows that overlap.
    #[inline(always)]
    unsafe fn shared<const WALKING: u32>(&mut self, reversed: bool) {
        let (tile, starts) = (self.scene.tile, &self.rows.start);
        let (mut firsts, mut lengths) = ([0; LANES], [0; LANES]);
        let (mut any, mut all) = (std::ops::Range { start: usize::MAX, end: 0 }, 0..usize::MAX);
        for lane in 0..LANES {
            let (from, to) = (starts[lane] + self.from[lane], starts[lane] + self.to[lane]);
            let walking = self.at[lane] == WALKING as usize;
            (firsts[lane], lengths[lane]) =
                (if reversed { to.wrapping_sub(1) } else { from }, if walking { to - from } else { 0 });
            any = if walking { any.start.min(from)..any.end.max(to) } else { any };
            all = all.start.max(from)..all.end.min(if walking { to } else { 0 });
        }
        for count in 0..any.len() {
            if count % 16 == 15 && self.count(WALKING) == 0 {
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
                    (true, true) => self.feed::<WALKING, false, 1>(|lane, _| (true, step(lane, valid_items, true).1)),
                    (true, false) => self.feed::<WALKING, true, 1>(|lane, _| step(lane, valid_items, true)),
                    (false, _) => self.feed::<WALKING, true, 1>(|lane, _| step(lane, items, false)),
                }
            };
            if !all_walking {
                all = 0..0;
            }
        }
    }
}
