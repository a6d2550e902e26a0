//! A call with its types erased: checks it, and splits its windows into batches that can share a launch.

use std::sync::Arc;

use rolling_kernels::MAX_JOBS;

use super::batch::{Batch, Executor};
use super::selection::Selected;
use super::{Argument, Program, Selection, Walk};
use crate::windows::Resolved;
use crate::{AnyColumn, Device, Error, Explanation, Groups, Result, Rolling};

/// The most rows of a column: failures are reported with their row in 40 bits, and grids have under 2^31 blocks.
const MAX_ROWS: usize = 1 << 37;

#[derive(Clone)]
pub struct Request {
    pub(crate) program: &'static Program,
    pub(crate) arguments: Vec<Argument>,
    pub(crate) windows: Vec<Rolling>,
    pub as_written: bool,
    pub null_as_nan: bool,
    pub(crate) walk: Option<Walk>,
    pub(super) selected: Option<Selected>,
}

impl Request {
    /// A row function has no window.
    pub fn new(program: &'static Program, arguments: Vec<Argument>, window: Option<&Rolling>) -> Self {
        let windows = vec![window.cloned().unwrap_or_else(|| Rolling::rows(1).min_periods(0))];
        Self { program, arguments, windows, as_written: false, null_as_nan: false, walk: None, selected: None }
    }

    /// Limits the call to some rows. Its windows must have no step of their own. A panic's row is still the column's.
    pub fn only(mut self, selection: Selection) -> Result<Self> {
        if self.windows.iter().any(|window| window.step != 1) {
            return Err(Error::BadArgument("rows cannot be selected from a window with a step".into()));
        }
        let (selected, step) = selection.check(self.check()?)?;
        self.windows = self.windows.into_iter().map(|window| window.step(step)).collect();
        Ok(Self { selected: Some(selected), ..self })
    }

    /// Gives each window's columns.
    pub fn run(&self) -> Result<Vec<Vec<AnyColumn>>> {
        self.start(None)?.finish()
    }

    pub(crate) fn columns(&self) -> impl Iterator<Item = (usize, &AnyColumn)> {
        self.arguments.iter().enumerate().filter_map(|(index, argument)| Some((index, argument.as_column()?)))
    }

    /// Checks the arguments, and gives the first column, on whose device the call runs.
    fn check(&self) -> Result<&AnyColumn> {
        let params = self.program.footprint.params;
        let mut fits = params.len() == self.arguments.len();
        for (param, argument) in params.iter().zip(&self.arguments) {
            fits &= argument.fits(param)?;
        }
        let mismatch =
            || Error::BadArgument(format!("the arguments do not match the parameters of `{}`", self.program.code.name));
        let (_, first) = self.columns().next().filter(|_| fits).ok_or_else(mismatch)?;
        if first.len > MAX_ROWS {
            return Err(Error::TooLarge { what: "a column", limit: MAX_ROWS, rows: first.len });
        }
        for (index, column) in self.columns().skip(1) {
            first.admit(&column.device, column.len, || format!("argument {}", index + 1))?;
        }
        Ok(first)
    }

    pub(crate) fn resolve(&self) -> Result<(&AnyColumn, Vec<Arc<Resolved>>)> {
        let first = self.check()?;
        let is_interleaved = |window: &Rolling| Groups::permutation(window.effective_groups()).is_some();
        let rows = match &self.selected {
            Some(Selected::Range(rows)) => Some(rows),
            Some(Selected::Listed(..)) if self.windows.iter().any(is_interleaved) => {
                return Err(Error::BadArgument("rows cannot be listed where groups are interleaved".into()));
            }
            _ => None,
        };
        Ok((first, self.windows.iter().map(|window| window.resolve(first, rows)).collect::<Result<_>>()?))
    }

    /// `targets` are the columns to write over, for a call with one window.
    pub(crate) fn start(&self, targets: Option<&[&mut AnyColumn]>) -> Result<Running> {
        self.start_with(Executor::Device, targets)
    }

    pub(crate) fn start_with(&self, executor: Executor, targets: Option<&[&mut AnyColumn]>) -> Result<Running> {
        let (first, windows) = self.resolve()?;
        let runs = windows.chunk_by(|a, b| Batch::can_share(a, b)).flat_map(|run| run.chunks(MAX_JOBS));
        let batches =
            runs.map(|windows| Batch::start(self, first, windows, executor, targets)).collect::<Result<_>>()?;
        Ok(Running { device: first.device.clone(), batches })
    }

    pub fn explain(&self) -> Result<Explanation> {
        let (first, windows) = self.resolve()?;
        let (strategy, reason) = Batch::strategy(self, first, &windows[..1]);
        let Program { code, footprint, .. } = self.program;
        Ok(Explanation {
            function: code.name,
            strategy,
            reason,
            lockstep_loops: footprint.loops,
            shared_reductions: footprint.tables - code.hoisted,
            shared_maps: code.hoisted,
            missed: code.notes.iter().map(|&(place, reason)| (place.into(), reason)).collect(),
        })
    }
}

/// Holds everything that the work uses until it is done. Dropping it waits.
pub(crate) struct Running {
    device: Device,
    batches: Vec<Batch>,
}

impl Running {
    pub(crate) fn device(&self) -> &Device {
        &self.device
    }

    /// Waits, and gives each window's columns.
    pub fn finish(self) -> Result<Vec<Vec<AnyColumn>>> {
        let mut results = Vec::new();
        for batch in self.batches {
            results.extend(batch.finish()?);
        }
        Ok(results)
    }
}
