//! Where a Python call runs.

use std::sync::Arc;

use pyo3::prelude::*;
use rolling::{AnyColumn, Device};

use crate::column::Column;
use crate::error::raise;

/// A kind of device, an ordinal, a `CUstream`, and the object that keeps that stream alive.
#[derive(FromPyObject)]
pub struct Place(String, usize, Option<usize>, Py<PyAny>);

impl Place {
    /// The device. This place must outlive it, and all that is made on it.
    pub fn open(&self) -> PyResult<Device> {
        let Self(kind, ordinal, stream, _) = self;
        let device = match (kind.as_str(), stream.map(std::ptr::with_exposed_provenance_mut)) {
            ("cpu", _) => Ok(Device::cpu()),
            ("auto", _) => Device::auto(),
            (_, None) => Device::gpu(*ordinal),
            // SAFETY: CuPy and torch make their streams in the primary context, and this place holds the stream's owner.
            (_, Some(stream)) => unsafe { Device::gpu_on_stream(*ordinal, stream) },
        };
        device.map_err(raise)
    }

    /// Gives a function that hands a result to Python, together with its stream's owner.
    pub fn into_owner(self) -> impl Fn(AnyColumn) -> Column {
        let stream = Arc::new(self.3);
        move |rows| Column { rows, stream: stream.clone() }
    }
}
