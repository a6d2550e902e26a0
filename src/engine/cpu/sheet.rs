//! Runs reductions in vector lanes, for a function that has no loops, over equal windows one row apart.
//!
//! The rows are cut into *pieces* no longer than a window, and each lane takes the windows that start in one piece. It
//! adds up that piece backwards, keeping every partial result, and then the rows after it forwards. A window is one
//! partial result of each kind, so it costs three combines, and nothing is subtracted. A *sheet* is a copy of the rows
//! in which the same row of neighbouring pieces lies side by side, so that one load serves all the lanes.

mod lanes;

use std::ops::Range;

pub(super) use lanes::{LANES, Lanes, compute};
use rolling_core::internal::Types;
use rolling_kernels::{
    Alone, AnyTile, Cursor, Destination, Extent, Frame, GRANULE, Launch, Span, Transposition, column_in, store_flags,
    transpose,
};

/// Outputs are stored in whole words of their bitmap.
const WORD: usize = 32;
const _: () = assert!(LANES == WORD);

/// A sheet of short windows has several sets of lanes, up to about this many outputs, which spreads its setup.
const USUAL_OUTPUTS: usize = 4096;

/// Fewer outputs than this do not repay that setup.
const MIN_OUTPUTS: usize = 256;

/// The partial results of longer pieces would not stay in the cache. With a power of two, all would share a few of its sets.
const MAX_PIECE: usize = 500;

/// The outputs of one sheet.
#[derive(Clone)]
pub struct Cut {
    pub outputs: Range<usize>,
    /// The rows of a window, and of a piece.
    pub window: usize,
    pub piece: usize,
}

/// The longest piece for such windows. A multiple of four is quick to transpose.
fn longest_piece(window: usize) -> usize {
    if window < 4 { window.clamp(1, 2) } else { window.min(MAX_PIECE) / 4 * 4 }
}

/// A size of tile that sheets of such windows fill exactly.
pub(super) fn tile_outputs(window: usize) -> usize {
    let set = LANES * longest_piece(window);
    USUAL_OUTPUTS.next_multiple_of(set * (GRANULE >> set.trailing_zeros()).max(1))
}

/// The first stretch of `outputs` that is worth cutting into sheets: whole words of them, whose windows are all whole,
/// and long enough for `min_periods`.
///
/// # Safety
/// The frame and the outputs are the launch's, which has no step or picks. The outputs start at a whole word.
pub(super) unsafe fn next_stretch(launch: &Launch, frame: &Frame, outputs: Range<usize>) -> Option<Range<usize>> {
    let (start, end) = frame.offsets().filter(|(start, end)| (end - start) as usize >= frame.min_periods.max(1))?;
    let least = MIN_OUTPUTS.max((end - start) as usize);
    let column = Extent { origin: 0, len: launch.rows, keys: launch.keys, column_rows: launch.rows };
    let mut cursor = Cursor::new(frame, column);
    // Any stretch that is long enough holds one of these outputs.
    outputs.clone().step_by(least).find_map(|output| {
        // SAFETY: the output exists, so its row is in the column.
        unsafe { cursor.window(launch.unpicked_row_of(output)) };
        let output_of =
            |row: i64| (row - launch.origin as i64).clamp(outputs.start as i64, outputs.end as i64) as usize;
        let group = cursor.group();
        let (from, to) = (output_of(group.start as i64 - start.min(0)), output_of(group.end as i64 + 1 - end.max(1)));
        Some(from.next_multiple_of(WORD)..to / WORD * WORD).filter(|stretch| stretch.len() >= least)
    })
}

/// Cuts a stretch from `next_stretch` into sheets.
pub(super) fn cut(Range { mut start, end }: Range<usize>, window: usize) -> impl Iterator<Item = Cut> {
    std::iter::from_fn(move || {
        // The outputs left are whole words, and a word has a row for each lane.
        let piece = longest_piece(window).min((end - start) / LANES).max(1);
        let set = LANES * piece;
        let outputs = start..start + (end - start).min(USUAL_OUTPUTS.next_multiple_of(set)) / set * set;
        start = outputs.end;
        (!outputs.is_empty()).then_some(Cut { outputs, window, piece })
    })
}

impl Cut {
    /// How its rows are transposed, given the start of its first window.
    pub fn order(&self, first: usize) -> Transposition {
        Transposition { first, rows: self.outputs.len() + self.window - 1, length: self.piece }
    }
}

/// The room for the results of one *step*, which is a row for each lane.
pub(super) const fn step_bytes(results: &Types) -> usize {
    LANES * (results.row_bytes() + results.len)
}

/// A sheet that is ready to be computed.
pub struct Sheet<'a> {
    pub cut: Cut,
    /// The transposed rows.
    pub rows: AnyTile<usize>,
    /// The first output's window, in the tile that was transposed.
    pub first: Span<usize>,
    pub min_periods: usize,
    /// Room for each step's results, in the order of the steps.
    pub results: *mut u8,
    /// Starts loading memory for the next sheet, given how many outputs of this one are done.
    pub look_ahead: &'a dyn Fn(usize),
}

impl Sheet<'_> {
    /// Copies the results to their columns, in the order of the rows.
    ///
    /// # Safety
    /// The sheet is computed, for a function with these types of results. The destinations have room for its outputs,
    /// which are this thread's alone, and `flags` has room for one for each.
    pub unsafe fn store(&self, types: &Types, destinations: &[Destination], flags: *mut bool) {
        let (&Cut { ref outputs, piece, .. }, stride) = (&self.cut, step_bytes(types));
        let in_order = |from: *const u8, to: *mut u8, size: usize| {
            for set in 0..outputs.len() / (LANES * piece) {
                // SAFETY: each set of lanes has `piece` steps, and as many outputs for each lane.
                unsafe {
                    let (from, to) = (from.add(set * piece * stride), to.add(set * LANES * piece * size));
                    transpose(size, (from, stride), (to, piece * size), piece, LANES);
                }
            }
        };
        for (column, (element, &destination)) in types.list[..types.len].iter().zip(destinations).enumerate() {
            let (values, valid) = column_in(types, (self.results, LANES), column);
            in_order(values, destination.values.wrapping_add(outputs.start * element.size()), element.size());
            if destination.validity.is_null() {
                continue;
            }
            // SAFETY: every step has a flag for each lane, and `flags` and the bitmap have room for them all.
            unsafe {
                let is_whole = |step: usize| *valid.add(step * stride).cast::<[bool; LANES]>() == [true; LANES];
                if (0..outputs.len() / LANES).all(is_whole) {
                    destination.validity.add(outputs.start / WORD).write_bytes(u8::MAX, outputs.len() / WORD);
                } else {
                    in_order(valid.cast(), flags.cast(), 1);
                    store_flags(Alone, flags, destination, outputs.start, outputs.len());
                }
            }
        }
    }
}
