//! Lets windows share work that could panic, such as an integer division.
//!
//! The plan runs on values that the function may never ask about, so it must not panic. The macro therefore gives it
//! *checked* copies of such code, which return `None` where the original would panic or loop for long. A summary that
//! covers a `None` is `None` itself, and a row that gets such a summary runs its reduction as written instead.

use super::Total;
use rolling_core::{Masked, Reduction};

/// The checked copies of a reduction's methods.
pub trait CheckedReduction<T>: Reduction<T> {
    fn checked_lift(self, value: T) -> Option<Self::State>;

    fn checked_combine(self, earlier: Self::State, later: Self::State) -> Option<Self::State>;

    #[inline(always)]
    fn checked_combine_few(self, earlier: Self::State, later: Self::State) -> Option<Self::State> {
        self.checked_combine(earlier, later)
    }
}

/// Reduces checked values with a reduction's checked copies.
#[derive(Clone, Copy)]
pub struct Checked<R>(pub R);

/// Reduces checked values with a reduction that cannot fail.
#[derive(Clone, Copy)]
pub struct Unchecked<R>(pub R);

pub trait CheckedTotal {
    type Passed;

    /// The total, unless a check failed in its window.
    fn passed(self) -> Option<Self::Passed>;
}

macro_rules! reductions {
    ($($name:ident: $bound:ident, $lift:ident, $combine:ident, $combine_few:ident, $wrap:expr;)*) => {$(
        impl<T, R: $bound<T>> Reduction<Option<T>> for $name<R> {
            type State = Option<R::State>;
            type Output = R::Output;
            const COMMUTES: bool = R::COMMUTES;

            #[inline(always)]
            fn empty(self) -> Self::State {
                Some(self.0.empty())
            }

            #[inline(always)]
            fn lift(self, value: Option<T>) -> Self::State {
                $wrap(self.0.$lift(value?))
            }

            #[inline(always)]
            fn null(self) -> Option<Self::State> {
                self.0.null().map(Some)
            }

            #[inline(always)]
            fn combine(self, earlier: Self::State, later: Self::State) -> Self::State {
                $wrap(self.0.$combine(earlier?, later?))
            }

            #[inline(always)]
            fn combine_few(self, earlier: Self::State, later: Self::State) -> Self::State {
                $wrap(self.0.$combine_few(earlier?, later?))
            }

            fn finish(self, _: Self::State) -> Masked<R::Output> {
                unreachable!("a checked total is finished through `passed`")
            }
        }

        impl<T: Copy, R: $bound<T>> CheckedTotal for Total<Option<T>, $name<R>> {
            type Passed = Total<T, R>;

            #[inline(always)]
            fn passed(self) -> Option<Total<T, R>> {
                Some(Total { reduction: self.reduction.0, state: self.state? })
            }
        }
    )*};
}
reductions! {
    Checked: CheckedReduction, checked_lift, checked_combine, checked_combine_few, core::convert::identity;
    Unchecked: Reduction, lift, combine, combine_few, Some;
}
