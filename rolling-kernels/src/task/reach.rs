//! The task that measures a frame's *reach*: how far windows extend before and after their own rows, and so how many
//! extra rows a tile must load.

use super::{Findings, Task};
use crate::frame::{Cursor, Edge, Extent, Frame};
use crate::launch::GRANULE;
use crate::team::Team;

/// Finds the greatest `Reach::before` and `Reach::after` of any run of `GRANULE` rows in `start..end`, counting runs
/// from `start`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct MeasureReach {
    pub frame: Frame,
    pub keys: *const i64,
    pub rows: usize,
    pub start: usize,
    pub end: usize,
}

impl MeasureReach {
    /// The rows that one measurement covers.
    #[inline(always)]
    fn stride(&self) -> usize {
        // Only given edges can move back. With the others, a run's first and last rows reach furthest.
        if matches!(self.frame.start, Edge::Given(_)) { 1 } else { GRANULE }
    }
}

impl Task for MeasureReach {
    const NAME: &'static str = "measure_reach";

    fn threads(&self) -> usize {
        (self.end - self.start).div_ceil(self.stride())
    }

    #[inline(always)]
    unsafe fn run(&self, team: impl Team, findings: Findings) {
        let extent = Extent { origin: 0, len: self.rows, keys: self.keys, column_rows: self.rows };
        let stride = self.stride();
        // An edge that cannot affect a measurement is replaced by one that needs no search.
        let is_behind = matches!(self.frame.start, Edge::Key(..=0));
        let starts = Frame { end: Edge::Rows(0), ..self.frame };
        let ends = Frame { start: if is_behind { Edge::Rows(0) } else { self.frame.start }, ..self.frame };
        // SAFETY: the frame and the keys are for `rows` rows, which `end` does not exceed.
        unsafe {
            team.spread(self.threads(), |sample| {
                let first = self.start + sample * stride;
                let last = self.end.min(first + stride) - 1;
                let window = |frame: &Frame, row| Cursor::new(frame, extent).window(row);
                findings.offer(0, first.saturating_sub(window(&starts, first).start) as u64);
                findings.offer(1, window(&ends, last).end.saturating_sub(last + 1) as u64);
            });
        }
    }
}
