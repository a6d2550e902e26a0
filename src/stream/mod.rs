//! Runs a function over data that arrives in batches.
//!
//! Each batch is first *arranged* so that each group's rows are together. They are appended to the rows that are
//! *carried* for that group. The groups that then have complete windows form a *chunk*, which is computed in one call.

mod arranged;
mod carried;
mod chunk;

use std::collections::VecDeque;
use std::hash::Hash;
use std::marker::PhantomData;
use std::ops::Range;
use std::thread::JoinHandle;

use foldhash::HashMap;

use self::arranged::Arranged;
use self::carried::Carried;
use self::chunk::Chunk;
use crate::call::typed;
use crate::host::memory;
use crate::{AnyCall, AnyColumn, Argument, Call, Columns, Device, Error, Function, Result};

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
    /// The first batch's call without its rows, which every later batch must match.
    pattern: Option<AnyCall>,
    groups: HashMap<K, Carried>,
    rows_seen: usize,
    in_flight: VecDeque<JoinHandle<Result<Computed>>>,
    /// Results that were ready when a later batch failed.
    finished: Vec<Computed>,
    failure: Option<Error>,
    function: PhantomData<fn() -> F>,
}

/// Some rows' numbers in the stream, and their results.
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
        if batch.untyped.windows[0].effective_groups().is_some() {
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
    /// A batch that is refused, also for lack of memory, leaves the stream as it was. A panic ends the stream. On a
    /// GPU, results and failures come up to two batches late, so any failure while computing ends it.
    pub fn push_grouped(&mut self, batch: Call<F>, key_of: impl Fn(usize) -> K) -> Result<Vec<Streamed<F>>> {
        self.failure.clone().map_or(Ok(()), Err)?;
        if batch.untyped.selected.is_some() {
            return Err(Error::BadArgument("a stream computes every row of a batch, so none can be selected".into()));
        }
        let (edges, pattern) = (batch.untyped.windows[0].edges_in_pieces()?, without_rows(&batch.untyped)?);
        let arranged = Arranged::new(&batch.untyped, self.rows_seen)?;
        if self.pattern.as_ref().is_some_and(|first| !are_alike(first, &pattern)) {
            return Err(Error::BadArgument(
                "every batch of a stream must have the same window, scalars and slices".into(),
            ));
        }
        let with_key = |places: Range<usize>| Ok((key_of(arranged.batch_row(places.start)), places));
        let groups = memory::collect(arranged.groups().map(with_key))?;
        if has_repeats(groups.iter().map(|(key, _)| key))? {
            return Err(Error::BadArgument("`key_of` gave the same key for two of the batch's groups".into()));
        }
        let unsorted =
            groups.iter().filter_map(|(key, places)| self.groups.get(key)?.unsorted_row(&arranged, places.start));
        if let Some(row) = unsorted.min() {
            return Err(Error::UnsortedKey {
                row,
                descending: pattern.windows[0].order().is_some_and(|order| order.descending),
            });
        }

        let (mut chunk, mut new_groups) = (Chunk::new(&pattern), 0);
        let offers = memory::collect(groups.into_iter().map(|(key, places)| {
            if let Some(carried) = self.groups.get_mut(&key) {
                return Ok((key, carried.offer(&arranged, places, &edges, &mut chunk)?));
            }
            new_groups += 1;
            let mut carried = Carried::default();
            Ok((key, carried.offer(&arranged, places, &edges, &mut chunk)?.or(Some(carried))))
        }))?;
        memory::reserve_entries(&mut self.groups, new_groups)?;
        self.start(chunk)?;

        // Nothing from here on can refuse the batch.
        for (key, left) in offers {
            self.groups.entry(key).or_default().accept(left);
        }
        self.rows_seen += arranged.len();
        self.pattern = Some(pattern);
        self.collect(if self.device.ordinal().is_some() { GPU_BATCHES_IN_FLIGHT - 1 } else { 0 })
    }

    /// Ends the stream, and gives all the results that are left, or the failure that kept any from being computed.
    pub fn finish(mut self) -> Result<Vec<Streamed<F>>> {
        if let (Some(pattern), None) = (&self.pattern, &self.failure) {
            let mut chunk = Chunk::new(pattern);
            self.groups.drain().try_for_each(|(_, carried)| carried.finish(&mut chunk))?;
            self.start(chunk)?;
        }
        let results = self.collect(0)?;
        self.failure.take().map_or(Ok(results), Err)
    }

    /// Computes a chunk: at once on the CPU, and on a new thread for a GPU. An error leaves the stream as it was.
    fn start(&mut self, chunk: Chunk) -> Result<()> {
        /// The size of a thread's stack, which is reported as the missing memory if no thread can be started.
        const STACK_BYTES: usize = 2 << 20;
        let device = self.device.clone();
        match device.ordinal() {
            _ if chunk.is_empty() => {}
            Some(_) => {
                let thread = std::thread::Builder::new().spawn(move || chunk.compute(&device));
                self.in_flight.push_back(thread.map_err(|_| Error::OutOfMemory { bytes: STACK_BYTES })?);
            }
            None => match chunk.compute(&device) {
                Err(refused @ (Error::OutOfMemory { .. } | Error::Interrupted)) => return Err(refused),
                outcome => self.record(outcome),
            },
        }
        Ok(())
    }

    /// Notes a chunk's results. Those that come after a failure are dropped.
    fn record(&mut self, outcome: Result<Computed>) {
        match outcome {
            _ if self.failure.is_some() => {}
            Ok((rows, _)) if rows.is_empty() => {}
            Ok(computed) => self.finished.push(computed),
            Err(error) => self.failure = Some(error),
        }
    }

    /// Waits until at most `allowed` batches are in flight. Gives the finished results, and a failure only after those.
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
fn without_rows(call: &AnyCall) -> Result<AnyCall> {
    let emptied = |column: &AnyColumn| AnyColumn::uninitialised(&Device::cpu(), column.element, 0, false);
    let mut pattern = call.clone();
    for column in pattern.arguments.iter_mut().filter_map(Argument::as_column_mut) {
        *column = AnyColumn { zone: column.zone.clone(), ..emptied(column)? };
    }
    pattern.windows[0] = pattern.windows[0].over(&Device::cpu(), None, &[])?;
    Ok(pattern)
}

fn are_alike(first: &AnyCall, other: &AnyCall) -> bool {
    let settings = |pattern: &AnyCall| (format!("{:?}", pattern.windows), pattern.null_as_nan);
    let [constants, others] = [first, other].map(|pattern| pattern.arguments.iter().map(Argument::constant_bytes));
    settings(first) == settings(other) && constants.eq(others)
}

fn has_repeats<K: Hash + Eq>(mut keys: impl ExactSizeIterator<Item = K>) -> Result<bool> {
    let mut seen = HashMap::default();
    memory::reserve_entries(&mut seen, keys.len())?;
    Ok(keys.any(|key| seen.insert(key, ()).is_some()))
}
