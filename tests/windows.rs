//! Which rows each window holds, whatever the length, the kind, the groups and the split into batches.

mod support;

use std::time::Duration;

use rand::Rng;
use rolling::prelude::*;
use rolling::{Argument, ElementType, Error, Selection, Strategy, Stream};
use support::model::{Grouping, Kind, Model, Scenario, for_scenarios};
use support::{Value, assert_matches, device, every_way};

fn mix(hash: u64, row: Option<u64>) -> u64 {
    hash.wrapping_mul(31).wrapping_add(row.unwrap_or(7))
}

/// Depends on every row of the window and on their order: once through a loop, and once through a reduction.
#[rolling_udf]
fn fingerprint(w: Window<u64>) -> (u64, Masked<u64>) {
    #[derive(Clone, Copy)]
    struct Polynomial;

    impl Reduction<u64> for Polynomial {
        type State = (u64, u64);
        type Output = u64;

        fn empty(self) -> (u64, u64) {
            (0, 1)
        }

        fn lift(self, value: u64) -> (u64, u64) {
            (value, 31)
        }

        fn null(self) -> Option<(u64, u64)> {
            Some((7, 31))
        }

        fn combine(self, a: (u64, u64), b: (u64, u64)) -> (u64, u64) {
            (a.0.wrapping_mul(b.1).wrapping_add(b.0), a.1.wrapping_mul(b.1))
        }

        fn finish(self, (hash, _): (u64, u64)) -> Masked<u64> {
            hash.into()
        }
    }

    let hash = w.iter().fold(0u64, |hash, row| hash.wrapping_mul(31).wrapping_add(row.unwrap_or(7)));
    (hash ^ w.current().unwrap_or(0) ^ w.count() as u64, w.reduce(Polynomial))
}

/// The loop alone, which has kernels of another shape.
#[rolling_udf]
fn looped(w: Window<u64>) -> u64 {
    w.iter().fold(0u64, |hash, row| hash.wrapping_mul(31).wrapping_add(row.unwrap_or(7)))
}

fn values_of(scenario: Scenario) -> Vec<Option<u64>> {
    support::rows(scenario.seed, scenario.rows, scenario.null_share, |random| random.random())
}

fn check(model: &Model) {
    let values = values_of(model.scenario);
    let expected = model.expect(&values, |window, own| {
        let hash = window.iter().copied().fold(0, mix);
        [hash ^ own.unwrap_or(0) ^ window.iter().flatten().count() as u64, hash]
    });
    let column =
        |index: usize| expected.iter().map(|row| row.map(|row| Value::Integer(row[index].into()))).collect::<Vec<_>>();
    let both = every_way(|device| fingerprint::call(&device.upload(&values).unwrap(), &model.rolling(device)));
    let loops = every_way(|device| looped::call(&device.upload(&values).unwrap(), &model.rolling(device)));
    for (results, expected) in [(both, vec![column(0), column(1)]), (loops, vec![column(1)])] {
        for (route, got) in results {
            assert_matches(
                &got,
                &expected,
                |got, expected| got == expected,
                || format!("{:?} on {route}", model.scenario),
            );
        }
    }
}

#[test]
fn any_window_holds_the_rows_that_the_rules_say() {
    for_scenarios(250, 5000, check);
}

#[test]
fn every_length_around_a_tile_or_a_word() {
    // Tiles hold 384, 640, 896, 1,024 or 1,920 outputs.
    let lengths = (0..70).chain([128, 384, 640, 896, 1024, 1920].into_iter().flat_map(|edge| edge - 2..edge + 3));
    for (rows, (size, null_share)) in
        lengths.flat_map(|rows| [(1, 0.0), (4, 0.2), (15, 0.0), (33, 0.1)].map(|window| (rows, window)))
    {
        let kind = Kind::Rows { size, center: rows % 2 == 1, closed: Closed::Right };
        let scenario = Scenario {
            seed: 1,
            rows,
            kind,
            grouping: Grouping::None,
            descending: false,
            step: 1,
            min_periods: 1,
            null_share,
        };
        check(&Model::new(scenario));
    }
}

#[test]
fn every_small_window_over_a_column_that_fills_a_gpu() {
    for null_share in [0.0, 0.05] {
        let values = support::rows(5, 38_400 + 33, null_share, |random| random.random::<u64>());
        for size in (1..=36).chain([600]) {
            let window = Rolling::rows(size).min_periods(size - size / 4);
            support::assert_same_bits(&format!("{size} rows"), |device| {
                looped::call(&device.upload(&values).unwrap(), &window)
            });
        }
    }
}

#[test]
fn windows_too_long_for_a_tile() {
    let values = support::rows(6, 70_000, 0.01, |random| random.random::<u64>());
    // A burst of 66,000 ties, among ticks that are far apart.
    let times: Vec<i64> = (0..70_000).map(|row: i64| row.min(2000) + (row - 68_000).max(0)).collect();
    let windows: [&dyn Fn(&Device) -> Rolling; 2] = [&|_| Rolling::rows(66_000).min_periods(1).step(499), &|device| {
        Rolling::range_between(&Order::ascending(&device.upload(&times).unwrap()).unwrap(), 5, -1)
    }];
    for window in windows {
        let call = |device: &Device| fingerprint::call(&device.upload(&values).unwrap(), &window(device));
        assert_eq!(call(&device()).explain().unwrap().strategy, Strategy::WholeColumn);
        support::assert_same_bits("long windows", call);
    }
}

#[test]
fn a_slice_of_a_column_may_start_anywhere() {
    let values = support::rows(7, 3000, 0.2, |random| random.random::<u64>());
    for start in 1..10 {
        let window = Rolling::rows(9).min_periods(1);
        let expected = looped::apply(&Device::cpu().upload(&values[start..]).unwrap(), &window).unwrap();
        for (route, got) in
            every_way(|device| looped::call(&device.upload(&values).unwrap().slice(start..).unwrap(), &window))
        {
            assert_eq!(got, [support::values(&expected)], "from row {start} on {route}");
        }
    }
}

#[test]
fn several_windows_in_one_call_give_what_separate_calls_do() {
    let x = device().upload(&support::rows(8, 50_000, 0.1, |random| random.random::<u64>())).unwrap();
    let groups = Groups::from_keys(x.device(), (0..50_000).map(|row| ["a", "b", "c"][row % 3])).unwrap();
    let mut windows: Vec<_> = (1..20).map(|size| Rolling::rows(size * size).min_periods(1)).collect();
    windows.extend([
        Rolling::rows(5).groups(&groups),
        Rolling::rows(8).center().groups(&groups),
        Rolling::forward(4).step(3),
    ]);
    let together = looped::call(&x, &windows[0]).run_also_over(&windows[1..]).unwrap();
    assert_eq!(together.len(), windows.len());
    for (got, window) in together.iter().zip(&windows) {
        assert_eq!(got.to_vec().unwrap(), looped::apply(&x, window).unwrap().to_vec().unwrap(), "{window:?}");
    }
}

#[test]
fn any_split_into_batches_gives_the_whole_columns_result() {
    for_scenarios(120, 1500, |model| {
        let (scenario, values) = (model.scenario, values_of(model.scenario));
        let (mut random, mut stream, mut parts) = (support::random(scenario.seed), Stream::new(&device()), Vec::new());
        let mut first = 0;
        while first < scenario.rows {
            let batch = first..scenario.rows.min(first + [0, 1, 5, 90, 700][random.random_range(0..5)]);
            let call = looped::call(
                &Device::cpu().upload(&values[batch.clone()]).unwrap(),
                &model.rolling_over(&Device::cpu(), batch.clone()),
            );
            match stream.push_grouped(call, |row| model.labels[first + row]) {
                Err(Error::BadWindow(_)) if matches!(scenario.kind, Kind::Custom { .. }) => return,
                pushed => parts.extend(pushed.unwrap()),
            }
            first = batch.end;
        }
        parts.extend(stream.finish().unwrap());
        assert!(parts.iter().all(|part| part.rows.is_sorted()));
        let mut got: Vec<_> =
            parts.into_iter().flat_map(|part| part.rows.into_iter().zip(part.columns.to_vec().unwrap())).collect();
        got.sort_unstable();
        let expected = model.expect(&values, |window, _| window.iter().copied().fold(0, mix));
        assert_eq!(got, Vec::from_iter((0..).step_by(scenario.step).zip(expected)));
    });
}

#[test]
fn a_dormant_group_blocks_nothing() {
    let (cpu, mut stream) = (Device::cpu(), Stream::new(&Device::cpu()));
    let mut push = |tickers: &[&'static str]| {
        let window = Rolling::forward(2).min_periods(1).groups(&Groups::from_keys(&cpu, tickers).unwrap());
        let parts = stream
            .push_grouped(looped::call(&cpu.upload(&vec![1; tickers.len()]).unwrap(), &window), |row| tickers[row]);
        parts.unwrap().into_iter().flat_map(|part| part.rows).collect::<Vec<_>>()
    };
    assert_eq!((push(&["dormant", "busy", "busy"]), push(&["busy", "busy"])), (vec![1], vec![2, 3]));
    assert_eq!(stream.finish().unwrap()[0].rows, [0, 4]);
}

#[test]
fn a_refused_batch_leaves_the_stream_as_it_was() {
    let (cpu, mut stream) = (Device::cpu(), Stream::new(&Device::cpu()));
    let mut push = |times: &[i64], span: i64| {
        let window = Rolling::time(&Order::ascending(&cpu.upload(times).unwrap()).unwrap(), span);
        stream
            .push(looped::call(&cpu.upload(&vec![1; times.len()]).unwrap(), &window))
            .map(|parts| parts[0].columns.to_vec().unwrap())
    };
    push(&[10, 20], 15).unwrap();
    assert!(matches!(push(&[19], 15), Err(Error::UnsortedKey { row: 2, .. })));
    assert!(matches!(push(&[30], 16), Err(Error::BadArgument(_))));
    assert_eq!(push(&[30], 15).unwrap(), [Some(32)]);
}

#[rolling_udf]
fn size(w: Window<u64>) -> usize {
    w.len()
}

#[track_caller]
fn assert_sizes<K: rolling::Row>(keys: &[K], window: impl Fn(&Order) -> Rolling, expected: &[usize]) {
    let order = Order::ascending(&device().upload(keys).unwrap()).unwrap();
    let sizes = size::apply(&device().upload(&vec![0; keys.len()]).unwrap(), &window(&order).min_periods(0)).unwrap();
    assert_eq!(sizes.to_values(usize::MAX).unwrap(), expected);
}

#[test]
fn spans_are_exact_in_any_unit_and_at_the_ends_of_any_type() {
    let seconds = [0, 1, 2, 4].map(Timestamp::<Seconds>::new);
    assert_sizes(&seconds, |order| Rolling::time(order, Duration::from_millis(1500)), &[1, 2, 2, 1]);
    assert_sizes(&seconds, |order| Rolling::time(order, Duration::from_secs(3)).center(), &[2, 3, 2, 1]);
    assert_sizes(&seconds, |order| Rolling::time(order, Duration::ZERO), &[0, 0, 0, 0]);
    assert_sizes(
        &seconds,
        |order| Rolling::range_between(order, Duration::MAX, -Offset::from(Duration::from_millis(1))),
        &[0, 1, 2, 3],
    );
    assert_sizes(
        &[0, 1, 7, 8].map(Date::new),
        |order| Rolling::time(order, Duration::from_secs(7 * 86_400)),
        &[1, 2, 2, 2],
    );
    assert_sizes(
        &[0, 999, 1000].map(Timestamp::<Microseconds>::new),
        |order| Rolling::time(order, Duration::from_millis(1)),
        &[1, 2, 2],
    );
    assert_sizes(&[i64::MIN, -1, i64::MAX], |order| Rolling::range_between(order, i64::MAX, i64::MAX), &[2, 2, 1]);
    assert_sizes(&[0, 1 << 63, u64::MAX], |order| Rolling::range_between(order, u64::MAX - 1, 0), &[1, 2, 2]);
    assert_sizes(
        &[f64::NEG_INFINITY, -0.0, 0.0, 0.25, 0.75],
        |order| Rolling::range_between(order, 0.25, 0.0),
        &[1, 2, 2, 3, 1],
    );
    assert_sizes(
        &[1.5f32, 2.0, f32::INFINITY],
        |order| Rolling::range_between(order, Offset::UNBOUNDED, 0.5),
        &[2, 2, 3],
    );
    assert_sizes(&[1u8, 2, 3], |_| Rolling::rows_between(-1, -1), &[0, 0, 0]);
    assert_sizes(&[1u8, 2, 3], |_| Rolling::rows(usize::MAX).center(), &[3, 3, 3]);
}

#[test]
fn groups_may_have_several_keys_of_any_kind() {
    let device = device();
    let (a, b) = (
        device.upload(&[Some(1u8), None, Some(1), None, Some(1)]).unwrap(),
        device.upload(&[true, true, false, true, true]).unwrap(),
    );
    let text = [(Some("x"), 1), (None, 1), (Some("x"), 2), (None, 1), (Some("x"), 1)];
    for groups in [Groups::by(&[&a, &b]), Groups::from_keys(&device, text)] {
        let sizes =
            size::apply(&device.upload(&[0; 5]).unwrap(), &Rolling::expanding().groups(&groups.unwrap())).unwrap();
        assert_eq!(sizes.to_values(0).unwrap(), [1, 1, 1, 2, 2]);
    }
}

#[test]
fn bad_windows_name_their_cause_and_their_first_bad_row() {
    let device = device();
    let (x, keys) = (device.upload(&[0u64; 5]).unwrap(), device.upload(&[1, 5, 2, 4, 0]).unwrap());
    let groups = Groups::new(&device.upload(&[9, 8, 9, 8, 9]).unwrap()).unwrap();
    let error = |window: Rolling| size::apply(&x, &window).unwrap_err();
    let custom = |starts: &[Option<i64>], ends: &[u8]| {
        Rolling::custom(&device.upload(starts).unwrap(), &device.upload(ends).unwrap())
    };
    let sorted = Order::ascending(&device.upload(&[1, 2, 3, 4, 5]).unwrap()).unwrap();

    assert!(matches!(Order::ascending(&keys), Err(Error::UnsortedKey { row: 2, descending: false })));
    assert!(matches!(Order::descending(&keys), Err(Error::UnsortedKey { row: 1, descending: true })));
    assert!(matches!(Order::ascending_within(&keys, &groups), Err(Error::UnsortedKey { row: 3, .. })));
    assert!(matches!(
        Order::ascending(&device.upload(&[Some(1), None, Some(0)]).unwrap()),
        Err(Error::MissingKey { row: 1 })
    ));
    assert!(matches!(
        Order::ascending(&device.upload(&[1.0, 2.0, f64::NAN]).unwrap()),
        Err(Error::MissingKey { row: 2 })
    ));
    assert!(matches!(Groups::new(&device.upload(&[1.0]).unwrap()), Err(Error::WrongType { .. })));
    assert!(matches!(error(custom(&[Some(0); 5], &[1, 5, 6, 9, 0])), Error::BadBounds { row: 2 }));
    assert!(matches!(
        error(custom(&[Some(0), Some(2), Some(-1), None, Some(0)], &[1; 5])),
        Error::BadBounds { row: 1 }
    ));
    assert!(matches!(error(custom(&[Some(0); 5], &[3, 2, 3, 3, 4]).groups(&groups)), Error::BadBounds { row: 3 }));
    assert!(matches!(error(custom(&[Some(0); 4], &[0; 4])), Error::UnequalLengths { expected: 5, found: 4, .. }));
    assert!(matches!(
        error(Rolling::rows(2).groups(&Groups::from_keys(&device, 0..6).unwrap())),
        Error::UnequalLengths { .. }
    ));
    assert!(matches!(error(Rolling::rows(3).min_periods(4)), Error::MinPeriods { min_periods: 4, size: 3 }));
    assert!(matches!(error(Rolling::rows(3).step(0)), Error::ZeroStep));
    for (window, cause) in [
        (Rolling::expanding().center(), "`center`"),
        (Rolling::time(&sorted, Duration::from_secs(1)), "no unit of time"),
        (Rolling::time(&sorted, -1), "negative"),
        (Rolling::range_between(&sorted, f64::NAN, 0), "NaN"),
        (Rolling::rows_between(0.5, 0), "integers"),
    ] {
        assert!(matches!(error(window), Error::BadWindow(message) if message.contains(cause)), "{cause}");
    }
}

#[test]
fn selected_rows_give_what_they_give_in_the_whole_column() {
    for_scenarios(150, 4000, |model| {
        let step = model.scenario.step;
        let model = Model::new(Scenario { step: 1, ..model.scenario });
        let (scenario, values) = (model.scenario, values_of(model.scenario));
        let mut random = support::random(scenario.seed);
        let start = random.random_range(0..=scenario.rows / 2);
        let rows = start..random.random_range(start..=scenario.rows);
        let listed = Vec::from_iter(rows.clone().rev().filter(|_| random.random_bool(0.5)));
        let hashes = model.expect(&values, |window, _| Value::Integer(window.iter().copied().fold(0, mix).into()));

        let check = |is_listed: bool, wanted: &[usize]| {
            let selection =
                || if is_listed { Selection::Listed(wanted) } else { Selection::Range { rows: rows.clone(), step } };
            let expected = Vec::from_iter(wanted.iter().map(|&row| hashes[row]));
            let (x, window) =
                (|device: &Device| device.upload(&values).unwrap(), |device: &Device| model.rolling(device));
            let both = every_way(|device| fingerprint::call(&x(device), &window(device)).only(selection()).unwrap());
            let loops = every_way(|device| looped::call(&x(device), &window(device)).only(selection()).unwrap());
            for (route, got) in both.into_iter().chain(loops) {
                assert!(got.last() == Some(&expected), "{rows:?} by {step} of {scenario:?} on {route}");
            }
        };
        check(false, &Vec::from_iter(rows.clone().step_by(step)));
        if !matches!(scenario.grouping, Grouping::Interleaved { .. }) {
            check(true, &listed);
        }
    });
}

/// It never returns from a window that was cut short: one of fewer than `size` rows, unless its own row is a 0. A
/// panic would not show, since it could be caught and ignored.
#[rolling_udf]
fn whole_only(w: Window<u64>, size: usize) -> u64 {
    while w.len() < size && w.current().unwrap_or(0) != 0 {
        core::hint::black_box(());
    }
    w.valid().sum()
}

#[test]
fn a_range_runs_in_tiles_and_no_other_row_is_called() {
    let call = |device: &Device, step| {
        let call =
            whole_only::call(&device.upload(&[1; 5001]).unwrap(), 41, &Rolling::rows(41).center().min_periods(1));
        call.only(Selection::Range { rows: 20..4981, step }).unwrap()
    };
    for step in [1, 3] {
        assert_eq!(call(&device(), step).explain().unwrap().strategy, Strategy::Tiles);
        for (route, got) in every_way(|device| call(device, step)) {
            assert!(got[0] == vec![Some(Value::Integer(41)); 4961usize.div_ceil(step)], "{route}");
        }
    }
}

#[test]
fn a_stream_never_calls_the_function_for_a_row_that_it_only_carries() {
    const ROWS: usize = 900;
    for (period, step) in [(1, 1), (1, 4), (3, 1), (3, 2)] {
        // Only the first and last rows of each group rightly have short windows.
        let values = Vec::from_iter((0..ROWS).map(|row| u64::from((2 * period..ROWS - 2 * period).contains(&row))));
        let call = |values: &[u64]| {
            let groups = Groups::from_keys(&Device::cpu(), (0..values.len()).map(|row| row % period)).unwrap();
            let window = Rolling::rows(5).center().min_periods(1).groups(&groups).step(step);
            whole_only::call(&Device::cpu().upload(values).unwrap(), 5, &window)
        };
        let (mut stream, mut parts) = (Stream::new(&device()), Vec::new());
        for batch in values.chunks(150) {
            parts.extend(stream.push_grouped(call(batch), |row| row % period).unwrap());
        }
        parts.extend(stream.finish().unwrap());
        let got = Vec::from_iter(parts.iter().flat_map(|part| part.columns.to_vec().unwrap()));
        assert_eq!(got, call(&values).run().unwrap().to_vec().unwrap());
    }
}

#[rolling_udf]
fn touchy(w: Window<u64>) -> u64 {
    1 / w.current().unwrap_or(1)
}

#[test]
fn a_panic_names_the_lowest_row_of_the_input() {
    let (mut values, window) = (vec![1; 3000], Rolling::rows(2).min_periods(1));
    (values[301], values[700]) = (0, 0);
    let selections = [
        (700, Selection::Range { rows: 100..900, step: 2 }),
        (301, Selection::Listed(&[5, 301, 700])),
        (700, Selection::Listed(&[5, 700, 301])),
    ];
    for (row, selection) in selections {
        support::assert_panics_at(row, &format!("{selection:?}"), |device| {
            touchy::call(&device.upload(&values).unwrap(), &window).only(selection.clone()).unwrap()
        });
    }

    // The even rows' group comes first, and fails later.
    let grouped = |device: &Device| {
        let groups = Groups::from_keys(device, (0..3000).map(|row| row % 2)).unwrap();
        touchy::call(&device.upload(&values).unwrap(), &window.clone().groups(&groups))
    };
    support::assert_panics_at(301, "interleaved groups", grouped);
    let mut stream = Stream::new(&device());
    let pushed = stream.push_grouped(grouped(&Device::cpu()), |row| row % 2).and_then(|_| stream.finish());
    assert!(matches!(pushed, Err(Error::Panic { row: 301, .. })));
}

#[test]
fn a_pieces_overlap_is_the_rows_that_its_neighbours_windows_reach() {
    let ends = |window: Rolling, rows| window.overlap(rows).map(|overlap| (overlap.head, overlap.tail));
    assert_eq!(ends(Rolling::rows(3), 10).unwrap(), (0..1, 7..10));
    assert_eq!(ends(Rolling::rows(5).center(), 10).unwrap(), (0..3, 7..10));
    assert_eq!(ends(Rolling::forward(4), 10).unwrap(), (0..4, 9..10));
    assert_eq!(ends(Rolling::expanding(), 10).unwrap(), (0..1, 0..10));
    assert_eq!(ends(Rolling::rows(30).center(), 10).unwrap(), (0..10, 0..10));
    assert_eq!(ends(Rolling::rows(3), 0).unwrap(), (0..0, 0..0));

    let keys = device().upload(&[0, 1, 5, 20, 27, 28, 30]).unwrap();
    let by_time = Rolling::time(&Order::ascending(&keys).unwrap(), 10);
    assert_eq!(ends(by_time.clone(), 7).unwrap(), (0..1, 4..7));
    assert_eq!(ends(by_time.clone().center(), 7).unwrap(), (0..3, 4..7));
    assert!(matches!(ends(by_time, 8), Err(Error::UnequalLengths { .. })));
    assert!(matches!(ends(Rolling::custom(&keys, &keys), 7), Err(Error::BadWindow(_))));
    assert!(matches!(ends(Rolling::rows(3).groups(&Groups::new(&keys).unwrap()), 7), Err(Error::BadWindow(_))));
}

#[test]
fn a_program_refuses_what_does_not_suit_it() {
    let (program, window) = (whole_only::programs()[0], Rolling::rows(1));
    let x = Device::cpu().upload(&[1u64, 2, 3]).unwrap();
    let (column, size) = (Argument::column(&x), Argument::scalar(1usize));
    let call = program.call(vec![column.clone(), size.clone()], Some(&window)).unwrap();
    let listed = || call.clone().only(Selection::Listed(&[2, 0])).unwrap();
    assert_eq!(listed().run().unwrap()[0].typed::<u64>().unwrap().to_values(0).unwrap(), [3, 1]);

    let selected_batch = whole_only::call(&x, 1, &window).only(Selection::Listed(&[0])).unwrap();
    for refused in [
        program.call(vec![column.clone(), size.clone()], None).map(drop),
        program.call(vec![column.clone()], Some(&window)).map(drop),
        program.call(vec![size, column.clone()], Some(&window)).map(drop),
        program.call(vec![column, Argument::scalar(1u8)], Some(&window)).map(drop),
        call.clone().only(Selection::Listed(&[3])).map(drop),
        call.clone().only(Selection::Range { rows: 1..4, step: 1 }).map(drop),
        listed().run_also_over(&[window.clone().step(2)]).map(drop),
        Stream::new(&device()).push(selected_batch).map(drop),
    ] {
        assert!(matches!(refused, Err(Error::BadArgument(_))), "{refused:?}");
    }
}

#[test]
fn an_argument_takes_only_bytes_that_are_values() {
    assert!(Argument::scalar_from_bytes(ElementType::Bool, &[1]).is_ok());
    assert!(Argument::slice_from_bytes(ElementType::U16, &[1, 2, 3, 4]).is_ok());
    for refused in [
        Argument::scalar_from_bytes(ElementType::Bool, &[2]),
        Argument::scalar_from_bytes(ElementType::U8, &[1, 1]),
        Argument::slice_from_bytes(ElementType::Bool, &[0, 1, 2]),
        Argument::slice_from_bytes(ElementType::U16, &[1, 2, 3]),
    ] {
        assert!(matches!(refused, Err(Error::BadArgument(_))));
    }
}
