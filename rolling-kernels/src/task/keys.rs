//! The tasks that check order keys and custom bounds, and convert them to the `i64`s that kernels read.

use super::{Findings, Task};
use crate::bitmap::Bitmap;
use crate::frame::{GroupStarts, float_key};
use crate::team::Team;
use rolling_core::ElementType;

/// A column of any type of up to 64 bits.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct KeyColumn {
    pub values: *const u8,
    pub validity: Bitmap,
    pub element: ElementType,
    pub descending: bool,
}

impl KeyColumn {
    /// The row's key as an `i64` that ascends in the column's order, or `None` for null or NaN. Differences between
    /// integer keys are preserved.
    ///
    /// # Safety
    /// The column holds `row`.
    #[inline(always)]
    pub unsafe fn key(&self, row: usize) -> Option<i64> {
        macro_rules! read {
            ($t:ty) => {
                // SAFETY: the column holds `row`, and `$t` has the size of its elements.
                unsafe { *self.values.cast::<$t>().add(row) }
            };
        }
        // SAFETY: the column holds `row`, so its bitmap does too.
        if !unsafe { self.validity.get(row) } {
            return None;
        }
        let float = |value: f64| (!value.is_nan()).then(|| float_key(if self.descending { -value } else { value }));
        let key = match self.element {
            ElementType::F32 => return float(read!(f32).into()),
            ElementType::F64 => return float(read!(f64)),
            ElementType::Bool | ElementType::U8 => read!(u8).into(),
            ElementType::I8 => read!(i8).into(),
            ElementType::I16 => read!(i16).into(),
            ElementType::U16 => read!(u16).into(),
            ElementType::I32 | ElementType::Date => read!(i32).into(),
            ElementType::U32 => read!(u32).into(),
            ElementType::U64 => read!(i64) ^ i64::MIN,
            _ => read!(i64),
        };
        // Unlike negation, this cannot overflow.
        Some(if self.descending { !key } else { key })
    }
}

/// Evaluates the body with `key` standing for the column's `KeyColumn::key`. The commonest keys get a copy of the body
/// with no test of their type, so that its loads can overlap. It is unsafe unless the column holds each row asked for.
macro_rules! with_keys {
    ($column:expr, |$key:ident| $body:expr) => {{
        let column: $crate::task::KeyColumn = $column;
        match column.element {
            rolling_core::ElementType::I64 if column.validity.bytes.is_null() && !column.descending => {
                let $key = move |row: usize| Some(*column.values.cast::<i64>().add(row));
                $body
            }
            rolling_core::ElementType::I32 if column.validity.bytes.is_null() && !column.descending => {
                let $key = move |row: usize| Some(i64::from(*column.values.cast::<i32>().add(row)));
                $body
            }
            _ => {
                let $key = move |row: usize| column.key(row);
                $body
            }
        }
    }};
}
pub(super) use with_keys;

/// The number that `row` had in the user's column, before rows were put in the order of their groups.
///
/// # Safety
/// `source_rows` is null, if no rows were moved, or has an entry for `row`.
#[inline(always)]
unsafe fn source_row(source_rows: *const usize, row: usize) -> usize {
    // SAFETY: a `source_rows` that is not null has an entry for `row`.
    if source_rows.is_null() { row } else { unsafe { *source_rows.add(row) } }
}

/// Finds the first missing key and the first that is out of order within its group.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CheckOrder {
    pub keys: KeyColumn,
    pub rows: usize,
    pub groups: GroupStarts,
    pub source_rows: *const usize,
    /// Null if the keys are ascending `i64`s already.
    pub out: *mut i64,
}

impl CheckOrder {
    pub const MISSING: usize = 0;
    pub const UNSORTED: usize = 1;
}

impl Task for CheckOrder {
    const NAME: &'static str = "check_order";

    fn threads(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    unsafe fn run(&self, team: impl Team, findings: Findings) {
        // SAFETY: every table has `rows` rows, and each call writes its own.
        unsafe {
            team.spread(self.rows, |row| {
                let Some(key) = self.keys.key(row) else {
                    return findings.offer_row(Self::MISSING, source_row(self.source_rows, row));
                };
                if row > 0 && self.keys.key(row - 1) > Some(key) && self.groups.around(row, self.rows).start < row {
                    findings.offer_row(Self::UNSORTED, source_row(self.source_rows, row));
                }
                if !self.out.is_null() {
                    *self.out.add(row) = key;
                }
            });
        }
    }
}

/// Finds the first row whose bounds are null, backwards or outside its group.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CheckBounds {
    pub bounds: [KeyColumn; 2],
    pub rows: usize,
    pub groups: GroupStarts,
    pub source_rows: *const usize,
    /// Each is null if its bounds are 64-bit already.
    pub out: [*mut i64; 2],
}

impl Task for CheckBounds {
    const NAME: &'static str = "check_bounds";

    fn threads(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    unsafe fn run(&self, team: impl Team, findings: Findings) {
        // SAFETY: every table has `rows` rows, and each call writes its own.
        unsafe {
            team.spread(self.rows, |row| {
                let bounds = self.bounds.map(|column| column.key(row).unwrap_or(-1));
                if bounds[0] < 0
                    || bounds[0] > bounds[1]
                    || bounds[1] as usize > self.groups.around(row, self.rows).len()
                {
                    findings.offer_row(0, source_row(self.source_rows, row));
                }
                for side in 0..2 {
                    if !self.out[side].is_null() {
                        *self.out[side].add(row) = bounds[side];
                    }
                }
            });
        }
    }
}
