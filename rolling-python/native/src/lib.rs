//! The built-in statistics, exported as any user's functions are, and the ranks within groups.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rolling::stats::{self, argmax, argmin, corr, count, cov, first, kurt, last, max, mean, median, min, nth};
use rolling::stats::{Ranking, Ties, product, quantile, rank, skew, sum, var};
use rolling_python::{Column, Place, PreparedGroups, add_functions, pyo3, run_on_column};

#[pymodule]
#[pyo3(crate = "rolling_python::pyo3")]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(rank_within, module)?)?;
    add_functions!(
        module: argmax, argmin, corr, count, cov, first, kurt, last, max, mean, median, min, nth, product, quantile, rank,
        skew, stats::std, sum, var
    )
}

#[pyfunction]
#[pyo3(crate = "rolling_python::pyo3")]
fn rank_within(
    loan: Bound<'_, PyAny>,
    ranking: (String, bool, bool),
    groups: Option<&PreparedGroups>,
    place: Place,
    null_as_nan: bool,
) -> PyResult<Column> {
    let (method, descending, as_fraction) = ranking;
    let ties = match method.as_str() {
        "average" => Ties::Average,
        "min" => Ties::Min,
        "max" => Ties::Max,
        "first" => Ties::First,
        "dense" => Ties::Dense,
        other => {
            let choices = "'average', 'min', 'max', 'first' or 'dense'";
            return Err(PyValueError::new_err(format!("method is '{other}'; it must be {choices}")));
        }
    };
    let groups = groups.map(|groups| &groups.0);
    run_on_column(&loan, place, |column| {
        let ranks = stats::rank_within(column, Ranking { ties, descending, as_fraction }, groups)?;
        Ok(if null_as_nan { ranks.expr().nan_as_null().run()? } else { ranks }.into())
    })
}
