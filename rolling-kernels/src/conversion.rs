//! Lets one type's kernels *stand in* for another's. Values are converted to 64 bits as a tile loads them, and results
//! are converted back as they are stored. The built-in statistics do this, so that few of their kernels need building.

use rolling_core::ElementType;

use crate::routine::routine;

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
const BATCH: usize = 8;

routine! {
    /// Converts the `len` rows of a column from `origin`.
    ///
    /// # Safety
    /// The conversion is not `None`, and `column` has those rows, of its first type. `to` is the team's own, with room.
    pub(crate) unsafe fn load_converted(
        team, conversion: Conversion, column: *const u8, origin: usize, to: *mut u64, len: usize,
    ) {
        let (to, stride) = (team.own(to), len.div_ceil(BATCH));
        // SAFETY: only rows below `len` are read, and each is written by just one call.
        unsafe {
            if conversion == Conversion::U64ToI64 {
                return team.spread(len, |row| *to.add(row) = *column.cast::<u64>().add(origin + row) ^ 1 << 63);
            }
            team.spread(stride, |first| {
                let mut values = [0; BATCH];
                for index in 0..BATCH {
                    values[index] = *column.cast::<u32>().add(origin + (first + index * stride).min(len - 1));
                }
                for index in 0..BATCH {
                    let (row, bits) = (first + index * stride, values[index]);
                    if row < len {
                        *to.add(row) = match conversion {
                            Conversion::F32ToF64 => f64::from(f32::from_bits(bits)).to_bits(),
                            _ => bits as i32 as u64,
                        };
                    }
                }
            });
        }
    }
}

routine! {
    /// Converts `count` results back, as the outputs from `first`.
    ///
    /// # Safety
    /// The conversion is not `None`, and `column` has room for those outputs, of its first type. `from` is the team's
    /// own, and holds `count` values.
    pub(crate) unsafe fn store_converted(
        team, conversion: Conversion, from: *const u64, column: *mut u8, first: usize, count: usize,
    ) {
        let from = team.own(from.cast_mut());
        // SAFETY: each call reads one of the values, and writes its own output.
        unsafe {
            team.spread(count, |slot| match (conversion, *from.add(slot)) {
                (Conversion::U64ToI64, bits) => *column.cast::<u64>().add(first + slot) = bits ^ 1 << 63,
                (Conversion::F32ToF64, bits) => *column.cast::<f32>().add(first + slot) = f64::from_bits(bits) as f32,
                (_, bits) => *column.cast::<i32>().add(first + slot) = bits as i32,
            });
        }
    }
}
