//! The native half of `rolling_udf.Function`: it describes a function's programs to Python, and runs one of them.

use std::sync::Arc;

use pyo3::prelude::*;
use rolling::{Argument, Device, Overlap, ParameterKind, Program, Result, Selection};

use crate::arrow_device::{self, Capsules};
use crate::column::Column;
use crate::error::{raise, refuse};
use crate::window::Window;
use crate::{input, signals, types};

/// Wraps a function's programs in a `rolling_udf.Function`, and adds that to `module`.
pub fn add_function(module: &Bound<'_, PyModule>, programs: Vec<&'static Program>) -> PyResult<()> {
    crate::engines::join(module.py())?;
    let name = programs[0].name();
    let class = module.py().import("rolling_udf._function")?.getattr("Function")?;
    module.add(name, class.call1((Programs(programs), module.name()?, env!("CARGO_PKG_VERSION")))?)
}

/// One program for each choice of types that the function was built for.
#[pyclass(frozen, module = "rolling_udf")]
struct Programs(Vec<&'static Program>);

/// A kind of device, an ordinal, a `CUstream`, and the object that keeps that stream alive.
type Place = (String, usize, Option<usize>, Py<PyAny>);

/// The start, the end and the step of some rows.
type Rows = (usize, usize, usize);

#[pymethods]
impl Programs {
    #[getter]
    fn name(&self) -> &'static str {
        self.0[0].name()
    }

    /// Each parameter's name and kind.
    #[getter]
    fn parameters(&self) -> Vec<(&'static str, String)> {
        self.0[0].parameters().iter().map(|param| (param.name, format!("{:?}", param.kind).to_lowercase())).collect()
    }

    /// The results' names, if the function returns a struct.
    #[getter]
    fn result_names(&self) -> Option<&'static [&'static str]> {
        self.0[0].result_names()
    }

    /// For each program, the type codes of its parameters and those of its results.
    #[getter]
    fn instances(&self) -> Vec<(Vec<&'static str>, Vec<&'static str>)> {
        let codes = |program: &&Program| {
            let params = program.parameters().iter().map(|param| types::code_of(param.element)).collect();
            (params, program.results().iter().copied().map(types::code_of).collect())
        };
        self.0.iter().map(codes).collect()
    }

    /// For a partition of `rows` rows, the end of those that earlier partitions need, and the start of those that
    /// later ones need.
    #[staticmethod]
    fn overlap(window: Bound<'_, PyAny>, rows: usize) -> PyResult<(usize, usize)> {
        let (py, cpu) = (window.py(), Device::cpu());
        let window = Window::borrow(&window, &cpu)?;
        let Overlap { head, tail } = signals::detach(py, || window.prepare(&cpu)?.overlap(rows))?;
        Ok((head.end, tail.start))
    }

    /// The type code of an Arrow device array, and its time zone, and its GPU's ordinal if it is not on the host.
    #[staticmethod]
    fn describe(capsules: Capsules<'_>) -> PyResult<(&'static str, Option<String>, Option<usize>)> {
        arrow_device::describe(&capsules).map(|(element, zone, ordinal)| (types::code_of(element), zone, ordinal))
    }

    /// Runs one of the programs at `place`, and gives the results on the first column's device. `only` selects rows.
    fn run(
        &self,
        instance: usize,
        arguments: Vec<Bound<'_, PyAny>>,
        window: Option<Bound<'_, PyAny>>,
        place: Place,
        null_as_nan: bool,
        only: Option<Rows>,
    ) -> PyResult<Vec<Column>> {
        let program = *self.0.get(instance).ok_or_else(|| refuse("there is no such instance"))?;
        let py = arguments.first().ok_or_else(|| refuse("there are no arguments"))?.py();
        let device = open(&place).map_err(raise)?;
        let arguments = bind(program, &arguments, &device)?;
        let window = window.map(|fields| Window::borrow(&fields, &device)).transpose()?;
        // The closure works on clones. The borrowed columns are thus released after it, when the GIL is held again.
        let results = signals::detach(py, || {
            let rolling = window.as_ref().map(|window| window.prepare(&device)).transpose()?;
            let (mut moved, mut home) = (arguments.clone(), None);
            for column in moved.iter_mut().filter_map(Argument::as_column_mut) {
                home.get_or_insert_with(|| column.device().clone());
                *column = column.to_device(&device)?;
            }
            let mut call = program.call(moved, rolling.as_ref())?;
            if null_as_nan {
                call = call.null_as_nan();
            }
            if let Some((start, end, step)) = only {
                call = call.only(Selection::Range { rows: start.min(end)..end, step })?;
            }
            let home = home.as_ref().unwrap_or(&device);
            call.run()?.iter().map(|column| column.to_device(home)).collect::<Result<Vec<_>>>()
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
        // SAFETY: CuPy and torch make their streams in the primary context, and every result holds the stream's owner.
        (_, Some(stream)) => unsafe { Device::gpu_on_stream(*ordinal, std::ptr::with_exposed_provenance_mut(stream)) },
    }
}

/// Converts each value to the argument that its parameter takes.
fn bind(program: &Program, values: &[Bound<'_, PyAny>], device: &Device) -> PyResult<Vec<Argument>> {
    let arguments = program.parameters().into_iter().zip(values).map(|(param, value)| {
        let argument = match param.kind {
            ParameterKind::Scalar => types::scalar(param.element, value),
            ParameterKind::Slice => types::slice(param.element, value),
            _ => input::borrow(value, device).map(Argument::from),
        };
        argument.or_else(|error| {
            error.add_note(
                value.py(),
                format!("in `{}` of `{}`, which takes {}", param.name, program.name(), param.element),
            )?;
            Err(error)
        })
    });
    arguments.collect()
}
