//! A call to a rolling function: its arguments and window before it runs, and its handle while it does.
//!
//! The typed `Call` is a thin wrapper over `AnyCall`, so that almost none of this is compiled again for each function.

mod any;
mod argument;
mod selection;

use std::marker::PhantomData;

use rolling_core::internal::Family;
use rolling_kernels::Udf;

pub use self::any::AnyCall;
pub use self::argument::Argument;
pub(crate) use self::argument::Given;
pub(crate) use self::selection::Selected;
pub use self::selection::Selection;
use crate::engine::Running;
use crate::generated::Compiled;
use crate::{AnyColumn, Column, Element, Explanation, Output, Program, Result, Rolling};

/// A compiled rolling function. `#[rolling_udf]` implements it.
pub trait Function: 'static {
    /// The function's return type.
    type Output: Output;

    /// The same function without its static types.
    fn program() -> &'static Program;
}

impl<U: Udf + Compiled> Function for U {
    type Output = <U as Udf>::Output;

    fn program() -> &'static Program {
        const { &Program::of::<U>() }
    }
}

/// What a function that returns `O` gives over whole columns: a [`Column`] for each value, in tuples as in `O`.
/// For a struct, it is a struct with a public column under each field's name.
pub type Columns<O> = <O as Output>::Each<ColumnOf>;

/// Maps an element type `T` to `Column<T>`.
#[doc(hidden)]
pub struct ColumnOf;

impl Family for ColumnOf {
    type Any = AnyColumn;
    type Of<T: Element> = Column<T>;

    fn typed<T: Element>(column: AnyColumn) -> Column<T> {
        Column::wrap(column)
    }

    fn untyped<T: Element>(column: &mut Column<T>) -> &mut AnyColumn {
        &mut column.0
    }
}

pub(crate) fn typed<F: Function>(columns: Vec<AnyColumn>) -> Columns<F::Output> {
    F::Output::collect::<ColumnOf>(&mut columns.into_iter())
}

/// A function with its arguments and its window, from `name::call`. `name::apply` is `call` and then
/// [`run`](Self::run).
#[must_use = "a call does nothing until it is run"]
pub struct Call<F> {
    pub(crate) untyped: AnyCall,
    function: PhantomData<fn() -> F>,
}

/// What the macro's `name::call` calls.
pub fn call<F: Function, const N: usize>(arguments: [Argument; N], window: Option<&Rolling>) -> Call<F> {
    Call::wrap(AnyCall::new(F::program(), arguments.into(), window))
}

impl<F> From<Call<F>> for AnyCall {
    fn from(call: Call<F>) -> Self {
        call.untyped
    }
}

impl<F: Function> Call<F> {
    fn wrap(untyped: AnyCall) -> Self {
        Self { untyped, function: PhantomData }
    }

    /// Computes the result, and waits for it.
    pub fn run(self) -> Result<Columns<F::Output>> {
        Ok(typed::<F>(self.untyped.run()?))
    }

    /// Computes the result over the call's window and then over each of `others`, reading the inputs once for
    /// consecutive windows that have the same keys, groups and step.
    pub fn run_also_over(self, others: &[Rolling]) -> Result<Vec<Columns<F::Output>>> {
        Ok(self.untyped.run_also_over(others)?.into_iter().map(typed::<F>).collect())
    }

    /// Writes the result over the values of `columns`, and waits for it. Each must have the result's length and share
    /// its memory with no other column. After a panic, their values are unspecified.
    pub fn run_into(self, columns: &mut Columns<F::Output>) -> Result<()> {
        let mut targets = Vec::new();
        F::Output::list::<ColumnOf>(columns, &mut |column| targets.push(column));
        let results = self.untyped.start(Some(&targets))?.finish()?.swap_remove(0);
        targets.into_iter().zip(results).for_each(|(target, result)| *target = result);
        Ok(())
    }

    /// Starts the work without waiting for it. On the CPU it is done on return.
    pub fn enqueue(self) -> Result<Pending<F>> {
        Ok(Pending { running: Some(self.untyped.start(None)?), function: PhantomData })
    }

    /// Tells how the call would run, and why, without running it.
    pub fn explain(&self) -> Result<Explanation> {
        self.untyped.explain()
    }

    /// Computes only some rows. See [`AnyCall::only`].
    pub fn only(self, selection: Selection) -> Result<Self> {
        self.untyped.only(selection).map(Self::wrap)
    }

    /// Runs the function exactly as written, once for each row: to measure what the lowering gains.
    pub fn as_written(self) -> Self {
        Self::wrap(self.untyped.as_written())
    }

    /// Writes NaN for a null float result, as NumPy and pandas do, instead of making a bitmap.
    pub fn null_as_nan(self) -> Self {
        Self::wrap(self.untyped.null_as_nan())
    }
}

/// A call that may still be running. Its result can only be had together with its error.
///
/// Dropping it waits for the call, and hands any error to the next [`Device::synchronize`](crate::Device::synchronize).
#[must_use = "`wait` gives the result, or the error"]
pub struct Pending<F> {
    running: Option<Running>,
    function: PhantomData<fn() -> F>,
}

impl<F: Function> Pending<F> {
    /// Waits for the result.
    pub fn wait(mut self) -> Result<Columns<F::Output>> {
        let running = self.running.take().unwrap_or_else(|| unreachable!("only `wait` and `drop` take the call"));
        Ok(typed::<F>(running.finish()?.swap_remove(0)))
    }
}

impl<F> Drop for Pending<F> {
    fn drop(&mut self) {
        if let Some(running) = self.running.take() {
            let device = running.device.clone();
            running.finish().err().into_iter().for_each(|error| device.report_later(error));
        }
    }
}
