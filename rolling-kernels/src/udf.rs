//! The `Udf` trait, through which the engine sees a user's function. The macro implements it.
//!
//! A function comes in two forms: *as written*, and *lowered*. The lowered form is a future that pauses in each loop
//! over a window (see `lockstep`), together with a *plan* of the work that overlapping windows share (see `tables`).

use crate::lockstep::{Given, Pause, START};
use crate::params::Params;
use crate::report::Reruns;
use crate::tables::Plan;
use rolling_core::Output;

pub type Args<U> = <<U as Udf>::Params as Params>::Args;
/// One row of each window parameter, as a loop receives it.
pub type Items<U> = <<U as Udf>::Params as Params>::Items;

/// # Safety
/// The lowered form awaits nothing but its own pauses, each in one place, and numbers its loops as `LOOPS` does. Its
/// plan, and with `MAY_OVERRUN` its loops, are safe to run on any values: they always end, never panic, and cause no
/// undefined behaviour.
pub unsafe trait Udf: Sized + 'static {
    type Params: Params;
    type Output: Output;

    /// For each lowered loop, whether it runs from the newest row to the oldest.
    const LOOPS: &'static [bool];

    /// Whether a lowered loop lies inside another loop, and so may be entered again.
    const REPEATS: bool;

    /// Whether the body of a lowered loop is large: it has a loop of its own, or reads rows by their index.
    const IS_BULKY: bool;

    /// Whether its kernels may be launched with conversions.
    const STANDS_IN: bool;

    /// Whether a row may *overrun*: after returning from inside a loop, go on through the loop as if it had skipped
    /// that value, while its first result is kept. That saves testing at every step whether each row has returned. It
    /// needs loop bodies that are harmless on any value, and no locals with destructors.
    const MAY_OVERRUN: bool;

    /// The number of entries in the plan.
    const TABLES: usize;

    fn reruns() -> &'static Reruns;

    fn as_written(args: Args<Self>) -> Self::Output;

    /// Passes the lowered form to `visitor`. It cannot be returned, since its types have no names.
    fn lower<V: Visitor<Self>>(visitor: V) -> V::Result;
}

/// The pause that a lowered function starts by awaiting.
pub type Start<U, P> = Pause<START, Given<Args<U>, <P as Plan<<U as Udf>::Params>>::Totals>, Items<U>>;

pub trait Visitor<U: Udf> {
    type Result;

    /// `plan` is the work that rows share, and `begin` makes the future that computes one row.
    fn visit<P, F, B>(self, plan: P, begin: B) -> Self::Result
    where
        P: Plan<U::Params>,
        F: Future<Output = U::Output>,
        B: Fn(Start<U, P>) -> F + Copy;
}
