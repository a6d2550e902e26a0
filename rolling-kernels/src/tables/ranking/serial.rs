//! Sorting on one core. Each row's number is packed into one word with the leading bits of its key, so that a sort of
//! plain numbers does nearly all the work. Rows that tie in those bits are then sorted by their whole keys.

use core::slice;

use super::sort::Pairs;
use crate::vectors;

/// Every packed word is this plus less than this. Read as a float it is then a normal number, in the same order.
const BASE: u64 = 1 << 61;

/// Sorts `count` rows by their `keys`. Rows with equal keys stay in their order.
///
/// # Safety
/// There are `count` keys, which fits in `u32`. `sorted` is from `Pairs::layout` with room for that many, is apart from
/// them, and is this thread's alone.
#[inline(never)]
pub unsafe fn sort(keys: *const u64, count: usize, sorted: Pairs) {
    let padded = count.next_multiple_of(Pairs::BLOCK);
    vectors::with_best(
        #[inline(always)]
        // SAFETY: the layout has room for the padding, and all the words are written before they are borrowed. Sorting
        // only permutes them, so each of the first `count` still holds a row below `count`.
        || unsafe {
            let keys = slice::from_raw_parts(keys, count);
            let row_bits = padded.next_power_of_two().trailing_zeros();
            let (row_mask, leading) = ((1 << row_bits) - 1, leading_bits(keys, BASE.ilog2() - row_bits));
            for (row, &key) in keys.iter().enumerate() {
                *sorted.keys.add(row) = BASE | leading(key) << row_bits | row as u64;
            }
            (count..padded).for_each(|place| *sorted.keys.add(place) = 2 * BASE);
            let words = slice::from_raw_parts_mut(sorted.keys, padded);
            sort_words(words);

            let words = &mut words[..count];
            let whole_key = |word: u64| *keys.get_unchecked((word & row_mask) as usize);
            let tie = |a: &u64, b: &u64| a ^ b <= row_mask;
            if words.windows(2).fold(false, |any, pair| any | tie(&pair[0], &pair[1])) {
                for tied in words.chunk_by_mut(tie).filter(|tied| !tied.is_sorted_by_key(|&word| whole_key(word))) {
                    tied.sort_unstable_by_key(|&word| (whole_key(word), word));
                }
            }
            for (place, word) in words.iter_mut().enumerate() {
                (*sorted.rows.add(place), *word) = ((*word & row_mask) as u32, whole_key(*word));
            }
        },
    );
}

/// Maps these keys, in order, to numbers of so many `bits`. It spends those on the range that the keys really have,
/// leaving out the greatest possible key, which nulls have.
#[inline(always)]
fn leading_bits(keys: &[u64], bits: u32) -> impl Fn(u64) -> u64 {
    let widen = |(least, end): (u64, u64), &key: &u64| (least.min(key), end.max(key.wrapping_add(1)));
    let (least, end) = keys.iter().fold((u64::MAX, 0), widen);
    let shift = (u64::BITS - end.saturating_sub(least).leading_zeros()).saturating_sub(bits);
    move |key| (if key == u64::MAX { key } else { (key - least) >> shift }) & ((1 << bits) - 1)
}

/// Sorts whole blocks of packed words.
#[inline(always)]
fn sort_words(words: &mut [u64]) {
    #[cfg(target_arch = "x86_64")]
    if vectors::has_narrow() {
        // SAFETY: the processor has the vectors.
        return unsafe { super::network::sort(words) };
    }
    words.sort_unstable();
}
