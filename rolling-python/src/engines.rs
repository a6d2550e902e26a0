//! Registers this copy of the engine in `rolling_udf._engines`. Each extension module has a copy of its own. Through
//! that module they all use one pool of GPU memory, and one call trims them all.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyCapsule;
use rolling::Device;
use rolling_gpu::{Gpu, adopt_process_state, process_state_address};

use crate::error::raise;

const NAME: &std::ffi::CStr = c"rolling_udf.process_state";

pub fn join(py: Python<'_>) -> PyResult<()> {
    static JOINED: PyOnceLock<()> = PyOnceLock::new();
    let join = || {
        let engines = py.import("rolling_udf._engines")?;
        if let Ok(first) = engines.getattr("process_state")?.cast::<PyCapsule>() {
            // SAFETY: a capsule of this name holds another copy's `process_state_address`, and Python never unloads an
            // extension.
            unsafe { adopt_process_state(first.pointer_checked(Some(NAME))?.cast::<usize>().read()) };
        } else {
            engines.setattr("process_state", PyCapsule::new_with_value(py, process_state_address(), NAME)?)?;
        }
        engines.getattr("trimmers")?.call_method1("append", (wrap_pyfunction!(trim, py)?,)).map(drop)
    };
    JOINED.get_or_try_init(py, join).copied()
}

#[pyfunction]
fn trim(py: Python<'_>) -> PyResult<()> {
    py.detach(|| Device::cpu().trim().and_then(|()| Ok(Gpu::opened().into_iter().try_for_each(Gpu::trim)?)))
        .map_err(raise)
}
