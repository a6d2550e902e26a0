//! Each extension module has its own copy of the engine. They meet in `rolling_udf._engines`, so that they share one
//! pool of GPU memory, and one call trims them all.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyCapsule;
use rolling::Device;
use rolling::engine::driver::{Gpu, adopt_shared_state, shared_state_address};

use crate::error::raise;

const NAME: &std::ffi::CStr = c"rolling_udf.shared_state";

pub fn join(py: Python<'_>) -> PyResult<()> {
    static JOINED: PyOnceLock<()> = PyOnceLock::new();
    let join = || {
        let engines = py.import("rolling_udf._engines")?;
        if let Ok(first) = engines.getattr("shared_state")?.cast::<PyCapsule>() {
            // SAFETY: a capsule of this name holds another copy's `shared_state_address`, and Python never unloads an
            // extension.
            unsafe { adopt_shared_state(first.pointer_checked(Some(NAME))?.cast::<usize>().read()) };
        } else {
            engines.setattr("shared_state", PyCapsule::new_with_value(py, shared_state_address(), NAME)?)?;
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
