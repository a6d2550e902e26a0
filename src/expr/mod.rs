//! Arithmetic on whole columns, with no function to compile.

mod operators;
mod steps;

use std::fmt;
use std::marker::PhantomData;

use rolling_kernels::arithmetic::{Binary, Unary};

use self::steps::Steps;
use crate::{Column, Element, Float, Number, Result};

/// Arithmetic on columns that has not been computed yet. It comes from an operator on a `&Column`, or from
/// [`Column::expr`], and follows the rules of [`Masked`](crate::Masked) for nulls.
#[cfg_attr(all(doc, feature = "stats"), doc = include_str!("../../docs/tables.md"))]
#[derive(Clone)]
#[must_use = "an expression gives no column until it is run"]
pub struct Expr<T>(Result<Steps>, PhantomData<fn() -> T>);

/// What can go into an [`Expr`] of `T`: another one, a column, a `T`, or an `Option` of one.
pub trait Operand<T> {
    #[doc(hidden)]
    fn steps(self) -> Result<Steps>;
}

macro_rules! operands {
    ($($type:ty, |$operand:pat_param| $steps:expr;)*) => {$(
        impl<T: Element> Operand<T> for $type {
            fn steps(self) -> Result<Steps> {
                let $operand = self;
                $steps
            }
        }
    )*};
}
operands! {
    Expr<T>, |expr| expr.0;
    &Expr<T>, |expr| expr.0.clone();
    Column<T>, |column| Steps::column(&column);
    &Column<T>, |column| Steps::column(column);
    T, |value| Steps::constant(Some(value));
    Option<T>, |value| Steps::constant(value);
}

impl<T: Element> Column<T> {
    /// The column as an expression, for the operations that are methods.
    pub fn expr(&self) -> Expr<T> {
        self.into()
    }
}

macro_rules! conversions {
    ($($type:ty),*) => {$(
        impl<T: Element> From<$type> for Expr<T> {
            fn from(operand: $type) -> Self {
                Self::new(operand.steps())
            }
        }
    )*};
}
conversions!(Column<T>, &Column<T>, &Expr<T>);

/// The result of a call, as an expression. An error is kept, and is given by [`Expr::run`].
impl<T: Element> From<Result<Column<T>>> for Expr<T> {
    fn from(column: Result<Column<T>>) -> Self {
        Self::new(column.and_then(Operand::steps))
    }
}

macro_rules! binary {
    ($($(#[$doc:meta])* $name:ident: $operation:ident -> $result:ty;)*) => {$(
        $(#[$doc])*
        pub fn $name(self, other: impl Operand<T>) -> Expr<$result> {
            Expr::binary(self.0, Binary::$operation, other.steps())
        }
    )*};
}

macro_rules! unary {
    ($($(#[$doc:meta])* $name:ident: $operation:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name(self) -> Self {
            Self::new(self.0.map(|steps| steps.math($operation)))
        }
    )*};
}

impl<T: Element> Expr<T> {
    fn new(steps: Result<Steps>) -> Self {
        Self(steps, PhantomData)
    }

    fn binary(left: Result<Steps>, operation: Binary, right: Result<Steps>) -> Self {
        Self::new(left.and_then(|left| left.binary(operation, right?)))
    }

    /// Computes the column, and waits for it. Integer arithmetic that overflows or divides by zero is an error.
    pub fn run(&self) -> Result<Column<T>> {
        self.0.as_ref().map_err(Clone::clone)?.run().map(Column::wrap)
    }

    binary! {
        /// `==`
        equal: Equal -> bool;
        /// `<`
        less: Less -> bool;
        /// `<=`
        less_equal: LessEqual -> bool;
        /// `>`
        greater: Greater -> bool;
        /// `>=`
        greater_equal: GreaterEqual -> bool;
        /// The lesser value, ignoring NaN.
        min: Min -> T;
        /// The greater value, ignoring NaN.
        max: Max -> T;
        /// This value, or the other where this is null.
        unwrap_or: UnwrapOr -> T;
    }

    /// `!=`
    pub fn not_equal(self, other: impl Operand<T>) -> Expr<bool> {
        !self.equal(other)
    }

    /// Whether the value is null.
    pub fn is_null(self) -> Expr<bool> {
        Expr::new(self.0.map(Steps::null_flags))
    }
}

impl<T: Number> Expr<T> {
    /// Converts the values, as `as` does.
    pub fn cast<U: Number>(self) -> Expr<U> {
        Expr::new(self.0.and_then(|steps| steps.cast(U::TYPE)))
    }

    /// A column of any type of up to 64 bits, converted as `as` would convert its numbers or ticks.
    #[cfg(feature = "stats")]
    pub(crate) fn converted(column: &crate::AnyColumn) -> Self {
        Self::new(Steps::column(column).and_then(|steps| steps.cast(T::TYPE)))
    }

    unary! {
        /// The absolute value.
        abs: Unary::Abs;
        /// 1 or -1 by the sign. It is NaN for NaN, and 0 for the integer 0.
        signum: Unary::Signum;
    }
}

impl<T: Float> Expr<T> {
    /// Takes NaN as null. If this comes last, the column marks its nulls with NaN, as in [`Column::nan_as_null`].
    pub fn nan_as_null(self) -> Self {
        Self::new(self.0.and_then(Steps::nan_as_null))
    }

    unary! {
        /// The square root.
        sqrt: |_| Unary::Sqrt;
        /// Rounds down.
        floor: |_| Unary::Floor;
        /// Rounds up.
        ceil: |_| Unary::Ceil;
        /// Rounds to the nearest integer, halves away from zero.
        round: |_| Unary::Round;
        /// `e` to this power.
        exp: |_| Unary::Exp;
        /// The natural logarithm.
        ln: |_| Unary::Ln;
        /// `ln(1 + self)`, accurate near zero.
        ln_1p: |_| Unary::Ln1p;
        /// The hyperbolic tangent.
        tanh: |_| Unary::Tanh;
    }

    binary! {
        /// `self` to a power.
        powf: Power -> T;
    }
}

impl Expr<bool> {
    /// SQL's `AND`: false if either side is false, else null if either is null.
    pub fn and(self, other: impl Operand<bool>) -> Self {
        Self::binary(self.0, Binary::And, other.steps())
    }

    /// SQL's `OR`: true if either side is true, else null if either is null.
    pub fn or(self, other: impl Operand<bool>) -> Self {
        !(!self).and(!Self::new(other.steps()))
    }

    /// One value where this is true, the other where it is false, and null where it is null. Both are computed for
    /// every row.
    pub fn select<T: Element>(self, if_true: impl Operand<T>, if_false: impl Operand<T>) -> Expr<T> {
        Expr::new(self.0.and_then(|condition| condition.select(if_true.steps()?, if_false.steps()?)))
    }
}

impl<T: Element> fmt::Debug for Expr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Expr<{}>", T::TYPE)
    }
}
