//! Turns the window keywords of a Python call into a [`Rolling`].

use std::time::Duration;

use pyo3::prelude::*;
use rolling::{Closed, Rolling};

use crate::error::refuse;
use crate::keys::{PreparedGroups, PreparedOrder};

/// The fields of `rolling_udf._window.Window`.
#[derive(FromPyObject)]
pub struct Window(String, u64, Option<usize>, bool, Option<String>, usize);

impl Window {
    pub fn over(&self, order: Option<&PreparedOrder>, groups: Option<&PreparedGroups>) -> PyResult<Rolling> {
        let Self(ref unit, size, min_periods, center, ref closed, step) = *self;
        let rolling = match (unit.as_str(), order) {
            ("rows", _) => Rolling::rows(size as usize),
            ("expanding", _) => Rolling::expanding(),
            ("all", _) => Rolling::all(),
            ("ticks", Some(order)) => Rolling::time(&order.0, size),
            ("nanoseconds", Some(order)) => Rolling::time(&order.0, Duration::from_nanos(size)),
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
        let rolling = if center { rolling.center() } else { rolling };
        let rolling = min_periods.into_iter().fold(rolling, Rolling::min_periods);
        let rolling = closed.into_iter().fold(rolling, Rolling::closed);
        Ok(groups.map(|groups| &groups.0).into_iter().fold(rolling.step(step), Rolling::groups))
    }
}
