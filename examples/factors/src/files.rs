//! Reads bars from a Parquet file, and writes their factors to another.

use std::fs::File;
use std::path::Path;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchReader};
use arrow_cast::cast;
use arrow_schema::DataType;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use rolling::prelude::*;
use rolling::{AnyColumn, Expr};

use crate::bars::Bars;
use crate::operators::computed;
use crate::{Library, Result};

/// The output has the input's rows in their order, with `symbol`, `date` and the factors.
pub fn convert(library: Library, input: &Path, output: &Path) -> Result<()> {
    let table = read(input).map_err(|error| format!("{}: {error}", input.display()))?;
    let (symbols, dates) = (column(&table, "symbol")?, column(&table, "date")?);
    let device = Device::auto()?;
    let stocks = Groups::from_arrow(&device, std::slice::from_ref(symbols))?;
    let days = AnyColumn::from_arrow(&device, dates).map_err(|error| format!("`date`: {error}"))?;
    Order::ascending_within(&days, &stocks).map_err(|error| format!("`date`: {error}"))?;

    let numbers = |name: &str| -> Result<Column<f64>> {
        let values = column(&table, name)?;
        if !values.data_type().is_numeric() {
            return Err(format!("the column `{name}` holds {}, but must hold numbers", values.data_type()).into());
        }
        let values = AnyColumn::from_arrow(&device, &cast(values, &DataType::Float64)?)?.typed()?;
        Ok(computed(Expr::from(values.to_group_order(&stocks)))?)
    };
    let bars = Bars {
        open: numbers("open")?,
        high: numbers("high")?,
        low: numbers("low")?,
        close: numbers("close")?,
        volume: numbers("volume")?,
        vwap: numbers("vwap")?,
        stocks: stocks.arranged(),
        days: Groups::new(&days.to_group_order(&stocks)?)?,
    };
    let mut columns = vec![("symbol".to_owned(), symbols.clone()), ("date".to_owned(), dates.clone())];
    for (name, values) in library(&bars)? {
        columns.push((name, values.to_row_order(&stocks)?.to_arrow()?));
    }
    Ok(write(&RecordBatch::try_from_iter(columns)?, output)
        .map_err(|error| format!("{}: {error}", output.display()))?)
}

fn column<'a>(table: &'a RecordBatch, name: &str) -> Result<&'a ArrayRef> {
    table.column_by_name(name).ok_or_else(|| format!("the input has no column `{name}`").into())
}

pub fn read(path: &Path) -> Result<RecordBatch> {
    let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(path)?)?.with_batch_size(1 << 20).build()?;
    let schema = reader.schema();
    Ok(arrow_select::concat::concat_batches(&schema, &reader.collect::<std::result::Result<Vec<_>, _>>()?)?)
}

/// The file gets its name only once it is whole.
pub fn write(table: &RecordBatch, path: &Path) -> Result<()> {
    let directory = path.parent().filter(|parent| *parent != "").unwrap_or(".".as_ref());
    let unfinished = tempfile::Builder::new().make_in(directory, |path| File::create_new(path))?;
    let mut writer = ArrowWriter::try_new(unfinished.as_file(), table.schema(), None)?;
    writer.write(table)?;
    writer.close()?;
    unfinished.as_file().sync_all()?;
    unfinished.persist(path)?;
    Ok(())
}
