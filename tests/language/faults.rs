//! Panics.

use rolling::prelude::*;
use rolling::{Error, Location};

use crate::support::{assert_panics_at, device, faster_routes};

#[rolling_udf]
fn fragile(w: Window<i32>, mode: u8) -> i32 {
    let mut total = 0;
    for x in w.valid() {
        total += 1000 / x; // division
        assert!(x != -1, "found {x}"); // assertion
    }
    match mode {
        1 => w.at(w.len()).unwrap_or(0),          // index
        2 => (w.first() * i32::MAX).unwrap_or(0), // overflow
        3 => w.valid().collect::<Scratch<i32, 2>>()[0],
        _ => total,
    }
}

/// Asserts that `location` is in this file, on the line that ends with this comment.
#[track_caller]
fn assert_at(location: &Location, comment: &str, text: &str) {
    let line = include_str!("faults.rs").lines().nth(location.line as usize - 1).unwrap();
    assert!(location.file.ends_with("faults.rs") && line.ends_with(&format!("// {comment}")), "{location} is `{line}`");
    assert!(line[location.column as usize - 1..].starts_with(text), "{location} is `{line}`");
}

fn panic_of(values: &[i32], mode: u8, window: &Rolling) -> (usize, Location, Option<String>) {
    match fragile::apply(&device().upload(values).unwrap(), mode, window) {
        Err(Error::Panic { function: "fragile", row, location, message }) => (row, location, message),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_panic_gives_the_lowest_row_and_its_place_and_the_device_lives_on() {
    let mut values = vec![2; 100_000];
    (values[70_001], values[70_003], values[90_000]) = (-1, 0, 0);
    let (row, location, _) = panic_of(&values, 0, &Rolling::rows(30));
    assert_eq!(row, 70_001);
    assert_at(&location, "assertion", "assert!");

    let (row, location, _) = panic_of(&values[70_002..], 0, &Rolling::rows(5).step(3));
    assert_eq!(row, 19_998);
    assert_at(&location, "division", "1000 / x");
    assert_at(&panic_of(&[2], 1, &Rolling::rows(1)).1, "index", "at(");
    assert!(panic_of(&[2, 2, 2], 3, &Rolling::rows(3)).2.unwrap().contains("`Scratch`"));
    assert_eq!(
        fragile::apply(&device().upload(&[2, 4]).unwrap(), 0, &Rolling::rows(2)).unwrap().to_vec().unwrap(),
        [None, Some(750)]
    );
}

#[test]
fn every_route_finds_the_first_panic_under_every_strategy() {
    // Odd, so that the simulator gives its threads several crews.
    const ROWS: usize = 9_001;
    let windows: [fn(&Device) -> Rolling; 4] = [
        |_| Rolling::rows(30).min_periods(1),
        |_| Rolling::rows(30).min_periods(1).step(20),
        |device| Rolling::time(&Order::ascending(&device.upload(&Vec::from_iter(0..ROWS)).unwrap()).unwrap(), 30),
        |device| {
            Rolling::rows(9).min_periods(1).groups(&Groups::from_keys(device, (0..ROWS).map(|row| row % 3)).unwrap())
        },
    ];
    for (index, window) in windows.into_iter().enumerate() {
        for first in [0, 140, 5_120, 9_000] {
            let value = |row: usize| (row % 7 != 1).then_some(i32::from(row != first && row != first + 703));
            let values = Vec::from_iter((0..ROWS).map(value));
            let call = |device: &Device| fragile::call(&device.upload(&values).unwrap(), 0, &window(device));
            assert_panics_at(first, &format!("window {index}"), call);
        }
    }
}

#[test]
fn every_route_gives_the_librarys_own_message() {
    let call = |device: &Device| fragile::call(&device.upload(&[2; 5]).unwrap(), 3, &Rolling::rows(3));
    for (route, call) in faster_routes(&call) {
        let error = call.run().unwrap_err().to_string();
        assert!(error.contains("at row 2") && error.contains("`Scratch`"), "{route}: {error}");
    }
}

#[test]
fn overflow_follows_the_builds_setting() {
    let on_host = std::panic::catch_unwind(|| fragile(Window::from(&[3]), 2));
    match (on_host, fragile::apply(&device().upload(&[3]).unwrap(), 2, &Rolling::rows(1))) {
        (Ok(wrapped), Ok(column)) => assert_eq!(column.to_values(0).unwrap(), [wrapped]),
        (Err(_), Err(Error::Panic { location, .. })) => assert_at(&location, "overflow", "(w.first()"),
        (_, on_device) => panic!("only one side overflowed; the device gave {on_device:?}"),
    }
}

#[test]
fn the_lowest_row_is_counted_in_the_inputs_order() {
    let groups = Groups::from_keys(&device(), "ababab".chars()).unwrap();
    assert_eq!(panic_of(&[2, 2, 2, 0, 0, 2], 0, &Rolling::rows(1).groups(&groups)).0, 3);
}

#[test]
fn a_row_that_min_periods_excludes_is_not_called() {
    let rows: Vec<_> = (0..50_000).map(|row| [Some(0), None, Some(5), Some(5), None][row % 5]).collect();
    let got = fragile::apply(&device().upload(&rows).unwrap(), 0, &Rolling::rows(2)).unwrap().to_vec().unwrap();
    assert_eq!(got, Vec::from_iter((0..50_000).map(|row| (row % 5 == 3).then_some(400))));
}

#[test]
fn an_enqueued_calls_error_cannot_be_missed() {
    let (device, window) = (device(), Rolling::rows(1));
    let (good, bad) = (device.upload(&[2]).unwrap(), device.upload(&[2, 0]).unwrap());
    let [first, second, dropped] = [&good, &bad, &bad].map(|x| fragile::call(x, 0, &window).enqueue().unwrap());
    assert!(matches!(second.wait(), Err(Error::Panic { row: 1, .. })));
    assert_eq!(first.wait().unwrap().to_vec().unwrap(), [Some(500)]);
    drop(dropped);
    assert!(matches!(device.synchronize(), Err(Error::Panic { row: 1, .. })));
    device.synchronize().unwrap();
}

#[test]
fn a_stream_gives_what_came_before_a_panic_and_then_its_row() {
    let (mut stream, window, mut rows) = (rolling::Stream::new(&device()), Rolling::rows(1), 0);
    let failure = [[2, 2], [2, 0], [2, 2], [2, 2], [2, 2], [2, 2]].iter().find_map(|batch| {
        let pushed = stream.push(fragile::call(&Device::cpu().upload(batch).unwrap(), 0, &window));
        pushed.map(|parts| rows += parts.iter().map(|part| part.rows.len()).sum::<usize>()).err()
    });
    assert!(matches!((rows, &failure), (2, Some(Error::Panic { row: 3, .. }))), "{rows} rows, then {failure:?}");
}
