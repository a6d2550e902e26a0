//! Sorts and selections for a small `Scratch`, in place of the slice's own. Those are recursive, so a GPU must first
//! set aside a large stack for every thread, which takes milliseconds. These also take the same steps whatever the
//! values, which keeps a warp's threads together. Both devices use them, so that ties end in the same order.

use core::cmp::Ordering;

use super::Scratch;

/// In a larger buffer, the slice's own methods make so many fewer comparisons that they are faster.
const MAX_CAPACITY: usize = 1024;

/// A selection sorts what is left once that has so few values, or after this many partitions.
const MAX_SORTED: usize = 16;
const MAX_PARTITIONS: usize = 16;

type Parts<'a, T> = (&'a mut [T], &'a mut T, &'a mut [T]);

impl<T: Copy, const N: usize> Scratch<T, N> {
    /// As [`slice::sort_unstable`].
    #[inline(always)]
    pub fn sort_unstable(&mut self)
    where
        T: Ord,
    {
        self.sort_unstable_by(T::cmp);
    }

    /// As [`slice::sort_unstable_by_key`].
    #[inline(always)]
    pub fn sort_unstable_by_key<K: Ord, F: FnMut(&T) -> K>(&mut self, mut key: F) {
        self.sort_unstable_by(|a, b| key(a).cmp(&key(b)));
    }

    /// As [`slice::sort_unstable_by`].
    #[inline(always)]
    pub fn sort_unstable_by<F: FnMut(&T, &T) -> Ordering>(&mut self, compare: F) {
        if const { N <= MAX_CAPACITY } { sort(self, compare) } else { <[T]>::sort_unstable_by(self, compare) }
    }

    /// As [`slice::select_nth_unstable`].
    #[inline(always)]
    #[track_caller]
    pub fn select_nth_unstable(&mut self, index: usize) -> Parts<'_, T>
    where
        T: Ord,
    {
        self.select_nth_unstable_by(index, T::cmp)
    }

    /// As [`slice::select_nth_unstable_by_key`].
    #[inline(always)]
    #[track_caller]
    pub fn select_nth_unstable_by_key<K: Ord, F: FnMut(&T) -> K>(&mut self, index: usize, mut key: F) -> Parts<'_, T> {
        self.select_nth_unstable_by(index, |a, b| key(a).cmp(&key(b)))
    }

    /// As [`slice::select_nth_unstable_by`].
    #[inline(always)]
    #[track_caller]
    pub fn select_nth_unstable_by<F: FnMut(&T, &T) -> Ordering>(&mut self, index: usize, compare: F) -> Parts<'_, T> {
        if const { N > MAX_CAPACITY } {
            return <[T]>::select_nth_unstable_by(self, index, compare);
        }
        assert!(index < self.len(), "the index is outside the `Scratch`");
        select(self, index, compare);
        let (before, rest) = self.split_at_mut(index);
        let (nth, after) = rest.split_at_mut(1);
        (before, &mut nth[0], after)
    }
}

/// Puts two values in order, without a branch.
#[inline(always)]
fn order<T: Copy>(values: &mut [T], low: usize, high: usize, compare: &mut impl FnMut(&T, &T) -> Ordering) {
    let (b, a) = (values[high], values[low]);
    let swaps = compare(&b, &a).is_lt();
    (values[low], values[high]) = core::hint::select_unpredictable(swaps, (b, a), (a, b));
}

/// Batcher's merge exchange, a sorting network for any number of values. There must be fewer than 2^31.
#[inline(always)]
fn sort<T: Copy>(values: &mut [T], mut compare: impl FnMut(&T, &T) -> Ordering) {
    let count = values.len() as u32;
    let top = count.next_power_of_two() / 2;
    let mut bit = top;
    while bit != 0 {
        // Each pass orders the pairs `distance` apart whose lower index has this `side` of the bit.
        let (mut reach, mut side, mut distance) = (top, 0, bit);
        while distance != 0 {
            let mut low = side;
            while low + distance < count {
                order(values, low as usize, (low + distance) as usize, &mut compare);
                low += 1;
                low += low & bit ^ side;
            }
            (reach, side, distance) = (reach / 2, bit, reach - bit);
        }
        bit /= 2;
    }
}

#[inline(always)]
fn select<T: Copy>(mut values: &mut [T], mut index: usize, mut compare: impl FnMut(&T, &T) -> Ordering) {
    let mut partitions = 0;
    while values.len() > MAX_SORTED && partitions < MAX_PARTITIONS {
        // The pivot is the median of three values, and waits at the end.
        let (middle, last) = (values.len() / 2, values.len() - 1);
        for (low, high) in [(0, middle), (0, last), (last, middle)] {
            order(values, low, high, &mut compare);
        }
        let (pivot, mut lesser) = (values[last], 0);
        for place in 0..last {
            let is_less = compare(&values[place], &pivot).is_lt();
            values.swap(place, lesser);
            lesser += usize::from(is_less);
        }
        values.swap(lesser, last);
        (values, index) = match index.cmp(&lesser) {
            Ordering::Less => (&mut values[..lesser], index),
            Ordering::Equal => return,
            Ordering::Greater => (&mut values[lesser + 1..], index - lesser - 1),
        };
        partitions += 1;
    }
    sort(values, compare);
}
