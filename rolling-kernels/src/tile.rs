//! A *tile* is a run of rows from every input, from which windows are cut. This is the one place where values and nulls
//! are loaded.

#[cfg(not(target_arch = "nvptx64"))]
pub mod transposed;

use core::marker::PhantomData;
use core::ops::{Deref, Range};

use rolling_core::ElementType;
use rolling_core::internal::low_bits;
use rolling_core::window::{NO_NOMINAL_LEN, Validity};

use crate::arena::Arena;
use crate::bitmap::{Bitmap, CountedBits};
use crate::conversion::{Conversion, load_converted};
use crate::frame::{Extent, Span};
use crate::launch::{Input, Launch, MAX_PARAMS};
use crate::params::{Operand, ParamKind, ParamType, Params, Read, Site};
use crate::routine::routine;
use crate::team::{Index, Team};

/// How a tile is laid out.
#[derive(Clone, Copy)]
pub struct TileShape {
    /// The most rows that it will hold.
    pub capacity: usize,
    pub nulls: bool,
    /// Whether values are copied in, or read where they lie.
    pub copied: bool,
    /// Values that are converted are always copied.
    pub conversion: Conversion,
    /// Whether observations are counted from a table. Short windows are quicker to count from their bits.
    pub counted: bool,
}

/// A tile whose types are values. A GPU's kernel gives it constants, and the optimiser removes the loops over them; the
/// CPU has one copy of this code for all functions.
#[derive(Clone, Copy)]
pub struct AnyTile<I> {
    params: &'static [ParamType],
    /// One for each parameter, and then filler.
    operands: [Operand; MAX_PARAMS],
    /// The rows that are valid in every window. Such a row is an *observation*.
    observed: CountedBits<I>,
    /// Whether `observed` exists.
    has_nulls: bool,
    pub extent: Extent<I>,
    /// That of the frame whose windows are being cut from the tile.
    pub nominal_rows: usize,
    shape: TileShape,
}

#[inline(always)]
fn count_windows(params: &[ParamType]) -> usize {
    let mut count = 0;
    for index in 0..params.len() {
        count += usize::from(params[index].kind == ParamKind::Window);
    }
    count
}

impl<I: Index> AnyTile<I> {
    /// Takes room for `rows` of each column from `arena`.
    #[inline(always)]
    pub fn layout(
        arena: &mut Arena,
        launch: &Launch,
        params: &'static [ParamType],
        shape: TileShape,
        rows: Range<usize>,
    ) -> Self {
        let words = CountedBits::<I>::words_for(shape.capacity);
        let place = |arena: &mut Arena, data: *const u8, size: usize| {
            let is_copied = shape.copied || shape.conversion != Conversion::None;
            if is_copied { arena.take::<u8>(shape.capacity * size) } else { data.wrapping_add(rows.start * size) }
        };
        let mut operands = [Operand::NONE; MAX_PARAMS];
        let (mut observed_words, mut windows) = (core::ptr::null_mut(), 0);
        for index in 0..params.len() {
            let (param, &Input { data, len, scalar, .. }) = (params[index], &launch.inputs[index]);
            let operand = &mut operands[index];
            *operand = Operand { data, validity: Validity::NONE, len, scalar };
            if param.kind.is_column() {
                operand.data = place(arena, data, param.element.size());
                operand.validity =
                    Validity { exists: shape.nulls, words: arena.take(if shape.nulls { words } else { 0 }) };
            }
            if param.kind == ParamKind::Window {
                (observed_words, windows) = (operand.validity.words, windows + 1);
            }
        }
        let (mut observed, has_nulls) = (CountedBits::ABSENT, shape.nulls && windows > 0);
        if has_nulls {
            let words = if windows == 1 { observed_words } else { arena.take(words) };
            observed = CountedBits::new(words, arena.take(CountedBits::<I>::counts_for(shape.capacity)));
        }
        let keys = launch.keys.wrapping_add(rows.start);
        let extent = Extent { origin: rows.start, len: I::new(rows.end - rows.start), keys, column_rows: launch.rows };
        Self { params, operands, observed, has_nulls, extent, nominal_rows: NO_NOMINAL_LEN, shape }
    }

    /// Fills the tile, and synchronises. `meanwhile` is other work to do while the values are on their way.
    ///
    /// # Safety
    /// The tile was laid out for this launch, in memory that is this team's alone.
    #[inline(always)]
    pub unsafe fn load(&self, team: impl Team, launch: &Launch, meanwhile: impl FnOnce()) {
        let (params, origin, len) = (self.params, self.extent.origin, self.extent.len.get());
        let mut nan_is_null = false;
        // SAFETY: the tile's rows are in every column, and each table is read only after the sync that follows it.
        unsafe {
            for index in 0..params.len() {
                let (param, input, operand) = (params[index], &launch.inputs[index], &self.operands[index]);
                if param.kind.is_column() && self.shape.conversion != Conversion::None {
                    load_converted(
                        team,
                        self.shape.conversion,
                        input.data,
                        origin,
                        operand.data.cast_mut().cast(),
                        len,
                    );
                } else if param.kind.is_column() && self.shape.copied {
                    let size = param.element.size();
                    team.fetch(input.data.add(origin * size), operand.data.cast_mut(), len, size);
                }
            }
            for index in 0..params.len() {
                let (param, input, operand) = (params[index], &launch.inputs[index], &self.operands[index]);
                if param.kind.is_column() && self.shape.nulls {
                    load_validity(team, input.validity, operand.validity.words, origin, len);
                    nan_is_null |= param.element.is_float() && input.nan_is_null;
                }
            }
            meanwhile();
            team.finish_fetching();
            team.sync();
            if nan_is_null {
                for index in 0..params.len() {
                    let (element, operand) = (params[index].element, &self.operands[index]);
                    // A column whose NaNs are its nulls has no bitmap, so its words are simply replaced.
                    if params[index].kind.is_column() && element.is_float() && launch.inputs[index].nan_is_null {
                        mark_numbers(team, operand.data, element == ElementType::F32, operand.validity.words, len);
                    }
                }
                team.sync();
            }
            if self.shape.nulls && count_windows(params) > 1 {
                team.spread(
                    CountedBits::<I>::words_for(len),
                    #[inline(always)]
                    |word| {
                        let mut in_all = u32::MAX;
                        for index in 0..params.len() {
                            if params[index].kind == ParamKind::Window {
                                in_all &= *self.operands[index].validity.words.add(word);
                            }
                        }
                        *self.observed.words.add(word) = in_all;
                    },
                );
                team.sync();
            }
            if self.has_nulls && self.shape.counted {
                self.observed.count_out_of_line(team, len);
            }
        }
    }

    /// Whether any window can have a null.
    #[inline(always)]
    pub fn has_nulls(&self) -> bool {
        self.has_nulls
    }

    /// Whether any column, a window or not, can have a null.
    #[inline(always)]
    pub fn may_have_nulls(&self) -> bool {
        self.shape.nulls
    }

    /// Whether no column has a null among these rows. A column that may have some often has none in a tile.
    ///
    /// # Safety
    /// The tile is loaded, and holds the rows.
    #[inline(never)]
    pub unsafe fn has_no_nulls_in(&self, start: I, end: I) -> bool {
        let has_only_windows = || self.params.iter().all(|param| param.kind != ParamKind::Current);
        // SAFETY: the tile is loaded, and holds these rows.
        !self.shape.nulls || has_only_windows() && unsafe { self.observations(start, end) } == end - start
    }

    /// Makes a tile that has no nulls skip its bitmaps.
    #[inline(always)]
    pub fn forget_nulls(&mut self) {
        for operand in &mut self.operands[..self.params.len()] {
            operand.validity.exists = false;
        }
        (self.has_nulls, self.shape.nulls) = (false, false);
    }

    /// The rows of `start..end` that are valid in every window.
    ///
    /// # Safety
    /// The tile is loaded, and holds those rows.
    #[inline(always)]
    pub unsafe fn observations(&self, start: I, end: I) -> I {
        // SAFETY: loading wrote the bits of a tile with nulls, and counted them if its shape asks for that.
        unsafe {
            match (self.has_nulls, self.shape.counted) {
                (false, _) => end - start,
                (true, true) => self.observed.before(end) - self.observed.before(start),
                (true, false) => self.observed.count_between(start, end),
            }
        }
    }

    /// Which of the 32 rows from `row` are valid in every window.
    ///
    /// # Safety
    /// The tile is loaded, and `row` is in it or at its end.
    #[inline(always)]
    pub unsafe fn observed_word(&self, row: I) -> u32 {
        // SAFETY: loading wrote the bits of a tile with nulls.
        if self.has_nulls { unsafe { self.observed.word(row) } } else { u32::MAX }
    }

    /// # Safety
    /// The tile is loaded, and holds `row`.
    #[inline(always)]
    pub unsafe fn is_observed(&self, row: I) -> bool {
        // SAFETY: loading wrote the bits of a tile with nulls.
        !self.has_nulls || unsafe { self.observed.get(row) }
    }
}

/// A tile of the parameters `P`.
#[repr(transparent)]
pub struct Tile<P, I>(pub(crate) AnyTile<I>, PhantomData<P>);

impl<P, I> Deref for Tile<P, I> {
    type Target = AnyTile<I>;

    #[inline(always)]
    fn deref(&self) -> &AnyTile<I> {
        &self.0
    }
}

impl<P: Params, I: Index> Tile<P, I> {
    /// See [`AnyTile::layout`].
    #[inline(always)]
    pub fn layout(arena: &mut Arena, launch: &Launch, shape: TileShape, rows: Range<usize>) -> Self {
        Self(AnyTile::layout(arena, launch, P::LIST, shape, rows), PhantomData)
    }

    /// # Safety
    /// The tile was laid out for `P::LIST`.
    #[inline(always)]
    pub unsafe fn of(tile: &AnyTile<I>) -> &Self {
        // SAFETY: this type is a transparent wrapper.
        unsafe { &*core::ptr::from_ref(tile).cast() }
    }

    /// A copy in which the optimiser can see whether there are nulls.
    ///
    /// # Safety
    /// `nulls` is `may_have_nulls`, or is false and no value of a null row is given to the user's code.
    #[inline(always)]
    pub unsafe fn with_nulls(&self, nulls: bool) -> Self {
        let mut tile = self.0;
        for index in 0..P::LEN {
            tile.operands[index].validity.exists = nulls;
        }
        (tile.has_nulls, tile.shape.nulls) = (nulls && P::WINDOWS > 0, nulls);
        Self(tile, PhantomData)
    }

    /// Each window's value at `row`. `observed` spares a look at the bitmaps.
    ///
    /// # Safety
    /// The tile is loaded, and holds `row`.
    #[inline(always)]
    pub unsafe fn items(&self, row: I, observed: bool) -> P::Items {
        // SAFETY: the operands are of `P`'s types, and hold the row.
        unsafe { P::items(self.operands.as_ptr(), row.get(), if observed { Read::Valid } else { Read::Checked }) }
    }

    /// Whether `row` is valid in every parameter that has a bit in `sources`.
    ///
    /// # Safety
    /// The tile is loaded and holds `row`, and those parameters are columns.
    #[inline(always)]
    pub unsafe fn is_valid(&self, sources: u32, row: I) -> bool {
        let (word, bit) = row.word_and_bit();
        // SAFETY: in a tile with nulls, every column has a bit for every row.
        !self.shape.nulls || unsafe { P::valid_in_all(self.operands.as_ptr(), sources, word) } >> bit & 1 != 0
    }

    /// The arguments of one call.
    ///
    /// # Safety
    /// The tile is loaded, and holds the span's window and its row.
    #[inline(always)]
    pub unsafe fn args(&self, span: Span<I>, observations: I) -> P::Args {
        let count = (P::WINDOWS == 1 || !self.shape.nulls).then_some(observations.get());
        let site = Site {
            start: span.start.get(),
            len: span.size().get(),
            row: span.row.get(),
            count,
            nominal_len: self.nominal_rows,
        };
        // SAFETY: the operands are of `P`'s types, and hold the site's rows.
        unsafe { P::args(self.operands.as_ptr(), site) }
    }

    /// Arguments of which only the scalars and slices mean anything.
    ///
    /// # Safety
    /// The tile is loaded, and not empty.
    #[inline(always)]
    pub unsafe fn uniform_args(&self) -> P::Args {
        // SAFETY: the tile has a first row.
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
                mark_mostly_true(team, words, len, |row| !(*values.cast::<f32>().add(row)).is_nan());
            } else {
                mark_mostly_true(team, words, len, |row| !(*values.cast::<f64>().add(row)).is_nan());
            }
        }
    }
}

/// `Team::pack_padded`. One core can tell that every bit is set several times as fast as it can pack them.
///
/// # Safety
/// As for that.
#[inline(always)]
unsafe fn mark_mostly_true(team: impl Team, words: *mut u32, len: usize, bit: impl Fn(usize) -> bool) {
    // SAFETY: both arms write the same words, and `bit` is asked only about rows below `len`.
    unsafe {
        if team.is_serial() && (0..len).fold(true, |all, row| all & bit(row)) {
            words.write_bytes(u8::MAX, len / 32);
            words.add(len / 32).cast::<[u32; 2]>().write([low_bits(len as u32 % 32), 0]);
        } else {
            team.pack_padded(words, len, bit);
        }
    }
}
