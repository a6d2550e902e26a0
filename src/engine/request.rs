//! A call with its types erased: checks it, and splits its windows into batches that can share a launch.

use std::sync::Arc;

use rolling_core::engine::{MAX_JOBS, ParamKind};

use super::batch::{Batch, Executor};
use super::{Program, Walk};
use crate::buffer::{Buffer, bytes_of};
use crate::windows::Resolved;
use crate::{AnyColumn, Column, Device, Element, ElementType, Error, Explanation, Result, Rolling};

/// The most rows of a column: failures are reported with their row in 40 bits, and grids have under 2^31 blocks.
const MAX_ROWS: usize = 1 << 37;

#[derive(Clone, Debug)]
pub enum Argument {
    Column(AnyColumn),
    Scalar(ElementType, [u8; 16]),
    Slice(ElementType, Vec<u8>),
}

impl Argument {
    pub fn column<T>(column: &Column<T>) -> Self {
        Self::Column(column.0.clone())
    }

    pub fn scalar<T: Element>(value: T) -> Self {
        let mut bytes = [0; 16];
        bytes[..size_of::<T>()].copy_from_slice(bytes_of(&[value]));
        Self::Scalar(T::TYPE, bytes)
    }

    pub fn slice<T: Element>(values: &[T]) -> Self {
        Self::Slice(T::TYPE, bytes_of(values).to_vec())
    }

    fn fits(&self, kind: ParamKind, element: ElementType) -> bool {
        match self {
            Self::Column(column) => kind.is_column() && column.element == element,
            Self::Scalar(own, _) => kind == ParamKind::Scalar && *own == element,
            Self::Slice(own, _) => kind == ParamKind::Slice && *own == element,
        }
    }
}

#[derive(Clone)]
pub struct Request {
    pub(crate) program: &'static Program,
    pub(crate) arguments: Vec<Argument>,
    pub windows: Vec<Rolling>,
    pub as_written: bool,
    pub null_as_nan: bool,
    pub(crate) walk: Option<Walk>,
    /// The only rows to compute, and their number. The window must have no step, and no interleaved groups.
    pub(crate) chosen: Option<(Buffer, usize)>,
}

impl Request {
    /// A row function has no window.
    pub fn new(program: &'static Program, arguments: Vec<Argument>, window: Option<&Rolling>) -> Self {
        let windows = vec![window.cloned().unwrap_or_else(|| Rolling::rows(1).min_periods(0))];
        Self { program, arguments, windows, as_written: false, null_as_nan: false, walk: None, chosen: None }
    }

    /// Runs the call for some rows alone. A panic's row is then an index into `rows`.
    pub fn run_rows(mut self, rows: &[usize]) -> Result<Vec<Vec<AnyColumn>>> {
        let first = self.check()?;
        let is_plain = self.windows.iter().all(|window| window.step == 1 && window.effective_groups().is_none());
        if !is_plain || !rows.is_sorted() || rows.last().is_some_and(|&last| last >= first.len) {
            return Err(Error::BadArgument("chosen rows must rise within the column, with no step or groups".into()));
        }
        self.chosen = Some((first.device.store(bytes_of(rows))?, rows.len()));
        self.start(None)?.finish()
    }

    pub(crate) fn columns(&self) -> impl Iterator<Item = (usize, &AnyColumn)> {
        self.arguments.iter().enumerate().filter_map(|(index, argument)| match argument {
            Argument::Column(column) => Some((index, column)),
            _ => None,
        })
    }

    /// Checks the arguments, and gives the first column, on whose device the call runs.
    fn check(&self) -> Result<&AnyColumn> {
        let params = self.program.footprint.params;
        let fits = params.len() == self.arguments.len()
            && params.iter().zip(&self.arguments).all(|(param, argument)| argument.fits(param.kind, param.element));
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
        Ok((first, self.windows.iter().map(|window| window.resolve(first)).collect::<Result<_>>()?))
    }

    /// `targets` are the columns to write over, for a call with one window.
    pub fn start(&self, targets: Option<&[&mut AnyColumn]>) -> Result<Running> {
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
            shared_reductions: footprint.shared - code.kept,
            shared_maps: code.kept,
            missed: code.notes.iter().map(|&(place, reason)| (place.into(), reason)).collect(),
        })
    }
}

/// Holds everything that the work uses until it is done. Dropping it waits.
pub struct Running {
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
