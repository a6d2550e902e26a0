//! Lets one type's kernels *stand in* for another's. Values are converted to 64 bits as a tile loads them, and results
//! are converted back as they are stored. The built-in statistics do this, so that few of their kernels need building.

use rolling_core::ElementType;
use rolling_core::internal::Arithmetic;

use crate::launch::Destination;
use crate::results::store_flags;
use crate::routine::routine;
use crate::team::Team;

/// How a column's values become those that the kernel was built for. None of these loses a value or changes the order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Conversion {
    None,
    F32ToF64,
    I32ToI64,
    /// Subtracts 2^63, which suits only a function that depends on the values' order and differences alone.
    U64ToI64,
}

impl Conversion {
    /// # Panics
    /// If there is no conversion between these types.
    pub const fn between(column: ElementType, kernel: ElementType) -> Self {
        use ElementType::{F32, F64, I32, I64, U32, U64};
        match (column, kernel) {
            (F32, F64) => Self::F32ToF64,
            (I32, I64) => Self::I32ToI64,
            (U64, I64) => Self::U64ToI64,
            (F32, F32) | (F64, F64) | (I32, I32) | (I64, I64) | (U32, U32) | (U64, U64) => Self::None,
            _ => panic!("a kernel cannot stand in for this type"),
        }
    }

    /// The bits of a result, converted back.
    #[inline(always)]
    fn undone(self, bits: u64) -> u64 {
        match self {
            Self::F32ToF64 => (f64::from_bits(bits) as f32).to_bits().into(),
            Self::U64ToI64 => (bits as i64).key(),
            Self::None | Self::I32ToI64 => bits,
        }
    }

    /// Converts one result back, and stores it.
    ///
    /// # Safety
    /// `column` has room for this output, of the conversion's first type, and no other thread touches it.
    #[inline(always)]
    pub(crate) unsafe fn store_undone(self, bits: u64, column: *mut u8, output: usize) {
        // SAFETY: each arm writes a value of the column's size, for which it has room.
        unsafe {
            match self {
                Self::F32ToF64 | Self::I32ToI64 => *column.cast::<u32>().add(output) = self.undone(bits) as u32,
                Self::None | Self::U64ToI64 => *column.cast::<u64>().add(output) = self.undone(bits),
            }
        }
    }
}

/// The conversion of all a launch's columns, and the one that is undone for all its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Conversions {
    pub columns: Conversion,
    pub results: Conversion,
}

impl Conversions {
    pub const NONE: Self = Self { columns: Conversion::None, results: Conversion::None };
}

/// The values that a thread reads before it writes any, so that their loads are in flight together.
const BATCH: usize = 7;

routine! {
    /// Converts the `len` rows of a column from `origin`.
    ///
    /// # Safety
    /// The conversion is not `None`, and `column` has those rows, of its first type. `to` is the team's own, with room.
    pub(crate) unsafe fn load_converted(
        team, conversion: Conversion, column: *const u8, origin: usize, to: *mut u64, len: usize,
    ) {
        let to = team.own(to);
        // SAFETY: the column has these rows, of the type that each arm reads, and `to` has room for them.
        unsafe {
            let (narrow, wide) = (column.cast::<u32>().wrapping_add(origin), column.cast::<u64>().wrapping_add(origin));
            match conversion {
                Conversion::F32ToF64 => convert(team, narrow, to, len, |bits| f64::from(f32::from_bits(bits)).to_bits()),
                Conversion::I32ToI64 => convert(team, narrow, to, len, |bits| bits as i32 as u64),
                _ => convert(team, wide, to, len, |bits| i64::from_key(bits) as u64),
            }
        }
    }
}

routine! {
    /// Converts `count` results back, and stores them with their flags as the outputs from `first`.
    ///
    /// # Safety
    /// The conversion is not `None`, and the destination has room for those outputs, of its first type. `from` and
    /// `valid` are one column of a team's `Results`, with `count` slots filled.
    pub(crate) unsafe fn store_converted(
        team, conversion: Conversion, from: *const u64, valid: *mut bool, destination: Destination, first: usize,
        count: usize,
    ) {
        let (from, column) = (team.own(from.cast_mut()), destination.values);
        // SAFETY: `from` has `count` values, and the column has room for them, of the type that each arm writes.
        unsafe {
            let (narrow, wide) = (column.cast::<u32>().wrapping_add(first), column.cast::<u64>().wrapping_add(first));
            match conversion {
                Conversion::U64ToI64 => convert(team, from, wide, count, |bits| conversion.undone(bits)),
                _ => convert(team, from, narrow, count, |bits| conversion.undone(bits) as u32),
            }
            store_flags(team, valid, destination, first, count);
        }
    }
}

/// # Safety
/// `from` has `len` values, and `to` has room for as many, which only this team touches.
#[inline(always)]
unsafe fn convert<A: Copy, B>(team: impl Team, from: *const A, to: *mut B, len: usize, one: impl Fn(A) -> B) {
    // A whole number of warps keeps each one's accesses aligned.
    let stride = len / (32 * BATCH) * 32;
    // SAFETY: the batches cover the values below `BATCH * stride` once each, and the second loop covers the rest.
    unsafe {
        team.spread(stride, |first| {
            let mut values = [*from.add(first); BATCH];
            for index in 1..BATCH {
                values[index] = *from.add(first + index * stride);
            }
            for index in 0..BATCH {
                to.add(first + index * stride).write(one(values[index]));
            }
        });
        let done = BATCH * stride;
        team.spread(len - done, |rest| to.add(done + rest).write(one(*from.add(done + rest))));
    }
}
