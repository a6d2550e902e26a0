//! Lets Ctrl-C end a long call.

use std::sync::OnceLock;

use pyo3::prelude::*;
use rolling::internal::interruptible;

use crate::error::raise;

/// Runs `work` without the GIL, but takes it now and then to run signal handlers. If one raises, so does this.
pub fn detach<T: Send>(py: Python<'_>, work: impl FnOnce() -> rolling::Result<T> + Send) -> PyResult<T> {
    let raised = OnceLock::new();
    let should_stop = || {
        let error = Python::try_attach(|py| py.check_signals()).and_then(Result::err);
        error.is_some_and(|error| raised.set(error).is_ok())
    };
    let outcome = py.detach(|| interruptible(should_stop, work));
    raised.into_inner().map_or_else(|| outcome.map_err(raise), Err)
}
