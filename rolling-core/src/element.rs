//! The types that a column can hold.

use core::fmt;

use crate::time::TimeUnit;

/// A type that a column can hold: `bool`, an integer, a float, a [`Date`](crate::time::Date) or a
/// [`Timestamp`](crate::time::Timestamp).
#[diagnostic::on_unimplemented(
    message = "a column cannot hold `{Self}`",
    label = "use `bool`, an integer, a float, `Date` or `Timestamp`"
)]
pub trait Element: Copy + Default + PartialOrd + fmt::Debug + Send + Sync + sealed::Plain + 'static {
    /// This type, as a value.
    const TYPE: ElementType;
}

pub(crate) mod sealed {
    /// A type that has no padding, and has the layout that its `ElementType` states.
    pub trait Plain {}
}

/// An [`Element`] type, known at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each variant is its type's name")]
pub enum ElementType {
    Bool,
    I8,
    I16,
    I32,
    I64,
    I128,
    U8,
    U16,
    U32,
    U64,
    U128,
    F32,
    F64,
    Date,
    Timestamp(TimeUnit),
}

impl ElementType {
    /// Bytes per value.
    #[inline(always)]
    pub const fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 | Self::Date => 4,
            Self::I64 | Self::U64 | Self::F64 | Self::Timestamp(_) => 8,
            Self::I128 | Self::U128 => 16,
        }
    }

    /// Whether this is `f32` or `f64`.
    #[inline(always)]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bool => "bool",
            Self::I8 => "i8",
            Self::I16 => "i16",
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::I128 => "i128",
            Self::U8 => "u8",
            Self::U16 => "u16",
            Self::U32 => "u32",
            Self::U64 => "u64",
            Self::U128 => "u128",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::Date => "Date",
            Self::Timestamp(unit) => return write!(f, "Timestamp<{unit:?}>"),
        })
    }
}

macro_rules! elements {
    ($($t:ty: $name:ident),*) => {$(
        impl sealed::Plain for $t {}
        impl Element for $t {
            const TYPE: ElementType = ElementType::$name;
        }
        const _: () = assert!(size_of::<$t>() == ElementType::$name.size(), "`rolling` needs a 64-bit target");
    )*};
}
elements!(
    bool: Bool, i8: I8, i16: I16, i32: I32, i64: I64, i128: I128, isize: I64, u8: U8, u16: U16, u32: U32, u64: U64,
    u128: U128, usize: U64, f32: F32, f64: F64, crate::time::Date: Date
);

/// What `Device::upload` takes a slice of: an [`Element`], or an `Option` of one.
pub trait Row: Copy {
    /// The type of the column.
    type Element: Element;

    /// The value, or `None` for null.
    fn value(self) -> Option<Self::Element>;

    /// `rows` itself if it is a slice of elements, or `None` if it is a slice of `Option`s.
    #[doc(hidden)]
    fn plain(rows: &[Self]) -> Option<&[Self::Element]>;
}

impl<T: Element> Row for T {
    type Element = T;

    fn value(self) -> Option<T> {
        Some(self)
    }

    fn plain(rows: &[T]) -> Option<&[T]> {
        Some(rows)
    }
}

impl<T: Element> Row for Option<T> {
    type Element = T;

    fn value(self) -> Self {
        self
    }

    fn plain(_: &[Self]) -> Option<&[T]> {
        None
    }
}
