//! The same calls through each interface, from a thousand rows to many millions.

use rolling::prelude::*;
use rolling::{Call, Function, Result, Stream};

use crate::harness::{Data, last, milliseconds, record};
use crate::{case, untuned};

const SIZE: usize = 43;
const BATCH_ROWS: usize = 1 << 20;

pub fn all(device: &Device, _: usize) -> Result<()> {
    for rows in [1000, 1_000_000, 1 << 27] {
        let data = Data::new(device, rows, 0.0)?;
        record("interfaces", "volatility, column", rows, data.time_rows(&case!(untuned::volatility), SIZE)?);
        through_host("volatility", device, &data, untuned::volatility::call)?;
        record("interfaces", "oscillator, column", rows, data.time_rows(&case!(untuned::oscillator), SIZE)?);
        through_host("oscillator", device, &data, untuned::oscillator::call)?;
    }
    Ok(())
}

/// Times the routes that start and end in host memory.
fn through_host<F: Function<Output = Masked<f64>>>(
    name: &str,
    device: &Device,
    data: &Data,
    call: fn(&Column<f64>, &Rolling) -> Call<F>,
) -> Result<()> {
    let (values, window) = (&data.host[0], Rolling::rows(SIZE).min_periods(1));
    let expected = last(&call(&data.x, &window).run()?)?;
    let report = |route: &str, time| record("interfaces", &format!("{name}, {route}"), values.len(), time);

    let vectors = || call(&device.upload(values)?, &window).run()?.to_values(0.0);
    assert_eq!(vectors()?.last(), Some(&expected));
    report("Vec", milliseconds(vectors)?);

    #[cfg(feature = "arrow")]
    {
        let array = arrow_array::Float64Array::from(values.clone());
        let arrays = || call(&rolling::AnyColumn::from_arrow(device, &array)?.typed()?, &window).run()?.to_arrow();
        assert_eq!(last(&rolling::AnyColumn::from_arrow(&Device::cpu(), &arrays()?)?.typed()?)?, expected);
        report("Arrow", milliseconds(arrays)?);
    }

    let batches: Vec<Column<f64>> =
        values.chunks(BATCH_ROWS).map(|batch| Device::cpu().upload(batch)).collect::<Result<_>>()?;
    let streamed = || {
        let (mut stream, mut newest) = (Stream::new(device), None);
        for batch in &batches {
            newest = stream.push(call(batch, &window))?.pop().or(newest);
        }
        Ok(stream.finish()?.pop().or(newest).map(|part| part.columns))
    };
    assert_eq!(streamed()?.as_ref().map(last).transpose()?, Some(expected));
    report("stream", milliseconds(streamed)?);
    Ok(())
}
