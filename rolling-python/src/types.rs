//! Names element types by their NumPy codes, and converts Python's numbers to scalar and slice arguments.

use pyo3::prelude::*;
use rolling::time::TimeUnit;
use rolling::{Argument, ElementType, Error};

use crate::error::{raise, refuse};

/// A date is 32 bits here and 64 in NumPy, so the Python side converts those. NumPy has no 128-bit integers.
const CODES: [(ElementType, &str); 18] = [
    (ElementType::F64, "f8"),
    (ElementType::F32, "f4"),
    (ElementType::Bool, "b1"),
    (ElementType::I8, "i1"),
    (ElementType::I16, "i2"),
    (ElementType::I32, "i4"),
    (ElementType::I64, "i8"),
    (ElementType::U8, "u1"),
    (ElementType::U16, "u2"),
    (ElementType::U32, "u4"),
    (ElementType::U64, "u8"),
    (ElementType::Date, "M8[D]"),
    (ElementType::Timestamp(TimeUnit::Seconds), "M8[s]"),
    (ElementType::Timestamp(TimeUnit::Milliseconds), "M8[ms]"),
    (ElementType::Timestamp(TimeUnit::Microseconds), "M8[us]"),
    (ElementType::Timestamp(TimeUnit::Nanoseconds), "M8[ns]"),
    (ElementType::I128, "V16"),
    (ElementType::U128, "V16"),
];

pub fn code_of(element: ElementType) -> &'static str {
    CODES.iter().find(|(own, _)| *own == element).expect("every type has a code").1
}

pub fn element_of(code: &str) -> PyResult<ElementType> {
    let found = CODES.iter().find(|(_, own)| *own == code);
    found.map(|&(element, _)| element).ok_or_else(|| refuse(format!("a column cannot hold the type `{code}`")))
}

/// A value's bytes, padded with zeros. Dates and timestamps come as ticks.
fn encode(element: ElementType, value: &Bound<'_, PyAny>) -> PyResult<[u8; 16]> {
    let mut bytes = [0; 16];
    let own = &mut bytes[..element.size()];
    macro_rules! store {
        ($type:ty) => {
            own.copy_from_slice(&value.extract::<$type>()?.to_ne_bytes())
        };
    }
    match element {
        ElementType::Bool => own[0] = value.extract::<bool>()?.into(),
        ElementType::I8 => store!(i8),
        ElementType::I16 => store!(i16),
        ElementType::I32 | ElementType::Date => store!(i32),
        ElementType::I64 | ElementType::Timestamp(_) => store!(i64),
        ElementType::I128 => store!(i128),
        ElementType::U8 => store!(u8),
        ElementType::U16 => store!(u16),
        ElementType::U32 => store!(u32),
        ElementType::U64 => store!(u64),
        ElementType::U128 => store!(u128),
        ElementType::F32 => store!(f32),
        ElementType::F64 => store!(f64),
    }
    Ok(bytes)
}

pub fn scalar(element: ElementType, value: &Bound<'_, PyAny>) -> PyResult<Argument> {
    Argument::scalar_from_bytes(element, &encode(element, value)?[..element.size()]).map_err(raise)
}

pub fn slice(element: ElementType, values: &Bound<'_, PyAny>) -> PyResult<Argument> {
    let mut bytes = Vec::new();
    for value in values.try_iter()? {
        values.py().check_signals()?;
        bytes.try_reserve(element.size()).map_err(|_| raise(Error::OutOfMemory { bytes: bytes.len() }))?;
        bytes.extend_from_slice(&encode(element, &value?)?[..element.size()]);
    }
    Argument::slice_from_bytes(element, &bytes).map_err(raise)
}
