//! `trades IN.parquet OUT.parquet` streams a file with `ticker`, `time` and `price`, and writes the same rows with each
//! ticker's `mean_5min` and `drawdown_5min`. Tickers may be interleaved; each one's times must not go back.

#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::fs::File;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Schema};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use rolling::prelude::*;
use rolling::{AnyColumn, Stream};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const BATCH_ROWS: usize = 1 << 20;
const RESULTS: [&str; 2] = ["mean_5min", "drawdown_5min"];

#[rolling_udf]
fn mean_and_drawdown(price: Window<f64>) -> (Masked<f64>, f64) {
    let (mut peak, mut deepest) = (f64::MIN, 0.0);
    for price in price.valid() {
        peak = peak.max(price);
        deepest = f64::max(deepest, peak - price);
    }
    (price.mean(), deepest)
}

fn main() -> ExitCode {
    let outcome = match &std::env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [input, output] => run(input.as_ref(), output.as_ref(), BATCH_ROWS),
        _ => Err("usage: trades IN.parquet OUT.parquet".into()),
    };
    outcome.inspect_err(|error| eprintln!("trades: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn check_columns(schema: &Schema) -> Result<()> {
    fn is_name(data_type: &DataType) -> bool {
        match data_type {
            DataType::Dictionary(_, values) => is_name(values),
            other => other.is_string() || other.is_integer(),
        }
    }
    let check = |name: &str, wanted: &str, fits: fn(&DataType) -> bool| match schema.field_with_name(name) {
        Ok(field) if fits(field.data_type()) => Ok(()),
        Ok(field) => Err(format!("the column `{name}` holds {}, but must hold {wanted}", field.data_type())),
        Err(_) => Err(format!("the input has no column `{name}`")),
    };
    check("ticker", "text or integers", is_name)?;
    check("time", "timestamps", |data_type| matches!(data_type, DataType::Timestamp(..)))?;
    check("price", "numbers", DataType::is_numeric)?;
    let taken = RESULTS.iter().find(|name| schema.field_with_name(name).is_ok());
    taken.map_or(Ok(()), |name| Err(format!("the input already has a column `{name}`").into()))
}

fn run(input: &Path, output: &Path, batch_rows: usize) -> Result<()> {
    let in_file = |path: &Path, error: &dyn std::error::Error| format!("{}: {error}", path.display());
    let file = File::open(input).map_err(|error| in_file(input, &error))?;
    let reader = ParquetRecordBatchReaderBuilder::try_new(file).map_err(|error| in_file(input, &error))?;
    check_columns(reader.schema())?;
    let added = RESULTS.map(|name| Arc::new(Field::new(name, DataType::Float64, true)));
    let schema = Arc::new(Schema::new([&reader.schema().fields()[..], &added].concat()));
    let progress = indicatif::ProgressBar::new(reader.metadata().file_metadata().num_rows().try_into()?);

    // The file gets its name only once it is whole.
    let directory = output.parent().filter(|parent| *parent != "").unwrap_or(".".as_ref());
    let unfinished = tempfile::Builder::new()
        .make_in(directory, |path| File::create_new(path))
        .map_err(|error| in_file(output, &error))?;
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut writer = ArrowWriter::try_new(unfinished.as_file(), schema.clone(), Some(properties))?;

    // These windows look only back, so each part of the results is for one whole batch, in order.
    let mut waiting: VecDeque<RecordBatch> = VecDeque::new();
    let mut write = |parts: Vec<(Column<f64>, Column<f64>)>, waiting: &mut VecDeque<RecordBatch>| -> Result<()> {
        for ((mean, drawdown), batch) in parts.iter().zip(std::iter::from_fn(|| waiting.pop_front())) {
            writer.write(&RecordBatch::try_new(
                schema.clone(),
                [batch.columns(), &[mean.to_arrow()?, drawdown.to_arrow()?]].concat(),
            )?)?;
            progress.inc(batch.num_rows() as u64);
        }
        Ok(())
    };
    let (mut stream, mut rows_read) = (Stream::new(&Device::auto()?), 0);
    for batch in reader.with_batch_size(batch_rows).build()? {
        let batch = batch.map_err(|error| in_file(input, &error))?;
        let column = |name: &str| -> ArrayRef { batch[name].clone() };
        let (cpu, tickers) = (Device::cpu(), arrow_cast::cast(&column("ticker"), &DataType::Utf8View)?);
        let groups = Groups::from_arrow(&cpu, std::slice::from_ref(&tickers))?;
        let order = Order::ascending_within(&AnyColumn::from_arrow(&cpu, &column("time"))?, &groups)
            .map_err(|error| bad_time(error, rows_read))?;
        let price = AnyColumn::from_arrow(&cpu, &arrow_cast::cast(&column("price"), &DataType::Float64)?)?.typed()?;
        let call = mean_and_drawdown::call(&price, &Rolling::time(&order, Duration::from_secs(300)));
        let ticker_of = |row| tickers.is_valid(row).then(|| tickers.as_string_view().value(row).to_owned());
        let parts = stream.push_grouped(call, ticker_of).map_err(|error| bad_time(error, 0))?;
        rows_read += batch.num_rows();
        waiting.push_back(batch);
        write(parts.into_iter().map(|part| part.columns).collect(), &mut waiting)?;
    }
    write(stream.finish()?.into_iter().map(|part| part.columns).collect(), &mut waiting)?;
    writer.close()?;
    unfinished.as_file().sync_all()?;
    unfinished.persist(output).map_err(|error| in_file(output, &error))?;
    progress.finish();
    Ok(())
}

/// Names the column, and counts rows from the start of the file.
fn bad_time(error: rolling::Error, first_row: usize) -> String {
    match error {
        rolling::Error::MissingKey { row } => format!("the column `time` is null at row {}", first_row + row),
        rolling::Error::UnsortedKey { row, .. } => {
            format!("the column `time` goes back at row {}, within its ticker", first_row + row)
        }
        other => other.to_string(),
    }
}
