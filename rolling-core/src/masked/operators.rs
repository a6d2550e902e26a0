//! Arithmetic, bitwise and shift operators that pass nulls through.

use core::iter::{Product, Sum};
use core::ops::*;

use super::{Masked, Null};
use crate::Element;
use crate::portable::remainder;

/// One operator, for every pairing that has a `Masked` or `NULL` on its left.
macro_rules! operator {
    ($Op:ident $op:ident $Assign:ident $assign:ident, $evaluate:path) => {
        impl<A: $Op<B>, B> $Op<Masked<B>> for Masked<A> {
            type Output = Masked<A::Output>;
            #[inline(always)]
            #[track_caller]
            fn $op(self, other: Masked<B>) -> Self::Output {
                // No closure, so that a panic is reported at the caller's line.
                match (self.0, other.0) {
                    (Some(a), Some(b)) => Masked::new($evaluate(a, b)),
                    _ => Masked::null(),
                }
            }
        }

        impl<A: $Op<B>, B: Element> $Op<B> for Masked<A> {
            type Output = Masked<A::Output>;
            #[inline(always)]
            #[track_caller]
            fn $op(self, other: B) -> Self::Output {
                self.$op(Masked::new(other))
            }
        }

        impl<A: $Op> $Op<Null> for Masked<A> {
            type Output = Masked<A::Output>;
            #[inline(always)]
            fn $op(self, _: Null) -> Self::Output {
                Masked::null()
            }
        }

        impl<B: $Op> $Op<Masked<B>> for Null {
            type Output = Masked<B::Output>;
            #[inline(always)]
            fn $op(self, _: Masked<B>) -> Self::Output {
                Masked::null()
            }
        }

        impl<B: $Op + Element> $Op<B> for Null {
            type Output = Masked<B::Output>;
            #[inline(always)]
            fn $op(self, _: B) -> Self::Output {
                Masked::null()
            }
        }

        impl $Op for Null {
            type Output = Null;
            #[inline(always)]
            fn $op(self, _: Null) -> Null {
                Null
            }
        }

        impl<A: Copy, Right> $Assign<Right> for Masked<A>
        where
            Self: $Op<Right, Output = Self>,
        {
            #[inline(always)]
            #[track_caller]
            fn $assign(&mut self, other: Right) {
                *self = (*self).$op(other);
            }
        }
    };
}
operator!(Add add AddAssign add_assign, Add::add);
operator!(Sub sub SubAssign sub_assign, Sub::sub);
operator!(Mul mul MulAssign mul_assign, Mul::mul);
operator!(Div div DivAssign div_assign, Div::div);
operator!(Rem rem RemAssign rem_assign, remainder);
operator!(BitAnd bitand BitAndAssign bitand_assign, BitAnd::bitand);
operator!(BitOr bitor BitOrAssign bitor_assign, BitOr::bitor);
operator!(BitXor bitxor BitXorAssign bitxor_assign, BitXor::bitxor);
operator!(Shl shl ShlAssign shl_assign, Shl::shl);
operator!(Shr shr ShrAssign shr_assign, Shr::shr);

/// Operators with a plain value on the left. They are written out for each type, since a blanket `f64: Add<B>` bound
/// would make trait resolution recurse without end on ordinary arithmetic.
macro_rules! plain_left {
    ($operators:tt for $($left:ty),*) => {$(
        plain_left!(@masked $operators $left, $left);
        plain_left!(@null $operators $left);
    )*};
    ($operators:tt for $($left:ty),*; by $rights:tt) => {$(
        plain_left!(@each $operators $left, $rights);
        plain_left!(@null $operators $left);
    )*};
    (@each $operators:tt $left:ty, [$($right:ty),*]) => {$(plain_left!(@masked $operators $left, $right);)*};
    (@masked [$($Op:ident $op:ident),*] $left:ty, $right:ty) => {$(
        impl $Op<Masked<$right>> for $left {
            type Output = Masked<$left>;
            #[inline(always)]
            #[track_caller]
            fn $op(self, other: Masked<$right>) -> Masked<$left> {
                Masked::new(self).$op(other)
            }
        }
    )*};
    (@null [$($Op:ident $op:ident),*] $left:ty) => {$(
        impl $Op<Null> for $left {
            type Output = Masked<$left>;
            #[inline(always)]
            fn $op(self, _: Null) -> Masked<$left> {
                Masked::null()
            }
        }
    )*};
}
plain_left!([Add add, Sub sub, Mul mul, Div div, Rem rem]
    for i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize, f32, f64);
plain_left!([BitAnd bitand, BitOr bitor, BitXor bitxor]
    for i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize, bool);
plain_left!([Shl shl, Shr shr]
    for i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize;
    by [i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize]);

macro_rules! unary {
    ($($Op:ident $op:ident),*) => {$(
        impl<A: $Op> $Op for Masked<A> {
            type Output = Masked<A::Output>;
            #[inline(always)]
            #[track_caller]
            fn $op(self) -> Self::Output {
                match self.0 {
                    Some(a) => Masked::new(a.$op()),
                    None => Masked::null(),
                }
            }
        }

        impl $Op for Null {
            type Output = Null;
            #[inline(always)]
            fn $op(self) -> Null {
                Null
            }
        }
    )*};
}
unary!(Neg neg, Not not);

impl<T: Sum> Sum for Masked<T> {
    #[inline]
    fn sum<I: Iterator<Item = Self>>(values: I) -> Self {
        Self(values.map(Self::get).sum())
    }
}

impl<T: Product> Product for Masked<T> {
    #[inline]
    fn product<I: Iterator<Item = Self>>(values: I) -> Self {
        Self(values.map(Self::get).product())
    }
}
