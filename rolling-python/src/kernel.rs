//! One function's compiled instances, and the call into the engine.

use std::sync::Arc;

use pyo3::prelude::*;
use rolling::engine::{Argument, ParamKind, Program, Request, Selection};
use rolling::{Device, Result};

use crate::arrow_device::{self, Capsules};
use crate::column::Column;
use crate::error::{raise, refuse};
use crate::window::Window;
use crate::{input, signals, types};

/// Wraps a function in a `rolling_udf.Function`, and adds that to `module`.
pub fn add_function(module: &Bound<'_, PyModule>, programs: Vec<&'static Program>) -> PyResult<()> {
    crate::engines::join(module.py())?;
    let name = programs[0].code.name;
    let class = module.py().import("rolling_udf._function")?.getattr("Function")?;
    module.add(name, class.call1((Kernel { programs }, module.name()?, env!("CARGO_PKG_VERSION")))?)
}

#[pyclass(frozen, module = "rolling_udf")]
struct Kernel {
    programs: Vec<&'static Program>,
}

/// A kind of device, an ordinal, a `CUstream`, and the object that keeps that stream alive.
type Place = (String, usize, Option<usize>, Py<PyAny>);

/// A start, an end and a step.
type Rows = (usize, usize, usize);

#[pymethods]
impl Kernel {
    #[getter]
    fn name(&self) -> &'static str {
        self.programs[0].code.name
    }

    /// Each parameter's name and kind.
    #[getter]
    fn parameters(&self) -> Vec<(&'static str, String)> {
        let Program { code, footprint, .. } = self.programs[0];
        let kinds = footprint.params.iter().map(|param| format!("{:?}", param.kind).to_lowercase());
        code.params.iter().copied().zip(kinds).collect()
    }

    /// The type codes of each instance's parameters, and of its results.
    #[getter]
    fn instances(&self) -> Vec<(Vec<&'static str>, Vec<&'static str>)> {
        let codes = |Program { footprint, .. }: &Program| {
            let results = &footprint.results.list[..footprint.results.len];
            let params = footprint.params.iter().map(|param| types::code_of(param.element));
            (params.collect(), results.iter().copied().map(types::code_of).collect())
        };
        self.programs.iter().copied().map(codes).collect()
    }

    /// The type code of an Arrow device array, and its time zone, and its GPU's ordinal if it is not on the host.
    #[staticmethod]
    fn describe(capsules: Capsules<'_>) -> PyResult<(&'static str, Option<String>, Option<usize>)> {
        arrow_device::describe(&capsules).map(|(element, zone, ordinal)| (types::code_of(element), zone, ordinal))
    }

    /// Gives the results where the first column is. `only` limits them to some rows.
    fn run(
        &self,
        instance: usize,
        arguments: Vec<Bound<'_, PyAny>>,
        window: Option<Bound<'_, PyAny>>,
        place: Place,
        null_as_nan: bool,
        only: Option<Rows>,
    ) -> PyResult<Vec<Column>> {
        let program = *self.programs.get(instance).ok_or_else(|| refuse("there is no such instance"))?;
        let py = arguments.first().ok_or_else(|| refuse("there are no arguments"))?.py();
        let device = open(&place).map_err(raise)?;
        let arguments = bind(program, &arguments, &device)?;
        let window = window.map(|fields| Window::borrow(&fields, &device)).transpose()?;
        // The loans outlive this closure, so they are returned to their owners with the GIL held.
        let results = signals::detach(py, || {
            let rolling = window.as_ref().map(|window| window.prepare(&device)).transpose()?;
            let (mut moved, mut home) = (arguments.clone(), None);
            for column in moved.iter_mut().filter_map(Argument::as_column_mut) {
                home.get_or_insert_with(|| column.device().clone());
                *column = column.to_device(&device)?;
            }
            let mut request = Request::new(program, moved, rolling.as_ref());
            request.null_as_nan = null_as_nan;
            if let Some((start, end, step)) = only {
                request = request.only(Selection::Range { rows: start.min(end)..end, step })?;
            }
            let home = home.as_ref().unwrap_or(&device);
            request.run()?.iter().flatten().map(|column| column.to_device(home)).collect::<Result<Vec<_>>>()
        });
        let stream = Arc::new(place.3);
        Ok(results?.into_iter().map(|rows| Column { rows, stream: stream.clone() }).collect())
    }
}

fn open((kind, ordinal, stream, _): &Place) -> Result<Device> {
    match (kind.as_str(), *stream) {
        ("cpu", _) => Ok(Device::cpu()),
        ("auto", _) => Device::auto(),
        (_, None) => Device::gpu(*ordinal),
        // SAFETY: this is the current stream of the library that owns the column, and every result holds its owner.
        (_, Some(stream)) => unsafe { Device::gpu_on_stream(*ordinal, std::ptr::with_exposed_provenance_mut(stream)) },
    }
}

fn bind(program: &Program, values: &[Bound<'_, PyAny>], device: &Device) -> PyResult<Vec<Argument>> {
    let params = program.footprint.params.iter().zip(program.code.params);
    let arguments = params.zip(values).map(|((param, name), value)| {
        let argument = match param.kind {
            ParamKind::Window | ParamKind::Current => input::borrow(value, device).map(Argument::from),
            ParamKind::Scalar => types::scalar(param.element, value),
            ParamKind::Slice => types::slice(param.element, value),
        };
        argument.or_else(|error| {
            error.add_note(
                value.py(),
                format!("in `{name}` of `{}`, which takes {}", program.code.name, param.element),
            )?;
            Err(error)
        })
    });
    arguments.collect()
}
