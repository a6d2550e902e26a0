//! *Lockstep*: the window loops of several neighbouring rows, a *crew*, run together so that each value is loaded once.
//!
//! The macro *lowers* a function into a future in which each window loop awaits its values; each such await is a
//! *pause*. The compiler thereby does the hard part: it splits the function at its loops and keeps each row's locals
//! apart, whatever the control flow. A *driver* holds one future per row, loads a value once, and resumes every row
//! whose window holds it. A row that is being given the values of a loop is said to *walk* it.
//!
//! Each resumption names the pause that it resumes, as a constant. The optimiser then reduces the state machine to that
//! loop's body, and keeps the futures in registers.

mod chain;
mod pause;
mod row;
mod thread_crew;
mod walk;

pub use chain::*;
pub use pause::*;
pub use row::*;
pub(crate) use thread_crew::ThreadCrew;

use crate::udf::Udf;

/// The most loops that are lowered in one function.
pub const MAX_LOOPS: usize = 8;

/// Rows that go through a lowered function together: a single row, a GPU thread's few, or one per CPU vector lane.
pub trait Crew {
    /// Runs each row up to its first loop.
    ///
    /// # Safety
    /// The crew has not started before, its tile is loaded and holds its rows' windows, and its futures are made for
    /// the plan that its rows' totals are from.
    unsafe fn start(&mut self);

    /// Takes the rows that have entered this loop through it, and on to their next loop or their result.
    ///
    /// # Safety
    /// The crew has started, and `WALKING` and `LEFT` are `walking(i)` and `left(i)` for one loop `i`.
    unsafe fn run_loop<const WALKING: u32, const LEFT: u32>(&mut self, reversed: bool);

    fn is_done(&self) -> bool;
}

/// Runs a crew until each of its rows has a result.
///
/// # Safety
/// As for `Crew::start`, and the crew's futures are `U`'s.
#[inline(always)]
pub unsafe fn drive<U: Udf, C: Crew>(crew: &mut C) {
    macro_rules! run_loops {
        ($($index:literal)*) => {$(
            // With a plain `if`, rustc would still instantiate the code for all the loops that `U` does not have.
            let run_loop: unsafe fn(&mut C, bool) = const {
                if U::LOOPS.len() > $index { C::run_loop::<{ walking($index) }, { left($index) }> } else { no_loop }
            };
            run_loop(crew, const { U::LOOPS.len() > $index && U::LOOPS[$index] });
        )*};
    }
    /// # Safety
    /// It has no terms, and is unsafe only to have the type of `run_loop`.
    #[inline(always)]
    unsafe fn no_loop<C>(_: &mut C, _: bool) {}

    // SAFETY: the crew starts once, and each loop is given its own pauses.
    unsafe {
        crew.start();
        loop {
            run_loops!(0 1 2 3 4 5 6 7);
            if crew.is_done() {
                break;
            }
            assert!(U::REPEATS, "the loops ran out of order");
        }
    }
}
