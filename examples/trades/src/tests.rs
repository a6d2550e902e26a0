use arrow_array::types::{Float64Type, Int16Type};
use arrow_array::{DictionaryArray, Float64Array, StringArray, TimestampMicrosecondArray};

use super::*;

const ROWS: usize = 500;

fn ticker(row: usize) -> Option<&'static str> {
    [Some("AAPL"), Some("MSFT"), None, Some("AAPL"), Some("Ωmega")][(row + row / 3) % 5]
}

fn price(row: usize) -> Option<f64> {
    (!row.is_multiple_of(7)).then_some((row * 37 % 101) as f64)
}

/// A trade every ten seconds.
fn columns() -> Vec<(&'static str, ArrayRef)> {
    vec![
        ("price", Arc::new((0..ROWS).map(price).collect::<Float64Array>())),
        ("ticker", Arc::new((0..ROWS).map(ticker).collect::<DictionaryArray<Int16Type>>())),
        (
            "time",
            Arc::new(
                TimestampMicrosecondArray::from_iter_values((0..ROWS as i64).map(|row| row * 10_000_000))
                    .with_timezone("+01:00"),
            ),
        ),
    ]
}

/// The output, and the number of files that the run left beside the input.
fn process(columns: Vec<(&str, ArrayRef)>) -> (Result<RecordBatch>, usize) {
    let (directory, batch) = (tempfile::tempdir().unwrap(), RecordBatch::try_from_iter(columns).unwrap());
    let (input, output) = (directory.path().join("in.parquet"), directory.path().join("out.parquet"));
    let mut writer = ArrowWriter::try_new(File::create(&input).unwrap(), batch.schema(), None).unwrap();
    writer.write(&batch).and_then(|()| writer.close()).unwrap();
    let read = |()| {
        ParquetRecordBatchReaderBuilder::try_new(File::open(&output).unwrap())
            .unwrap()
            .build()
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
    };
    (run(&input, &output, 64).map(read), std::fs::read_dir(directory.path()).unwrap().count() - 1)
}

#[test]
fn adds_each_tickers_mean_to_the_same_rows() {
    let (written, files) = process(columns());
    let written = written.unwrap();
    assert_eq!(files, 1);
    assert_eq!((&written["price"], &written["time"]), (&columns()[0].1, &columns()[2].1));
    for (row, got) in written["mean_5min"].as_primitive::<Float64Type>().iter().enumerate() {
        let prices: Vec<f64> =
            (row.saturating_sub(29)..=row).filter(|&other| ticker(other) == ticker(row)).filter_map(price).collect();
        assert_eq!(got, (!prices.is_empty()).then(|| prices.iter().sum::<f64>() / prices.len() as f64), "row {row}");
    }
}

#[test]
fn bad_input_is_named_and_leaves_no_file() {
    let text: ArrayRef = Arc::new(StringArray::from(vec!["9.5"; ROWS]));
    let goes_back: ArrayRef =
        Arc::new(TimestampMicrosecondArray::from_iter_values((0..ROWS as i64).map(|row| row % 320)));
    let replaced = |index: usize, array: ArrayRef| {
        let mut columns = columns();
        columns[index].1 = array;
        columns
    };
    for (columns, message) in [
        (columns()[..2].to_vec(), "no column `time`"),
        (replaced(0, text), "`price` holds Utf8"),
        (replaced(2, goes_back), "`time` goes back at row 320"),
    ] {
        let (outcome, files) = process(columns);
        assert!(outcome.unwrap_err().to_string().contains(message) && files == 0, "{message}");
    }
}
