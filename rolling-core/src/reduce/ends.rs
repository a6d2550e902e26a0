//! The reductions that give a window's oldest and newest value.

use super::Reduction;
use crate::Masked;

macro_rules! end {
    ($(#[$doc:meta])* $name:ident, |$earlier:ident, $later:ident| $kept:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        impl<T: Copy> Reduction<T> for $name {
            type State = Option<T>;
            type Output = T;

            #[inline(always)]
            fn empty(self) -> Option<T> {
                None
            }

            #[inline(always)]
            fn lift(self, value: T) -> Option<T> {
                Some(value)
            }

            #[inline(always)]
            fn combine(self, $earlier: Option<T>, $later: Option<T>) -> Option<T> {
                $kept
            }

            #[inline(always)]
            fn finish(self, value: Option<T>) -> Masked<T> {
                value.into()
            }
        }
    };
}
end!(
    /// The oldest value that is not null.
    First, |earlier, later| earlier.or(later)
);
end!(
    /// The newest value that is not null.
    Last, |earlier, later| later.or(earlier)
);
