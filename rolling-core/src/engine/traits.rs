//! What the host must know of how a function was compiled, to shape its launches.
//!
//! Some of it follows from the size of the function's future, and the host's compiler and the GPU's need not agree on
//! that. So the GPU's build writes its traits into its PTX, and the macro hands them to the host.

use super::{Crews, Form, Plan, State, Udf, Visitor};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Traits {
    /// Whether the plan has reductions, whether it sorts, and whether it keeps mapped values.
    pub folds: bool,
    pub sorts: bool,
    pub maps: bool,
    /// Whether rows gain from running together.
    pub shares: bool,
    /// For any windows, and for fixed ones without nulls and with.
    pub general: Crews,
    pub fixed: [Crews; 2],
    pub summarised_rows: usize,
    /// A digest of the sizes of the types in the plan's tables.
    pub table_sizes: u32,
}

impl Traits {
    /// Starts the line of PTX that holds the packed traits. `Statement` spells it out, as `asm!` needs a literal.
    pub const MARK: &str = "// rolling_traits ";

    /// As this compiler built the function.
    pub fn of<U: Udf>() -> Self {
        U::lower(Inspection)
    }

    /// Writes the function's traits into the PTX that is being built.
    #[cfg(target_arch = "nvptx64")]
    #[inline(always)]
    pub fn state<U: Udf>() {
        U::lower(Statement);
    }

    const fn of_form<U: Udf, P: Plan<U::Params>, F>() -> Self {
        Self {
            folds: Form::<U, P, F>::FOLDS,
            sorts: P::SORTS,
            maps: P::MAPS,
            shares: Form::<U, P, F>::SHARES,
            general: Form::<U, P, F>::crews(false, false),
            fixed: [Form::<U, P, F>::crews(true, false), Form::<U, P, F>::crews(true, true)],
            summarised_rows: Form::<U, P, F>::SUMMARISED,
            table_sizes: P::VALUE_SIZES.wrapping_mul(8191).wrapping_add(size_of::<State<U::Params, P>>()) as u32,
        }
    }

    pub const fn pack(self) -> u128 {
        let Self { folds, sorts, maps, shares, general, fixed: [dense, nulls], summarised_rows, table_sizes } = self;
        let [a, b, c, d] = table_sizes.to_le_bytes();
        u128::from_le_bytes([
            folds as u8,
            sorts as u8,
            maps as u8,
            shares as u8,
            general.size as u8,
            general.most as u8,
            dense.size as u8,
            dense.most as u8,
            nulls.size as u8,
            nulls.most as u8,
            summarised_rows as u8,
            0,
            a,
            b,
            c,
            d,
        ])
    }

    pub fn unpack(packed: u128) -> Self {
        let byte = |index: usize| usize::from(packed.to_le_bytes()[index]);
        let crews = |index: usize| Crews { size: byte(index), most: byte(index + 1) };
        let [folds, sorts, maps, shares] = [0, 1, 2, 3].map(|index| byte(index) != 0);
        let (general, fixed, table_sizes) = (crews(4), [crews(6), crews(8)], (packed >> 96) as u32);
        Self { folds, sorts, maps, shares, general, fixed, summarised_rows: byte(10), table_sizes }
    }
}

struct Inspection;

impl<U: Udf> Visitor<U> for Inspection {
    type Result = Traits;

    fn visit<P: Plan<U::Params>, F, B>(self, _: P, _: B) -> Traits {
        Traits::of_form::<U, P, F>()
    }
}

#[cfg(target_arch = "nvptx64")]
struct Statement;

#[cfg(target_arch = "nvptx64")]
impl<U: Udf> Visitor<U> for Statement {
    type Result = ();

    #[inline(always)]
    fn visit<P: Plan<U::Params>, F, B>(self, _: P, _: B) {
        // SAFETY: it is only a comment.
        unsafe {
            core::arch::asm!("// rolling_traits {}", const Traits::of_form::<U, P, F>().pack(), options(nomem, nostack));
        }
    }
}
