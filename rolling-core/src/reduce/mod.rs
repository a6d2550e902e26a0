//! Associative reductions: the trait, and the built-in ones.

mod comoments;
mod count;
mod ends;
mod extremes;
pub(crate) mod mean;
mod moments;
mod sums;
mod trend;

pub use comoments::{Corr, Cov};
pub use ends::{First, Last};
pub use extremes::{ArgMax, ArgMin, Max, Min};
pub use mean::Mean;
pub(crate) use moments::rarely;
pub use moments::{Kurt, Skew, Std, Var};
pub use sums::{Count, Product, Sum};
pub use trend::{Line, LinearMean, Trend};

use crate::Masked;

/// A summary of values that can be put together from the summaries of their parts. Windows that overlap then share
/// their work, so [`Window::reduce`](crate::Window::reduce) costs about the same at any window size.
///
/// `combine` must be associative, with `empty` as its identity. It need not commute: `earlier` always summarises the
/// older rows.
pub trait Reduction<T>: Copy {
    /// The summary of some consecutive rows.
    type State: Copy;

    /// The result.
    type Output;

    /// Whether the order of the values makes no difference, rounding aside. It allows a little less work.
    const COMMUTES: bool = false;

    /// The summary of no rows.
    fn empty(self) -> Self::State;

    /// The summary of one value.
    fn lift(self, value: T) -> Self::State;

    /// The summary of one null row, for a reduction that counts rows. By default nulls are skipped.
    #[inline(always)]
    fn null(self) -> Option<Self::State> {
        None
    }

    /// The summary of `earlier`'s rows followed by `later`'s.
    fn combine(self, earlier: Self::State, later: Self::State) -> Self::State;

    /// [`combine`](Self::combine), where `later` has fewer than 2^16 rows. Override it if long summaries need care that
    /// short ones can do without.
    #[inline(always)]
    fn combine_few(self, earlier: Self::State, later: Self::State) -> Self::State {
        self.combine(earlier, later)
    }

    /// `state`, which is known to summarise this many values. A reduction that counts them puts this number in its
    /// place, so that the optimiser can see that neighbouring windows have the same count.
    #[doc(hidden)]
    #[inline(always)]
    fn known_to_have(self, state: Self::State, _values: f64) -> Self::State {
        state
    }

    /// The result for a whole window, or null if there is none.
    fn finish(self, state: Self::State) -> Masked<Self::Output>;
}

/// `state`, followed by one more row.
#[doc(hidden)]
#[inline(always)]
pub fn append<T, R: Reduction<T>>(reduction: R, state: R::State, row: Masked<T>) -> R::State {
    let one = row.get().map_or(reduction.null(), |value| Some(reduction.lift(value)));
    one.map_or(state, |one| reduction.combine(state, one))
}

/// `a * b + c`, in one instruction where every processor has one.
#[inline(always)]
fn multiply_add(a: f64, b: f64, c: f64) -> f64 {
    if cfg!(any(target_arch = "nvptx64", target_arch = "aarch64")) { crate::Float::mul_add(a, b, c) } else { a * b + c }
}
