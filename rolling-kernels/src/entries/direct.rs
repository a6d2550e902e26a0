//! The kernel that runs a function as written. Each thread reads its row's window from global memory, and writes the
//! result straight back.

use core::convert::identity;

use super::{BlockOutputs, WholeColumn};
use crate::arena::Arena;
use crate::conversion::Conversion;
use crate::frame::{Cursor, Extent, Frame, Span};
use crate::hint::keep_rolled;
use crate::launch::Launch;
use crate::results::stored;
use crate::routine::routine;
use crate::team::{Block, Index};
use crate::udf::Udf;
use rolling_core::internal::{Sink, downcast};
use rolling_core::{Element, Output};

/// It handles every launch. With one row for each thread, a panic is reported at its own row.
///
/// # Safety
/// The launch meets the terms of `Launch`, and its tables are built.
#[inline(always)]
pub unsafe fn direct<U: Udf>(block: impl Block, launch: &Launch) {
    // SAFETY: every span is inside the column, and each output is written by one thread. The outputs start at a whole
    // word, so a warp's threads go round the loop together, with consecutive ones.
    unsafe {
        let Some(mut outputs) = BlockOutputs::claim(block, launch, launch.rows_per_thread, true) else { return };
        if launch.variant().is_simple {
            // It is 0 already, but the assembler can now drop the code for other jobs.
            outputs.job = 0;
        }
        let (frame, conversion) = (outputs.frame(launch), launch.conversions_for::<U>().results);
        block.sync();
        let run = identity(
            #[inline(always)]
            |mut slot: u32, nulls: bool| {
                let mut tile = WholeColumn::<U, ()>::with_nulls(&mut Arena::new(launch.tables), launch, nulls).tile;
                tile.0.nominal_rows = frame.nominal_rows;
                while slot < outputs.count.next_multiple_of(32) {
                    keep_rolled();
                    let (output, exists, mut result) = (outputs.first + slot as usize, slot < outputs.count, None);
                    if exists {
                        let span = window_of(block, launch, frame, tile.extent, output);
                        let observations = tile.observations(span.start, span.end);
                        if observations >= frame.min_periods {
                            result = Some(U::as_written(tile.args(span, observations)));
                        }
                    }
                    let destination = Unbuffered { block, launch, job: outputs.job, output, exists, conversion };
                    U::Output::split(result, 0, destination);
                    slot += block.threads();
                }
            },
        );
        block.each_thread(
            // The function's own loops are up to twice as fast if LLVM, and not just the assembler, knows of the nulls.
            #[inline(always)]
            |thread| if launch.variant().nulls { run(thread, true) } else { run(thread, false) },
        );
    }
}

/// # Safety
/// The output and the frame are the launch's, and the extent is the whole column.
#[inline(always)]
unsafe fn window_of(
    block: impl Block,
    launch: &Launch,
    frame: Frame,
    extent: Extent<usize>,
    output: usize,
) -> Span<usize> {
    let (start, end) = frame.offsets().unwrap_or_default();
    if launch.variant().is_simple {
        let (row, column) = ((launch.origin + output) as u32, 0..launch.rows as u32);
        let [start, end] = [start, end].map(|offset| row.moved_within(offset, &column).get());
        return Span { start, end, row: row.get() };
    }
    // SAFETY: the output exists, so its row is in the column that the frame is for.
    unsafe {
        let row = launch.row_of(output);
        if launch.variant().searches {
            return find_window(block, frame, extent, row);
        }
        let group = frame.groups.around(row, launch.rows);
        Span { start: row.moved_within(start, &group), end: row.moved_within(end, &group), row }
    }
}

routine! {
    /// The window of one row. Each thread calls it by itself.
    ///
    /// # Safety
    /// `row` is within the extent, and the frame and the extent's keys are for this column.
    unsafe fn find_window(_team, frame: Frame, extent: Extent<usize>, row: usize) -> Span<usize> {
        // SAFETY: the row is within the extent, and the frame is for this column.
        unsafe { Cursor::new(&frame, extent).window(row) }
    }
}

/// The place of one output in each result column.
#[derive(Clone, Copy)]
struct Unbuffered<'a, B> {
    block: B,
    launch: &'a Launch,
    job: usize,
    output: usize,
    /// False for the threads past the last output, which only help to fill their warp's word of the bitmap.
    exists: bool,
    conversion: Conversion,
}

impl<B: Block> Sink for Unbuffered<'_, B> {
    #[inline(always)]
    fn put<T: Element>(self, column: usize, value: Option<T>) {
        let Self { block, launch, job, output, exists, conversion } = self;
        // SAFETY: only `direct` makes this, for a job of the launch and an output that is this thread's. A whole warp is
        // here, and results that are converted have 64 bits.
        unsafe {
            let destination = launch.job(job, |job| job.destinations[column]);
            let bits = downcast(&stored(value)).map(f64::to_bits).or(downcast(&stored(value)).map(i64::cast_unsigned));
            match bits {
                _ if !exists => {}
                Some(bits) if conversion != Conversion::None => {
                    conversion.store_undone(bits, destination.values, output)
                }
                _ => *destination.values.cast::<T>().add(output) = stored(value),
            }
            if !destination.validity.is_null() {
                block.pack_warp(destination.validity, output, value.is_some());
            }
        }
    }
}
