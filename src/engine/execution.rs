//! One launch of a call, from start to finish: it arranges the inputs, makes the result columns, and holds all of
//! that memory until the device is done with it.

use std::sync::Arc;

use rolling_core::internal::MAX_RESULTS;
use rolling_kernels::{Conversions, Destination, Input, Job, Launch, MAX_PARAMS, Reach, Report};

use super::executor::Executor;
use crate::buffer::Buffer;
use crate::call::{Given, Selected};
use crate::column::{Nulls, Picks};
use crate::windows::{Permutation, Resolved};
use crate::{AnyCall, AnyColumn, Argument, Device, ElementType, Groups, Result};

pub(super) struct Execution {
    /// Declared first so that it is dropped first, since that waits for the kernels which use the other fields.
    pub executor: Executor,
    pub call: AnyCall,
    pub device: Device,
    /// It is always sound for the call's program, and points only into memory that the other fields hold.
    pub launch: Box<Launch>,
    windows: Vec<Arc<Resolved>>,
    jobs: Vec<Job>,
    /// Copies that were made for the launch to read.
    copies: Vec<Buffer>,
    /// Each window's result columns.
    results: Vec<Vec<AnyColumn>>,
    unordered: Option<Unordered>,
}

/// Results that are computed in another order than the caller's, so that the rows of a group are neighbours.
struct Unordered {
    columns: Vec<Vec<AnyColumn>>,
    /// The index in `columns` of each of the caller's results.
    places: Picks,
}

// SAFETY: the only pointers are those of the launch and the jobs. They lead into buffers that move with the execution.
unsafe impl Send for Execution {}

impl Execution {
    /// `first` and `windows` are from `call.resolve()`, and the windows can be launched together.
    pub fn start(
        call: &AnyCall,
        first: &AnyColumn,
        windows: &[Arc<Resolved>],
        targets: Option<&[&mut AnyColumn]>,
    ) -> Result<Self> {
        let (device, moved) = (&first.device, permutation(windows));
        let (executor, mut launch) = (Executor::new(call, first), describe(call, first, windows));
        executor.check_size(&launch, call.as_written)?;

        let columns = |targets| -> Result<Vec<_>> {
            windows.iter().map(|window| result_columns(call, device, &launch, window, targets)).collect()
        };
        let places = match &call.selected {
            Some(Selected::Listed { places, .. }) => places.clone().map(Picks::Listed),
            _ => moved.filter(|_| launch.picks.is_null()).map(|moved| moved.places.clone()),
        };
        let unordered = places.map(|places| columns(None).map(|columns| Unordered { columns, places })).transpose()?;
        let results = columns(targets)?;
        let mut copies = Vec::new();
        for (argument, input) in call.arguments.iter().zip(&mut launch.inputs) {
            copies.extend(bind(argument, device, moved, input)?);
        }
        let (call, device, windows, jobs) = (call.clone(), device.clone(), windows.to_vec(), Vec::new());
        let mut execution = Self { executor, call, device, launch, windows, jobs, copies, results, unordered };
        execution.make_jobs();
        // SAFETY: the launch is made from checked arguments and from columns of its own size, all of which the
        // execution holds for as long as its executor. Its size was checked above.
        unsafe { execution.executor.start(&execution.launch, execution.call.as_written) }?;
        Ok(execution)
    }

    /// Waits, and gives each window's result columns.
    pub fn finish(mut self) -> Result<Vec<Vec<AnyColumn>>> {
        self.wait_and_rerun()?;
        if let Some(Unordered { columns, places }) = &self.unordered {
            let mut pairs = columns.iter().flatten().zip(self.results.iter().flatten());
            // SAFETY: each pair of columns was made alike, each of their rows has a place within them, and the device
            // is waited for before any of them is dropped.
            let queued = pairs.try_for_each(|(from, to)| unsafe { from.gather_into(to, &self.device, places) });
            self.device.wait().and(queued)?;
        }
        Ok(self.results)
    }

    /// Makes later launches compute the rows in the caller's order, straight into the results. Gives whether that is a
    /// change. No launch may be running.
    pub fn use_callers_order(&mut self) -> Result<bool> {
        let Some(Unordered { places, .. }) = &self.unordered else { return Ok(false) };
        let picks = match &self.call.selected {
            // SAFETY: there is a place within the list for each of its rows. The list is the call's, and both it and
            // the places are freed in the order of this device's stream.
            Some(Selected::Listed { rows, .. }) => unsafe { rows.gather(&self.device, places, rows.len) }?.values,
            _ => places.list(&self.device)?,
        };
        self.launch.picks = picks.pointer.cast();
        self.copies.push(picks);
        self.unordered = None;
        self.make_jobs();
        Ok(true)
    }

    /// Gives the launch a job for each window, which writes to that window's columns.
    fn make_jobs(&mut self) {
        let columns = self.unordered.as_ref().map_or(&self.results, |unordered| &unordered.columns);
        self.jobs = self.windows.iter().zip(columns).map(|(window, columns)| job(window, columns)).collect();
        (self.launch.job, self.launch.more_jobs) = (self.jobs[0], self.jobs[1..].as_ptr());
    }
}

/// How the rows are moved, if the windows' groups are interleaved.
fn permutation(windows: &[Arc<Resolved>]) -> Option<&Permutation> {
    Groups::permutation(windows[0].groups.as_ref())
}

/// The call's launch, as far as a strategy depends on it: without its inputs and destinations.
pub(super) fn describe(call: &AnyCall, first: &AnyColumn, windows: &[Arc<Resolved>]) -> Box<Launch> {
    let step = windows[0].step.min(first.len.max(1));
    // Steps and ranges count rows in the input's order. If groups have moved the rows, their places are looked up.
    let places = windows[0].places.as_ref();
    let (origin, outputs, picks) = match &call.selected {
        None => (0, first.len.div_ceil(step), places.filter(|_| step > 1)),
        Some(Selected::Range { rows, .. }) => (rows.start, rows.len().div_ceil(step), places),
        Some(Selected::Listed { rows, .. }) => (0, rows.len, Some(&rows.values)),
    };
    Box::new(Launch {
        inputs: [Input::NONE; MAX_PARAMS],
        rows: first.len,
        nulls: call.columns().any(|(_, column)| !matches!(column.nulls, Nulls::None)),
        conversions: Conversions::NONE,
        first: 0,
        outputs,
        origin,
        step,
        picks: picks.map_or(std::ptr::null(), |picks| picks.pointer.cast()),
        keys: windows[0].keys.as_ref().map_or(std::ptr::null(), |keys| keys.pointer.cast()),
        reach: windows.iter().fold(Reach::default(), |reach, window| reach.union(window.reach)),
        longest: windows.iter().map(|window| window.frame.longest()).max().unwrap_or_default(),
        searched: [0, 1].map(|side| windows.iter().any(|window| window.frame.searched()[side])),
        rows_per_thread: 1,
        is_alone: false,
        tables: std::ptr::null_mut(),
        done: std::ptr::null_mut(),
        report: Report { failed: std::ptr::null(), lowest: std::ptr::null() },
        fixed: windows.iter().all(|window| window.frame.offsets().is_some() && window.groups.is_none()),
        job: job(&windows[0], &[]),
        more_jobs: std::ptr::null(),
        job_count: windows.len(),
    })
}

/// Points `input` at an argument. If that takes a copy, it gives the copy, which must outlive the launch.
fn bind(
    argument: &Argument,
    device: &Device,
    permutation: Option<&Permutation>,
    input: &mut Input,
) -> Result<Option<Buffer>> {
    Ok(match &argument.0 {
        Given::Column(column) => {
            // SAFETY: the groups were checked to have the column's rows, and the execution holds both.
            let moved =
                permutation.map(|moved| unsafe { column.gather(device, &moved.sources, column.len) }).transpose()?;
            let column = moved.as_ref().unwrap_or(column);
            (input.data, input.validity, input.nan_is_null) =
                (column.values.pointer, column.bitmap(), matches!(column.nulls, Nulls::Nan));
            // A gathered column's bitmap is in the same allocation as its values.
            moved.map(|column| column.values)
        }
        Given::Scalar(_, bytes) => {
            input.scalar = [0, 1].map(|half| u64::from_ne_bytes(bytes.as_chunks().0[half]));
            None
        }
        Given::Slice(_, copy) => {
            let stored = copy.clone()?.to_device(device)?;
            (input.data, input.len) = (stored.values.pointer, stored.len);
            Some(stored.values)
        }
    })
}

/// The columns for one window's results: new ones, or ones over the memory of `targets`.
fn result_columns(
    call: &AnyCall,
    device: &Device,
    launch: &Launch,
    window: &Resolved,
    targets: Option<&[&mut AnyColumn]>,
) -> Result<Vec<AnyColumn>> {
    // No bitmap is needed if the function always gives a value, and every window is sure to meet `min_periods`.
    let sure_observations = usize::from(window.holds_own_row && !launch.nulls);
    let nullable = call.program.footprint.nullable || window.frame.min_periods > sure_observations;
    let is_timestamp = |element| matches!(element, ElementType::Timestamp(_));
    let first_times = call.columns().map(|(_, column)| column).find(|column| is_timestamp(column.element));
    let column = |(index, &element): (usize, &ElementType)| {
        let as_nan = nullable && call.null_as_nan && element.is_float();
        let mut column = match targets {
            None => AnyColumn::uninitialised(device, element, launch.outputs, nullable && !as_nan)?,
            Some(targets) => targets[index].reused(device, element, launch.outputs, nullable && !as_nan)?,
        };
        if as_nan {
            column.nulls = Nulls::Nan;
        }
        column.zone = first_times.filter(|_| is_timestamp(element)).and_then(|times| times.zone.clone());
        Ok(column)
    };
    call.program.results().iter().enumerate().map(column).collect()
}

fn job(window: &Resolved, columns: &[AnyColumn]) -> Job {
    let mut destinations = [Destination::NONE; MAX_RESULTS];
    for (destination, column) in destinations.iter_mut().zip(columns) {
        *destination = Destination { values: column.values.pointer, validity: column.bitmap().bytes.cast_mut().cast() };
    }
    Job { frame: window.frame, destinations }
}
