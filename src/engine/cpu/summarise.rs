//! Computes the *summary* of each window of a CPU's tile: the state of the function's reductions over that window. The
//! windows are cut into runs that overlap enough to share the work.

use rolling_kernels::{Params, Plan, Span, State, Summaries};

use super::spans::Spans;

/// Windows up to this long are quicker to add up one by one, since that vectorises.
const MAX_UNSHARED: usize = 4;

/// Where an edge moves further than this, asking the tree is quicker than following it.
const MAX_JUMP: usize = 32;

/// Summarises `count` equal windows one row apart.
///
/// # Safety
/// The tables are built over a tile that holds the windows, and `out` has room for `count` summaries.
#[inline(always)]
pub(super) unsafe fn slide<P: Params, L: Plan<P>>(
    summaries: Summaries<P, usize, L>,
    first: Span<usize>,
    count: usize,
    out: *mut State<P, L>,
) {
    let first = summaries.core(first);
    let is_short = first.size() <= MAX_UNSHARED;
    let run = if is_short { 32 } else { first.size() - 1 };
    for done in (0..count).step_by(run) {
        let (first, count) = (first.shifted(done), run.min(count - done));
        // SAFETY: the tile holds this run's windows, and `out` has room for them. A short run has at most 32; any other
        // has fewer than a window has rows, so all of them hold the first one's last row.
        unsafe {
            if is_short {
                summaries.abreast(first, count, out.add(done));
            } else {
                // This range is empty for most runs. Passing it as `later` makes `slide` begin by adding a row, which
                // shows the optimiser that no state is empty.
                let later = summaries.of(first.start + count, first.end - 1);
                summaries.slide(first, count, first.end - 1, Some(later), out.add(done));
            }
        }
    }
}

/// Summarises any `count` windows. A run is those that move forward and start inside the first of them.
///
/// # Safety
/// The tables are built over a tile that holds the windows, and `out` has room for `count` summaries.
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
        let core = |index| summaries.core(spans.at(index));
        let run = run_length(core, count - done, has_tree);
        // SAFETY: the run's windows start inside its first and move forward, and `out` has room for them.
        unsafe { summaries.sweep(core, run, out.add(done)) };
        done += run;
    }
}

/// How many of the first `count` windows can be swept together.
#[inline(always)]
fn run_length(span: impl Fn(usize) -> Span<usize>, count: usize, has_tree: bool) -> usize {
    let max_jump = if has_tree { MAX_JUMP } else { isize::MAX as usize };
    let (first, mut last, mut run) = (span(0), span(0), 1);
    while run < count {
        let next = span(run);
        let follows = next.start.wrapping_sub(last.start) <= max_jump && next.end.wrapping_sub(last.end) <= max_jump;
        if !follows || next.start >= first.end {
            break;
        }
        (last, run) = (next, run + 1);
    }
    run
}
