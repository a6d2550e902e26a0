//! Other ways in which users write loops and reductions. Each file has those that are rewritten, and those that look
//! like them and must not be.

mod branches;
mod consumers;
mod counting;
mod helpers;
mod indices;
mod locals;
mod missed;
mod stored;

use rolling::generated::{Compiled, Udf};
use rolling::prelude::*;
use rolling::{Call, Explanation};

use crate::support;

/// Enough for a few crews of the CPU's. The drivers themselves are tested at length elsewhere.
const ROWS: usize = 150;

/// Asserts that every route gives the bits of the function as written, and that it has these numbers of lockstep loops,
/// shared reductions, shared maps and places that missed.
#[track_caller]
fn check<U: Udf + Compiled>(counts: [usize; 4], call: impl Fn(&Column<f64>, &Rolling) -> Call<U>) -> Explanation {
    let explanation = call(&Device::cpu().upload(&[1.0]).unwrap(), &Rolling::rows(9)).explain().unwrap();
    let Explanation { lockstep_loops, shared_reductions, shared_maps, ref missed, .. } = explanation;
    assert_eq!([lockstep_loops, shared_reductions, shared_maps, missed.len()], counts, "{explanation}");
    for null_share in [0.0, 0.1] {
        let (values, window) = (support::floats(1, ROWS, null_share), Rolling::rows(9).min_periods(0));
        let context = format!("{} with {null_share} null", explanation.function);
        support::assert_same_bits(&context, |device| call(&device.upload(&values).unwrap(), &window));
    }
    explanation
}

/// A test for each function of one window and these other arguments, with the counts for [`check`].
macro_rules! checked {
    ($($name:ident($($argument:expr),*): $counts:expr),* $(,)?) => {
        mod is_exact {
            $(#[test]
            fn $name() {
                super::super::check($counts, |x, window| super::$name::call(x, $($argument,)* window));
            })*
        }
    };
}
use checked;
