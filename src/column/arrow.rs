//! Arrow arrays in and out.

use std::panic::AssertUnwindSafe;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, make_array, new_empty_array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_row::{RowConverter, SortField};
use arrow_schema::{ArrowError, DataType};

use super::{AnyColumn, Nulls, RawColumn};
use crate::buffer::{Buffer, ReadOnly};
use crate::time::TimeUnit;
use crate::{Device, ElementType, Error, Groups, Result};

/// The types with one layout on both sides. A `bool` is a bit in Arrow and a byte here.
const TYPES: [(ElementType, DataType); 16] = [
    (ElementType::Bool, DataType::Boolean),
    (ElementType::I8, DataType::Int8),
    (ElementType::I16, DataType::Int16),
    (ElementType::I32, DataType::Int32),
    (ElementType::I64, DataType::Int64),
    (ElementType::U8, DataType::UInt8),
    (ElementType::U16, DataType::UInt16),
    (ElementType::U32, DataType::UInt32),
    (ElementType::U64, DataType::UInt64),
    (ElementType::F32, DataType::Float32),
    (ElementType::F64, DataType::Float64),
    (ElementType::Date, DataType::Date32),
    (ElementType::Timestamp(TimeUnit::Seconds), DataType::Timestamp(arrow_schema::TimeUnit::Second, None)),
    (ElementType::Timestamp(TimeUnit::Milliseconds), DataType::Timestamp(arrow_schema::TimeUnit::Millisecond, None)),
    (ElementType::Timestamp(TimeUnit::Microseconds), DataType::Timestamp(arrow_schema::TimeUnit::Microsecond, None)),
    (ElementType::Timestamp(TimeUnit::Nanoseconds), DataType::Timestamp(arrow_schema::TimeUnit::Nanosecond, None)),
];

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        Self::BadArgument(error.to_string())
    }
}

/// The element type that holds an Arrow type. Timestamps count from UTC whatever their zone, so the zone is dropped.
pub fn element_of(data_type: &DataType) -> Result<ElementType> {
    let plain = match data_type {
        DataType::Timestamp(unit, _) => DataType::Timestamp(*unit, None),
        DataType::Date64 => DataType::Timestamp(arrow_schema::TimeUnit::Millisecond, None),
        other => other.clone(),
    };
    let unsupported = || {
        Error::BadArgument(format!(
            "a column cannot hold {data_type}; use integers, floats, booleans, dates or timestamps"
        ))
    };
    TYPES.into_iter().find(|(_, arrow)| *arrow == plain).map(|(element, _)| element).ok_or_else(unsupported)
}

/// The Arrow type of an element type.
pub fn data_type_of(element: ElementType) -> Result<DataType> {
    let unsupported = || Error::BadArgument(format!("Arrow has no type for {element}"));
    TYPES.into_iter().find(|(own, _)| *own == element).map(|(_, arrow)| arrow).ok_or_else(unsupported)
}

impl AnyColumn {
    /// A column of an array's rows. On the CPU it shares the array's memory, unless that holds booleans.
    pub fn from_arrow(device: &Device, array: &dyn Array) -> Result<Self> {
        let (element, mut data) = (element_of(array.data_type())?, array.to_data());
        data.align_buffers();
        let values = match array.as_boolean_opt() {
            Some(bits) => bits.values().iter().map(u8::from).collect(),
            None => data.buffers()[0].slice(data.offset() * element.size()),
        };
        let nulls = data.nulls().filter(|nulls| nulls.null_count() > 0).cloned();
        let raw = RawColumn {
            element,
            len: array.len(),
            values: values.as_ptr().cast_mut(),
            validity: nulls.as_ref().map_or(std::ptr::null(), |nulls| nulls.buffer().as_ptr()),
            validity_offset: nulls.as_ref().map_or(0, NullBuffer::offset),
        };
        // SAFETY: Arrow's buffers are initialised and never change, and the column holds them.
        unsafe { Self::from_raw(&Device::cpu(), raw, ReadOnly(Box::new((values, nulls)))) }?.to_device(device)
    }

    /// A column of several arrays' rows, one after another. There must be at least one.
    pub fn from_arrow_chunks(device: &Device, chunks: &[ArrayRef]) -> Result<Self> {
        Self::from_arrow(device, &arrow_select::concat::concat(&chunks.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
    }

    /// The rows as an array. On the CPU it shares the column's memory, unless that holds booleans.
    pub fn to_arrow(&self) -> Result<ArrayRef> {
        let (data_type, host) = (data_type_of(self.element)?, self.to_device(&Device::cpu())?);
        let share = |buffer: &Buffer, bytes: usize| {
            let pointer = NonNull::new(buffer.pointer).unwrap_or(NonNull::dangling());
            // SAFETY: the buffer has these bytes, and is not written while another handle to its owner lives.
            unsafe {
                arrow_buffer::Buffer::from_custom_allocation(
                    pointer,
                    bytes,
                    Arc::new(AssertUnwindSafe(buffer.owner.clone())),
                )
            }
        };
        let (len, values) = (host.len, share(&host.values, host.len * host.element.size()));
        let validity = match (&host.nulls, host.element) {
            (Nulls::None, _) => None,
            (Nulls::Bitmap(bytes, first), _) => {
                Some(BooleanBuffer::new(share(bytes, (first + len).div_ceil(8)), *first, len))
            }
            (Nulls::Nan, ElementType::F32) => {
                Some(values.typed_data::<f32>().iter().map(|value| !value.is_nan()).collect())
            }
            (Nulls::Nan, _) => Some(values.typed_data::<f64>().iter().map(|value| !value.is_nan()).collect()),
        };
        let nulls = validity.map(NullBuffer::new);
        if data_type == DataType::Boolean {
            return Ok(Arc::new(BooleanArray::new(values.iter().map(|&byte| byte != 0).collect(), nulls)));
        }
        Ok(make_array(
            new_empty_array(&data_type).to_data().into_builder().len(len).buffers(vec![values]).nulls(nulls).build()?,
        ))
    }
}

impl Groups {
    /// Groups by one or more arrays of keys of any type: strings and dictionaries too.
    pub fn from_arrow(device: &Device, keys: &[ArrayRef]) -> Result<Self> {
        let [first, rest @ ..] = keys else { return Self::by(&[]) };
        if let Some((index, other)) = rest.iter().enumerate().find(|(_, other)| other.len() != first.len()) {
            return Err(Error::UnequalLengths {
                what: format!("key column {}", index + 2),
                expected: first.len(),
                found: other.len(),
            });
        }
        if rest.is_empty() && first.data_type().is_integer() {
            return Self::new(&AnyColumn::from_arrow(device, first)?);
        }
        let converter = RowConverter::new(keys.iter().map(|keys| SortField::new(keys.data_type().clone())).collect())?;
        Self::from_keys(device, &converter.convert_columns(keys)?)
    }
}
