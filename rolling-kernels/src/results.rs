//! The buffer where a tile's results gather before they are copied to the result columns.

use core::marker::PhantomData;

use crate::arena::Arena;
use crate::conversion::{Conversion, store_converted};
use crate::launch::Destination;
use crate::routine::routine;
use crate::team::Team;
use rolling_core::internal::{Sink, Types, downcast};
use rolling_core::{Element, Output};

/// Room for the results of `rows` rows: each column's values, then a validity byte per value. Rows fill it in any
/// order, and it is then copied out in long runs.
pub struct Results<O> {
    base: *mut u8,
    rows: usize,
    output: PhantomData<fn(O)>,
}

impl<O> Clone for Results<O> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<O> Copy for Results<O> {}

impl<O: Output> Results<O> {
    /// `rows` is a multiple of 32.
    #[inline(always)]
    pub fn layout(arena: &mut Arena, rows: usize) -> *mut u8 {
        arena.take(rows * const { O::COLUMNS.row_bytes() + O::COLUMNS.len })
    }

    #[inline(always)]
    pub fn new(base: *mut u8, rows: usize) -> Self {
        Self { base, rows, output: PhantomData }
    }

    /// Records a result; `None` is a row for which the function was not called.
    ///
    /// # Safety
    /// `base` came from `layout`, and `slot` is below `rows` and this thread's alone.
    #[inline(always)]
    pub unsafe fn put(self, slot: usize, result: Option<O>) {
        O::split(result, 0, Slot(self, slot));
    }

    /// Copies out the results, as the outputs given by the first one and their number.
    ///
    /// # Safety
    /// The slots are filled and synchronised, and the first output is a multiple of 32. The destinations have room, for
    /// the types that `conversion` converts to these.
    #[inline(always)]
    pub unsafe fn store(
        self,
        team: impl Team,
        conversion: Conversion,
        destination: impl Fn(usize) -> Destination,
        outputs: (usize, usize),
    ) {
        // SAFETY: the slots are filled, and the buffer was laid out for these types.
        unsafe { store_results(team, const { &O::COLUMNS }, (self.base, self.rows), conversion, destination, outputs) }
    }
}

/// Where a column's values and flags are in a buffer with room for this many rows.
#[inline(always)]
pub fn column_in(types: &Types, (base, rows): (*mut u8, usize), column: usize) -> (*mut u8, *mut bool) {
    let at = |bytes_per_row: usize| base.wrapping_add(bytes_per_row * rows);
    (at(types.bytes(column)), at(types.row_bytes() + column).cast())
}

/// `Results::store`, for a buffer of these types, given as its address and the rows that it has room for.
///
/// # Safety
/// As for `Results::store`.
#[inline(always)]
pub unsafe fn store_results(
    team: impl Team,
    types: &Types,
    buffer: (*mut u8, usize),
    conversion: Conversion,
    destination: impl Fn(usize) -> Destination,
    (first, count): (usize, usize),
) {
    team.share_out(
        types.len,
        #[inline(always)]
        |column, team| {
            let (values, valid) = column_in(types, buffer, column);
            let (size, destination) = (types.list[column].size(), destination(column));
            // SAFETY: this column's slots are filled, and its destination has room.
            unsafe {
                if conversion == Conversion::None {
                    store_column(team, values, valid, size, destination, first, count)
                } else {
                    store_converted(team, conversion, values.cast(), valid, destination, first, count)
                }
            }
        },
    );
}

routine! {
    /// Copies out `count` values of `size` bytes and their flags, as the outputs from `first`.
    ///
    /// # Safety
    /// As for `Results::store`, for one column.
    unsafe fn store_column(
        team, values: *const u8, valid: *mut bool, size: usize, destination: Destination, first: usize, count: usize,
    ) {
        // SAFETY: the destination has room for these outputs.
        unsafe {
            team.copy(team.own(values.cast_mut()), destination.values.add(first * size), count, size);
            store_flags(team, valid, destination, first, count);
        }
    }
}

/// Packs `count` flags into the destination's bitmap, if it has one, as the outputs from `first`.
///
/// # Safety
/// As for `Results::store`, for one column's flags.
#[inline(always)]
pub unsafe fn store_flags(team: impl Team, valid: *mut bool, destination: Destination, first: usize, count: usize) {
    if !destination.validity.is_null() {
        // SAFETY: the bitmap has room for these outputs, and each call writes a word of its own.
        unsafe {
            let (words, valid) = (destination.validity.add(first / 32), team.own(valid));
            team.spread(count.div_ceil(32), |word| *words.add(word) = pack_flags(valid, word, count));
        }
    }
}

/// The 32 flags from `32 * word` as bits, with zeros from `count` on.
///
/// # Safety
/// The flags below `count` are written, and this word's 32 exist and are the calling thread's alone.
#[inline(always)]
unsafe fn pack_flags(flags: *mut bool, word: usize, count: usize) -> u32 {
    let mut bits = 0;
    // SAFETY: the buffer is whole words long, and this word's flags are the calling thread's alone.
    unsafe {
        let flags = flags.add(word * 32);
        (count - word * 32..32).for_each(|unused| *flags.add(unused) = false);
        for eight in 0..4 {
            // The product gathers the low bit of each byte in its top byte.
            let bytes = u64::from_le(*flags.cast::<u64>().add(eight));
            bits |= ((bytes.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u32) << (8 * eight);
        }
    }
    bits
}

/// What a column holds for a result. NaN under a null float lets the values stand alone, for libraries without bitmaps.
#[inline(always)]
pub(crate) fn stored<T: Element>(value: Option<T>) -> T {
    value.unwrap_or(downcast(&f64::NAN).or(downcast(&f32::NAN)).unwrap_or_default())
}

struct Slot<O>(Results<O>, usize);

impl<O> Clone for Slot<O> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<O> Copy for Slot<O> {}

impl<O: Output> Sink for Slot<O> {
    #[inline(always)]
    fn put<T: Element>(self, column: usize, value: Option<T>) {
        let Self(results, slot) = self;
        let (values, valid) = column_in(const { &O::COLUMNS }, (results.base, results.rows), column);
        // SAFETY: only `Results::put` makes a slot.
        unsafe {
            *values.cast::<T>().add(slot) = stored(value);
            *valid.add(slot) = value.is_some();
        }
    }
}
