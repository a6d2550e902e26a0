//! Runs a function over data that arrives in batches.

mod arranged;
mod carried;
mod chunk;

use std::collections::VecDeque;
use std::hash::Hash;
use std::marker::PhantomData;
use std::thread::JoinHandle;

use foldhash::HashMap;
use rolling_core::engine::Frame;

use self::arranged::Arranged;
use self::carried::Carried;
use self::chunk::Chunk;
use crate::call::typed;
use crate::engine::{Argument, Request};
use crate::windows::Kind;
use crate::{AnyColumn, Call, Columns, Device, Error, Function, Result};

/// On a GPU, one batch is uploaded while the one before is computed and the one before that is downloaded.
const GPU_BATCHES_IN_FLIGHT: usize = 3;

/// Gives the results of one whole column, for a column that comes in batches. `K` is the type of the group keys.
///
/// Each batch is an ordinary call over columns on the CPU, with the same window and scalars every time. The stream
/// keeps the rows that later windows need, and runs the work on its own device.
///
/// ```
/// # use rolling::prelude::*;
/// #[rolling_udf]
/// fn total(w: Window<i64>) -> Masked<i64> {
///     w.sum()
/// }
///
/// let (mut stream, mut results) = (rolling::Stream::new(&Device::auto()?), Vec::new());
/// for batch in [[1, 2], [3, 4]] {
///     results.extend(stream.push(total::call(&Device::cpu().upload(&batch)?, &Rolling::rows(3).center()))?);
/// }
/// results.extend(stream.finish()?);
/// let totals: Vec<_> = results.iter().map(|part| part.columns.to_vec()).collect::<Result<_, _>>()?;
/// assert_eq!(totals.concat(), [None, Some(6), Some(9), None]);
/// # Ok::<(), rolling::Error>(())
/// ```
#[must_use = "`finish` gives the last results"]
pub struct Stream<F, K = ()> {
    device: Device,
    /// The first batch's call, without its rows.
    pattern: Option<Request>,
    groups: HashMap<K, Carried>,
    rows_seen: usize,
    in_flight: VecDeque<JoinHandle<Result<Computed>>>,
    /// Results that were ready when a later batch failed.
    finished: Vec<Computed>,
    failure: Option<Error>,
    function: PhantomData<fn() -> F>,
}

type Computed = (Vec<usize>, Vec<AnyColumn>);

/// Some of a stream's results, on the CPU.
pub struct Streamed<F: Function> {
    /// The rows that these are for, ascending, counted from the start of the stream. Where groups look
    /// ahead, a later part may hold earlier rows.
    pub rows: Vec<usize>,
    /// A result for each of `rows`.
    pub columns: Columns<F::Output>,
}

impl<F: Function> Stream<F> {
    /// Takes a batch without groups, and gives the results that have become ready.
    pub fn push(&mut self, batch: Call<F>) -> Result<Vec<Streamed<F>>> {
        if batch.request.windows[0].effective_groups().is_some() {
            return Err(Error::BadArgument(
                "a batch with groups needs `push_grouped`, to match them across batches".into(),
            ));
        }
        self.push_grouped(batch, |_| ())
    }
}

impl<F: Function, K: Hash + Eq> Stream<F, K> {
    /// A stream that computes on `device`.
    pub fn new(device: &Device) -> Self {
        let (groups, in_flight, finished) = Default::default();
        Self {
            device: device.clone(),
            pattern: None,
            groups,
            rows_seen: 0,
            in_flight,
            finished,
            failure: None,
            function: PhantomData,
        }
    }

    /// Takes a batch whose window has groups, and gives the results that have become ready. `key_of` gives the group
    /// key of a row of the batch; it is asked once for each group.
    ///
    /// A batch that is refused leaves the stream as it was. A failure while computing ends the stream.
    /// On a GPU, results and failures come up to two batches late.
    pub fn push_grouped(&mut self, batch: Call<F>, key_of: impl Fn(usize) -> K) -> Result<Vec<Streamed<F>>> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let pattern = without_rows(&batch.request)?;
        if self.pattern.as_ref().is_some_and(|first| describe(first) != describe(&pattern)) {
            return Err(Error::BadArgument(
                "every batch of a stream must have the same window, scalars and slices".into(),
            ));
        }
        let (arranged, frame) = (Arranged::new(&batch.request, self.rows_seen)?, frame(&pattern)?);
        let runs: Vec<_> = arranged.runs().map(|run| (key_of(arranged.batch_row(run.start)), run)).collect();
        if runs.iter().map(|(key, _)| key).collect::<foldhash::HashSet<_>>().len() < runs.len() {
            return Err(Error::BadArgument("`key_of` gave the same key for two of the batch's groups".into()));
        }
        let unsorted = runs.iter().filter_map(|(key, run)| self.groups.get(key)?.unsorted_row(&arranged, run.start));
        if let Some(row) = unsorted.min() {
            return Err(Error::UnsortedKey {
                row,
                descending: pattern.windows[0].order().is_some_and(|order| order.descending),
            });
        }

        let mut chunk = Chunk::new(&pattern);
        for (key, run) in runs {
            let carried = self.groups.entry(key).or_default();
            carried.append(&arranged, run);
            carried.release(&frame, false, &mut chunk);
        }
        self.rows_seen += arranged.len();
        self.pattern = Some(pattern);
        self.start(chunk);
        self.collect(if self.device.ordinal().is_some() { GPU_BATCHES_IN_FLIGHT - 1 } else { 0 })
    }

    /// Ends the stream, and gives all the results that are left, or the failure that kept any from being computed.
    pub fn finish(mut self) -> Result<Vec<Streamed<F>>> {
        if let (Some(pattern), None) = (&self.pattern, &self.failure) {
            let (mut chunk, frame) = (Chunk::new(pattern), frame(pattern)?);
            self.groups.values_mut().for_each(|carried| carried.release(&frame, true, &mut chunk));
            self.start(chunk);
        }
        let results = self.collect(0)?;
        self.failure.take().map_or(Ok(results), Err)
    }

    fn start(&mut self, chunk: Chunk) {
        let device = self.device.clone();
        match device.ordinal() {
            _ if chunk.is_empty() => {}
            Some(_) => self.in_flight.push_back(std::thread::spawn(move || chunk.compute(&device))),
            None => self.record(chunk.compute(&device)),
        }
    }

    fn record(&mut self, outcome: Result<Computed>) {
        match outcome {
            _ if self.failure.is_some() => {}
            Ok((rows, _)) if rows.is_empty() => {}
            Ok(computed) => self.finished.push(computed),
            Err(error) => self.failure = Some(error),
        }
    }

    /// Waits until at most `allowed` batches are in flight.
    fn collect(&mut self, allowed: usize) -> Result<Vec<Streamed<F>>> {
        let done = self.in_flight.iter().take_while(|batch| batch.is_finished()).count();
        let oldest: Vec<_> = self.in_flight.drain(..done.max(self.in_flight.len().saturating_sub(allowed))).collect();
        for batch in oldest {
            self.record(batch.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        match &self.failure {
            Some(error) if self.finished.is_empty() => Err(error.clone()),
            _ => Ok(self
                .finished
                .drain(..)
                .map(|(rows, columns)| Streamed { rows, columns: typed::<F>(columns) })
                .collect()),
        }
    }
}

/// The call with empty columns, which is all that later batches need of it.
fn without_rows(request: &Request) -> Result<Request> {
    let emptied = |column: &AnyColumn| AnyColumn::uninitialised(&Device::cpu(), column.element, 0, false);
    let mut pattern = request.clone();
    for argument in &mut pattern.arguments {
        if let Argument::Column(column) = argument {
            *column = emptied(column)?;
        }
    }
    if let Kind::Custom(..) = pattern.windows[0].kind {
        return Err(Error::BadWindow("custom bounds could reach anywhere, so they cannot be streamed".into()));
    }
    pattern.windows[0] = pattern.windows[0].over(&Device::cpu(), None, &[])?;
    Ok(pattern)
}

fn describe(pattern: &Request) -> String {
    format!("{:?} {:?} {}", pattern.windows, pattern.arguments, pattern.null_as_nan)
}

/// The window's edges within one group of any length.
fn frame(pattern: &Request) -> Result<Frame> {
    let (start, end) = pattern.windows[0].edges(usize::MAX / 8)?;
    Ok(Frame { start, end, ..Frame::NONE })
}
