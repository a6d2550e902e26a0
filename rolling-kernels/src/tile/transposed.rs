//! Copies a CPU's tile into another order, in which rows that are far apart become neighbours and can share a vector.

use core::array::from_fn;

use rolling_core::internal::low_bits;

use super::{AnyTile, TileShape};
use crate::arena::Arena;
use crate::bitmap::CountedBits;
use crate::params::ParamKind;
use crate::vectors::with_best;

/// The side of the squares that are turned in vector registers.
const SIDE: usize = 4;

/// The `rows` rows from `first` are cut into *pieces* of `length` rows. Row `line` of each piece is then stored
/// together, in the order of the pieces.
#[derive(Clone, Copy)]
pub struct Transposition {
    pub first: usize,
    pub rows: usize,
    pub length: usize,
}

impl Transposition {
    /// The places from one line to the next. The last piece is filled up with zeros.
    #[inline(always)]
    pub fn pieces(self) -> usize {
        self.rows.div_ceil(self.length)
    }

    pub fn places(self) -> usize {
        self.pieces() * self.length
    }
}

impl AnyTile<usize> {
    /// Takes room from `arena` for a transposed copy of this tile's windows. Its observations are not counted.
    pub fn lay_out_transposed(&self, arena: &mut Arena, order: Transposition) -> Self {
        let capacity = order.places();
        let words = if self.shape.nulls { CountedBits::<usize>::words_for(capacity) } else { 0 };
        let mut copy = Self { shape: TileShape { capacity, copied: true, counted: false, ..self.shape }, ..*self };
        (copy.extent.len, copy.observed) = (capacity, CountedBits::uncounted(arena.take(words)));
        for (param, operand) in self.params.iter().zip(&mut copy.operands) {
            if param.kind == ParamKind::Window {
                operand.data = arena.take::<u8>(capacity * param.element.size());
                let is_only_window = operand.validity.words == self.observed.words;
                operand.validity.words = if is_only_window { copy.observed.words } else { arena.take(words) };
            }
        }
        copy
    }

    /// Fills the transposed `copy`. It has no nulls if this tile has forgotten its own.
    ///
    /// # Safety
    /// This tile is loaded and holds the order's rows. `copy` was laid out from it for this order, in memory that is
    /// this thread's alone. The processor has narrow vectors.
    pub unsafe fn transpose_into(&self, copy: &mut Self, order: Transposition) {
        let Transposition { first, rows, length } = order;
        let (whole, pieces) = (rows / length, order.pieces());
        // SAFETY: every row that is read is one of the order's, and the copy has a place for each line of each piece.
        unsafe {
            for ((param, from), to) in self.params.iter().zip(&self.operands).zip(&copy.operands) {
                if param.kind != ParamKind::Window {
                    continue;
                }
                let size = param.element.size();
                let (values, places) = (from.data.add(first * size), to.data.cast_mut());
                transpose(size, (values, length * size), (places, pieces * size), whole, length);
                if whole < pieces {
                    let (values, places, left) =
                        (values.add(whole * length * size), places.add(whole * size), rows % length);
                    transpose(size, (values, 0), (places, pieces * size), 1, left);
                    (left..length).for_each(|line| places.add(line * pieces * size).write_bytes(0, size));
                }
                if self.shape.nulls && to.validity.words != copy.observed.words {
                    transpose_bits(CountedBits::uncounted(from.validity.words), to.validity.words, order);
                }
            }
            if self.has_nulls {
                transpose_bits(self.observed, copy.observed.words, order);
            } else {
                copy.forget_nulls();
            }
        }
    }
}

/// Sets every bit of `to`, and then clears those of the nulls, since they are mostly few.
///
/// # Safety
/// `from` has the order's rows, and `to` has room for `CountedBits` of its places.
unsafe fn transpose_bits(from: CountedBits<usize>, to: *mut u32, order: Transposition) {
    let (length, pieces) = (order.length as u32, order.pieces() as u32);
    // SAFETY: only the order's rows are looked at, and each of them has a place.
    unsafe {
        to.write_bytes(u8::MAX, CountedBits::<usize>::words_for(order.places()));
        for first in (0..order.rows).step_by(32) {
            let mut nulls = !from.word(order.first + first) & low_bits((order.rows - first).min(32) as u32);
            while nulls != 0 {
                let row = first as u32 + nulls.trailing_zeros();
                let place = row % length * pieces + row / length;
                *to.add(place as usize / 32) &= !(1 << (place % 32));
                nulls &= nulls - 1;
            }
        }
    }
}

/// Copies `lines` lines of `count` values of `size` bytes, so that value `j` of line `i` becomes value `i` of line `j`.
/// Each side is given as its address, and the bytes from one of its lines to the next.
///
/// # Safety
/// Both sides have those values, aligned to `size`, and do not overlap.
pub unsafe fn transpose(size: usize, from: (*const u8, usize), to: (*mut u8, usize), lines: usize, count: usize) {
    // SAFETY: each arm moves values of the stated size.
    unsafe {
        match size {
            1 => transpose_as::<u8>(from, to, lines, count),
            2 => transpose_as::<u16>(from, to, lines, count),
            4 => transpose_as::<u32>(from, to, lines, count),
            8 => transpose_as::<u64>(from, to, lines, count),
            _ => transpose_as::<u128>(from, to, lines, count),
        }
    }
}

/// # Safety
/// As for `transpose`, with values of `T`.
unsafe fn transpose_as<T: Copy>(from: (*const u8, usize), to: (*mut u8, usize), lines: usize, count: usize) {
    let source = move |line: usize, index: usize| from.0.wrapping_add(line * from.1).cast::<T>().wrapping_add(index);
    let target = move |line: usize, index: usize| to.0.wrapping_add(index * to.1).cast::<T>().wrapping_add(line);
    let (square_lines, square_count) = (lines / SIDE * SIDE, count / SIDE * SIDE);
    with_best(
        #[inline(always)]
        // SAFETY: the squares and the two edges that they leave cover each value once.
        move || unsafe {
            for line in (0..square_lines).step_by(SIDE) {
                for index in (0..square_count).step_by(SIDE) {
                    turn_square(
                        from_fn(|down| source(line + down, index)),
                        from_fn(|across| target(line, index + across)),
                    );
                }
            }
            for index in square_count..count {
                (0..square_lines).for_each(|line| *target(line, index) = *source(line, index));
            }
            for line in square_lines..lines {
                (0..count).for_each(|index| *target(line, index) = *source(line, index));
            }
        },
    );
}

/// # Safety
/// Each pointer is to `SIDE` values, and the processor has narrow vectors.
#[inline(always)]
unsafe fn turn_square<T: Copy>(from: [*const T; SIDE], to: [*mut T; SIDE]) {
    // The optimiser does not find these shuffles by itself.
    #[cfg(target_arch = "x86_64")]
    if size_of::<T>() == 8 {
        use core::arch::x86_64::{_mm256_loadu2_m128d, _mm256_storeu_pd, _mm256_unpackhi_pd, _mm256_unpacklo_pd};
        for half in [0, 2] {
            // SAFETY: each line has four values of 8 bytes, and the processor has these instructions.
            unsafe {
                let even = _mm256_loadu2_m128d(from[2].add(half).cast(), from[0].add(half).cast());
                let odd = _mm256_loadu2_m128d(from[3].add(half).cast(), from[1].add(half).cast());
                _mm256_storeu_pd(to[half].cast(), _mm256_unpacklo_pd(even, odd));
                _mm256_storeu_pd(to[half + 1].cast(), _mm256_unpackhi_pd(even, odd));
            }
        }
        return;
    }
    for across in 0..SIDE {
        // SAFETY: each line has `SIDE` values.
        unsafe { *to[across].cast::<[T; SIDE]>() = from_fn(|down| *from[down].add(across)) };
    }
}
