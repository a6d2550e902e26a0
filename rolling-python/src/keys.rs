//! Groups and order keys that have been prepared for Python's calls.

use pyo3::prelude::*;
use rolling::{AnyColumn, Error, Groups, Order, Result};

use crate::error::raise;
use crate::input::borrow;
use crate::place::Place;
use crate::signals;

/// Groups for any number of calls at one place.
#[pyclass(frozen, module = "rolling_udf")]
pub struct PreparedGroups(pub Groups, #[expect(dead_code, reason = "dropped last, it keeps the stream alive")] Place);

#[pyclass(frozen, module = "rolling_udf")]
pub struct PreparedOrder(pub Order, #[expect(dead_code, reason = "dropped last, it keeps the stream alive")] Place);

impl PreparedGroups {
    pub(crate) fn of_keys(py: Python<'_>, loans: &[Bound<'_, PyAny>], place: Place) -> PyResult<Self> {
        let device = place.open()?;
        let columns = loans.iter().map(|keys| borrow(keys, &device)).collect::<PyResult<Vec<_>>>()?;
        let groups = signals::detach(py, || {
            let moved = columns.iter().map(|keys| keys.to_device(&device)).collect::<Result<Vec<_>>>()?;
            Groups::by(&Vec::from_iter(&moved))
        });
        Ok(Self(groups?, place))
    }

    /// The series of a matrix in C's order, which run along `axis`.
    pub(crate) fn of_matrix(shape: [usize; 2], axis: usize, place: Place) -> PyResult<Self> {
        let series = if axis == 0 { Groups::matrix_columns } else { Groups::matrix_rows };
        Ok(Self(series(&place.open()?, shape).map_err(raise)?, place))
    }
}

impl PreparedOrder {
    pub fn new(loan: &Bound<'_, PyAny>, groups: Option<&PreparedGroups>, place: Place) -> PyResult<Self> {
        let (device, groups) = (place.open()?, groups.map(|groups| &groups.0));
        let keys = borrow(loan, &device)?;
        Ok(Self(signals::detach(loan.py(), || order(&keys.to_device(&device)?, groups))?, place))
    }
}

/// As in pandas, the keys may rise or fall.
fn order(keys: &AnyColumn, groups: Option<&Groups>) -> Result<Order> {
    match groups.map_or_else(|| Order::ascending(keys), |groups| Order::ascending_within(keys, groups)) {
        Err(unsorted @ Error::UnsortedKey { .. }) => groups
            .map_or_else(|| Order::descending(keys), |groups| Order::descending_within(keys, groups))
            .map_err(|error| {
                if matches!(error, Error::UnsortedKey { .. } | Error::MissingKey { .. }) { unsorted } else { error }
            }),
        checked => checked,
    }
}
