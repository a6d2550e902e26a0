//! The speed suite's functions for `bench.py`, and the time of the same call made from Rust.

#[path = "../../../benches/suite/loops.rs"]
mod loops;
#[path = "../../../benches/suite/untuned.rs"]
mod untuned;

use std::time::Instant;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rolling::prelude::*;

/// The seconds of each of `calls` calls of `mean` on the GPU, over values uniform in [1, 6).
#[pyfunction]
fn rust_mean_seconds(rows: u64, window: usize, nan_is_null: bool, calls: usize) -> PyResult<Vec<f64>> {
    let measure = || -> rolling::Result<Vec<f64>> {
        let scattered = |row: u64| 1.0 + 5.0 * (row.wrapping_mul(0x9e37_79b9_7f4a_7c15) as f64 / u64::MAX as f64);
        let column = Device::gpu(0)?.upload(&Vec::from_iter((0..rows).map(scattered)))?;
        let column = if nan_is_null { column.nan_as_null()? } else { column };
        let time = |_| {
            let start = Instant::now();
            let call = loops::mean::call(&column, &Rolling::rows(window).min_periods(1));
            let _result = if nan_is_null { call.null_as_nan() } else { call }.run()?;
            Ok(start.elapsed().as_secs_f64())
        };
        (0..calls).map(time).collect()
    };
    measure().map_err(|error| PyRuntimeError::new_err(error.to_string()))
}

#[pymodule]
fn rolling_bench(module: &Bound<'_, PyModule>) -> PyResult<()> {
    use loops::{count, decay, drawdown, mad, mean, rank, rootlog, zscore};
    use untuned::{oscillator, volatility};
    rolling_python::add_functions!(module: count, mean, rootlog, mad, zscore, drawdown, rank, decay, volatility, oscillator)?;
    module.add_function(wrap_pyfunction!(rust_mean_seconds, module)?)
}
