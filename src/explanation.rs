//! The report of how a call will run, and why.

use std::fmt;

use crate::Location;

/// How a call's rows are computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strategy {
    /// Consecutive rows are loaded once, with all that their windows reach, and neighbouring windows share their work.
    Tiles,
    /// Reductions and quantiles come from tables over the whole column. On a GPU, loops run a row at a time.
    WholeColumn,
    /// The function runs as written, once for each row.
    PerRow,
}

/// What [`Call::explain`](crate::Call::explain) gives. Print it to read it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The function's name.
    pub function: &'static str,
    /// How the longest windows are computed. Where windows vary, short ones may use tiles whatever this is.
    pub strategy: Strategy,
    /// Why that is not [`Strategy::Tiles`], if it is not.
    pub reason: Option<&'static str>,
    /// The window loops that the macro rewrote to run for several rows at once.
    pub lockstep_loops: usize,
    /// The reductions and rankings whose work is shared between windows.
    pub shared_reductions: usize,
    /// The costly parts of loops that depend on the value alone, and are computed once for each row.
    pub shared_maps: usize,
    /// The places that miss a faster form, and why.
    pub missed: Vec<(Location, &'static str)>,
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let how = match self.strategy {
            Strategy::Tiles => "in tiles",
            Strategy::WholeColumn => "from whole-column tables",
            Strategy::PerRow => "as written, a row at a time",
        };
        write!(f, "`{}` runs {how}", self.function)?;
        self.reason.map_or(Ok(()), |reason| write!(f, ", because {reason}"))?;
        write!(f, ".\nLoops in lockstep: {}. Shared reductions: {}.", self.lockstep_loops, self.shared_reductions)?;
        write!(f, " Shared maps: {}.", self.shared_maps)?;
        self.missed.iter().try_for_each(|(place, reason)| write!(f, "\n{place} misses a faster form: {reason}."))
    }
}
