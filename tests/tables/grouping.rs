use std::collections::HashMap;
use std::hash::Hash;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rolling::prelude::*;
use rolling::{Element, Error, Selection, stats};

use crate::device;

/// For each row, the one before it that has its key.
fn predecessors<K: Hash + Eq>(keys: impl IntoIterator<Item = K>) -> Vec<Option<i64>> {
    let mut latest = HashMap::new();
    keys.into_iter().zip(0..).map(|(key, row)| latest.insert(key, row)).collect()
}

fn numbers(rows: usize) -> Column<i64> {
    device().upload(&Vec::from_iter(0..rows as i64)).unwrap()
}

/// Lagging the rows' numbers shows each group's members and their order.
#[track_caller]
fn assert_groups<K: Hash + Eq>(groups: &Groups, keys: impl IntoIterator<Item = K>) {
    let expected = predecessors(keys);
    assert!(stats::lag(&numbers(expected.len()), 1, Some(groups)).unwrap().to_vec().unwrap() == expected);
}

fn check_type<T: Element + Hash + Eq>(seed: u64, key: impl Fn(u64) -> T) {
    let mut random = SmallRng::seed_from_u64(seed);
    for (rows, distinct) in [(0, 1), (1, 1), (2, 2), (63, 5), (64, 64), (513, 3), (5000, 300), (5000, 5000)] {
        for bits in [3, 13, 25, 50, 64] {
            let mut pool = Vec::from_iter((0..distinct).map(|_| Some(key(random.random::<u64>() >> (64 - bits)))));
            if random.random() {
                pool.extend([None, Some(key(0)), Some(key(u64::MAX)), Some(key(1 << 63)), Some(key(u64::MAX >> 1))]);
            }
            let keys = Vec::from_iter((0..rows).map(|_| pool[random.random_range(0..pool.len())]));
            assert_groups(&Groups::new(&device().upload(&keys).unwrap()).unwrap(), keys);
        }
    }
}

#[test]
fn keys_of_any_type_and_spread_are_grouped() {
    check_type(1, |bits| bits as i64);
    check_type(2, |bits| bits);
    check_type(3, |bits| bits as i32);
    check_type(4, |bits| bits as i8);
    check_type(5, |bits| bits as u16);
    check_type(6, |bits| bits % 2 == 0);
    check_type(7, |bits| i128::from(bits) << 60);
}

#[test]
fn a_long_column_is_sorted_by_many_strands() {
    let mut random = SmallRng::seed_from_u64(8);
    let keys = Vec::from_iter((0..700_001).map(|_| random.random_range(-9000..9000)));
    assert_groups(&Groups::new(&device().upload::<i32>(&keys).unwrap()).unwrap(), keys);
}

#[test]
fn several_columns_may_have_more_bits_than_an_item() {
    let mut random = SmallRng::seed_from_u64(9);
    for count in 2..7 {
        let key = |random: &mut SmallRng| [None, Some(-5), Some(1 << 22)][random.random_range(0..3)];
        let rows = Vec::from_iter((0..3000).map(|_| Vec::from_iter((0..count).map(|_| key(&mut random)))));
        let column = |index: usize| device().upload::<Option<i64>>(&Vec::from_iter(rows.iter().map(|row| row[index])));
        let columns = Vec::from_iter((0..count).map(|index| column(index).unwrap()));
        assert_groups(&Groups::by(&Vec::from_iter(columns.iter().map(|column| &**column))).unwrap(), rows);
    }
}

#[test]
fn groups_that_are_together_in_any_order_are_not_moved() {
    let (outer, inner) = ([7, 7, 7, 2, 2, 9, 9, 9], [1, 1, 0, 0, 0, 5, 1, 1]);
    let columns = [outer, inner].map(|keys| device().upload(&keys).unwrap());
    let groups = Groups::by(&[&columns[0], &columns[1]]).unwrap();
    assert_groups(&groups, outer.into_iter().zip(inner));
    let call = stats::count::call(&columns[0], &Rolling::all().groups(&groups)).only(Selection::Listed(&[7, 2]));
    assert_eq!(call.unwrap().run().unwrap().to_values(0).unwrap(), [2, 1]);
}

#[test]
fn rows_can_be_arranged_once_for_many_calls() {
    let keys = Vec::from_iter((0..1000).map(|row| row * row % 7));
    let groups = Groups::from_keys(&device(), &keys).unwrap();
    let arranged = numbers(1000).to_group_order(&groups).unwrap();
    let lagged = stats::lag(&arranged, 1, Some(&groups.arranged())).unwrap();
    assert_eq!(lagged.to_row_order(&groups).unwrap().to_vec().unwrap(), predecessors(keys));
    assert!(matches!(numbers(999).to_group_order(&groups), Err(Error::UnequalLengths { found: 1000, .. })));
}

#[test]
fn a_matrix_has_groups_along_both_axes() {
    for shape @ [lines, width] in [[0, 3], [3, 0], [1, 1], [1, 70], [70, 1], [64, 2], [17, 33], [131, 259]] {
        let rows = 0..lines * width;
        assert_groups(&Groups::matrix_rows(&device(), shape).unwrap(), rows.clone().map(|row| row / width));
        assert_groups(&Groups::matrix_columns(&device(), shape).unwrap(), rows.map(|row| row % width));
    }
    assert!(matches!(Groups::matrix_rows(&device(), [usize::MAX, 2]), Err(Error::TooLarge { .. })));
}

#[test]
fn a_matrix_of_any_type_is_transposed_with_its_nulls() {
    fn check<T: Element>(value: impl Fn(usize) -> T) {
        let (lines, width) = (37, 21);
        let rows = Vec::from_iter((0..lines * width + 3).map(|row| (row % 5 > 0).then(|| value(row))));
        let column = device().upload(&rows).unwrap().slice(3..).unwrap();
        let turned = column.to_group_order(&Groups::matrix_columns(&device(), [lines, width]).unwrap()).unwrap();
        let expected = (0..lines * width).map(|place| rows[3 + place % lines * width + place / lines]);
        assert_eq!(turned.to_vec().unwrap(), Vec::from_iter(expected));
    }
    check(|row| row as u8);
    check(|row| row as i16);
    check(|row| row as f32);
    check(|row| row as i128);
}

#[test]
fn a_matrix_takes_steps_and_keys_and_names_its_bad_rows() {
    let (groups, x) = (Groups::matrix_columns(&device(), [4, 3]).unwrap(), numbers(12));
    let sums = |window: Rolling| stats::sum::apply(&x, &window)?.to_values(-1);
    assert_eq!(sums(Rolling::rows(2).groups(&groups).step(5)).unwrap(), [-1, 7, 17]);
    let order = Order::ascending_within(&x, &groups).unwrap();
    assert_eq!(sums(Rolling::time(&order, 4)).unwrap()[..6], [0, 1, 2, 3, 5, 7]);
    assert!(matches!(Order::descending_within(&x, &groups), Err(Error::UnsortedKey { row: 3, .. })));

    let large = device().upload(&[0, 0, i64::MAX, i64::MAX, 0, 1, 1, 0, 0, 0, 0, 0]).unwrap();
    let overflow = stats::sum::apply(&large, &Rolling::rows(2).groups(&groups));
    assert!(matches!(overflow, Err(Error::Panic { row: 5, .. })), "{overflow:?}");
}
