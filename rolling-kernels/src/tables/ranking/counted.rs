//! Ranks without a sort. In a short window, it is quickest to compare a key with every row's.

use crate::hint::keep_rolled;

/// This many keys are compared in each turn of the loop. They fill a CPU's vector.
const LANES: usize = 4;

#[inline(always)]
pub fn count_below_and_equal(keys: &[u64], key: u64) -> (u32, u32) {
    #[cfg(target_arch = "x86_64")]
    if keys.len() >= LANES && crate::vectors::has_narrow() {
        // SAFETY: the processor has the vectors.
        return unsafe { count_in_vectors(keys, key) };
    }
    let tally = |(below, equal), &other: &u64| (below + u32::from(other < key), equal + u32::from(other == key));
    let ((chunks, rest), mut counts) = (keys.as_chunks::<LANES>(), (0, 0));
    for chunk in chunks {
        keep_rolled();
        counts = chunk.iter().fold(counts, tally);
    }
    for other in rest {
        keep_rolled();
        counts = tally(counts, other);
    }
    counts
}

/// The same, for keys that fill at least one vector. Left to itself, the optimiser makes slow code of so short a loop.
#[cfg(target_arch = "x86_64")]
#[inline]
#[target_feature(enable = "avx2")]
fn count_in_vectors(keys: &[u64], key: u64) -> (u32, u32) {
    use core::arch::x86_64::*;

    // The instruction compares signed numbers, so each key's top bit is flipped.
    let (top, key) = (_mm256_set1_epi64x(i64::MIN), _mm256_set1_epi64x(key as i64 ^ i64::MIN));
    // A lane's low half is -1 if its key is below, and its high half is -1 if it is equal.
    let compare = |chunk: &[u64; LANES]| {
        // SAFETY: the chunk is as long as the vector.
        let others = _mm256_xor_si256(unsafe { _mm256_loadu_si256(chunk.as_ptr().cast()) }, top);
        _mm256_blend_epi32::<0b1010_1010>(_mm256_cmpgt_epi64(key, others), _mm256_cmpeq_epi64(key, others))
    };
    let ((rest, chunks), mut sums) = (keys.as_rchunks::<LANES>(), _mm256_setzero_si256());
    if let Some(first) = keys.first_chunk() {
        let is_rest = _mm256_cmpgt_epi64(_mm256_set1_epi64x(rest.len() as i64), _mm256_setr_epi64x(0, 1, 2, 3));
        sums = _mm256_sub_epi32(sums, _mm256_and_si256(compare(first), is_rest));
    }
    for chunk in chunks {
        sums = _mm256_sub_epi32(sums, compare(chunk));
    }
    let halves = _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256::<1>(sums));
    let both = _mm_cvtsi128_si64(_mm_add_epi32(halves, _mm_unpackhi_epi64(halves, halves)));
    (both as u32, (both >> 32) as u32)
}
