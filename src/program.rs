//! A compiled function whose types are known only at run time.

use std::fmt;

use rolling_kernels::{Conversion, Conversions, Footprint, Launch, ParamKind, Prepare, Reruns, Udf};

use crate::engine::{HostTeam, TileJob, run_tile};
use crate::generated::{Code, Compiled, DeviceCode};
use crate::{AnyCall, Argument, ElementType, Error, Output, Result, Rolling};

/// A rolling function, compiled for one choice of types, that describes itself and takes untyped arguments.
///
/// It is for hosts that choose a function at run time, such as an interpreter or a query engine. `name::programs()`
/// gives one for each entry of the function's `types(..)`.
///
/// ```
/// # use rolling::prelude::*;
/// use rolling::{AnyColumn, Argument, ElementType, ParameterKind};
///
/// #[rolling_udf(types(f32, f64))]
/// fn above<T: Float>(w: Window<T>, limit: T) -> i64 {
///     w.valid().filter(|&x| x > limit).count() as i64
/// }
///
/// let column: AnyColumn = Device::auto()?.upload(&[1.0, 3.0, 4.0])?.into();
/// let takes_it = |program: &&rolling::Program| program.parameters()[0].element == column.element_type();
/// let program = above::programs().into_iter().find(takes_it).unwrap();
/// let limit = program.parameters()[1];
/// assert_eq!((limit.name, limit.kind), ("limit", ParameterKind::Scalar));
/// assert_eq!(program.results(), [ElementType::I64]);
///
/// let results = program.call(vec![column.into(), Argument::scalar(2.5)], Some(&Rolling::rows(2)))?.run()?;
/// assert_eq!(results[0].typed::<i64>()?.to_vec()?, [None, Some(1), Some(2)]);
/// # Ok::<(), rolling::Error>(())
/// ```
pub struct Program {
    pub(crate) code: &'static Code,
    pub(crate) footprint: Footprint,
    result_names: Option<&'static [&'static str]>,
    pub(crate) kernels: Kernels,
    pub(crate) reruns: fn() -> &'static Reruns,
    /// Builds the whole-column tables on the CPU: those of the nulls, and the plan's if the flag is set.
    pub(crate) prepare: unsafe fn(HostTeam, &Launch, bool),
    /// Computes one tile on the CPU.
    pub(crate) run_tile: unsafe fn(&TileJob),
}

/// The kernels that run a program on a GPU. They may be those of the same function for another type.
pub(crate) struct Kernels {
    pub code: &'static DeviceCode,
    pub footprint: Footprint,
    pub conversions: Conversions,
}

impl Kernels {
    /// It fails to compile unless the conversions make every column and result of `U` fit the kernels.
    const fn of<U: Udf + Compiled>() -> Self {
        let (own, footprint) = (Footprint::of::<U>(), Footprint::of::<U::OnGpu>());
        let mut conversions = Conversions::NONE;
        if U::STANDS_IN {
            assert!(own.results.len == 1 && footprint.results.len == 1);
            conversions.columns = Conversion::between(own.params[0].element, footprint.params[0].element);
            conversions.results = Conversion::between(own.results.list[0], footprint.results.list[0]);
            let mut index = 0;
            while index < own.params.len() {
                let expected = if own.params[index].kind.is_column() { conversions.columns } else { Conversion::None };
                let needed = Conversion::between(own.params[index].element, footprint.params[index].element);
                assert!(needed as u8 == expected as u8);
                index += 1;
            }
        }
        Self { code: &<U::OnGpu>::CODE.device, footprint, conversions }
    }
}

/// One parameter of a [`Program`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name in the function's signature.
    pub name: &'static str,
    /// Whether it takes a column, a scalar or a slice.
    pub kind: ParameterKind,
    /// The type of its values.
    pub element: ElementType,
}

/// What a function is given for a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParameterKind {
    /// A `Window<T>` of a column.
    Window,
    /// The current row of a column, as a `Masked<T>`.
    Current,
    /// One value, the same for every row.
    Scalar,
    /// A `&[T]`, the same for every row.
    Slice,
}

impl Program {
    pub(crate) const fn of<U: Udf + Compiled>() -> Self {
        Self {
            code: U::CODE,
            footprint: Footprint::of::<U>(),
            result_names: U::Output::NAMES,
            kernels: Kernels::of::<U>(),
            reruns: U::reruns,
            prepare: prepare::<U>,
            run_tile: run_tile::<U>,
        }
    }

    /// The function's name.
    pub fn name(&self) -> &'static str {
        self.code.name
    }

    /// The function's parameters, in order.
    pub fn parameters(&self) -> Vec<Parameter> {
        let kind = |kind| match kind {
            ParamKind::Window => ParameterKind::Window,
            ParamKind::Current => ParameterKind::Current,
            ParamKind::Scalar => ParameterKind::Scalar,
            ParamKind::Slice => ParameterKind::Slice,
        };
        let named = self.code.params.iter().zip(self.footprint.params);
        named.map(|(name, param)| Parameter { name, kind: kind(param.kind), element: param.element }).collect()
    }

    /// The type of each result column. Nested tuples are flattened.
    pub fn results(&self) -> &[ElementType] {
        &self.footprint.results.list[..self.footprint.results.len]
    }

    /// The name of each result column, if the function returns a struct, or an `Option` or `Masked` of one.
    pub fn result_names(&self) -> Option<&'static [&'static str]> {
        self.result_names
    }

    /// Describes a call. It is an error unless each argument has its parameter's kind and type, and `window` is given
    /// exactly if the function has a `Window` parameter.
    pub fn call(&'static self, arguments: Vec<Argument>, window: Option<&Rolling>) -> Result<AnyCall> {
        let needs_window = self.footprint.params.iter().any(|param| param.kind == ParamKind::Window);
        if needs_window != window.is_some() {
            let wanted = if needs_window { "needs a" } else { "is a function of one row, so it takes no" };
            return Err(Error::BadArgument(format!("`{}` {wanted} window", self.name())));
        }
        let call = AnyCall::new(self, arguments, window);
        call.check_arguments()?;
        Ok(call)
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(self.name()).field("parameters", &self.parameters()).field("results", &self.results()).finish()
    }
}

/// # Safety
/// The launch is sound for `U` and has rows, and its tables are sized for it and used by nothing else.
unsafe fn prepare<U: Udf>(team: HostTeam, launch: &Launch, with_plan: bool) {
    // SAFETY: the launch is sound for `U`, and its tables are this team's alone.
    unsafe { Prepare::run::<U>(team, launch, with_plan) }
}
