use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rolling::Element;
use rolling::internal::rank_by_route;
use rolling::prelude::*;
use rolling::stats::{Ranking, Ties, rank_within};

use crate::device;

fn plain_rank<T: Element>(values: &[Option<T>], keys: &[u8], row: usize, ranking: Ranking) -> Option<f64> {
    let own = values[row]?;
    let mut group = Vec::from_iter((0..keys.len()).filter(|&at| keys[at] == keys[row] && values[at].is_some()));
    group.sort_by(|&a, &b| {
        let (a, b) = if ranking.descending { (b, a) } else { (a, b) };
        values[a].partial_cmp(&values[b]).unwrap()
    });
    if ranking.ties == Ties::Dense {
        group.dedup_by_key(|at| values[*at]);
    }
    let is_tied = |&at: &usize| values[at] == Some(own);
    let (first, last) = (group.iter().position(is_tied)? as f64, group.iter().rposition(is_tied)? as f64);
    let before = match ranking.ties {
        Ties::Average => (first + last) / 2.0,
        Ties::Min | Ties::Dense => first,
        Ties::Max => last,
        Ties::First => group.iter().position(|&at| at == row)? as f64,
    };
    Some((before + 1.0) / if ranking.as_fraction { group.len() as f64 } else { 1.0 })
}

fn check<T: Element>(pool: &[T]) {
    let mut random = SmallRng::seed_from_u64(pool.len() as u64);
    let values = Vec::from_iter((0..300).map(|_| pool.get(random.random_range(0..=pool.len())).copied()));
    let keys = Vec::from_iter((0..300).map(|_| random.random::<u8>().leading_zeros() as u8));
    let (column, groups) = (device().upload(&values).unwrap(), Groups::from_keys(&device(), &keys).unwrap());
    for ties in [Ties::Average, Ties::Min, Ties::Max, Ties::First, Ties::Dense] {
        for (descending, as_fraction) in [(false, false), (false, true), (true, false), (true, true)] {
            let ranking = Ranking { ties, descending, as_fraction };
            for (groups, keys) in [(Some(&groups), &keys[..]), (None, &[0; 300])] {
                let expected = Vec::from_iter((0..300).map(|row| plain_rank(&values, keys, row, ranking)));
                assert_eq!(rank_within(&column, ranking, groups).unwrap().to_vec().unwrap(), expected, "{ranking:?}");
                let as_on_gpu = rank_by_route(&column, ranking, groups, true);
                assert_eq!(as_on_gpu.unwrap().to_vec().unwrap(), expected, "{ranking:?}");
            }
        }
    }
}

#[test]
fn floats_are_ranked_by_every_rule() {
    check(&[f64::NEG_INFINITY, -1.5, -0.0, 0.0, 1e-300, 2.0, 2f64.next_up(), f64::INFINITY]);
    check(&[0.1f32, 0.2, -7.0]);
}

#[test]
fn integers_are_ranked_exactly() {
    check(&[0, 1, u64::MAX - 1, u64::MAX, 1 << 63]);
    check(&[i64::MIN, i64::MAX - 1, i64::MAX, 0]);
    check(&[-128i8, -1, 0, 5, 127, 3]);
    check(&[false, true]);
}

#[test]
fn groups_may_be_longer_than_the_parts_that_cores_and_blocks_take() {
    for size in [1, 1025, 4096, 4097, 20_011] {
        let values = Vec::from_iter((0..5 * size).map(|row| (row * 7 % size) as i64));
        let (column, groups) = (device().upload(&values).unwrap(), Groups::matrix_rows(&device(), [5, size]).unwrap());
        for as_on_gpu in [false, true] {
            let ranks = rank_by_route(&column, Ranking::default(), Some(&groups), as_on_gpu).unwrap();
            assert!(ranks.to_values(0.0).unwrap().into_iter().eq(values.iter().map(|&value| value as f64 + 1.0)));
        }
    }
}

#[test]
fn nan_sorts_last_unless_it_is_null() {
    let x = device().upload(&[f64::NAN, f64::INFINITY, f64::NAN, 1.0]).unwrap();
    for as_on_gpu in [false, true] {
        let ranks = |x: &Column<f64>| rank_by_route(x, Ranking::default(), None, as_on_gpu).unwrap().to_values(0.0);
        assert_eq!(ranks(&x).unwrap(), [3.5, 2.0, 3.5, 1.0]);
        assert_eq!(ranks(&x.nan_as_null().unwrap()).unwrap(), [0.0, 2.0, 0.0, 1.0]);
    }
}
