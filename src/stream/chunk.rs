//! One launch's worth of a stream: some groups' rows, and which of them to compute.

use std::ops::Range;

use super::Computed;
use super::carried::{Field, Rows};
use crate::buffer::bytes_of;
use crate::column::{Nulls, pack_bits};
use crate::engine::{Argument, Request, Selection};
use crate::host::memory;
use crate::{AnyColumn, Device, Error, Groups, Result};

pub(super) struct Chunk {
    request: Request,
    rows: Rows,
    group_starts: Vec<usize>,
    /// The others have been computed already, or their windows are not complete.
    ready: Vec<Range<usize>>,
}

impl Chunk {
    pub fn new(pattern: &Request) -> Self {
        Self { request: pattern.clone(), rows: Rows::default(), group_starts: Vec::new(), ready: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.ready.is_empty()
    }

    pub fn add(&mut self, group: Rows, ready: Range<usize>) -> Result<()> {
        let start = self.rows.numbers.len();
        memory::push(&mut self.group_starts, start)?;
        memory::push(&mut self.ready, start + ready.start..start + ready.end)?;
        if start > 0 {
            return self.rows.append(&group, 0..group.numbers.len());
        }
        self.rows = group;
        Ok(())
    }

    pub fn compute(self, device: &Device) -> Result<Computed> {
        let (device, step) = (&device.with_new_stream()?, self.request.windows[0].step);
        let request = self.request_on(device)?;
        let numbers = self.rows.numbers;
        let is_unbroken = |rows: &Range<usize>| numbers[rows.end - 1] - numbers[rows.start] == rows.len() - 1;
        let (numbers, columns) = match &self.ready[..] {
            [ready] if step == 1 || is_unbroken(ready) => compute_range(request, numbers, ready.clone(), step)?,
            ready => {
                let wanted =
                    ready.iter().cloned().flatten().filter(|&row| step == 1 || numbers[row].is_multiple_of(step));
                compute_scattered(request, &numbers, &memory::collect(wanted.map(Ok))?, device)?
            }
        };
        Ok((numbers, columns.iter().map(|column| column.to_device(&Device::cpu())).collect::<Result<_>>()?))
    }

    /// The call over all the chunk's rows, without its step.
    fn request_on(&self, device: &Device) -> Result<Request> {
        let (mut request, len) = (self.request.clone(), self.rows.numbers.len());
        let columns = request.arguments.iter_mut().filter_map(Argument::as_column_mut);
        for (column, Field { bytes, valid, .. }) in columns.zip(&self.rows.fields) {
            let nulls = if valid.contains(&false) {
                Nulls::Bitmap(device.store(&pack_bits(valid, |valid| *valid)?)?, 0)
            } else {
                Nulls::None
            };
            *column = AnyColumn { device: device.clone(), len, values: device.store(bytes)?, nulls, ..column.clone() };
        }
        let starts = &self.group_starts;
        let groups = (starts.len() > 1).then(|| Groups::from_starts(device, starts, len, None)).transpose()?;
        request.windows[0] = request.windows[0].over(device, groups, &self.rows.keys)?.step(1);
        Ok(request)
    }
}

/// Computes those of one group's `ready` rows whose numbers are multiples of `step`, which lie that far apart.
fn compute_range(request: Request, mut numbers: Vec<usize>, ready: Range<usize>, step: usize) -> Result<Computed> {
    let first = ready.clone().find(|&row| numbers[row].is_multiple_of(step)).unwrap_or(ready.end);
    let columns = run(request, Selection::Range { rows: first..ready.end, step }).map_err(renumbered(&numbers))?;
    numbers.truncate(ready.end);
    numbers.drain(..first);
    if step > 1 {
        numbers.retain(|number| number.is_multiple_of(step));
    }
    Ok((numbers, columns))
}

/// Computes `rows` in their groups' order, in which neighbours share work, and gives them in the stream's.
fn compute_scattered(request: Request, numbers: &[usize], rows: &[usize], device: &Device) -> Result<Computed> {
    let mut order = memory::from_fn(rows.len(), |output| (numbers[rows[output]], output))?;
    order.sort_unstable();
    let columns = match run(request.clone(), Selection::Listed(rows)) {
        // A later group may fail earlier in the stream.
        Err(known @ Error::Panic { row, .. }) => {
            let count = order.partition_point(|&(number, _)| number < numbers[row]);
            let earlier = memory::from_fn(count, |index| rows[order[index].1])?;
            Err(run(request, Selection::Listed(&earlier)).err().unwrap_or(known))
        }
        outcome => outcome,
    };
    let columns = columns.map_err(renumbered(numbers))?;
    let outputs = device.store(bytes_of(&memory::from_fn(order.len(), |index| order[index].1)?))?;
    // SAFETY: `outputs` is a permutation of the columns' rows, and everything here is freed in this stream's order.
    let in_order = columns.iter().map(|column| unsafe { column.gather(device, &outputs, rows.len()) });
    Ok((memory::from_fn(order.len(), |index| order[index].0)?, in_order.collect::<Result<_>>()?))
}

fn run(request: Request, selection: Selection) -> Result<Vec<AnyColumn>> {
    Ok(request.only(selection)?.run()?.swap_remove(0))
}

/// Gives a panic its row's number in the stream.
fn renumbered(numbers: &[usize]) -> impl Fn(Error) -> Error {
    |mut error| {
        if let Error::Panic { row, .. } = &mut error {
            *row = numbers[*row];
        }
        error
    }
}
