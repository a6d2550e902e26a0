use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

use rolling::prelude::*;
use rolling::{Error, Result, Stream};

use crate::{alone, median, ramp, total};

/// Even a bitmap of this many rows is large, and a column of them still comes from the allocator.
const ROWS: usize = 250_000;
const LARGE: usize = 30_000;

/// The large allocations that will still succeed.
static ALLOWED: AtomicIsize = AtomicIsize::new(isize::MAX);

struct Limited;

#[global_allocator]
static ALLOCATOR: Limited = Limited;

// SAFETY: every block comes from the system's allocator and goes back to it, and null means that there is no room.
unsafe impl GlobalAlloc for Limited {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() >= LARGE && ALLOWED.fetch_sub(1, Relaxed) <= 0 {
            return std::ptr::null_mut();
        }
        // SAFETY: the layout is not empty, as this trait requires.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the system's allocator made the block, with this layout.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Lets memory run out at each of `work`'s large allocations in turn, and gives its result once there is enough.
#[track_caller]
fn once_there_is_room<T>(mut work: impl FnMut() -> Result<T>) -> T {
    for allowed in 0.. {
        ALLOWED.store(allowed, Relaxed);
        let outcome = work();
        ALLOWED.store(isize::MAX, Relaxed);
        match outcome {
            Err(Error::OutOfMemory { .. }) => {}
            Ok(_) if allowed == 0 => panic!("nothing large was allocated"),
            outcome => return outcome.unwrap(),
        }
    }
    unreachable!()
}

/// Asserts that rows are in the same group when they are a multiple of `period` apart.
fn assert_period(groups: &Groups, period: usize) {
    let totals = total::apply(&ramp(ROWS), &Rolling::rows(2).groups(groups)).unwrap().to_values(0.0).unwrap();
    assert!((period..ROWS).all(|row| totals[row] == (2 * row - period) as f64));
}

#[test]
fn columns_in_and_out() {
    let (_alone, rows) = (alone(), Vec::from_iter((0..ROWS as i32).map(|row| (row % 3 > 0).then_some(row))));
    let column = once_there_is_room(|| Device::cpu().upload(&rows));
    assert_eq!(once_there_is_room(|| column.to_vec()), rows);
    assert_eq!(once_there_is_room(|| column.to_values(-1))[..3], [-1, 1, 2]);
}

#[test]
fn groups_and_orders() {
    let (_alone, cpu) = (alone(), Device::cpu());
    let column = |period: u32| cpu.upload(&Vec::from_iter((0..ROWS as u32).map(|row| row % period))).unwrap();
    let (keys, times) = (column(2), column(u32::MAX));
    let groups = once_there_is_room(|| Groups::from_keys(&cpu, (0..ROWS).map(|row| row % 5000)));
    assert_period(&groups, 5000);
    assert_period(&once_there_is_room(|| Groups::new(&keys)), 2);
    assert_period(&once_there_is_room(|| Groups::by(&[&keys, &keys])), 2);
    once_there_is_room(|| Order::ascending_within(&times, &groups));
}

#[rolling_udf]
fn looked_up(x: Masked<f64>, table: &[f64]) -> f64 {
    table[x.unwrap_or(0.0) as usize]
}

#[test]
fn slices_tiles_and_sorts() {
    let (_alone, x, table) = (alone(), ramp(4000), vec![7.0; ROWS]);
    assert_eq!(once_there_is_room(|| looked_up::apply(&x, &table)).to_values(0.0).unwrap(), [7.0; 4000]);
    // A new thread has no memory for tiles yet.
    let check = || {
        let medians = once_there_is_room(|| median::apply(&x, &Rolling::rows(1001))).to_values(0.0).unwrap();
        assert!((1000..4000).all(|row| medians[row] == (row - 500) as f64));
    };
    std::thread::scope(|scope| scope.spawn(check).join().unwrap());
}

#[test]
fn a_batch_that_is_refused_leaves_the_stream_as_it_was() {
    const BATCH: usize = 6000;
    let (_alone, cpu, x) = (alone(), Device::cpu(), ramp(3 * BATCH));
    for (period, window) in
        [(1, Rolling::rows(5).center()), (3, Rolling::forward(4)), (1, Rolling::forward(BATCH + 9).step(999))]
    {
        let grouped = |rows: usize| {
            window.clone().min_periods(1).groups(&Groups::from_keys(&cpu, (0..rows).map(|row| row % period)).unwrap())
        };
        let (mut stream, mut parts) = (Stream::new(&cpu), Vec::new());
        for first in [0, BATCH, 2 * BATCH] {
            let (batch, window) = (x.slice(first..first + BATCH).unwrap(), grouped(BATCH));
            parts.extend(once_there_is_room(|| stream.push_grouped(total::call(&batch, &window), |row| row % period)));
        }
        parts.extend(stream.finish().unwrap());
        let mut got = Vec::from_iter(
            parts.into_iter().flat_map(|part| part.rows.into_iter().zip(part.columns.to_vec().unwrap())),
        );
        got.sort_by_key(|(row, _)| *row);
        let expected = total::apply(&x, &grouped(3 * BATCH)).unwrap().to_vec().unwrap();
        assert_eq!(Vec::from_iter(got.into_iter().map(|(_, value)| value)), expected, "{window:?}");
    }
}

#[cfg(feature = "arrow")]
#[test]
fn arrow_arrays() {
    use std::sync::Arc;

    use arrow_array::types::Int32Type;
    use arrow_array::{ArrayRef, BooleanArray, DictionaryArray, StringArray};
    use rolling::AnyColumn;

    let (_alone, cpu) = (alone(), Device::cpu());
    let flags: ArrayRef = Arc::new(BooleanArray::from_iter((0..ROWS).map(|row| (row % 5 > 0).then_some(row % 3 == 0))));
    let column = once_there_is_room(|| AnyColumn::from_arrow(&cpu, &flags));
    assert_eq!(&once_there_is_room(|| column.to_arrow()), &flags);
    let chunks = [flags.slice(0, 13), flags.slice(13, ROWS - 13)];
    assert_eq!(&once_there_is_room(|| AnyColumn::from_arrow_chunks(&cpu, &chunks)).to_arrow().unwrap(), &flags);
    let floats = ramp(ROWS).nan_as_null().unwrap();
    assert_eq!(once_there_is_room(|| floats.to_arrow()).null_count(), 0);

    let names = Vec::from_iter((0..ROWS).map(|row| (row % 1500).to_string()));
    let keys: [ArrayRef; 2] = [
        Arc::new(StringArray::from_iter_values(&names)),
        Arc::new(DictionaryArray::<Int32Type>::from_iter(names.iter().map(String::as_str))),
    ];
    for keys in keys.chunks(1) {
        assert_period(&once_there_is_room(|| Groups::from_arrow(&cpu, keys)), 1500);
    }
}
