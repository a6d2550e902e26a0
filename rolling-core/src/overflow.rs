//! Tests of whether an arithmetic operation would panic. Work that windows share is done before the function asks for
//! it, perhaps on values that it never would, so that work must test first instead of panicking.

/// The checks on arithmetic. Each tells whether the operation would be free of overflow and of division by zero.
pub trait Overflow: Copy {
    #[inline(always)]
    fn can_add(self, _: Self) -> bool {
        true
    }

    #[inline(always)]
    fn can_sub(self, _: Self) -> bool {
        true
    }

    #[inline(always)]
    fn can_mul(self, _: Self) -> bool {
        true
    }

    #[inline(always)]
    fn can_div(self, _: Self) -> bool {
        true
    }

    #[inline(always)]
    fn can_neg(self) -> bool {
        true
    }

    #[inline(always)]
    fn can_shift(self, bits: impl TryInto<usize>) -> bool {
        bits.try_into().is_ok_and(|bits| bits < 8 * size_of::<Self>())
    }
}

impl Overflow for f32 {}
impl Overflow for f64 {}

macro_rules! checks {
    ($($name:ident $operation:ident ($($other:ident)?)),*) => {$(
        #[inline(always)]
        fn $name(self, $($other: Self)?) -> bool {
            self.$operation($($other)?).is_some()
        }
    )*};
}

macro_rules! integers {
    ($($t:ty),*) => {$(
        impl Overflow for $t {
            checks!(
                can_add checked_add(other), can_sub checked_sub(other), can_mul checked_mul(other),
                can_div checked_div(other), can_neg checked_neg()
            );
        }
    )*};
}
integers!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);
