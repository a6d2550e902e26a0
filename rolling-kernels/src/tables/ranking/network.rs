//! A bitonic sorting network in AVX2. It has no branch that depends on the data, and compares four numbers at once.
//!
//! Each round merges sorted runs into runs of twice the length. It first compares each number with its mirror image in
//! the new run, and then with those at half the distance, a quarter, and so on. The lesser always goes first, so a run
//! may be cut short: the missing numbers act as if they were the greatest.

use core::arch::x86_64::*;

use super::sort::Pairs;

/// Four vectors, which stay in registers while they are compared with each other.
type Block = [__m256d; 4];

/// Sorts whole blocks of words. They are compared as floats, which AVX2 does faster, so each must be a positive normal
/// one.
#[target_feature(enable = "avx2")]
pub fn sort(words: &mut [u64]) {
    let blocks = words.as_chunks_mut::<{ Pairs::BLOCK }>().0;
    // SAFETY: both types are 128 bytes, for which any bits are valid.
    let (load, store) = unsafe {
        (
            |words: [u64; Pairs::BLOCK]| core::mem::transmute::<[u64; Pairs::BLOCK], Block>(words),
            |block: Block| core::mem::transmute::<Block, [u64; Pairs::BLOCK]>(block),
        )
    };
    for block in &mut *blocks {
        *block = store(sort_block(load(*block)));
    }
    let mut half = 1;
    while half < blocks.len() {
        for run in blocks.chunks_mut(2 * half).filter(|run| run.len() > half) {
            let (lower, upper) = run.split_at_mut(half);
            for (low, high) in lower.iter_mut().rev().zip(upper) {
                let (lesser, greater) = order_blocks(load(*low), mirrored(load(*high)));
                (*low, *high) = (store(lesser), store(mirrored(greater)));
            }
            let mut distance = half / 2;
            while distance > 0 {
                for part in run.chunks_mut(2 * distance).filter(|part| part.len() > distance) {
                    let (lower, upper) = part.split_at_mut(distance);
                    for (low, high) in lower.iter_mut().zip(upper) {
                        let (lesser, greater) = order_blocks(load(*low), load(*high));
                        (*low, *high) = (store(lesser), store(greater));
                    }
                }
                distance /= 2;
            }
            for block in run {
                let [a, b, c, d] = load(*block);
                let ((a, c), (b, d)) = (order(a, c), order(b, d));
                *block = store(finish_halves([a, b, c, d]));
            }
        }
        half *= 2;
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn order(a: __m256d, b: __m256d) -> (__m256d, __m256d) {
    (_mm256_min_pd(a, b), _mm256_max_pd(a, b))
}

#[inline]
#[target_feature(enable = "avx2")]
fn order_blocks(low: Block, high: Block) -> (Block, Block) {
    let (a, b, c, d) = (order(low[0], high[0]), order(low[1], high[1]), order(low[2], high[2]), order(low[3], high[3]));
    ([a.0, b.0, c.0, d.0], [a.1, b.1, c.1, d.1])
}

#[inline]
#[target_feature(enable = "avx2")]
fn reversed(vector: __m256d) -> __m256d {
    _mm256_permute4x64_pd::<0b00_01_10_11>(vector)
}

#[inline]
#[target_feature(enable = "avx2")]
fn mirrored([a, b, c, d]: Block) -> Block {
    [reversed(d), reversed(c), reversed(b), reversed(a)]
}

/// Exchanges a block's rows with its columns.
#[inline]
#[target_feature(enable = "avx2")]
fn transposed([a, b, c, d]: Block) -> Block {
    let (even, odd) = (_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b));
    let (later_even, later_odd) = (_mm256_unpacklo_pd(c, d), _mm256_unpackhi_pd(c, d));
    [
        _mm256_permute2f128_pd::<0x20>(even, later_even),
        _mm256_permute2f128_pd::<0x20>(odd, later_odd),
        _mm256_permute2f128_pd::<0x31>(even, later_even),
        _mm256_permute2f128_pd::<0x31>(odd, later_odd),
    ]
}

/// The comparisons at a distance of 2 and 1, in each of two vectors.
#[inline]
#[target_feature(enable = "avx2")]
fn finish_vectors((a, b): (__m256d, __m256d)) -> (__m256d, __m256d) {
    let (low, high) = order(_mm256_permute2f128_pd::<0x20>(a, b), _mm256_permute2f128_pd::<0x31>(a, b));
    let (even, odd) = order(_mm256_unpacklo_pd(low, high), _mm256_unpackhi_pd(low, high));
    let (low, high) = (_mm256_unpacklo_pd(even, odd), _mm256_unpackhi_pd(even, odd));
    (_mm256_permute2f128_pd::<0x20>(low, high), _mm256_permute2f128_pd::<0x31>(low, high))
}

/// The comparisons at a distance of 4, 2 and 1.
#[inline]
#[target_feature(enable = "avx2")]
fn finish_halves([a, b, c, d]: Block) -> Block {
    let ((a, b), (c, d)) = (finish_vectors(order(a, b)), finish_vectors(order(c, d)));
    [a, b, c, d]
}

/// Sorts the block's columns, turns them into runs of 4, and merges those twice.
#[inline]
#[target_feature(enable = "avx2")]
fn sort_block([a, b, c, d]: Block) -> Block {
    let ((a, b), (c, d)) = (order(a, b), order(c, d));
    let ((a, c), (b, d)) = (order(a, c), order(b, d));
    let (b, c) = order(b, c);
    let [a, b, c, d] = transposed([a, b, c, d]);
    let ((a, b), (c, d)) = (finish_vectors(order(a, reversed(b))), finish_vectors(order(c, reversed(d))));
    let ((a, d_out), (b, c_out)) = (order(a, reversed(d)), order(b, reversed(c)));
    finish_halves([a, b, d_out, c_out])
}
