//! The count of values that the mean and the moments keep. It is a float, since it is only used in float arithmetic.

#[derive(Clone, Copy)]
pub struct Counted(f64);

impl Counted {
    // Adding -0 changes nothing, so the optimiser drops it.
    pub const NONE: Self = Self(-0.0);
    pub const ONE: Self = Self(1.0);

    /// A negative count would break `and_seen`, so the sign is dropped.
    #[inline(always)]
    pub fn new(values: f64) -> Self {
        Self(crate::Float::abs(values))
    }

    #[inline(always)]
    pub fn get(self) -> f64 {
        self.0
    }

    #[inline(always)]
    pub fn is_none(self) -> bool {
        self.0 == 0.0
    }

    /// Adds two counts. That is exact, so the GPU's optimiser may regroup it, and can then see that neighbouring
    /// windows of one length have the same count.
    #[inline(always)]
    pub fn and(self, other: Self) -> Self {
        #[cfg(target_arch = "nvptx64")]
        return Self(crate::aids::regroupable_sum(self.0, other.0));
        #[cfg(not(target_arch = "nvptx64"))]
        Self(self.0 + other.0)
    }

    /// Like `and`, but also tells the optimiser that the sum is not zero if `other` is not.
    #[inline(always)]
    pub fn and_seen(self, other: Self) -> Self {
        let sum = self.and(other);
        // SAFETY: no count is negative, so a sum with one that is not zero is not zero.
        unsafe { core::hint::assert_unchecked(!is_worth_knowing(!other.is_none()) || !sum.is_none()) };
        sum
    }
}

/// `1 / counts`, to within a unit in the last place.
#[inline(always)]
pub(super) fn reciprocal(counts: f64) -> f64 {
    #[cfg(target_arch = "nvptx64")]
    return crate::math::backend::reciprocal(counts);
    #[cfg(not(target_arch = "nvptx64"))]
    (1.0 / counts)
}

/// `value / counts`, where `counts` is a count or a product of counts, and is not 0. The GPU's own division has a
/// branch for unusual divisors, which would keep it from interleaving the work of several rows.
#[inline(always)]
pub(super) fn per(value: f64, counts: f64) -> f64 {
    #[cfg(target_arch = "nvptx64")]
    {
        let reciprocal = reciprocal(counts);
        let rough = value * reciprocal;
        let exact = super::multiply_add(super::multiply_add(-rough, counts, value), reciprocal, rough);
        if exact.is_nan() { rough } else { exact }
    }
    #[cfg(not(target_arch = "nvptx64"))]
    (value / counts)
}

/// `condition`, except that on the GPU it is false unless the optimiser can tell that it holds.
#[inline(always)]
fn is_worth_knowing(condition: bool) -> bool {
    #[cfg(target_arch = "nvptx64")]
    return crate::aids::is_known(condition) && condition;
    #[cfg(not(target_arch = "nvptx64"))]
    condition
}
