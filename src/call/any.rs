//! A call whose types are known only at run time. It checks its arguments and windows, and hands them to the engine.

use std::sync::Arc;

use super::{Argument, Selected, Selection};
use crate::buffer::bytes_of;
use crate::engine::{self, Route, Running};
use crate::windows::Resolved;
use crate::{AnyColumn, Error, Explanation, Groups, Program, Result, Rolling};

/// A GPU reports a failing row in 40 bits, and a grid has fewer than 2^31 blocks of 128 rows.
const MAX_COLUMN_ROWS: usize = 1 << 37;

/// A [`Program`] with its arguments and its window, from [`Program::call`]. A [`Call`](crate::Call) converts into one.
#[derive(Clone)]
#[must_use = "a call does nothing until it is run"]
pub struct AnyCall {
    pub(crate) program: &'static Program,
    pub(crate) arguments: Vec<Argument>,
    /// There is at least one.
    pub(crate) windows: Vec<Rolling>,
    pub(crate) selected: Option<Selected>,
    pub(crate) as_written: bool,
    pub(crate) null_as_nan: bool,
    pub(crate) route: Route,
}

impl AnyCall {
    /// A function of one row has no window, and is given one that holds just that row.
    pub(crate) fn new(program: &'static Program, arguments: Vec<Argument>, window: Option<&Rolling>) -> Self {
        let windows = vec![window.cloned().unwrap_or_else(|| Rolling::rows(1).min_periods(0))];
        Self { program, arguments, windows, selected: None, as_written: false, null_as_nan: false, route: Route::Usual }
    }

    /// Computes a column for each of the program's [results](Program::results), and waits for them.
    pub fn run(&self) -> Result<Vec<AnyColumn>> {
        Ok(self.start(None)?.finish()?.swap_remove(0))
    }

    /// Computes the results over the call's window and then over each of `others`, reading the inputs once for
    /// consecutive windows that have the same keys, groups and step.
    pub fn run_also_over(mut self, others: &[Rolling]) -> Result<Vec<Vec<AnyColumn>>> {
        self.windows.extend_from_slice(others);
        self.start(None)?.finish()
    }

    /// Tells how the call would run, and why, without running it.
    pub fn explain(&self) -> Result<Explanation> {
        let (first, windows) = self.resolve()?;
        let (strategy, reason) = engine::strategy(self, first, &windows[..1]);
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

    /// Computes only some rows, and gives a result for each of them. The window must have no step of its own. A panic
    /// names the first selected row that fails, by its number in the column.
    pub fn only(mut self, selection: Selection) -> Result<Self> {
        self.selected = Some(selection.check(self.check_arguments()?)?);
        Ok(self)
    }

    /// Runs the function exactly as written, once for each row: to measure what the lowering gains.
    pub fn as_written(self) -> Self {
        Self { as_written: true, ..self }
    }

    /// Writes NaN for a null float result, as NumPy and pandas do, instead of making a bitmap.
    pub fn null_as_nan(self) -> Self {
        Self { null_as_nan: true, ..self }
    }

    /// Computes `rows` in their own order, which should keep neighbours together. Result `i` is for `rows[places[i]]`.
    pub(crate) fn only_reordered(self, rows: &[usize], places: &[usize]) -> Result<Self> {
        assert!(places.len() == rows.len() && places.iter().all(|&place| place < rows.len()));
        let mut call = self.only(Selection::Listed(rows))?;
        if let Some(Selected::Listed { rows, places: stored }) = &mut call.selected {
            *stored = Some(rows.device.store(bytes_of(places))?);
        }
        Ok(call)
    }

    /// The arguments that are columns, each with its index among all the arguments.
    pub(crate) fn columns(&self) -> impl Iterator<Item = (usize, &AnyColumn)> {
        self.arguments.iter().enumerate().filter_map(|(index, argument)| Some((index, argument.as_column()?)))
    }

    /// Gives the first column, on whose device the call runs.
    pub(crate) fn check_arguments(&self) -> Result<&AnyColumn> {
        let params = self.program.footprint.params;
        let mut fits = params.len() == self.arguments.len();
        for (param, argument) in params.iter().zip(&self.arguments) {
            fits &= argument.fits(param)?;
        }
        let mismatch =
            || Error::BadArgument(format!("the arguments do not match the parameters of `{}`", self.program.name()));
        let (_, first) = self.columns().next().filter(|_| fits).ok_or_else(mismatch)?;
        if first.len > MAX_COLUMN_ROWS {
            return Err(Error::TooLarge { what: "a column", limit: MAX_COLUMN_ROWS, rows: first.len });
        }
        for (index, column) in self.columns().skip(1) {
            first.admit(&column.device, column.len, || format!("argument {}", index + 1))?;
        }
        Ok(first)
    }

    /// Checks the whole call. Gives its first column, and its windows as the kernels need them.
    pub(crate) fn resolve(&self) -> Result<(&AnyColumn, Vec<Arc<Resolved>>)> {
        let first = self.check_arguments()?;
        let resolve = |window: &Rolling| match &self.selected {
            None => window.resolve(first, None),
            Some(_) if window.step != 1 => {
                Err(Error::BadArgument("rows cannot be selected from a window with a step".into()))
            }
            Some(Selected::Range { rows, step }) => window.clone().step(*step).resolve(first, Some(rows)),
            Some(Selected::Listed { .. }) if Groups::permutation(window.effective_groups()).is_some() => {
                Err(Error::BadArgument("rows cannot be listed where groups are interleaved".into()))
            }
            Some(Selected::Listed { .. }) => window.resolve(first, None),
        };
        Ok((first, self.windows.iter().map(resolve).collect::<Result<_>>()?))
    }

    /// `targets` are columns to write the results over, if the call has one window.
    pub(super) fn start(&self, targets: Option<&[&mut AnyColumn]>) -> Result<Running> {
        let (first, windows) = self.resolve()?;
        Running::start(self, first, &windows, targets)
    }
}
