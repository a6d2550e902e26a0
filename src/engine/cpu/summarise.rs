//! Cuts a tile's windows into runs that are summarised together.

use rolling_kernels::{Params, Plan, Span, State, Summaries};

use super::spans::Spans;

/// Windows up to this long are quicker to add up one by one, since that vectorises.
const MAX_UNSHARED: usize = 4;

/// Where an edge moves further than this, asking the tree is quicker than following it.
const MAX_JUMP: usize = 32;

/// For `count` equal windows one row apart.
///
/// # Safety
/// As for `Summaries::of`.
#[inline(always)]
pub(super) unsafe fn slide<P: Params, L: Plan<P>>(
    summaries: Summaries<P, usize, L>,
    first: Span<usize>,
    count: usize,
    out: *mut State<P, L>,
) {
    let is_short = first.size() <= MAX_UNSHARED;
    let run = if is_short { 32 } else { first.size() - 1 };
    for done in (0..count).step_by(run) {
        let (first, count) = (first.shifted(done), run.min(count - done));
        // SAFETY: the caller's promise.
        unsafe {
            if is_short {
                summaries.abreast(first, count, out.add(done));
            } else {
                // Most runs have no rows in common, but going on from those shows the optimiser that no state is empty.
                let later = summaries.of(first.start + count, first.end - 1);
                summaries.slide(first, count, first.end - 1, Some(later), out.add(done));
            }
        }
    }
}

/// For any windows. A run is those that move forward and start inside the first of them.
///
/// # Safety
/// As for `Summaries::of`.
#[inline(always)]
pub(super) unsafe fn sweep<P: Params, L: Plan<P>>(
    summaries: Summaries<P, usize, L>,
    spans: Spans,
    count: usize,
    has_tree: bool,
    out: *mut State<P, L>,
) {
    let mut done = 0;
    while done < count {
        let spans = spans.skip(done);
        let run = run_length(spans, count - done, has_tree);
        // SAFETY: the run's windows start inside its first and move forward, and `out` has room for them.
        unsafe { summaries.sweep(|index| spans.at(index), run, out.add(done)) };
        done += run;
    }
}

/// How many of the first `count` windows can be swept together.
fn run_length(spans: Spans, count: usize, has_tree: bool) -> usize {
    let Spans::Listed(spans) = spans else { return spans.at(0).size().clamp(1, count) };
    let max_jump = if has_tree { MAX_JUMP } else { isize::MAX as usize };
    let follows = |[before, next]: &&[Span<usize>; 2]| {
        next.start < spans[0].end
            && next.start.wrapping_sub(before.start) <= max_jump
            && next.end.wrapping_sub(before.end) <= max_jump
    };
    1 + spans[..count].array_windows().take_while(follows).count()
}
