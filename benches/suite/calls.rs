//! What surrounds a kernel: the cost of a call, transfers and streaming.

use std::time::Instant;

use rolling::prelude::*;
use rolling::{Result, Stream};

use crate::harness::{Data, milliseconds, record};
use crate::{loops, reductions};

/// Run it first, and with `CUDA_CACHE_DISABLE=1`, for the first calls to include the driver's compiler.
pub fn latency(device: &Device, _: usize) -> Result<()> {
    for rows in [1000, 1_000_000] {
        let (x, window) = (Data::new(device, rows, 0.0)?.x, Rolling::rows(20).min_periods(1));
        let calls: [(&str, &dyn Fn() -> _); 3] = [
            ("mean loop", &|| loops::mean::apply(&x, &window)),
            ("zscore loop", &|| loops::zscore::apply(&x, &window)),
            ("zscore reduction", &|| reductions::zscore::apply(&x, &window)),
        ];
        for (name, call) in calls {
            let start = Instant::now();
            assert_eq!(call()?.len(), rows);
            if rows == 1000 {
                record("latency", name, "first call", start.elapsed().as_secs_f64() * 1e3);
            }
            record("latency", name, format!("{rows} rows"), milliseconds(call)?);
        }
    }
    Ok(())
}

pub fn transfer(device: &Device, rows: usize) -> Result<()> {
    let (values, window) =
        ((0..rows).map(|row| (row % 1000) as f64).collect::<Vec<_>>(), Rolling::rows(30).min_periods(1));
    let ours = || loops::mean::apply(&device.upload(&values)?, &window)?.to_values(0.0);
    assert_eq!(ours()?[999], 984.5);
    record("transfer", "Vec to Vec", "upload and to_values", milliseconds(ours)?);
    #[cfg(feature = "cudarc")]
    if let Some(ordinal) = device.ordinal() {
        let stream = rolling::cudarc::driver::CudaContext::new(ordinal).unwrap().default_stream();
        let mut means = Some(Column::from_cudarc(stream.alloc_zeros::<f64>(rows).unwrap())?);
        let pageable = || {
            let (x, mut target) = (Column::from_cudarc(stream.clone_htod(&values).unwrap())?, means.take().unwrap());
            loops::mean::call(&x, &window).run_into(&mut target)?;
            let slice = target.into_cudarc().unwrap();
            let result = stream.clone_dtoh(&*slice).unwrap();
            means = Some(Column::from_cudarc(slice)?);
            Ok(result)
        };
        record("transfer", "Vec to Vec", "pageable copies", milliseconds(pageable)?);
    }
    Ok(())
}

pub fn stream(device: &Device, rows: usize) -> Result<()> {
    let batch = Data::new(&Device::cpu(), rows / 128, 0.01)?.x;
    for batches in [4, 32, 320] {
        // Resets the process's peak memory.
        std::fs::write("/proc/self/clear_refs", "5").ok();
        let (start, mut stream, mut results) = (Instant::now(), Stream::new(device), 0);
        for _ in 0..batches {
            let parts = stream.push(loops::mean::call(&batch, &Rolling::rows(30).center()))?;
            results += parts.iter().map(|part| part.columns.len()).sum::<usize>();
        }
        results += stream.finish()?.iter().map(|part| part.columns.len()).sum::<usize>();
        assert_eq!(results, batches * batch.len());
        let case = format!("{batches} batches of {} rows", batch.len());
        record("stream", &case, "time", start.elapsed().as_secs_f64() * 1e3);
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
        record("stream", &case, "peak host MiB", peak.unwrap_or(f64::NAN) / 1024.0);
    }
    Ok(())
}
