//! What a function may return, and how a result is split into one value for each column.

use crate::{Element, ElementType, Masked};

/// The most columns that a function may return.
pub const MAX_RESULTS: usize = 64;

/// A function's return type: an [`Element`], a struct that derives this trait, or an `Option`, a [`Masked`] or a tuple
/// of return types.
///
/// # Safety
/// Derive it; its items are not stable. The kernels rely on `split` giving each of the `COLUMNS` one value, of that
/// column's type.
#[diagnostic::on_unimplemented(
    message = "a rolling function cannot return `{Self}`",
    label = "return a number or `bool`, an `Option` or `Masked` of one, a tuple, or a struct with `#[derive(Output)]`"
)]
pub unsafe trait Output: Sized {
    #[doc(hidden)]
    const COLUMNS: Types;

    #[doc(hidden)]
    const NULLABLE: bool;

    /// A name for each column, if this is a struct, or one that may be null.
    #[doc(hidden)]
    const NAMES: Option<&'static [&'static str]> = None;

    /// This type with each value of type `T` replaced by `F::Of<T>`: for a pair of numbers, a pair of columns, say.
    #[doc(hidden)]
    type Each<F: Family>;

    #[doc(hidden)]
    fn collect<F: Family>(members: &mut impl Iterator<Item = F::Any>) -> Self::Each<F>;

    #[doc(hidden)]
    fn list<'a, F: Family>(members: &'a mut Self::Each<F>, visit: &mut impl FnMut(&'a mut F::Any));

    /// Hands each column's value to `sink`, numbering the columns from `column`.
    #[doc(hidden)]
    fn split(result: Option<Self>, column: usize, sink: impl Sink);
}

/// The type of a field of a struct that a function returns. It fills one column.
pub trait Field: Copy {
    type Element: Element;
    const NULLABLE: bool;

    fn value(self) -> Option<Self::Element>;
}

impl<T: Element> Field for T {
    type Element = T;
    const NULLABLE: bool = false;

    #[inline(always)]
    fn value(self) -> Option<T> {
        Some(self)
    }
}

/// A type that is generic over its element, such as `Column<T>` (`Of`), together with its untyped form (`Any`).
pub trait Family: 'static {
    type Any;
    type Of<T: Element>;

    fn typed<T: Element>(member: Self::Any) -> Self::Of<T>;

    fn untyped<T: Element>(member: &mut Self::Of<T>) -> &mut Self::Any;
}

/// Receives one row's result, a column at a time. `None` is null.
pub trait Sink: Copy {
    fn put<T: Element>(self, column: usize, value: Option<T>);
}

// SAFETY: there is one column, and one value of its type.
unsafe impl<T: Element> Output for T {
    const COLUMNS: Types = Types::EMPTY.with(T::TYPE);
    const NULLABLE: bool = false;
    type Each<F: Family> = F::Of<T>;

    fn collect<F: Family>(members: &mut impl Iterator<Item = F::Any>) -> F::Of<T> {
        F::typed(members.next().expect("there is a member for each column"))
    }

    fn list<'a, F: Family>(member: &'a mut F::Of<T>, visit: &mut impl FnMut(&'a mut F::Any)) {
        visit(F::untyped(member));
    }

    #[inline(always)]
    fn split(result: Option<T>, column: usize, sink: impl Sink) {
        sink.put(column, result);
    }
}

macro_rules! nullable {
    ($($wrapper:ident),*) => {$(
        impl<T: Field> Field for $wrapper<T> {
            type Element = T::Element;
            const NULLABLE: bool = true;

            #[inline(always)]
            fn value(self) -> Option<T::Element> {
                Option::<T>::from(self)?.value()
            }
        }

        // SAFETY: the columns and their values are those of `O`.
        unsafe impl<O: Output> Output for $wrapper<O> {
            const COLUMNS: Types = O::COLUMNS;
            const NULLABLE: bool = true;
            const NAMES: Option<&'static [&'static str]> = O::NAMES;
            type Each<F: Family> = O::Each<F>;

            fn collect<F: Family>(members: &mut impl Iterator<Item = F::Any>) -> O::Each<F> {
                O::collect(members)
            }

            fn list<'a, F: Family>(members: &'a mut O::Each<F>, visit: &mut impl FnMut(&'a mut F::Any)) {
                O::list(members, visit);
            }

            #[inline(always)]
            fn split(result: Option<Self>, column: usize, sink: impl Sink) {
                O::split(result.and_then(Option::from), column, sink);
            }
        }
    )*};
}
nullable!(Option, Masked);

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        tuples!(@one $first $($rest)*);
        tuples!($($rest)*);
    };
    (@one $($part:ident)*) => {
        // SAFETY: each part fills its own columns, which follow those of the parts before it.
        #[allow(non_snake_case, unused_assignments, reason = "each part is named for its type")]
        unsafe impl<$($part: Output),*> Output for ($($part,)*) {
            const COLUMNS: Types = Types::EMPTY$(.and($part::COLUMNS))*;
            const NULLABLE: bool = $($part::NULLABLE)||*;
            type Each<F: Family> = ($($part::Each<F>,)*);

            fn collect<F: Family>(members: &mut impl Iterator<Item = F::Any>) -> Self::Each<F> {
                ($($part::collect(members),)*)
            }

            fn list<'a, F: Family>(($($part,)*): &'a mut Self::Each<F>, visit: &mut impl FnMut(&'a mut F::Any)) {
                $($part::list($part, visit);)*
            }

            #[inline(always)]
            fn split(result: Option<Self>, mut column: usize, sink: impl Sink) {
                let ($($part,)*) = match result {
                    Some(($($part,)*)) => ($(Some($part),)*),
                    None => ($(None::<$part>,)*),
                };
                $(
                    $part::split($part, column, sink);
                    column += $part::COLUMNS.len;
                )*
            }
        }
    };
}
tuples!(A B C D E G H I J K L M);

/// The types of a function's result columns, in a list that can be built at compile time.
#[derive(Clone, Copy, Debug)]
pub struct Types {
    pub list: [ElementType; MAX_RESULTS],
    pub len: usize,
    /// Entry `n` is the bytes per row of the first `n` types.
    bytes: [u16; MAX_RESULTS + 1],
}

impl Types {
    pub const EMPTY: Self = Self { list: [ElementType::Bool; MAX_RESULTS], len: 0, bytes: [0; _] };

    pub const fn with(mut self, element: ElementType) -> Self {
        assert!(self.len < MAX_RESULTS, "a rolling function may have at most 64 results");
        self.list[self.len] = element;
        self.bytes[self.len + 1] = self.bytes[self.len] + element.size() as u16;
        self.len += 1;
        self
    }

    pub const fn and(mut self, other: Self) -> Self {
        let mut index = 0;
        while index < other.len {
            self = self.with(other.list[index]);
            index += 1;
        }
        self
    }

    #[inline(always)]
    pub const fn row_bytes(&self) -> usize {
        self.bytes(self.len)
    }

    /// The bytes per row of the first `count` types.
    #[inline(always)]
    pub const fn bytes(&self, count: usize) -> usize {
        self.bytes[count] as usize
    }
}
