//! A function's parameters as types, and how its arguments are read from a tile. A parameter is a window, a column's
//! value at the current row, a scalar or a slice. A list of them is nested pairs, ending in `()`.

use core::marker::PhantomData;

use crate::bitmap::CountedBits;
use crate::launch::MAX_PARAMS;
use rolling_core::window::{Stored, Validity};
use rolling_core::{Element, ElementType, Masked, Window};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamKind {
    Window,
    Current,
    Scalar,
    Slice,
}

impl ParamKind {
    #[inline(always)]
    pub const fn is_column(self) -> bool {
        matches!(self, Self::Window | Self::Current)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ParamType {
    pub kind: ParamKind,
    pub element: ElementType,
}

/// One argument, as a tile holds it: a column's or a slice's `data`, a slice's `len`, or a `scalar`'s bytes.
#[derive(Clone, Copy)]
pub struct Operand {
    pub data: *const u8,
    pub validity: Validity,
    pub len: usize,
    pub scalar: [u64; 2],
}

/// Whether reading a row consults the validity bitmap.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Read {
    Checked,
    /// The row is taken to be valid.
    Valid,
}

impl Operand {
    pub const NONE: Self = Self { data: core::ptr::null(), validity: Validity::NONE, len: 0, scalar: [0; 2] };

    /// # Safety
    /// This is a column of `T` with more than `row` rows.
    #[inline(always)]
    unsafe fn read<T: Element>(&self, row: usize, read: Read) -> Masked<T> {
        // SAFETY: the column holds `T`s and has this row, and so does its bitmap if there is one.
        unsafe {
            let valid =
                read != Read::Checked || !self.validity.exists || CountedBits::uncounted(self.validity.words).get(row);
            valid.then_some(*self.data.cast::<T>().add(row)).into()
        }
    }
}

/// Where one call's window and current row are in the tile.
#[derive(Clone, Copy)]
pub struct Site {
    pub start: usize,
    pub len: usize,
    pub row: usize,
    /// The number of values in the window, if it is the same for every window parameter.
    pub count: Option<usize>,
    pub nominal_len: usize,
}

/// Shortens the `'static` lifetime of a window or a slice to that of `_call`, so that the function cannot keep it.
#[inline(always)]
pub fn lent<'a, T: Lend>(argument: T, _call: &'a ()) -> T::For<'a> {
    argument.lend()
}

pub trait Lend {
    type For<'a>;

    fn lend<'a>(self) -> Self::For<'a>;
}

impl<T> Lend for &'static [T] {
    type For<'a> = &'a [T];

    #[inline(always)]
    fn lend<'a>(self) -> &'a [T] {
        self
    }
}

impl<T> Lend for Window<'static, T> {
    type For<'a> = Window<'a, T>;

    #[inline(always)]
    fn lend<'a>(self) -> Window<'a, T> {
        self
    }
}

/// One parameter. Its argument claims to be `'static`, though it borrows the tile. None can outlive the tile, since the
/// function as written must also compile with arguments that are only [`lent`].
pub trait Param: 'static {
    type Arg: Copy;

    /// What a loop over the window gets for each row.
    type Item: Copy;

    const TYPE: ParamType;

    /// # Safety
    /// The operand is of this type, and holds the site's rows.
    unsafe fn arg(operand: &Operand, site: Site) -> Self::Arg;

    /// # Safety
    /// The operand is of this type, and holds `row`.
    unsafe fn item(operand: &Operand, row: usize, read: Read) -> Self::Item;

    /// See `Params::history`.
    ///
    /// # Safety
    /// The argument is from a tile that holds `row`.
    #[inline(always)]
    unsafe fn history(arg: Self::Arg, _row: usize) -> Self::Arg {
        arg
    }

    /// See `Params::earlier`.
    fn earlier(history: Self::Arg, lag: usize) -> (Self::Arg, Self::Item);
}

pub struct WindowOf<T>(PhantomData<T>);

impl<T: Element> Param for WindowOf<T> {
    type Arg = Window<'static, T>;
    type Item = Masked<T>;
    const TYPE: ParamType = ParamType { kind: ParamKind::Window, element: T::TYPE };

    #[inline(always)]
    unsafe fn arg(operand: &Operand, site: Site) -> Self::Arg {
        // SAFETY: the operand is a column of `T`, and holds the site's window and its current row.
        unsafe {
            let rows = Stored::column(
                operand.data.cast::<T>().add(site.start),
                operand.validity,
                site.start,
                operand.read(site.row, Read::Checked),
            );
            Window::over(rows, site.len, site.nominal_len, site.count, site.row as isize - site.start as isize)
        }
    }

    #[inline(always)]
    unsafe fn item(operand: &Operand, row: usize, read: Read) -> Masked<T> {
        // SAFETY: the operand is a column of `T`, and holds `row`.
        unsafe { operand.read(row, read) }
    }

    #[inline(always)]
    unsafe fn history(window: Self::Arg, row: usize) -> Self::Arg {
        // SAFETY: the window's tile holds `row`.
        unsafe { window.tile_up_to(row + 1) }
    }

    #[inline(always)]
    fn earlier(history: Self::Arg, lag: usize) -> (Self::Arg, Masked<T>) {
        // Clamping instead of giving a null lets the optimiser see that a tile without nulls has none here.
        let row = history.len().saturating_sub(1).saturating_sub(lag);
        (history.slice(..=row), history.at(row))
    }
}

macro_rules! without_items {
    ($($name:ident: $kind:ident, $arg:ty, |$operand:ident, $site:pat_param| $make:expr;)*) => {$(
        pub struct $name<T>(PhantomData<T>);

        impl<T: Element> Param for $name<T> {
            type Arg = $arg;
            type Item = ();
            const TYPE: ParamType = ParamType { kind: ParamKind::$kind, element: T::TYPE };

            #[inline(always)]
            unsafe fn arg($operand: &Operand, $site: Site) -> $arg {
                // SAFETY: the operand is of this kind and type: a column that holds the site's row, the bytes of a `T`,
                // or a pointer to `len` of them.
                unsafe { $make }
            }

            #[inline(always)]
            unsafe fn item(_: &Operand, _: usize, _: Read) {}

            #[inline(always)]
            fn earlier(arg: $arg, _: usize) -> ($arg, ()) {
                (arg, ())
            }
        }
    )*};
}
without_items! {
    CurrentOf: Current, Masked<T>, |operand, site| operand.read(site.row, Read::Checked);
    ScalarOf: Scalar, T, |operand, _| core::mem::transmute_copy(&operand.scalar);
    SliceOf: Slice, &'static [T], |operand, _| core::slice::from_raw_parts(operand.data.cast(), operand.len);
}

/// A list of parameters.
pub trait Params: 'static {
    type Args: Copy;
    type Items: Copy;

    const LEN: usize;
    const WINDOWS: usize;
    /// The bytes of one row of every column.
    const ROW_BYTES: usize;
    /// The parameters' types. Entries from `LEN` on are filler.
    const TYPES: [ParamType; MAX_PARAMS];
    const LIST: &'static [ParamType] = const { &Self::TYPES }.split_at(Self::LEN).0;

    /// # Safety
    /// As for `Param::arg`, for each of `LEN` operands.
    unsafe fn args(operands: *const Operand, site: Site) -> Self::Args;

    /// # Safety
    /// As for `Param::item`, for each of `LEN` operands.
    unsafe fn items(operands: *const Operand, row: usize, read: Read) -> Self::Items;

    /// A row's *history*: the arguments, with each window replaced by all the tile's rows up to that one.
    ///
    /// # Safety
    /// The arguments are from a tile that holds `row`.
    unsafe fn history(args: Self::Args, row: usize) -> Self::Args;

    /// Given a row's history, the history and the items of the row that is `lag` earlier, or else of the tile's first.
    fn earlier(history: Self::Args, lag: usize) -> (Self::Args, Self::Items);

    /// The bits of a word that are set in the bitmap of each operand that has a bit in `sources`.
    ///
    /// # Safety
    /// There are `LEN` operands, and those have bitmaps with that word.
    unsafe fn valid_in_all(operands: *const Operand, sources: u32, word: usize) -> u32;
}

impl Params for () {
    type Args = ();
    type Items = ();
    const LEN: usize = 0;
    const WINDOWS: usize = 0;
    const ROW_BYTES: usize = 0;
    const TYPES: [ParamType; MAX_PARAMS] = [<ScalarOf<bool>>::TYPE; MAX_PARAMS];

    #[inline(always)]
    unsafe fn args(_: *const Operand, _: Site) {}

    #[inline(always)]
    unsafe fn items(_: *const Operand, _: usize, _: Read) {}

    #[inline(always)]
    unsafe fn history((): (), _: usize) {}

    #[inline(always)]
    fn earlier((): (), _: usize) -> ((), ()) {
        ((), ())
    }

    #[inline(always)]
    unsafe fn valid_in_all(_: *const Operand, _: u32, _: usize) -> u32 {
        u32::MAX
    }
}

impl<P: Param, Rest: Params> Params for (P, Rest) {
    type Args = (P::Arg, Rest::Args);
    type Items = (P::Item, Rest::Items);
    const LEN: usize = 1 + Rest::LEN;
    const WINDOWS: usize = matches!(P::TYPE.kind, ParamKind::Window) as usize + Rest::WINDOWS;
    const ROW_BYTES: usize = P::TYPE.kind.is_column() as usize * P::TYPE.element.size() + Rest::ROW_BYTES;
    const TYPES: [ParamType; MAX_PARAMS] = {
        let (mut types, mut index) = ([P::TYPE; MAX_PARAMS], 0);
        while index < Rest::LEN {
            types[index + 1] = Rest::TYPES[index];
            index += 1;
        }
        types
    };

    #[inline(always)]
    unsafe fn args(operands: *const Operand, site: Site) -> Self::Args {
        // SAFETY: there are `LEN` operands of this list's types, in order, and the columns hold the site's rows.
        unsafe { (P::arg(&*operands, site), Rest::args(operands.add(1), site)) }
    }

    #[inline(always)]
    unsafe fn items(operands: *const Operand, row: usize, read: Read) -> Self::Items {
        // SAFETY: there are `LEN` operands of this list's types, in order, and the columns hold `row`.
        unsafe { (P::item(&*operands, row, read), Rest::items(operands.add(1), row, read)) }
    }

    #[inline(always)]
    unsafe fn history((first, rest): Self::Args, row: usize) -> Self::Args {
        // SAFETY: all the arguments are from a tile that holds `row`.
        unsafe { (P::history(first, row), Rest::history(rest, row)) }
    }

    #[inline(always)]
    fn earlier((first, rest): Self::Args, lag: usize) -> (Self::Args, Self::Items) {
        let (first, rest) = (P::earlier(first, lag), Rest::earlier(rest, lag));
        ((first.0, rest.0), (first.1, rest.1))
    }

    #[inline(always)]
    unsafe fn valid_in_all(operands: *const Operand, sources: u32, word: usize) -> u32 {
        // SAFETY: the operands exist, and each one's bitmap is read only if it has a bit in `sources`.
        unsafe {
            let own = if sources & 1 != 0 { *(*operands).validity.words.add(word) } else { u32::MAX };
            own & Rest::valid_in_all(operands.add(1), sources >> 1, word)
        }
    }
}
