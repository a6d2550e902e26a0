//! Comparisons: operators that treat null as NaN, and SQL's three-valued methods.

use core::cmp::Ordering;

use super::Masked;
use crate::Element;

macro_rules! comparison {
    ($([$($generics:tt)*] $left:ty, $right:ty, |$a:ident, $b:ident| $pair:expr;)*) => {$(
        impl<$($generics)*> PartialEq<$right> for $left {
            #[inline(always)]
            fn eq(&self, other: &$right) -> bool {
                let ($a, $b) = (self, other);
                $pair.is_some_and(|(a, b)| a == b)
            }
        }
    )*};
}

macro_rules! ordering {
    (@operators $right:ty, |$a:ident, $b:ident| $pair:expr; $($name:ident)*) => {$(
        #[inline(always)]
        fn $name(&self, other: &$right) -> bool {
            let ($a, $b) = (self, other);
            $pair.is_some_and(|(a, b)| PartialOrd::$name(a, b))
        }
    )*};
    ($([$($generics:tt)*] $left:ty, $right:ty, |$a:ident, $b:ident| $pair:expr;)*) => {$(
        impl<$($generics)*> PartialOrd<$right> for $left {
            #[inline(always)]
            fn partial_cmp(&self, other: &$right) -> Option<Ordering> {
                let ($a, $b) = (self, other);
                $pair.and_then(|(a, b)| a.partial_cmp(b))
            }

            // Going through `partial_cmp` would cost each of these a second comparison.
            ordering!(@operators $right, |$a, $b| $pair; lt le gt ge);
        }
    )*};
}

comparison! {
    [A: PartialEq<B>, B] Masked<A>, Masked<B>, |a, b| a.0.as_ref().zip(b.0.as_ref());
    [T: Element] Masked<T>, T, |a, b| a.0.as_ref().zip(Some(b));
}
ordering! {
    [A: PartialOrd<B>, B] Masked<A>, Masked<B>, |a, b| a.0.as_ref().zip(b.0.as_ref());
    [T: Element] Masked<T>, T, |a, b| a.0.as_ref().zip(Some(b));
}

macro_rules! plain_left {
    ($($t:ty),*) => {
        comparison! { $([] $t, Masked<$t>, |a, b| Some(a).zip(b.0.as_ref());)* }
        ordering! { $([] $t, Masked<$t>, |a, b| Some(a).zip(b.0.as_ref());)* }
    };
}
plain_left!(bool, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize, f32, f64);

macro_rules! three_valued {
    ($($name:ident $op:tt),*) => {
        impl<T: PartialOrd> Masked<T> {$(
            #[doc = concat!("`self ", stringify!($op), " other`, or null if either side is.")]
            #[inline(always)]
            pub fn $name(self, other: impl Into<Self>) -> Masked<bool> {
                self.zip(other.into()).map(|(a, b)| a $op b)
            }
        )*}
    };
}
three_valued!(equal ==, not_equal !=, less <, less_equal <=, greater >, greater_equal >=);

impl Masked<bool> {
    /// SQL's `AND`: false if either side is false, else null if either is null.
    #[inline(always)]
    pub fn and(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        if self == false || other == false { Self::new(false) } else { self & other }
    }

    /// SQL's `OR`: true if either side is true, else null if either is null.
    #[inline(always)]
    pub fn or(self, other: impl Into<Self>) -> Self {
        !(!self).and(!other.into())
    }
}
