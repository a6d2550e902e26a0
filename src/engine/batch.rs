//! One function over several windows: arranges the inputs, makes the results' columns, and hands a `Launch` to a
//! device.

use std::sync::Arc;

use rolling_core::internal::MAX_RESULTS;
use rolling_kernels::{Destination, Input, Job, Launch, MAX_PARAMS, MAX_RANKED_ROWS, Reach, Report};

use super::argument::Given;
use super::selection::Selected;
use super::{Argument, Request, cpu};
use crate::buffer::Buffer;
use crate::column::Nulls;
use crate::device::Backend;
use crate::windows::{Permutation, Resolved};
use crate::{AnyColumn, Device, ElementType, Error, Groups, Location, Result, Strategy};

#[derive(Clone, Copy)]
pub(crate) enum Executor {
    Device,
    /// Steps through the GPU's kernels on the host.
    #[cfg(feature = "gpu")]
    Simulator(unsafe fn(&super::Program, &Launch, bool) -> Result<()>),
}

/// The lowest output for which the function panicked.
pub(crate) struct Panicked {
    pub output: usize,
    pub location: Option<Location>,
    pub message: Option<String>,
}

enum Progress {
    Done(Option<Panicked>),
    #[cfg(feature = "gpu")]
    Queued(super::gpu::Queued),
}

pub(crate) struct Batch {
    /// First, so that it is dropped first: that waits for the kernels which use the rest.
    progress: Progress,
    request: Request,
    device: Device,
    launch: Box<Launch>,
    windows: Vec<Arc<Resolved>>,
    _jobs: Vec<Job>,
    _inputs: Vec<Buffer>,
    /// Each window's columns, as the function writes them.
    computed: Vec<Vec<AnyColumn>>,
    /// The same in the input's order, where groups have been brought together.
    restored: Vec<Vec<AnyColumn>>,
}

// SAFETY: the launch points only into buffers that the batch holds.
unsafe impl Send for Batch {}

fn permutation(windows: &[Arc<Resolved>]) -> Option<&Permutation> {
    Groups::permutation(windows[0].groups.as_ref())
}

impl Batch {
    pub fn can_share(a: &Resolved, b: &Resolved) -> bool {
        let keys = |window: &Resolved| window.keys.as_ref().map(|keys| keys.pointer);
        a.step == b.step && keys(a) == keys(b) && a.frame.groups.words == b.frame.groups.words
    }

    /// The launch, without its inputs and destinations.
    fn describe(request: &Request, first: &AnyColumn, windows: &[Arc<Resolved>]) -> Box<Launch> {
        let step = windows[0].step.min(first.len.max(1));
        // Steps and ranges count rows in the input's order, so the places of those rows are looked up.
        let places = permutation(windows).map(|moved| &moved.places);
        let (origin, outputs, picks) = match &request.selected {
            None => (0, first.len.div_ceil(step), places.filter(|_| step > 1)),
            Some(Selected::Range(rows)) => (rows.start, rows.len().div_ceil(step), places),
            Some(Selected::Listed(rows, count)) => (0, *count, Some(rows)),
        };
        Box::new(Launch {
            inputs: [Input::NONE; MAX_PARAMS],
            rows: first.len,
            nulls: request.columns().any(|(_, column)| !matches!(column.nulls, Nulls::None)),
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
            tables: std::ptr::null_mut(),
            done: std::ptr::null_mut(),
            report: Report { failed: std::ptr::null(), lowest: std::ptr::null() },
            fixed: windows.iter().all(|window| window.frame.offsets().is_some() && window.groups.is_none()),
            job: job(&windows[0], &[]),
            more_jobs: std::ptr::null(),
            job_count: 1,
        })
    }

    pub fn strategy(
        request: &Request,
        first: &AnyColumn,
        windows: &[Arc<Resolved>],
    ) -> (Strategy, Option<&'static str>) {
        let launch = Self::describe(request, first, windows);
        match &first.device.0 {
            Backend::Cpu => cpu::strategy(request.program, &launch, request.as_written),
            #[cfg(feature = "gpu")]
            Backend::Gpu(stream) => super::gpu::strategy(stream, request.program, &launch, request.as_written),
        }
    }

    pub fn start(
        request: &Request,
        first: &AnyColumn,
        windows: &[Arc<Resolved>],
        executor: Executor,
        targets: Option<&[&mut AnyColumn]>,
    ) -> Result<Self> {
        let mut launch = Self::describe(request, first, windows);
        if launch.rows > MAX_RANKED_ROWS
            && (request.program.footprint.traits)().sorts
            && Self::strategy(request, first, windows).0 == Strategy::WholeColumn
        {
            return Err(Error::TooLarge {
                what: "a quantile or rank over windows this long",
                limit: MAX_RANKED_ROWS,
                rows: launch.rows,
            });
        }
        let device = &first.device;
        let is_reordered = permutation(windows).is_some() && launch.picks.is_null();
        let make = |targets| {
            windows
                .iter()
                .map(|window| destinations(request, device, &launch, window, targets))
                .collect::<Result<Vec<_>>>()
        };
        let (computed, restored) =
            if is_reordered { (make(None)?, make(targets)?) } else { (make(targets)?, Vec::new()) };
        let jobs: Vec<Job> = windows.iter().zip(&computed).map(|(window, columns)| job(window, columns)).collect();
        (launch.job, launch.more_jobs, launch.job_count) = (jobs[0], jobs[1..].as_ptr(), jobs.len());
        let inputs = request
            .arguments
            .iter()
            .zip(&mut launch.inputs)
            .map(|(argument, input)| bind(argument, device, permutation(windows), input));
        let inputs = inputs.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        let (request, device, windows) = (request.clone(), device.clone(), windows.to_vec());
        let mut batch = Self {
            progress: Progress::Done(None),
            request,
            device,
            launch,
            windows,
            _jobs: jobs,
            _inputs: inputs,
            computed,
            restored,
        };
        batch.execute(executor)?;
        Ok(batch)
    }

    fn execute(&mut self, executor: Executor) -> Result<()> {
        let Request { program, as_written, walk, .. } = self.request;
        // SAFETY: the launch describes checked arguments and buffers of the right sizes, which the batch holds.
        self.progress = unsafe {
            match (executor, &self.device.0) {
                _ if self.launch.outputs == 0 => Progress::Done(None),
                (Executor::Device, Backend::Cpu) => Progress::Done(cpu::run(program, &self.launch, as_written, walk)?),
                #[cfg(feature = "gpu")]
                (Executor::Device, Backend::Gpu(stream)) => {
                    Progress::Queued(super::gpu::Queued::new(stream, program, &self.launch, as_written)?)
                }
                #[cfg(feature = "gpu")]
                (Executor::Simulator(simulate), _) => {
                    simulate(program, &self.launch, as_written).map(|()| Progress::Done(None))?
                }
            }
        };
        Ok(())
    }

    fn wait(&mut self) -> Result<Option<Panicked>> {
        match std::mem::replace(&mut self.progress, Progress::Done(None)) {
            Progress::Done(panicked) => Ok(panicked),
            // SAFETY: as in `execute`.
            #[cfg(feature = "gpu")]
            Progress::Queued(queued) => unsafe { queued.finish(&self.launch) },
        }
    }

    /// The first panic in the input's order, given one in the order of the groups. The lowest place need not be the
    /// lowest row, so the rows before the one that failed are run again.
    fn first_by_row(&mut self, known: Panicked, moved: &Permutation) -> Result<Panicked> {
        // SAFETY: the outputs were the places, and each has a source.
        let row = unsafe { self.read_row(&moved.sources, known.output) }?;
        (self.launch.picks, self.launch.outputs) = (moved.places.pointer.cast(), row);
        self.execute(Executor::Device)?;
        Ok(self.wait()?.unwrap_or(Panicked { output: row, ..known }))
    }

    /// # Safety
    /// `rows` is a list of more than `index` rows, on the batch's device.
    unsafe fn read_row(&self, rows: &Buffer, index: usize) -> Result<usize> {
        // SAFETY: the list has an entry at `index`.
        Ok(unsafe { self.device.read(rows.offset(index * size_of::<usize>()).pointer, 1) }?[0])
    }

    fn error_for(&self, Panicked { output, location, message }: Panicked) -> Result<Error> {
        let row = match &self.request.selected {
            // SAFETY: there is an output for each listed row.
            Some(Selected::Listed(rows, _)) => unsafe { self.read_row(rows, output) }?,
            _ => self.launch.unpicked_row_of(output),
        };
        let code = self.request.program.code;
        Ok(Error::Panic { function: code.name, row, location: location.unwrap_or_else(|| code.place.into()), message })
    }

    pub fn finish(mut self) -> Result<Vec<Vec<AnyColumn>>> {
        let moved = permutation(&self.windows).filter(|_| self.launch.picks.is_null()).cloned();
        if let Some(mut panicked) = self.wait()? {
            if let Some(moved) = &moved {
                panicked = self.first_by_row(panicked, moved)?;
            }
            return Err(self.error_for(panicked)?);
        }
        let Some(Permutation { places, .. }) = moved else { return Ok(self.computed) };
        let mut pairs = self.computed.iter().flatten().zip(self.restored.iter().flatten());
        // SAFETY: the places are a permutation of the rows, the columns were made alike, and the work is waited for.
        let queued =
            pairs.try_for_each(|(computed, restored)| unsafe { computed.gather_into(restored, &self.device, &places) });
        self.device.wait().and(queued).map(|()| self.restored)
    }
}

/// Fills in `input`, and gives the buffers that were made for it.
fn bind(
    argument: &Argument,
    device: &Device,
    permutation: Option<&Permutation>,
    input: &mut Input,
) -> Result<Option<Buffer>> {
    Ok(match &argument.0 {
        Given::Column(column) => {
            // SAFETY: the column has been checked against the groups, and the batch holds both.
            let moved =
                permutation.map(|moved| unsafe { column.gather(device, &moved.sources, column.len) }).transpose()?;
            let column = moved.as_ref().unwrap_or(column);
            (input.data, input.validity, input.nan_is_null) =
                (column.values.pointer, column.bitmap(), matches!(column.nulls, Nulls::Nan));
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

/// The columns for one window's results.
fn destinations(
    request: &Request,
    device: &Device,
    launch: &Launch,
    window: &Resolved,
    targets: Option<&[&mut AnyColumn]>,
) -> Result<Vec<AnyColumn>> {
    let footprint = &request.program.footprint;
    let sure_observations = usize::from(window.holds_own_row && !launch.nulls);
    let nullable = footprint.nullable || window.frame.min_periods > sure_observations;
    let is_timestamp = |element| matches!(element, ElementType::Timestamp(_));
    let first_times = request.columns().map(|(_, column)| column).find(|column| is_timestamp(column.element));
    let column = |(index, &element): (usize, &ElementType)| {
        let as_nan = nullable && request.null_as_nan && element.is_float();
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
    footprint.results.list[..footprint.results.len].iter().enumerate().map(column).collect()
}

fn job(window: &Resolved, columns: &[AnyColumn]) -> Job {
    let mut destinations = [Destination::NONE; MAX_RESULTS];
    for (destination, column) in destinations.iter_mut().zip(columns) {
        *destination = Destination { values: column.values.pointer, validity: column.bitmap().bytes.cast_mut().cast() };
    }
    Job { frame: window.frame, destinations }
}
