//! Runs the window loops of several rows together.
//!
//! The macro turns a function into a future in which each window loop awaits its values. The compiler thereby does the
//! hard part: it splits the function at its loops and keeps each row's locals apart, whatever the control flow. A
//! driver holds one future per row, loads a value once, and resumes every row whose window holds it.
//!
//! Each resumption names the pause that it resumes, as a constant. The optimiser then reduces the state machine to
//! that loop's body, and keeps the futures in registers.

mod chain;
mod crew;
mod pause;
mod row;
mod walk;

pub use chain::*;
pub(crate) use crew::Crew;
pub use pause::*;
pub use row::*;

/// The most loops that are lowered in one function.
pub const MAX_LOOPS: usize = 8;

/// Evaluates `$body` for each loop of `$udf`, with the loop's two pauses and its direction as constants.
#[doc(hidden)]
#[macro_export]
macro_rules! for_each_loop {
    ($udf:ty, |$walking:ident, $left:ident, $reversed:ident| $body:expr) => {
        $crate::for_each_loop!(@each $udf, $walking, $left, $reversed, $body, 0 1 2 3 4 5 6 7)
    };
    (@each $udf:ty, $walking:ident, $left:ident, $reversed:ident, $body:expr, $($index:literal)*) => {$(
        if const { <$udf>::LOOPS.len() > $index } {
            const $walking: u32 = $crate::walking($index);
            const $left: u32 = $crate::left($index);
            let $reversed = const { <$udf>::LOOPS.len() > $index && <$udf>::LOOPS[$index] };
            $body;
        }
    )*};
}
