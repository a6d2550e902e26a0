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
    chosen: Vec<usize>,
}

impl Chunk {
    pub fn new(pattern: &Request) -> Self {
        Self { request: pattern.clone(), rows: Rows::default(), group_starts: Vec::new(), chosen: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.chosen.is_empty()
    }

    pub fn add(&mut self, group: Rows, ready: Range<usize>) {
        let (start, step) = (self.rows.numbers.len(), self.request.windows[0].step);
        self.group_starts.push(start);
        self.chosen
            .extend(ready.filter(|&row| step == 1 || group.numbers[row].is_multiple_of(step)).map(|row| start + row));
        if start == 0 { self.rows = group } else { self.rows.append(&group, 0..group.numbers.len()) }
    }

    pub fn compute(self, device: &Device) -> Result<Computed> {
        let Self { mut request, rows, group_starts, mut chosen } = self;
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

        // In the stream's order, for the results and so that the first panic is the lowest row's.
        chosen.sort_by_key(|&row| rows.numbers[row]);
        let numbers: Vec<usize> = chosen.iter().map(|&row| rows.numbers[row]).collect();
        let columns = match run_chosen(request, device, &chosen, len) {
            Err(Error::Panic { function, row, location, message }) => {
                return Err(Error::Panic { function, row: numbers[row], location, message });
            }
            other => other?,
        };
        Ok((numbers, columns.iter().map(|column| column.to_device(&Device::cpu())).collect::<Result<_>>()?))
    }
}

/// The results for `chosen`, out of `len` rows.
fn run_chosen(mut request: Request, device: &Device, chosen: &[usize], len: usize) -> Result<Vec<AnyColumn>> {
    let picks = device.store(bytes_of(chosen))?;
    // Only a run over all rows can use tiles. It also meets windows that are cut short, so its panics do not count.
    if 2 * chosen.len() >= len {
        match request.start(None)?.finish() {
            Err(Error::Panic { .. }) => {}
            computed => {
                // SAFETY: the picks are rows of the chunk, and everything here is freed in this stream's order.
                let pick = |column: &AnyColumn| unsafe { column.gather(device, &picks, chosen.len()) };
                return computed?[0].iter().map(pick).collect();
            }
        }
    }
    request.chosen = Some((picks, chosen.len()));
    Ok(request.start(None)?.finish()?.swap_remove(0))
}
