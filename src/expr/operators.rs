//! Rust's operators on columns and expressions. Each gives an [`Expr`].

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Sub};

use rolling_kernels::arithmetic::Binary;

use super::{Expr, Operand};
use crate::{Column, Element, Number};

macro_rules! operators {
    ($($trait:ident::$method:ident, $operation:ident, $bound:ident, $scalars:tt;)*) => {$(
        operators!(@each $trait::$method, $operation, $bound, $scalars; Expr, Column);
    )*};
    (@each $trait:ident::$method:ident, $operation:ident, $bound:ident, $scalars:tt; $($holder:ident),*) => {$(
        operators!(@left $trait::$method, $operation, $bound; $holder<T>, &$holder<T>);
        operators!(@right $trait::$method, $operation, $holder, $scalars);
    )*};
    (@left $trait:ident::$method:ident, $operation:ident, $bound:ident; $($left:ty),*) => {$(
        impl<T: $bound + $trait, R: Operand<T>> $trait<R> for $left {
            type Output = Expr<T>;

            fn $method(self, right: R) -> Expr<T> {
                Expr::binary(Operand::<T>::steps(self), Binary::$operation, right.steps())
            }
        }
    )*};
    (@right $trait:ident::$method:ident, $operation:ident, $holder:ident, [$($scalar:ty),*]) => {$(
        operators!(@scalar $trait::$method, $operation, $scalar; $holder<$scalar>, &$holder<$scalar>);
    )*};
    (@scalar $trait:ident::$method:ident, $operation:ident, $scalar:ty; $($right:ty),*) => {$(
        impl $trait<$right> for $scalar {
            type Output = Expr<$scalar>;

            #[inline]
            fn $method(self, right: $right) -> Expr<$scalar> {
                Expr::binary(Operand::<$scalar>::steps(self), Binary::$operation, Operand::<$scalar>::steps(right))
            }
        }
    )*};
}

macro_rules! arithmetic {
    ($scalars:tt) => {
        operators! {
            Add::add, Add, Number, $scalars;
            Sub::sub, Subtract, Number, $scalars;
            Mul::mul, Multiply, Number, $scalars;
            Div::div, Divide, Number, $scalars;
            Rem::rem, Remainder, Number, $scalars;
        }
    };
}
arithmetic!([f32, f64, i8, i16, i32, i64, u8, u16, u32, u64]);

operators! {
    BitAnd::bitand, BitAnd, Element, [];
    BitOr::bitor, BitOr, Element, [];
    BitXor::bitxor, BitXor, Element, [];
}

macro_rules! prefixes {
    ($($number:ty, $truth:ty;)*) => {$(
        impl<T: Number + Neg<Output = T>> Neg for $number {
            type Output = Expr<T>;

            fn neg(self) -> Expr<T> {
                self * -T::ONE
            }
        }

        impl Not for $truth {
            type Output = Expr<bool>;

            fn not(self) -> Expr<bool> {
                self ^ true
            }
        }
    )*};
}
prefixes! {
    Expr<T>, Expr<bool>;
    &Expr<T>, &Expr<bool>;
    Column<T>, Column<bool>;
    &Column<T>, &Column<bool>;
}
