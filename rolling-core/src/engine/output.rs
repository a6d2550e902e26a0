//! What a function may return, and the buffer where a tile's results gather.

use core::marker::PhantomData;

use crate::engine::abi::{Destination, Types};
use crate::engine::arena::Arena;
use crate::engine::portable::downcast;
use crate::engine::team::Team;
use crate::{Element, Masked};

/// A function's return type: an [`Element`], or an `Option`, a [`Masked`] or a tuple of return types.
#[diagnostic::on_unimplemented(
    message = "a rolling function cannot return `{Self}`",
    label = "return a number or `bool`, an `Option` or `Masked` of one, or a tuple of those"
)]
pub trait Output: Sized + sealed::Sealed {
    #[doc(hidden)]
    const COLUMNS: Types;

    #[doc(hidden)]
    const NULLABLE: bool;

    /// This type's tuples, with a member of the family for each value.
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

mod sealed {
    pub trait Sealed {}
}

/// A generic type, such as `Column`, with its untyped form.
pub trait Family: 'static {
    type Any;
    type Of<T: Element>;

    fn typed<T: Element>(member: Self::Any) -> Self::Of<T>;

    fn untyped<T: Element>(member: &mut Self::Of<T>) -> &mut Self::Any;
}

pub trait Sink: Copy {
    fn put<T: Element>(self, column: usize, value: Option<T>);
}

impl<T: Element> sealed::Sealed for T {}

impl<T: Element> Output for T {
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
        impl<O: Output> sealed::Sealed for $wrapper<O> {}

        impl<O: Output> Output for $wrapper<O> {
            const COLUMNS: Types = O::COLUMNS;
            const NULLABLE: bool = true;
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
        impl<$($part: Output),*> sealed::Sealed for ($($part,)*) {}

        #[allow(non_snake_case, unused_assignments, reason = "each part is named for its type")]
        impl<$($part: Output),*> Output for ($($part,)*) {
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
    const VALUE_BYTES: usize = O::COLUMNS.row_bytes();

    /// `rows` is a multiple of 32.
    #[inline(always)]
    pub fn layout(arena: &mut Arena, rows: usize) -> *mut u8 {
        arena.take(rows * (Self::VALUE_BYTES + O::COLUMNS.len))
    }

    #[inline(always)]
    pub fn new(base: *mut u8, rows: usize) -> Self {
        Self { base, rows, output: PhantomData }
    }

    #[inline(always)]
    fn column(self, column: usize) -> (*mut u8, *mut bool) {
        let at = |bytes_per_row: usize| self.base.wrapping_add(bytes_per_row * self.rows);
        (at(O::COLUMNS.bytes(column)), at(Self::VALUE_BYTES + column).cast())
    }

    /// Records a result; `None` is a row for which the function was not called.
    ///
    /// # Safety
    /// `base` came from `layout`, and `slot` is below `rows` and this thread's alone.
    #[inline(always)]
    pub unsafe fn put(self, slot: usize, result: Option<O>) {
        O::split(result, 0, Slot(self, slot));
    }

    /// Copies out `count` results, as the outputs from `first`.
    ///
    /// # Safety
    /// The slots are filled and synchronised, `first` is a multiple of 32, and the destinations have room.
    #[inline(always)]
    pub unsafe fn store(self, team: impl Team, destination: impl Fn(usize) -> Destination, first: usize, count: usize) {
        team.share_out(
            O::COLUMNS.len,
            #[inline(always)]
            |column, team| {
                let (size, destination) = (O::COLUMNS.list[column].size(), destination(column));
                let (values, valid) = self.column(column);
                // SAFETY: the caller's promise.
                unsafe {
                    team.copy(values, destination.values.add(first * size), count, size);
                    if !destination.validity.is_null() {
                        let words = destination.validity.add(first / 32);
                        team.spread(count.div_ceil(32), |word| *words.add(word) = pack_flags(valid, word, count));
                    }
                }
            },
        );
    }
}

/// The 32 flags from `32 * word` as bits, with zeros from `count` on.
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
        let (values, valid) = results.column(column);
        // NaN under a null float lets the values stand alone, for libraries that have no bitmaps.
        let fill = downcast(&f64::NAN).or(downcast(&f32::NAN)).unwrap_or_default();
        // SAFETY: only `Results::put` makes a slot.
        unsafe {
            *values.cast::<T>().add(slot) = value.unwrap_or(fill);
            *valid.add(slot) = value.is_some();
        }
    }
}
