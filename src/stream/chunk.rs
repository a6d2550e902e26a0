//! One launch's worth of a stream: some groups' rows, and which of them to compute.

use std::ops::Range;

use super::Computed;
use super::carried::{Field, Rows};
use crate::buffer::bytes_of;
use crate::column::{Nulls, pack_validity};
use crate::engine::{Argument, Request};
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

    pub fn add(&mut self, group: Rows, ready: Range<usize>) {
        let start = self.rows.numbers.len();
        self.group_starts.push(start);
        self.ready.push(start + ready.start..start + ready.end);
        if start == 0 { self.rows = group } else { self.rows.append(&group, 0..group.numbers.len()) }
    }

    pub fn compute(self, device: &Device) -> Result<Computed> {
        let Self { mut request, rows, group_starts, ready } = self;
        let step = request.windows[0].step;
        let (device, len) = (&device.with_new_stream()?, rows.numbers.len());
        let columns = request
            .arguments
            .iter_mut()
            .filter_map(|argument| if let Argument::Column(column) = argument { Some(column) } else { None });
        for (column, Field { bytes, valid }) in columns.zip(&rows.fields) {
            let nulls = if valid.contains(&false) {
                Nulls::Bitmap(device.store(&pack_validity(valid, |valid| *valid))?, 0)
            } else {
                Nulls::None
            };
            *column = AnyColumn::new(device, column.element, len, device.store(bytes)?, nulls);
        }
        let groups =
            (group_starts.len() > 1).then(|| Groups::from_starts(device, &group_starts, len, None)).transpose()?;
        request.windows[0] = request.windows[0].over(device, groups, &rows.keys)?.step(1);

        let on_host = |columns: Result<Vec<AnyColumn>>| {
            columns?.iter().map(|column| column.to_device(&Device::cpu())).collect::<Result<Vec<_>>>()
        };
        // Only a run over all rows can use tiles. It also meets windows that are cut short, so its panics do not count.
        let is_mostly_chosen = 2 * ready.iter().map(Range::len).sum::<usize>() / step >= len;
        let all = match is_mostly_chosen.then(|| request.start(None)?.finish()) {
            None | Some(Err(Error::Panic { .. })) => None,
            Some(computed) => Some(computed?.swap_remove(0)),
        };
        let mut numbers = rows.numbers;
        if let (Some(all), [ready], 1) = (&all, &ready[..], step) {
            numbers.truncate(ready.end);
            numbers.drain(..ready.start);
            return Ok((numbers, on_host(all.iter().map(|column| column.slice(ready.clone())).collect())?));
        }

        let mut chosen: Vec<usize> =
            ready.into_iter().flatten().filter(|&row| step == 1 || numbers[row].is_multiple_of(step)).collect();
        // In the stream's order, for the results and so that the first panic is the lowest row's.
        chosen.sort_by_key(|&row| numbers[row]);
        let (numbers, picks) =
            (Vec::from_iter(chosen.iter().map(|&row| numbers[row])), device.store(bytes_of(&chosen))?);
        let columns = match all {
            // SAFETY: the picks are rows of the chunk, and everything here is freed in this stream's order.
            Some(all) => all.iter().map(|column| unsafe { column.gather(device, &picks, chosen.len()) }).collect(),
            None => {
                request.chosen = Some((picks, chosen.len()));
                request.start(None)?.finish().map(|mut windows| windows.swap_remove(0))
            }
        };
        match columns {
            Err(Error::Panic { function, row, location, message }) => {
                Err(Error::Panic { function, row: numbers[row], location, message })
            }
            columns => Ok((numbers, on_host(columns)?)),
        }
    }
}
