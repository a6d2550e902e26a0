//! Converts Arrow arrays to columns and back. On the CPU the two use the same memory wherever their layouts agree.

use std::panic::AssertUnwindSafe;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, make_array, new_empty_array};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, NullBuffer};
use arrow_schema::{ArrowError, DataType};

use super::{AnyColumn, Nulls, RawColumn, Validity, pack_bits};
use crate::buffer::{Buffer, ReadOnly};
use crate::host::{interrupt, memory};
use crate::time::TimeUnit;
use crate::{Device, ElementType, Error, Result};

/// The types that match. Each pair has the same layout, except that a `bool` is a bit in Arrow and a byte here.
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

/// The element type that holds an Arrow type. Timestamps count from UTC whatever their zone.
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
        let (element, values) = (element_of(array.data_type())?, values_of(array)?);
        let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0).cloned();
        let raw = RawColumn {
            element,
            len: array.len(),
            values: values.as_ptr().cast_mut(),
            validity: nulls.as_ref().map_or(std::ptr::null(), |nulls| nulls.buffer().as_ptr()),
            validity_offset: nulls.as_ref().map_or(0, NullBuffer::offset),
        };
        // SAFETY: Arrow's buffers are initialised and never change, and the column holds them.
        let column = unsafe { Self::from_raw(&Device::cpu(), raw, ReadOnly(Box::new((values, nulls)))) }?;
        Self { zone: zone_of(array.data_type()), ..column }.to_device(device)
    }

    /// A column of several arrays' rows, one after another. There must be at least one.
    pub fn from_arrow_chunks(device: &Device, chunks: &[ArrayRef]) -> Result<Self> {
        let data_type = match chunks {
            [] => return Err(Error::BadArgument("a column needs at least one chunk".into())),
            [only] => return Self::from_arrow(device, only),
            [first, ..] => first.data_type(),
        };
        if let Some(other) = chunks.iter().map(|chunk| chunk.data_type()).find(|other| *other != data_type) {
            return Err(Error::BadArgument(format!("one column cannot hold chunks of {data_type} and of {other}")));
        }
        let (element, len) = (element_of(data_type)?, chunks.iter().map(|chunk| chunk.len()).sum());
        let (cpu, mut filled) = (Device::cpu(), 0);
        let values = cpu.allocate(len * element.size())?;
        for chunk in chunks {
            let bytes = &values_of(chunk)?[..chunk.len() * element.size()];
            // SAFETY: the buffer is new, and as long as all the chunks together.
            unsafe { cpu.write(bytes, values.pointer.add(filled)) }?;
            filled += bytes.len();
        }
        let column = Self::new(&cpu, element, len, values, joined_nulls(chunks, len)?);
        Self { zone: zone_of(data_type), ..column }.to_device(device)
    }

    /// The rows as an array. On the CPU it shares the column's memory, unless that holds booleans.
    pub fn to_arrow(&self) -> Result<ArrayRef> {
        let data_type = match data_type_of(self.element)? {
            DataType::Timestamp(unit, _) => DataType::Timestamp(unit, self.zone.clone()),
            other => other,
        };
        let host = self.to_device(&Device::cpu())?;
        let lend = |buffer: &Buffer, bytes: usize| {
            let pointer = NonNull::new(buffer.pointer).unwrap_or(NonNull::dangling());
            // SAFETY: the buffer has this many bytes. Arrow holds a handle to its owner, and memory with a second
            // handle is never written.
            unsafe {
                arrow_buffer::Buffer::from_custom_allocation(
                    pointer,
                    bytes,
                    Arc::new(AssertUnwindSafe(buffer.owner.clone())),
                )
            }
        };
        let (len, values) = (host.len, lend(&host.values, host.len * host.element.size()));
        let validity = match &host.nulls {
            Nulls::Bitmap(bytes, first) => {
                Some(BooleanBuffer::new(lend(bytes, (first + len).div_ceil(8)), *first, len))
            }
            _ => match host.read_validity(&values)? {
                Validity::All => None,
                Validity::Bits(bytes, first) => Some(BooleanBuffer::new(bytes.into(), first, len)),
            },
        };
        let nulls = validity.map(NullBuffer::new);
        if data_type == DataType::Boolean {
            let bits = BooleanBuffer::new(pack_bits(&values, |&byte| byte != 0)?.into(), 0, len);
            return Ok(Arc::new(BooleanArray::new(bits, nulls)));
        }
        Ok(make_array(
            new_empty_array(&data_type).to_data().into_builder().len(len).buffers(vec![values]).nulls(nulls).build()?,
        ))
    }
}

fn zone_of(data_type: &DataType) -> Option<Arc<str>> {
    if let DataType::Timestamp(_, zone) = data_type { zone.clone() } else { None }
}

/// The values from the array's first row on, as a column holds them.
fn values_of(array: &dyn Array) -> Result<arrow_buffer::Buffer> {
    if let Some(bits) = array.as_boolean_opt() {
        return Ok(memory::from_fn(bits.len(), |row| u8::from(bits.value(row)))?.into());
    }
    let data = array.to_data();
    Ok(data.buffers()[0].slice(data.offset() * element_of(array.data_type())?.size()))
}

/// One bitmap on the host for all the chunks, which have `len` rows together.
fn joined_nulls(chunks: &[ArrayRef], len: usize) -> Result<Nulls> {
    if chunks.iter().all(|chunk| chunk.null_count() == 0) {
        return Ok(Nulls::None);
    }
    // With room for every bit from the start, the builder never allocates.
    let mut bits = BooleanBufferBuilder::new_from_buffer(memory::with_capacity::<u8>(len.div_ceil(8))?.into(), 0);
    for chunk in chunks {
        interrupt::check()?;
        match chunk.nulls() {
            Some(nulls) => bits.append_buffer(nulls.inner()),
            None => bits.append_n(chunk.len(), true),
        }
    }
    Ok(Nulls::Bitmap(Device::cpu().store(bits.as_slice())?, 0))
}
