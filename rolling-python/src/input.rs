//! Borrows a column from Python, by whichever protocol its container speaks.

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{ArrayRef, RecordBatchReader, new_empty_array};
use pyo3::buffer::PyUntypedBuffer;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyString};
use rolling::{AnyColumn, Device, RawColumn};

use crate::error::{raise, refuse};
use crate::{arrow_device, dlpack, signals, types};

/// `loan` is a pair of a protocol's name and the object to borrow through it. Host memory stays on the host, and GPU
/// memory must be `device`'s.
pub fn borrow(loan: &Bound<'_, PyAny>, device: &Device) -> PyResult<AnyColumn> {
    let (protocol, lent): (Bound<'_, PyString>, Bound<'_, PyAny>) = loan.extract()?;
    match protocol.to_str()? {
        "buffer" => from_buffers(&lent),
        "dlpack" => dlpack::borrow(&lent, device),
        "arrow_stream" => from_arrow_stream(lent.cast()?),
        "arrow_device" => arrow_device::borrow(&lent.extract()?, device),
        other => Err(refuse(format!("unknown protocol `{other}`"))),
    }
}

/// `lent` is the values, their type's code, and a validity bitmap or `None`. Without a bitmap, NaN is null.
fn from_buffers(lent: &Bound<'_, PyAny>) -> PyResult<AnyColumn> {
    let (values, code, bitmap): (Bound<'_, PyAny>, String, Option<Bound<'_, PyAny>>) = lent.extract()?;
    let (values, element) = (PyUntypedBuffer::get(&values)?, types::element_of(&code)?);
    let bitmap = bitmap.as_ref().map(PyUntypedBuffer::get).transpose()?;
    let len = values.item_count();
    let covers = |bitmap: &PyUntypedBuffer| bitmap.is_c_contiguous() && bitmap.len_bytes() >= len.div_ceil(8);
    if !values.is_c_contiguous() || values.item_size() != element.size() || !bitmap.as_ref().is_none_or(covers) {
        return Err(refuse(format!("the buffers are not a contiguous column of {element}")));
    }
    let validity = bitmap.as_ref().map_or(std::ptr::null(), |bitmap| bitmap.buf_ptr().cast_const().cast());
    let raw = RawColumn { element, len, values: values.buf_ptr().cast(), validity, validity_offset: 0 };
    // SAFETY: the sizes were checked, and a buffer's memory stays in place until it is released. The Python side
    // lends booleans only as a fresh array of zeros and ones.
    let column = unsafe { AnyColumn::from_raw(&Device::cpu(), raw, (values, bitmap)) }.map_err(raise)?;
    if validity.is_null() { column.nan_as_null().map_err(raise) } else { Ok(column) }
}

/// The capsule holds a table of one column, in any number of chunks.
fn from_arrow_stream(capsule: &Bound<'_, PyCapsule>) -> PyResult<AnyColumn> {
    let pointer = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: a capsule of this name holds a stream, which its consumer may move out.
    let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.as_ptr().cast()) };
    let reader = RecordBatchStreamReader::try_new(stream).map_err(refuse)?;
    let schema = reader.schema();
    let [field] = &schema.fields()[..] else { return Err(refuse("the table must have one column")) };
    let chunks: Vec<ArrayRef> =
        reader.map(|chunk| chunk.map(|chunk| chunk.column(0).clone())).collect::<Result<_, _>>().map_err(refuse)?;
    signals::detach(capsule.py(), || match &chunks[..] {
        [] => AnyColumn::from_arrow(&Device::cpu(), &new_empty_array(field.data_type())),
        chunks => AnyColumn::from_arrow_chunks(&Device::cpu(), chunks),
    })
}
