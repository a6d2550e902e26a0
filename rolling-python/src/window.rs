//! Turns the window keywords of a Python call into a [`Rolling`].

use std::time::Duration;

use pyo3::prelude::*;
use rolling::{AnyColumn, Closed, Device, Error, Groups, Order, Result, Rolling};

use crate::error::refuse;
use crate::input::borrow;

/// The fields of `rolling_udf._window.Window`, and then the loans of `on` and `by`.
type Fields<'py> = ((String, u64, Option<usize>, bool, Option<String>, usize), Option<Loan<'py>>, Vec<Loan<'py>>);
type Loan<'py> = Bound<'py, PyAny>;

enum Extent {
    Rows(usize),
    Expanding,
    Keys(AnyColumn, rolling::Offset),
}

/// A window whose key columns have been borrowed, so that the rest can be done without the GIL.
pub struct Window {
    extent: Extent,
    min_periods: Option<usize>,
    center: bool,
    closed: Option<Closed>,
    step: usize,
    by: Vec<AnyColumn>,
}

impl Window {
    pub fn borrow(fields: &Bound<'_, PyAny>, device: &Device) -> PyResult<Self> {
        let ((unit, size, min_periods, center, closed, step), on, by): Fields<'_> = fields.extract()?;
        let extent = match (unit.as_str(), on) {
            ("rows", _) => Extent::Rows(size as usize),
            ("expanding", _) => Extent::Expanding,
            ("ticks", Some(on)) => Extent::Keys(borrow(&on, device)?, size.into()),
            ("nanoseconds", Some(on)) => Extent::Keys(borrow(&on, device)?, Duration::from_nanos(size).into()),
            _ => return Err(refuse(format!("a window of {unit} needs keys"))),
        };
        let closed = match closed.as_deref() {
            None => None,
            Some("right") => Some(Closed::Right),
            Some("left") => Some(Closed::Left),
            Some("both") => Some(Closed::Both),
            Some("neither") => Some(Closed::Neither),
            Some(other) => {
                return Err(refuse(format!("closed is '{other}'; it must be 'right', 'left', 'both' or 'neither'")));
            }
        };
        let by = by.iter().map(|keys| borrow(keys, device)).collect::<PyResult<_>>()?;
        Ok(Self { extent, min_periods, center, closed, step, by })
    }

    /// Finds the groups and checks the keys, so it takes time in proportion to the rows.
    pub fn prepare(&self, device: &Device) -> Result<Rolling> {
        let by = self.by.iter().map(|keys| keys.to_device(device)).collect::<Result<Vec<_>>>()?;
        let groups = (!by.is_empty()).then(|| Groups::by(&Vec::from_iter(&by))).transpose()?;
        let rolling = match &self.extent {
            Extent::Rows(size) => Rolling::rows(*size),
            Extent::Expanding => Rolling::expanding(),
            Extent::Keys(keys, span) => Rolling::time(&order(&keys.to_device(device)?, groups.as_ref())?, *span),
        };
        let rolling = if self.center { rolling.center() } else { rolling };
        let rolling = self.min_periods.into_iter().fold(rolling, Rolling::min_periods);
        let rolling = self.closed.into_iter().fold(rolling, Rolling::closed);
        Ok(groups.iter().fold(rolling.step(self.step), Rolling::groups))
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
