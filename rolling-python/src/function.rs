//! The native half of `rolling_udf.Function`: it describes a function's programs to Python, and runs one of them.

use pyo3::prelude::*;
use rolling::{AnyColumn, Argument, Device, Overlap, ParameterKind, Program, Result, Selection};

use crate::arrow_device::{self, Capsules};
use crate::column::Column;
use crate::error::refuse;
use crate::keys::{PreparedGroups, PreparedOrder};
use crate::place::Place;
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

/// A call's windows, with the keys and the groups that they are over.
type Windows<'py> = (Vec<Window>, Option<PyRef<'py, PreparedOrder>>, Option<PyRef<'py, PreparedGroups>>);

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
    fn overlap(py: Python<'_>, window: Window, order: Option<&PreparedOrder>, rows: usize) -> PyResult<(usize, usize)> {
        let window = window.over(order, None)?;
        let Overlap { head, tail } = signals::detach(py, || window.overlap(rows))?;
        Ok((head.end, tail.start))
    }

    #[staticmethod]
    fn groups(py: Python<'_>, keys: Vec<Bound<'_, PyAny>>, place: Place) -> PyResult<PreparedGroups> {
        PreparedGroups::of_keys(py, &keys, place)
    }

    #[staticmethod]
    fn series(shape: [usize; 2], axis: usize, place: Place) -> PyResult<PreparedGroups> {
        PreparedGroups::of_matrix(shape, axis, place)
    }

    #[staticmethod]
    fn order(keys: Bound<'_, PyAny>, groups: Option<&PreparedGroups>, place: Place) -> PyResult<PreparedOrder> {
        PreparedOrder::new(&keys, groups, place)
    }

    /// The type code of an Arrow device array, and its time zone, and its GPU's ordinal if it is not on the host.
    #[staticmethod]
    fn describe(capsules: Capsules<'_>) -> PyResult<(&'static str, Option<String>, Option<usize>)> {
        arrow_device::describe(&capsules).map(|(element, zone, ordinal)| (types::code_of(element), zone, ordinal))
    }

    /// Runs one of the programs at `place`, and gives each window's results on the first column's device. `only`
    /// selects rows.
    fn run(
        &self,
        instance: usize,
        arguments: Vec<Bound<'_, PyAny>>,
        windows: Windows<'_>,
        place: Place,
        null_as_nan: bool,
        only: Option<Rows>,
    ) -> PyResult<Vec<Vec<Column>>> {
        let program = *self.0.get(instance).ok_or_else(|| refuse("there is no such instance"))?;
        let py = arguments.first().ok_or_else(|| refuse("there are no arguments"))?.py();
        let device = place.open()?;
        let arguments = bind(program, &arguments, &device)?;
        let (windows, order, groups) = windows;
        let windows = windows.iter().map(|window| window.over(order.as_deref(), groups.as_deref()));
        let windows = windows.collect::<PyResult<Vec<_>>>()?;
        // The closure works on clones. The borrowed columns are thus released after it, when the GIL is held again.
        let results = signals::detach(py, || {
            let (mut moved, mut home) = (arguments.clone(), None);
            for column in moved.iter_mut().filter_map(Argument::as_column_mut) {
                home.get_or_insert_with(|| column.device().clone());
                *column = column.to_device(&device)?;
            }
            let mut call = program.call(moved, windows.first())?;
            if null_as_nan {
                call = call.null_as_nan();
            }
            if let Some((start, end, step)) = only {
                call = call.only(Selection::Range { rows: start.min(end)..end, step })?;
            }
            let home = home.as_ref().unwrap_or(&device);
            let at_home = |columns: &Vec<AnyColumn>| columns.iter().map(|column| column.to_device(home)).collect();
            let results = call.run_also_over(windows.get(1..).unwrap_or_default())?;
            results.iter().map(at_home).collect::<Result<Vec<Vec<_>>>>()
        });
        let (results, own) = (results?, place.into_owner());
        Ok(results.into_iter().map(|columns| columns.into_iter().map(&own).collect()).collect())
    }
}

/// Runs `work` for a Python call over one column, and gives its result on that column's device.
pub fn run_on_column(
    loan: &Bound<'_, PyAny>,
    place: Place,
    work: impl Fn(&AnyColumn) -> Result<AnyColumn> + Sync,
) -> PyResult<Column> {
    let device = place.open()?;
    let column = input::borrow(loan, &device)?;
    let result = signals::detach(loan.py(), || work(&column.to_device(&device)?)?.to_device(column.device()))?;
    Ok(place.into_owner()(result))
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
