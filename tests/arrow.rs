//! Arrow arrays in and out.

mod support;

use std::sync::Arc;
use std::time::Duration;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int8Type};
use arrow_array::*;
use rolling::prelude::*;
use rolling::{AnyColumn, Error, stats};
use support::device;

#[test]
fn every_type_comes_back_as_it_went_in_from_any_offset() {
    let rows = || (0..70).map(|row: u8| (!row.is_multiple_of(3)).then_some(row));
    let arrays: [ArrayRef; 5] = [
        Arc::new(rows().collect::<UInt8Array>()),
        Arc::new(rows().map(|row| row.map(f32::from)).collect::<Float32Array>()),
        Arc::new(rows().map(|row| row.map(|row| row % 2 == 0)).collect::<BooleanArray>()),
        Arc::new(rows().map(|row| row.map(i32::from)).collect::<Date32Array>()),
        Arc::new(rows().map(|row| row.map(i64::from)).collect::<TimestampNanosecondArray>()),
    ];
    for (array, offset) in arrays.iter().flat_map(|array| (0..=70).map(move |offset| (array, offset))) {
        let sliced = array.slice(offset, 70 - offset);
        assert_eq!(&AnyColumn::from_arrow(&device(), &sliced).unwrap().to_arrow().unwrap(), &sliced);
    }
}

#[test]
fn the_cpu_copies_nothing_and_writes_over_nothing() {
    let array = Float64Array::from(vec![Some(1.0), None, Some(3.0), Some(4.0)]).slice(1, 3);
    let mut x: Column<f64> = AnyColumn::from_arrow(&Device::cpu(), &array).unwrap().typed().unwrap();
    assert_eq!(x.as_raw().values.cast_const(), array.values().as_ptr().cast());
    let sums = stats::sum::apply(&x, &Rolling::rows(2).min_periods(1)).unwrap();
    let out = sums.to_arrow().unwrap();
    assert_eq!(out.as_primitive::<Float64Type>().values().as_ptr().cast(), sums.as_raw().values.cast_const());
    assert_eq!(out.as_primitive(), &Float64Array::from(vec![None, Some(3.0), Some(7.0)]));
    assert!(matches!(stats::sum::call(&sums, &Rolling::rows(1)).run_into(&mut x), Err(Error::BadArgument(_))));
}

#[test]
fn chunks_times_and_text_keys_go_together() {
    let chunks: [ArrayRef; 3] = [vec![1, 2], vec![], vec![4, 8, 16]].map(|rows| Arc::new(Int64Array::from(rows)) as _);
    let x: Column<i64> = AnyColumn::from_arrow_chunks(&device(), &chunks).unwrap().typed().unwrap();
    let times =
        AnyColumn::from_arrow(&device(), &TimestampSecondArray::from(vec![0, 5, 1, 6, 9]).with_timezone("Asia/Tokyo"))
            .unwrap();
    let names = [Some("a"), None, Some("a"), None, Some("a")];
    let keys: [ArrayRef; 2] =
        [Arc::new(StringViewArray::from_iter(names)), Arc::new(DictionaryArray::<Int8Type>::from_iter(names))];
    for keys in [&keys[..1], &keys[1..], &keys] {
        let order = Order::ascending_within(&times, &Groups::from_arrow(&device(), keys).unwrap()).unwrap();
        let sums = stats::sum::apply(&x, &Rolling::time(&order, Duration::from_secs(3))).unwrap();
        assert_eq!(sums.to_values(0).unwrap(), [1, 2, 5, 10, 16]);
    }
    assert!(AnyColumn::from_arrow(&device(), &keys[0]).unwrap_err().to_string().contains("cannot hold Utf8View"));
}

#[rolling_udf]
fn when_highest(price: Window<f64>, time: Window<Timestamp<Seconds>>) -> (Masked<Timestamp<Seconds>>, usize) {
    (time.at(price.argmax().unwrap_or(0)), time.len())
}

#[test]
fn timestamps_keep_their_zone() {
    let tokyo = |ticks: Vec<Option<i64>>| -> ArrayRef {
        Arc::new(TimestampSecondArray::from(ticks).with_timezone("Asia/Tokyo"))
    };
    let array = tokyo(vec![Some(1), Some(2), Some(3), Some(4)]);
    let chunks = [array.slice(0, 1), array.slice(1, 3)];
    let times: Column<Timestamp<Seconds>> = AnyColumn::from_arrow_chunks(&device(), &chunks).unwrap().typed().unwrap();
    assert_eq!(&times.slice(1..).unwrap().to_arrow().unwrap(), &array.slice(1, 3));
    assert_eq!(&stats::lag(&times, 3, None).unwrap().to_arrow().unwrap(), &tokyo(vec![None, None, None, Some(1)]));

    let call = |device: &Device| {
        let window = Rolling::rows(2).groups(&Groups::from_keys(device, [0, 1, 0, 1]).unwrap());
        when_highest::call(&device.upload(&[9.0, 1.0, 2.0, 3.0]).unwrap(), &times.to_device(device).unwrap(), &window)
    };
    let expected = tokyo(vec![None, None, Some(1), Some(4)]);
    let (highest, lengths) = call(&device()).run().unwrap();
    assert_eq!(&highest.to_arrow().unwrap(), &expected);
    assert_eq!(lengths.to_arrow().unwrap().data_type(), &arrow_schema::DataType::UInt64);
    let mut stream = rolling::Stream::new(&device());
    let mut parts = stream.push_grouped(call(&Device::cpu()), |row| row % 2).unwrap();
    parts.extend(stream.finish().unwrap());
    assert_eq!(&parts[0].columns.0.to_arrow().unwrap(), &expected);
}
