//! Builds host code for the vector instructions of newer processors, and chooses among the copies at run time. On
//! x86-64, *narrow* vectors are AVX2 and *wide* ones are AVX-512. Other architectures count as having narrow ones.

use core::sync::atomic::{AtomicU8, Ordering::Relaxed};

const NONE: u8 = 1;
const NARROW: u8 = 2;
const WIDE: u8 = 3;

/// The widest vectors that the processor has. Even short loops ask, so the answer is cached.
#[inline]
fn widest() -> u8 {
    static FOUND: AtomicU8 = AtomicU8::new(0);
    #[cold]
    fn find() -> u8 {
        #[cfg(target_arch = "x86_64")]
        let found = {
            use std::is_x86_feature_detected as has;
            let narrow = has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt");
            let wide = has!("avx512vl") && has!("avx512dq") && has!("avx512bw");
            NONE + u8::from(narrow) + u8::from(narrow && wide)
        };
        // The other architectures have vectors in every processor.
        #[cfg(not(target_arch = "x86_64"))]
        let found = NONE + 1;
        FOUND.store(found, Relaxed);
        found
    }
    match FOUND.load(Relaxed) {
        0 => find(),
        found => found,
    }
}

/// Whether the processor has narrow vectors.
#[inline]
pub fn has_narrow() -> bool {
    cfg!(not(target_arch = "x86_64")) || widest() >= NARROW
}

/// Whether the processor has wide vectors.
#[inline]
pub fn has_wide() -> bool {
    cfg!(target_arch = "x86_64") && widest() == WIDE
}

/// Builds a function for `narrow` vectors (AVX2) or `wide` ones (AVX-512). It may be called only if the processor has
/// them. Code that it calls uses them only if it is inlined.
#[macro_export]
macro_rules! for_vectors {
    (narrow: $function:item) => {
        #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt"))]
        $function
    };
    (wide: $function:item) => {
        #[cfg_attr(
            target_arch = "x86_64",
            target_feature(enable = "avx512vl,avx512dq,avx512bw,fma,bmi1,bmi2,lzcnt,popcnt")
        )]
        $function
    };
}

// Each of these may be called only if the processor has the vectors that it is built for.
for_vectors!(narrow: unsafe fn with_narrow<R>(work: impl FnOnce() -> R) -> R { work() });
for_vectors!(wide: unsafe fn with_wide<R>(work: impl FnOnce() -> R) -> R { work() });

/// Runs `work`, which should be `#[inline(always)]`, with narrow vectors if the processor has them.
#[inline(always)]
pub fn with_best<R>(work: impl FnOnce() -> R) -> R {
    // SAFETY: `has_narrow` has found every feature that `with_narrow` is built for.
    if has_narrow() { unsafe { with_narrow(work) } } else { work() }
}

/// Runs `work`, which should be `#[inline(always)]`, with the widest vectors that the processor has.
#[inline(always)]
pub fn with_widest<R>(work: impl FnOnce() -> R) -> R {
    // SAFETY: `has_wide` has found every feature that `with_wide` is built for.
    if has_wide() { unsafe { with_wide(work) } } else { with_best(work) }
}
