//! The clock that the benchmarks share.

use std::time::Instant;

use rolling::Result;

/// The median time of `work` in milliseconds, after a warm-up. Its result is dropped outside the clock.
pub fn milliseconds<T>(mut work: impl FnMut() -> Result<T>) -> Result<f64> {
    let mut times = Vec::new();
    while times.len() < 4 || times.len() < 202 && times[1..].iter().sum::<f64>() < 20.0 {
        let start = Instant::now();
        let result = work()?;
        times.push(start.elapsed().as_secs_f64() * 1e3);
        drop(result);
    }
    times.remove(0);
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() / 2])
}
