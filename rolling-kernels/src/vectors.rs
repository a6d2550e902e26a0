//! Builds host code for the vector instructions of newer processors, and chooses among the copies at run time.

/// Whether the processor has the vectors that [`with_narrow`] is built for. Only x86-64 has processors without.
#[inline]
pub fn has_narrow() -> bool {
    #[cfg(target_arch = "x86_64")]
    {
        use std::is_x86_feature_detected as has;
        has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt")
    }
    #[cfg(not(target_arch = "x86_64"))]
    true
}

/// Whether the processor has the vectors that [`with_wide`] is built for.
#[inline]
pub fn has_wide() -> bool {
    #[cfg(target_arch = "x86_64")]
    {
        use std::is_x86_feature_detected as has;
        has!("avx512vl") && has!("avx512dq") && has!("avx512bw")
    }
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// Runs `work`, which should be `#[inline(always)]`, as code for AVX2.
///
/// # Safety
/// [`has_narrow`] is true.
#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt"))]
pub unsafe fn with_narrow<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Runs `work`, which should be `#[inline(always)]`, as code for AVX-512.
///
/// # Safety
/// [`has_narrow`] and [`has_wide`] are true.
#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx512vl,avx512dq,avx512bw,fma,bmi1,bmi2,lzcnt,popcnt"))]
pub unsafe fn with_wide<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Runs `work`, which should be `#[inline(always)]`, with narrow vectors if the processor has them.
#[inline(always)]
pub fn with_best<R>(work: impl FnOnce() -> R) -> R {
    // SAFETY: the processor has just been asked.
    if has_narrow() { unsafe { with_narrow(work) } } else { work() }
}
