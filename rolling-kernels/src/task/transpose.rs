//! The tasks that turn a matrix on its side, which is how a panel's interleaved series are brought together.

use super::strand::{LANES, Lane};
use super::{Findings, Task};
use crate::bitmap::Bitmap;
use crate::team::Team;

/// The shape of a matrix whose lines follow each other in a column.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Matrix {
    pub lines: usize,
    pub width: usize,
}

impl Matrix {
    #[inline(always)]
    pub fn rows(self) -> usize {
        self.lines * self.width
    }

    pub fn transposed(self) -> Self {
        Self { lines: self.width, width: self.lines }
    }

    /// The row of this matrix that is at `place` in its transpose.
    #[inline(always)]
    fn source(self, place: usize) -> usize {
        place % self.lines * self.width + place / self.lines
    }
}

/// Copies a matrix's transpose.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Transpose {
    pub matrix: Matrix,
    pub values: *const u8,
    pub validity: Bitmap,
    pub size: usize,
    pub out_values: *mut u8,
    /// Null if the source has no bitmap.
    pub out_validity: *mut u32,
}

/// A strand moves a square with this side, so that both its reads and its writes use whole lines of the cache.
const GPU_SIDE: usize = 16;
const SIDE: usize = if LANES > 1 { GPU_SIDE } else { 128 };

impl Task for Transpose {
    const NAME: &'static str = "transpose";

    fn threads(&self) -> usize {
        32 * self.matrix.lines.div_ceil(GPU_SIDE) * self.matrix.width.div_ceil(GPU_SIDE)
    }

    #[inline(always)]
    unsafe fn run(&self, team: impl Team, _: Findings) {
        let (matrix, across) = (self.matrix, self.matrix.width.div_ceil(SIDE));
        // SAFETY: the squares cover the matrix once, and every place in its transpose has a source within it.
        unsafe {
            Lane::each(team, matrix.lines.div_ceil(SIDE) * across, |lane| self.move_square(lane, across));
            if !self.out_validity.is_null() {
                let is_valid = |place| place < matrix.rows() && self.validity.get(matrix.source(place));
                team.pack(self.out_validity, matrix.rows().div_ceil(32), is_valid);
            }
        }
    }
}

impl Transpose {
    /// Moves the square that has the strand's number, if there are `per_line` squares across the matrix.
    ///
    /// # Safety
    /// As for `Task::run`. The square starts within the matrix, and is this strand's alone.
    #[inline(always)]
    unsafe fn move_square(&self, lane: Lane, per_line: usize) {
        let (Matrix { lines, width }, size) = (self.matrix, self.size);
        let (top, left) = (lane.strand / per_line * SIDE, lane.strand % per_line * SIDE);
        let from = (self.values.wrapping_add((top * width + left) * size), width * size);
        let to = (self.out_values.wrapping_add((left * lines + top) * size), lines * size);
        let (down, across) = (SIDE.min(lines - top), SIDE.min(width - left));
        // SAFETY: only the part of the square that is within the matrix is moved, as values of their own size.
        unsafe {
            #[cfg(not(target_arch = "nvptx64"))]
            crate::transpose(size, from, to, down, across);
            #[cfg(target_arch = "nvptx64")]
            match size {
                1 => move_in_warp::<u8>(lane, from, to, down, across),
                2 => move_in_warp::<u16>(lane, from, to, down, across),
                4 => move_in_warp::<u32>(lane, from, to, down, across),
                8 => move_in_warp::<u64>(lane, from, to, down, across),
                _ => move_in_warp::<u128>(lane, from, to, down, across),
            }
        }
    }
}

/// At each step the warp moves 8 lines of 4 values. All the reads come first, so that they overlap.
///
/// # Safety
/// Each side is an address and the bytes between its lines. `from` has `down` lines of `across` aligned values, at most
/// `SIDE` of each, and `to` has room for their transpose.
#[cfg(target_arch = "nvptx64")]
#[inline(always)]
unsafe fn move_in_warp<T: Copy + Default>(
    lane: Lane,
    from: (*const u8, usize),
    to: (*mut u8, usize),
    down: usize,
    across: usize,
) {
    const STEPS: usize = SIDE * SIDE / LANES;
    let cell = |step: usize| {
        let (line, index) = (step / 4 * 8 + lane.index / 4, step % 4 * 4 + lane.index % 4);
        (line < down && index < across).then_some((line, index))
    };
    let mut values = [T::default(); STEPS];
    // SAFETY: every cell is within both sides, and belongs to one lane.
    unsafe {
        for step in 0..STEPS {
            if let Some((line, index)) = cell(step) {
                values[step] = *from.0.add(line * from.1).cast::<T>().add(index);
            }
        }
        for step in 0..STEPS {
            if let Some((line, index)) = cell(step) {
                *to.0.add(index * to.1).cast::<T>().add(line) = values[step];
            }
        }
    }
}

/// Lists the row of a matrix that is at each place of its transpose.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ListTransposed {
    pub matrix: Matrix,
    pub out: *mut usize,
}

impl Task for ListTransposed {
    const NAME: &'static str = "list_transposed";

    fn threads(&self) -> usize {
        self.matrix.rows()
    }

    #[inline(always)]
    unsafe fn run(&self, team: impl Team, _: Findings) {
        // SAFETY: each call writes an entry of its own.
        unsafe { team.spread(self.matrix.rows(), |place| *self.out.add(place) = self.matrix.source(place)) }
    }
}
