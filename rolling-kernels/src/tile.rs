//! A run of rows from every input, ready for windows to be cut from: the one place where values and nulls are loaded.

use core::marker::PhantomData;
use core::ops::Range;

use crate::arena::Arena;
use crate::bitmap::{Bitmap, CountedBits};
use crate::frame::{Extent, Span};
use crate::launch::{Launch, MAX_PARAMS};
use crate::params::{Operand, ParamKind, Params, Read, Site};
use crate::routine::routine;
use crate::team::{Index, Team};
use rolling_core::ElementType;

/// How a tile is laid out.
#[derive(Clone, Copy)]
pub struct TileShape {
    /// The most rows that it will hold.
    pub capacity: usize,
    pub nulls: bool,
    /// Whether values are copied in, or read where they lie.
    pub copied: bool,
    /// Whether observations are counted from a table. Short windows are quicker to count from their bits.
    pub counted: bool,
}

pub struct Tile<P, I> {
    operands: [Operand; MAX_PARAMS],
    /// The rows that are valid in every window.
    observed: CountedBits<I>,
    pub extent: Extent<I>,
    shape: TileShape,
    params: PhantomData<P>,
}

impl<P: Params, I: Index> Tile<P, I> {
    #[inline(always)]
    pub fn layout(arena: &mut Arena, launch: &Launch, shape: TileShape, rows: Range<usize>) -> Self {
        let words = CountedBits::<I>::words_for(shape.capacity);
        let place = |arena: &mut Arena, data: *const u8, size: usize| {
            if shape.copied { arena.take::<u8>(shape.capacity * size) } else { data.wrapping_add(rows.start * size) }
        };
        let unused = Operand { data: core::ptr::null(), validity: core::ptr::null_mut(), len: 0, scalar: [0; 2] };
        let mut operands = [unused; MAX_PARAMS];
        let mut observed_words = core::ptr::null_mut();
        for index in 0..P::LEN {
            let (param, input, operand) = (P::TYPES[index], &launch.inputs[index], &mut operands[index]);
            *operand = Operand { data: input.data, len: input.len, scalar: input.scalar, ..unused };
            if param.kind.is_column() {
                operand.data = place(arena, input.data, param.element.size());
                if shape.nulls {
                    operand.validity = arena.take(words);
                }
            }
            if param.kind == ParamKind::Window {
                observed_words = operand.validity;
            }
        }
        let mut observed = CountedBits::ABSENT;
        if shape.nulls && P::WINDOWS > 0 {
            let words = if P::WINDOWS == 1 { observed_words } else { arena.take(words) };
            observed = CountedBits::new(words, arena.take(CountedBits::<I>::counts_for(shape.capacity)));
        }
        let keys = launch.keys.wrapping_add(rows.start);
        let extent = Extent { origin: rows.start, len: I::new(rows.end - rows.start), keys, column_rows: launch.rows };
        Self { operands, observed, extent, shape, params: PhantomData }
    }

    /// Tells the optimiser that bitmaps exist where the shape has nulls.
    ///
    /// # Safety
    /// The arena had memory.
    #[inline(always)]
    pub unsafe fn assume_allocated(&self) {
        for index in (0..P::LEN).filter(|&index| self.shape.nulls && P::TYPES[index].kind.is_column()) {
            // SAFETY: the caller's promise.
            unsafe { core::hint::assert_unchecked(!self.operands[index].validity.is_null()) };
        }
    }

    /// The same tile, in a form that shows the optimiser that it has no nulls. It must have none.
    #[inline(always)]
    pub fn without_nulls(&self) -> Self {
        let mut operands = self.operands;
        for operand in &mut operands[..P::LEN] {
            operand.validity = core::ptr::null_mut();
        }
        Self { operands, shape: TileShape { nulls: false, ..self.shape }, ..*self }
    }

    /// Fills the tile, and synchronises.
    ///
    /// # Safety
    /// The tile was laid out for this launch, in memory that is this team's alone.
    #[inline(always)]
    pub unsafe fn load(&self, team: impl Team, launch: &Launch) {
        // SAFETY: the caller's promise.
        unsafe { self.load_beside(team, launch, || {}) }
    }

    /// The same, with other work to do while the values are on their way.
    ///
    /// # Safety
    /// As for `load`.
    #[inline(always)]
    pub unsafe fn load_beside(&self, team: impl Team, launch: &Launch, meanwhile: impl FnOnce()) {
        let (origin, len) = (self.extent.origin, self.extent.len.get());
        let words = CountedBits::<I>::words_for(len);
        let mut nan_is_null = false;
        // SAFETY: the tile's rows are in every column, and each table is read only after the sync that follows it.
        unsafe {
            for index in 0..P::LEN {
                let (param, input, operand) = (P::TYPES[index], &launch.inputs[index], &self.operands[index]);
                if param.kind.is_column() && self.shape.copied {
                    let size = param.element.size();
                    team.fetch(input.data.add(origin * size), operand.data.cast_mut(), len, size);
                }
            }
            for index in 0..P::LEN {
                let (param, input, operand) = (P::TYPES[index], &launch.inputs[index], &self.operands[index]);
                if param.kind.is_column() && self.shape.nulls {
                    load_validity(team, input.validity, operand.validity, origin, len);
                    nan_is_null |= param.element.is_float() && input.nan_is_null;
                }
            }
            meanwhile();
            team.finish_fetching();
            team.sync();
            if nan_is_null {
                self.mask_nans(team, launch);
            }
            if self.shape.nulls && P::WINDOWS > 1 {
                team.spread(words, |word| {
                    let windows = (0..P::LEN).filter(|&index| P::TYPES[index].kind == ParamKind::Window);
                    let all = windows.fold(u32::MAX, |all, index| all & *self.operands[index].validity.add(word));
                    *self.observed.words.add(word) = all;
                });
                team.sync();
            }
            if self.has_nulls() && self.shape.counted {
                self.observed.count_out_of_line(team, len);
            }
        }
    }

    /// A column whose NaNs are its nulls has no bitmap, so its words are simply replaced.
    #[inline(always)]
    unsafe fn mask_nans(&self, team: impl Team, launch: &Launch) {
        let len = self.extent.len.get();
        for index in 0..P::LEN {
            let (param, operand) = (P::TYPES[index], &self.operands[index]);
            if param.kind.is_column() && param.element.is_float() && launch.inputs[index].nan_is_null {
                // SAFETY: the tile has `len` values of this type, and words for that many bits.
                unsafe {
                    mark_numbers(team, operand.data, param.element == ElementType::F32, operand.validity, len);
                }
            }
        }
        team.sync();
    }

    #[inline(always)]
    pub fn has_nulls(&self) -> bool {
        self.shape.nulls && P::WINDOWS > 0
    }

    /// The rows of `start..end` that are valid in every window.
    ///
    /// # Safety
    /// The tile is loaded and holds those rows. So it is for each method below.
    #[inline(always)]
    pub unsafe fn observations(&self, start: I, end: I) -> I {
        // SAFETY: the caller's promise.
        unsafe {
            match (self.has_nulls(), self.shape.counted) {
                (false, _) => end - start,
                (true, true) => self.observed.before(end) - self.observed.before(start),
                (true, false) => self.observed.count_between(start, end),
            }
        }
    }

    /// Which of the 32 rows from `row` are valid in every window.
    ///
    /// # Safety
    /// See `observations`.
    #[inline(always)]
    pub unsafe fn observed_word(&self, row: I) -> u32 {
        // SAFETY: the caller's promise.
        if self.has_nulls() { unsafe { self.observed.word(row) } } else { u32::MAX }
    }

    /// # Safety
    /// See `observations`.
    #[inline(always)]
    pub unsafe fn is_observed(&self, row: I) -> bool {
        // SAFETY: the caller's promise.
        !self.has_nulls() || unsafe { self.observed.get(row) }
    }

    /// Each window's value at `row`. `observed` spares a look at the bitmaps.
    ///
    /// # Safety
    /// See `observations`.
    #[inline(always)]
    pub unsafe fn items(&self, row: I, observed: bool) -> P::Items {
        // SAFETY: the caller's promise.
        unsafe { P::items(self.operands.as_ptr(), row.get(), if observed { Read::Valid } else { Read::Checked }) }
    }

    /// Whether `row` is valid in every parameter that has a bit in `sources`.
    ///
    /// # Safety
    /// See `observations`; those parameters are columns.
    #[inline(always)]
    pub unsafe fn is_valid(&self, sources: u32, row: I) -> bool {
        let ((word, bit), mut valid) = (row.word_and_bit(), u32::MAX);
        for index in 0..P::LEN {
            if self.shape.nulls && sources >> index & 1 != 0 {
                // SAFETY: the caller's promise.
                valid &= unsafe { *self.operands[index].validity.add(word) };
            }
        }
        !self.shape.nulls || valid >> bit & 1 != 0
    }

    /// The arguments of one call.
    ///
    /// # Safety
    /// See `observations`.
    #[inline(always)]
    pub unsafe fn args(&self, span: Span<I>, observations: I) -> P::Args {
        let count = (P::WINDOWS == 1 || !self.shape.nulls).then_some(observations.get());
        let site = Site { start: span.start.get(), len: span.size().get(), row: span.row.get(), count };
        // SAFETY: the caller's promise.
        unsafe { P::args(self.operands.as_ptr(), site) }
    }

    /// Arguments of which only the scalars and slices mean anything.
    ///
    /// # Safety
    /// The tile is loaded, and not empty.
    #[inline(always)]
    pub unsafe fn uniform_args(&self) -> P::Args {
        // SAFETY: the caller's promise.
        unsafe { self.args(Span { start: I::ZERO, end: I::ZERO, row: I::ZERO }, I::ZERO) }
    }
}

routine! {
    /// Copies a column's validity for the `len` rows from `origin`.
    ///
    /// # Safety
    /// The bitmap has those rows, and `words` is the team's own, with room for `CountedBits` of them.
    unsafe fn load_validity(team, bitmap: Bitmap, words: *mut u32, origin: usize, len: usize) {
        // SAFETY: each call writes a word of its own, from bits below `origin + len`.
        unsafe {
            let words = team.own(words);
            let load = |word| *words.add(word) = bitmap.word(origin + 32 * word, origin + len);
            team.spread(CountedBits::<u32>::words_for(len), load);
        }
    }
}

routine! {
    /// Sets a bit for each of `len` floats that is not NaN.
    ///
    /// # Safety
    /// Both pointers are a tile's, with `len` values of the stated type and room for `CountedBits` of them.
    unsafe fn mark_numbers(team, values: *const u8, is_f32: bool, words: *mut u32, len: usize) {
        // SAFETY: `pack_padded` asks only about rows below `len`.
        unsafe {
            let values = team.own(values.cast_mut());
            let words = team.own(words);
            if is_f32 {
                team.pack_padded(words, len, |row| !(*values.cast::<f32>().add(row)).is_nan());
            } else {
                team.pack_padded(words, len, |row| !(*values.cast::<f64>().add(row)).is_nan());
            }
        }
    }
}
