//! A count of values, as the mean and the moments keep it: in a float, since all their arithmetic on it is.

#[derive(Clone, Copy)]
pub struct Counted(f64);

impl Counted {
    // Adding -0 changes nothing, so the optimiser drops it.
    pub const NONE: Self = Self(-0.0);
    pub const ONE: Self = Self(1.0);

    #[inline(always)]
    pub fn get(self) -> f64 {
        self.0
    }

    #[inline(always)]
    pub fn is_none(self) -> bool {
        self.0 == 0.0
    }

    /// The sum is exact, so the GPU's optimiser may regroup it. It then sees that sliding windows have one count.
    #[inline(always)]
    pub fn and(self, other: Self) -> Self {
        #[cfg(target_arch = "nvptx64")]
        return Self(crate::aids::regroupable_sum(self.0, other.0));
        #[cfg(not(target_arch = "nvptx64"))]
        Self(self.0 + other.0)
    }

    /// The same, and shows the optimiser that a count which has just grown is not zero.
    #[inline(always)]
    pub fn and_seen(self, other: Self) -> Self {
        let sum = self.and(other);
        // SAFETY: no count is negative.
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

/// `value / counts`, where `counts` is a product of counts other than 0. The GPU's own division must allow for any
/// divisor, and its branch for that keeps rows from overlapping.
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
