//! `Scratch`'s own sorts and selections, against the slice's.

use rand::Rng;
use rolling::prelude::*;

use crate::support::random;

#[test]
fn every_length_sorts_and_selects_as_a_slice_does() {
    let mut random = random(1);
    for (len, kinds) in (0..=300).flat_map(|len| [(len, 1), (len, 3), (len, 1000)]) {
        let values: Scratch<u32, 300> = (0..len).map(|_| random.random_range(0..kinds)).collect();
        let (mut sorted, mut expected) = (values, values.to_vec());
        sorted.sort_unstable_by_key(|&value| !value);
        expected.sort_by_key(|&value| !value);
        assert_eq!(*sorted, expected);
        for index in (0..len).step_by(1 + len / 8) {
            let mut parted = values;
            let (before, &mut nth, after) = parted.select_nth_unstable(index);
            assert_eq!((before.len(), nth), (index, expected[len - 1 - index]));
            assert!(before.iter().all(|&value| value <= nth) && after.iter().all(|&value| value >= nth));
            parted.sort_unstable();
            assert!(parted.iter().rev().eq(&expected));
        }
    }
}
