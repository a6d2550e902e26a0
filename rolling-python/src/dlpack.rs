//! Borrows and lends GPU arrays through DLPack, as CuPy and torch do.

use dlpark::Managed;
use dlpark::ffi::{DLDataType, DLDataTypeCode, DLDevice, DLDeviceType, DLManagedTensor, DLTensor};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use rolling::{AnyColumn, Device, ElementType, RawColumn};

use crate::column::Column;
use crate::error::{raise, refuse};

const TYPES: [(ElementType, DLDataTypeCode); 11] = [
    (ElementType::F64, DLDataTypeCode::FLOAT),
    (ElementType::F32, DLDataTypeCode::FLOAT),
    (ElementType::Bool, DLDataTypeCode::BOOL),
    (ElementType::I8, DLDataTypeCode::INT),
    (ElementType::I16, DLDataTypeCode::INT),
    (ElementType::I32, DLDataTypeCode::INT),
    (ElementType::I64, DLDataTypeCode::INT),
    (ElementType::U8, DLDataTypeCode::UINT),
    (ElementType::U16, DLDataTypeCode::UINT),
    (ElementType::U32, DLDataTypeCode::UINT),
    (ElementType::U64, DLDataTypeCode::UINT),
];

fn data_types() -> impl Iterator<Item = (ElementType, DLDataType)> {
    TYPES.into_iter().map(|(element, code)| (element, DLDataType { code, bits: 8 * element.size() as u8, lanes: 1 }))
}

pub fn device_of(device: &Device) -> DLDevice {
    match device.ordinal() {
        None => DLDevice { device_type: DLDeviceType::CPU, device_id: 0 },
        Some(ordinal) => DLDevice { device_type: DLDeviceType::CUDA, device_id: ordinal as i32 },
    }
}

/// A column over a tensor, with NaN as null. Any work on the tensor must be on `device`'s stream, or done.
pub fn borrow(capsule: &Bound<'_, PyAny>, device: &Device) -> PyResult<AnyColumn> {
    let owner = dlpark::python::from_dlpack(capsule.as_borrowed(), None, None)?;
    let tensor = owner.validate().map_err(refuse)?;
    let is_managed = tensor.device().device_type == DLDeviceType::CUDAMANAGED && device.ordinal().is_some();
    if tensor.device() != device_of(device) && !is_managed {
        return Err(refuse(format!("the array is not on {device}")));
    }
    if tensor.ndim() != 1 || tensor.num_elements() > 1 && !tensor.is_compact().map_err(refuse)? {
        return Err(refuse("the array must be contiguous, with one dimension"));
    }
    let (element, _) = data_types()
        .find(|(_, own)| *own == tensor.dtype())
        .ok_or_else(|| PyTypeError::new_err("the array must hold booleans, integers, float32 or float64"))?;
    let values = tensor.data_ptr().cast::<u8>().cast_mut().wrapping_add(tensor.byte_offset() as usize);
    let raw = RawColumn { element, len: tensor.num_elements(), values, validity: std::ptr::null(), validity_offset: 0 };
    // SAFETY: the tensor is contiguous memory of this device, and lives until its deleter is dropped. The Python side
    // lends booleans only as a fresh array of zeros and ones.
    let column = unsafe { AnyColumn::from_raw(device, raw, owner.into_deleter()) };
    column.and_then(|column| column.nan_as_null()).map_err(raise)
}

/// What a lent tensor points into.
struct Context {
    shape: i64,
    stride: i64,
    _column: Column,
}

unsafe extern "C" fn delete(tensor: *mut DLManagedTensor) {
    // SAFETY: `lend` made both boxes, and DLPack calls a deleter once.
    drop(unsafe { Box::from_raw(Box::from_raw(tensor).manager_ctx.cast::<Context>()) });
}

/// Lends a result's values. DLPack has no place for a bitmap.
pub fn lend(column: &Column) -> PyResult<Managed<DLManagedTensor>> {
    let raw = column.rows.as_raw();
    let (_, dtype) = data_types()
        .find(|(own, _)| *own == raw.element)
        .ok_or_else(|| PyTypeError::new_err(format!("a GPU array cannot hold {}", raw.element)))?;
    let context = Box::into_raw(Box::new(Context { shape: raw.len as i64, stride: 1, _column: column.clone() }));
    // SAFETY: the context is live until `delete`, and keeps the values alive.
    unsafe {
        let dl_tensor = DLTensor {
            data: raw.values.cast(),
            device: device_of(column.rows.device()),
            ndim: 1,
            dtype,
            shape: &raw mut (*context).shape,
            strides: &raw mut (*context).stride,
            byte_offset: 0,
        };
        let tensor = DLManagedTensor { dl_tensor, manager_ctx: context.cast(), deleter: Some(delete) };
        Managed::from_raw(Box::into_raw(Box::new(tensor))).map_err(refuse)
    }
}
