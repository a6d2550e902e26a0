//! Turns the engine's errors into Python exceptions.

use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use rolling::{Error, GpuError};

pyo3::import_exception!(rolling_udf._errors, PanicError);

pub fn raise(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Panic { row, .. } => PanicError::new_err((message, row)),
        Error::WrongType { .. } => PyTypeError::new_err(message),
        Error::OutOfMemory { .. } | Error::Gpu(GpuError::OutOfMemory { .. }) => PyMemoryError::new_err(message),
        Error::Gpu(_) | Error::NoGpuCode => PyRuntimeError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

pub fn refuse(reason: impl ToString) -> PyErr {
    PyValueError::new_err(reason.to_string())
}
