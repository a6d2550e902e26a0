//! What the host hands to a kernel. The CPU executor takes the same description.

use rolling_core::internal::MAX_RESULTS;

use crate::bitmap::Bitmap;
use crate::conversion::Conversions;
use crate::frame::Frame;
use crate::hint::keep_loads;
use crate::report::Report;
use crate::udf::Udf;

pub const MAX_PARAMS: usize = 16;
/// Windows per launch. Their blocks take turns, so that all of them find a tile's rows in the cache.
pub const MAX_JOBS: usize = 16;

/// Tiles hold a whole number of these outputs. A pass marks the ones it finishes, and the next pass skips them.
pub const GRANULE: usize = 128;

/// One argument.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Input {
    /// A column's or a slice's values.
    pub data: *const u8,
    pub validity: Bitmap,
    /// A slice's length.
    pub len: usize,
    /// A scalar's bytes.
    pub scalar: [u64; 2],
    pub nan_is_null: bool,
}

impl Input {
    pub const NONE: Self =
        Self { data: core::ptr::null(), validity: Bitmap::ALL_SET, len: 0, scalar: [0; 2], nan_is_null: false };
}

/// One result column.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Destination {
    pub values: *mut u8,
    /// Null if no bitmap is wanted.
    pub validity: *mut u32,
}

impl Destination {
    pub const NONE: Self = Self { values: core::ptr::null_mut(), validity: core::ptr::null_mut() };
}

/// One window, and where its results go.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Job {
    pub frame: Frame,
    pub destinations: [Destination; MAX_RESULTS],
}

/// How far a tile's windows extend past its own rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Reach {
    pub before: usize,
    pub after: usize,
}

impl Reach {
    pub fn union(self, other: Self) -> Self {
        Self { before: self.before.max(other.before), after: self.after.max(other.after) }
    }

    /// About the longest window.
    #[inline(always)]
    pub fn width(self) -> usize {
        self.before + 1 + self.after
    }
}

/// Everything about one call.
///
/// The kernels rely on this: every column has `rows` rows that are, once converted, of its parameter's type; every
/// frame is over those rows; every destination has room for `outputs`, rounded up to a whole word for bitmaps; `first`
/// is a multiple of 32; and `tables` has the size that the layout asks for.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Launch {
    pub inputs: [Input; MAX_PARAMS],
    pub rows: usize,
    /// Whether any input can hold a null.
    pub nulls: bool,
    pub conversions: Conversions,
    /// The outputs to compute are `first..outputs`.
    pub first: usize,
    pub outputs: usize,
    /// Output `i` is row `origin + i * step`, or the pick with that index where there are picks.
    pub origin: usize,
    pub step: usize,
    pub picks: *const usize,
    /// The order keys, if a frame has need of them.
    pub keys: *const i64,
    pub reach: Reach,
    /// No window has more rows than this.
    pub longest: usize,
    /// The outputs of each thread of a kernel. In a tiled one, that is a whole number of its crews.
    pub rows_per_thread: usize,
    /// See `Variant::is_alone`.
    pub is_alone: bool,
    /// Whether every frame is at fixed offsets, without groups.
    pub fixed: bool,
    /// Whether any frame's start, and any frame's end, is more than an offset in rows.
    pub searched: [bool; 2],
    /// Whole-column tables, for the kernels that use no tile.
    pub tables: *mut u8,
    /// A flag for each job and [`GRANULE`], or null if one pass does everything.
    pub done: *mut bool,
    pub report: Report,
    pub job: Job,
    /// Kept apart, since indexing a kernel's parameter would copy all of it to every thread's stack.
    pub more_jobs: *const Job,
    pub job_count: usize,
}

// SAFETY: a launch only describes memory; whoever runs it answers for how that is shared.
unsafe impl Sync for Launch {}

impl Launch {
    /// `conversions`, as a constant for the functions that never have any.
    #[inline(always)]
    pub fn conversions_for<U: Udf>(&self) -> Conversions {
        if U::STANDS_IN { self.conversions } else { Conversions::NONE }
    }

    /// Whether output `i` is row `i`, and its window is all the rows up to it.
    #[inline(always)]
    pub fn is_expanding(&self) -> bool {
        let from_first_row =
            self.job.frame.offsets().is_some_and(|(start, end)| start <= 1 - self.rows as i64 && end == 1);
        let is_row_for_row = self.origin == 0 && self.step == 1 && self.picks.is_null();
        from_first_row && self.fixed && is_row_for_row && self.job_count == 1
    }

    /// A part of job `index`.
    ///
    /// # Safety
    /// `index` is below `job_count`, and the jobs are in this device's memory.
    #[inline(always)]
    pub unsafe fn job<T>(&self, index: usize, part: impl Fn(&Job) -> T) -> T {
        if index == 0 {
            return part(&self.job);
        }
        // SAFETY: `more_jobs` points to the jobs after the first, in this device's memory.
        let found = part(unsafe { &*self.more_jobs.add(index - 1) });
        // Without this the two reads may become one, through a pointer, and the first job is then copied to the stack.
        keep_loads();
        found
    }

    /// # Safety
    /// The jobs are in host memory.
    pub unsafe fn jobs(&self) -> impl Iterator<Item = &Job> {
        // SAFETY: `more_jobs` points to the jobs after the first, in host memory.
        core::iter::once(&self.job).chain((1..self.job_count).map(|index| unsafe { &*self.more_jobs.add(index - 1) }))
    }

    /// # Safety
    /// `output` is below `outputs`.
    #[inline(always)]
    pub unsafe fn row_of(&self, output: usize) -> usize {
        // SAFETY: the output exists.
        unsafe { self.output_rows().of(output) }
    }

    #[inline(always)]
    pub fn output_rows(&self) -> OutputRows {
        OutputRows { origin: self.origin, step: self.step, picks: self.picks }
    }

    /// The output's row where there are no picks.
    #[inline(always)]
    pub fn unpicked_row_of(&self, output: usize) -> usize {
        self.origin + output * self.step
    }
}

/// The fields of a launch that say which row each output is for.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct OutputRows {
    origin: usize,
    step: usize,
    picks: *const usize,
}

impl OutputRows {
    /// # Safety
    /// `output` is one of the launch's.
    #[inline(always)]
    pub unsafe fn of(self, output: usize) -> usize {
        let row = self.origin + output * self.step;
        // SAFETY: where there are picks, there is one for every such row.
        if self.picks.is_null() { row } else { unsafe { *self.picks.add(row) } }
    }
}
