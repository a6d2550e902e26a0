//! Computes the rows of a stream that have become ready, for all their groups in one call.

use std::ops::Range;

use super::Computed;
use super::carried::{Field, Rows};
use crate::column::{Nulls, pack_bits};
use crate::host::memory;
use crate::{AnyCall, AnyColumn, Argument, Device, Error, Groups, Result, Selection};

pub(super) struct Chunk {
    call: AnyCall,
    rows: Rows,
    group_starts: Vec<usize>,
    /// Each group's rows to compute. Its others are there only to be in these rows' windows.
    ready: Vec<Range<usize>>,
}

impl Chunk {
    pub fn new(pattern: &AnyCall) -> Self {
        Self { call: pattern.clone(), rows: Rows::default(), group_starts: Vec::new(), ready: Vec::new() }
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
        let (device, step) = (&device.with_new_stream()?, self.call.windows[0].step);
        let call = self.call_on(device)?;
        let numbers = self.rows.numbers;
        // The step counts rows of the stream, so it is regular within a group only if no other group comes between.
        let is_unbroken = |rows: &Range<usize>| numbers[rows.end - 1] - numbers[rows.start] == rows.len() - 1;
        let (numbers, columns) = match &self.ready[..] {
            [ready] if step == 1 || is_unbroken(ready) => compute_range(call, numbers, ready.clone(), step)?,
            ready => {
                let wanted =
                    ready.iter().cloned().flatten().filter(|&row| step == 1 || numbers[row].is_multiple_of(step));
                compute_scattered(call, &numbers, &memory::collect(wanted.map(Ok))?)?
            }
        };
        Ok((numbers, columns.iter().map(|column| column.to_device(&Device::cpu())).collect::<Result<_>>()?))
    }

    /// The stream's call over all the chunk's rows, copied to `device`. The step is left to the selection of rows.
    fn call_on(&self, device: &Device) -> Result<AnyCall> {
        let (mut call, len) = (self.call.clone(), self.rows.numbers.len());
        let columns = call.arguments.iter_mut().filter_map(Argument::as_column_mut);
        for (column, Field { bytes, valid, .. }) in columns.zip(&self.rows.fields) {
            let nulls = if valid.contains(&false) {
                Nulls::Bitmap(device.store(&pack_bits(valid, |valid| *valid)?)?, 0)
            } else {
                Nulls::None
            };
            *column = AnyColumn { device: device.clone(), len, values: device.store(bytes)?, nulls, ..column.clone() };
        }
        let starts = &self.group_starts;
        let groups = (starts.len() > 1).then(|| Groups::from_starts(device, starts, len)).transpose()?;
        call.windows[0] = call.windows[0].over(device, groups, &self.rows.keys)?.step(1);
        Ok(call)
    }
}

/// Computes those of one group's `ready` rows whose numbers are multiples of `step`, which lie that far apart.
fn compute_range(call: AnyCall, mut numbers: Vec<usize>, ready: Range<usize>, step: usize) -> Result<Computed> {
    let first = ready.clone().find(|&row| numbers[row].is_multiple_of(step)).unwrap_or(ready.end);
    let columns = call.only(Selection::Range { rows: first..ready.end, step })?.run().map_err(renumbered(&numbers))?;
    numbers.truncate(ready.end);
    numbers.drain(..first);
    if step > 1 {
        numbers.retain(|number| number.is_multiple_of(step));
    }
    Ok((numbers, columns))
}

/// Computes `rows`, which are in the order of their groups, and gives the results in the order of the stream.
fn compute_scattered(call: AnyCall, numbers: &[usize], rows: &[usize]) -> Result<Computed> {
    let mut order = memory::from_fn(rows.len(), |place| (numbers[rows[place]], place))?;
    order.sort_unstable();
    let places = memory::from_fn(order.len(), |index| order[index].1)?;
    let columns = call.only_reordered(rows, &places)?.run().map_err(renumbered(numbers))?;
    Ok((memory::from_fn(order.len(), |index| order[index].0)?, columns))
}

/// Changes a panic's row from its index in the chunk to its number in the stream.
fn renumbered(numbers: &[usize]) -> impl Fn(Error) -> Error {
    |mut error| {
        if let Error::Panic { row, .. } = &mut error {
            *row = numbers[*row];
        }
        error
    }
}
