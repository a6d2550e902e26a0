//! Sorting on one core. A short run is quickest to sort by counting the keys below each, since that vectorises.

use std::vec::Vec;

use super::sort::Pairs;

/// The longest run that is sorted by counting.
const MAX_COUNTED: usize = 256;

/// Keys are counted in blocks of this many.
const BLOCK: usize = 32;

/// Sorts each `run` of the rows `0..count` by `key`. Without the memory for that, it does nothing and gives `false`.
///
/// # Safety
/// `sorted` has room for `count`.
#[inline(always)]
pub unsafe fn sort(count: usize, run: usize, key: impl Fn(usize) -> u64, sorted: Pairs) -> bool {
    if run > MAX_COUNTED {
        let mut pairs = Vec::new();
        if pairs.try_reserve_exact(count).is_err() {
            return false;
        }
        pairs.extend((0..count).map(|row| (key(row), row as u32)));
        pairs.chunks_mut(run).for_each(|run| run.sort_unstable_by_key(|pair| pair.0));
        // SAFETY: there are `count` pairs, and `sorted` has room for that many.
        pairs.into_iter().enumerate().for_each(|(place, pair)| unsafe { sorted.put(place, pair) });
        return true;
    }
    // Vector instructions compare signed numbers, so each key's top bit is flipped.
    let (mut keys, mut below) = ([0; MAX_COUNTED], [0; MAX_COUNTED]);
    for first in (0..count).step_by(run) {
        let (len, mut ties) = (run.min(count - first), [0u16; MAX_COUNTED]);
        for row in 0..len {
            keys[row] = (key(first + row) ^ 1 << 63) as i64;
        }
        count_below(&keys, len, &mut below);
        for row in 0..len {
            let tied = &mut ties[below[row]];
            // SAFETY: equal keys take the places after those below them, so each place of the run is used once.
            unsafe {
                sorted.put(first + below[row] + usize::from(*tied), (keys[row] as u64 ^ 1 << 63, (first + row) as u32))
            };
            *tied += 1;
        }
    }
    true
}

/// For each of the first `len` keys, counts those of them that are below it.
fn count_below(keys: &[i64; MAX_COUNTED], len: usize, below: &mut [usize; MAX_COUNTED]) {
    crate::vectors::with_widest(
        #[inline(always)]
        || count_in_blocks(keys, len, below),
    );
}

#[inline(always)]
fn count_in_blocks(keys: &[i64; MAX_COUNTED], len: usize, below: &mut [usize; MAX_COUNTED]) {
    for (own, below) in
        keys.as_chunks::<BLOCK>().0.iter().zip(below.as_chunks_mut::<BLOCK>().0).take(len.div_ceil(BLOCK))
    {
        let mut counts = [0; BLOCK];
        for other in &keys[..len] {
            // This keeps the optimiser from vectorising the outer loop, which would need a register for each count.
            core::sync::atomic::compiler_fence(core::sync::atomic::Ordering::SeqCst);
            for i in 0..BLOCK {
                counts[i] += usize::from(*other < own[i]);
            }
        }
        *below = counts;
    }
}
