//! How many rows a thread takes, and in how many registers.

use core::marker::PhantomData;

use crate::launch::Launch;
use crate::params::Params;
use crate::tables::{Folds, Plan, State};
use crate::udf::Udf;
use rolling_core::Output;

/// The most rows that a thread works on.
pub const MAX_THREAD_ROWS: usize = 15;

/// Past this, several rows' locals would not fit in registers, and lockstep would only add traffic.
const MAX_LOCKSTEP_BYTES: usize = 256;

/// With wider results than this, a crew for each thread would not fit in the shared memory of the oldest cards.
const MAX_CREW_RESULT_BYTES: usize = 128;

/// With more shared memory than this for each row, several crews to a thread would leave room for too few threads.
const MAX_ROW_BYTES: usize = 26;

/// Both numbers are odd, so that a warp's reads fall in different banks of shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Crews {
    /// The rows that run together. More of them share more of each load, but their locals must fit in registers, and
    /// the code grows with the square of their number.
    pub size: usize,
    /// The most crews that a thread runs in turn. They share the cost of setting up, and of asking the tree.
    pub most: usize,
}

impl Crews {
    /// The rows of each thread in this launch.
    #[inline(always)]
    pub(super) fn rows(self, launch: &Launch) -> u32 {
        if self.most == 1 { self.size as u32 } else { launch.rows_per_thread.min(MAX_THREAD_ROWS) as u32 }
    }
}

/// What the types of a lowered function say of it: `P` is its plan and `F` its future.
pub struct Form<U, P, F>(PhantomData<(U, P, F)>);

impl<U: Udf, P: Plan<U::Params>, F> Form<U, P, F> {
    pub const LOCKSTEP: bool =
        !U::LOOPS.is_empty() && size_of::<F>() <= MAX_LOCKSTEP_BYTES && !Self::HAS_WIDE_RESULTS && !Self::ITERATES;

    /// Whether it goes over its window again and again from a reduction, as a robust estimate does. Neighbouring rows
    /// then take about as many turns as each other, so a warp is quickest with a row for each thread.
    const ITERATES: bool = U::REPEATS && Self::FOLDS;
    const HAS_WIDE_RESULTS: bool = <U::Output>::COLUMNS.row_bytes() > MAX_CREW_RESULT_BYTES;
    pub const FOLDS: bool = <P::Folds>::ANY;

    /// Whether the function as written is no rival, since it rounds its reductions differently or is far slower.
    pub const NEEDS_PLAN: bool = Self::FOLDS || P::SORTS || P::STRETCHES;

    /// Whether each row's summary is all that the function needs, and is of its whole window. Such a function can scan
    /// expanding windows on a GPU, and run in a CPU's sheets.
    pub const ONLY_FOLDS: bool =
        Self::FOLDS && U::LOOPS.is_empty() && !P::SORTS && !P::STRETCHES && !<P::Folds>::HAS_MARGINS;

    /// Whether its tiled kernels have a variant without lockstep. Other functions can run as written instead, since that
    /// gives the same bits and loses nothing but lockstep.
    pub const MAY_RUN_ALONE: bool = Self::LOCKSTEP && Self::NEEDS_PLAN;

    /// Whether a thread's rows gain from running together.
    pub const RUNS_CREWS: bool = Self::LOCKSTEP || Self::FOLDS && !Self::ITERATES;

    /// Whether it is little more than one small reduction.
    pub const IS_LIGHT: bool =
        Self::FOLDS && U::LOOPS.is_empty() && size_of::<State<U::Params, P>>() <= 24 && <U::Output>::COLUMNS.len == 1;

    /// The rows of a thread that asks the whole-column tree, which takes long enough to be worth more registers.
    pub const SUMMARISED: usize = if Self::IS_LIGHT { 7 } else { Self::crews(false, false).size };

    /// Windows at `fixed` offsets need no bounds of their own.
    pub const fn crews(fixed: bool, nulls: bool) -> Crews {
        let results = <U::Output>::COLUMNS;
        let is_lean = Self::LOCKSTEP && !Self::FOLDS && results.row_bytes() <= 8 && <U::Params>::WINDOWS == 1;
        let size = match (results.row_bytes(), size_of::<State<U::Params, P>>()) {
            _ if Self::HAS_WIDE_RESULTS => 1,
            (33.., _) | (_, 97..) => 3,
            // Loads are a small part of such a function, and each copy of it takes long to compile.
            _ if U::IS_BULKY || Self::ITERATES || Self::LOCKSTEP && P::SORTS => 3,
            _ if is_lean && fixed && nulls => 7,
            _ if is_lean && fixed && size_of::<F>() <= 24 => MAX_THREAD_ROWS,
            _ => 5,
        };
        let row_bytes = <U::Params>::ROW_BYTES + results.row_bytes() + results.len;
        let takes_more = <U::Params>::WINDOWS > 0
            && !P::SORTS
            && !P::STRETCHES
            && !Self::ITERATES
            && row_bytes <= MAX_ROW_BYTES
            && 3 * size <= MAX_THREAD_ROWS;
        Crews { size, most: if takes_more { 3 } else { 1 } }
    }

    /// The registers to hold a thread to, or 0. Left alone, the assembler sizes them for the rarest path, and leaves
    /// room for too few threads; given a limit that it did not need, it uses all of it. The limits leave an H100 room
    /// for 32, 24, 20, 16 and 12 warps. A lower one spills, and tiles leave spills hardly any cache.
    pub const fn registers(fixed: bool, nulls: bool) -> u8 {
        let future = if Self::LOCKSTEP { size_of::<F>() } else { 0 };
        match Self::crews(fixed, nulls).size * (future + 2 * size_of::<State<U::Params, P>>()) {
            _ if !Self::RUNS_CREWS || fixed && !nulls && !Self::FOLDS => 0,
            ..=168 if fixed && !Self::FOLDS => 64,
            ..=340 if fixed && !Self::FOLDS => 80,
            ..=150 if fixed => 0,
            ..=150 => 80,
            151..=340 => 96,
            341..=600 if fixed && !nulls => 128,
            341..=960 => 168,
            _ => 0,
        }
    }
}
