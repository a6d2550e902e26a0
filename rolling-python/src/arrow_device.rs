//! Borrows and lends columns through the Arrow C device interface, which is how a GPU column with nulls is passed.
//!
//! The interface's structure is declared here, because arrow-rs reads the bitmaps that it is given, and cannot do that
//! in a GPU's memory.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use arrow_schema::DataType;
use arrow_schema::ffi::FFI_ArrowSchema;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use rolling::internal::{data_type_of, element_of};
use rolling::{AnyColumn, Device, ElementType, RawColumn};

use crate::column::Column;
use crate::error::{raise, refuse};

/// A schema and an array.
pub type Capsules<'py> = (Bound<'py, PyCapsule>, Bound<'py, PyCapsule>);

const CPU: i32 = 1;
const CUDA: i32 = 2;
const CUDA_MANAGED: i32 = 13;

/// `ArrowDeviceArray`, with the fields of its `ArrowArray` in line.
#[repr(C)]
struct DeviceArray {
    length: i64,
    null_count: i64,
    offset: i64,
    n_buffers: i64,
    n_children: i64,
    buffers: *const [*const u8; 2],
    children: *mut c_void,
    dictionary: *mut c_void,
    release: Option<unsafe extern "C" fn(*mut DeviceArray)>,
    private_data: *mut c_void,
    device_id: i64,
    device_type: i32,
    sync_event: *const *mut c_void,
    reserved: [i64; 3],
}

// SAFETY: the interface lets an array be read and released on any thread.
unsafe impl Send for DeviceArray {}
// SAFETY: its fields are only read until it is dropped.
unsafe impl Sync for DeviceArray {}

impl Drop for DeviceArray {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: the array has not been released, or it would have no callback.
            unsafe { release(self) };
        }
    }
}

fn without_booleans(element: ElementType) -> PyResult<ElementType> {
    match element {
        ElementType::Bool => Err(PyTypeError::new_err("an Arrow device array of booleans is not supported; use u8")),
        other => Ok(other),
    }
}

fn array_in(capsule: &Bound<'_, PyCapsule>) -> PyResult<*mut DeviceArray> {
    Ok(capsule.pointer_checked(Some(c"arrow_device_array"))?.as_ptr().cast())
}

/// The array's type, its time zone, and its GPU's ordinal if it is not on the host.
pub fn describe((schema, array): &Capsules<'_>) -> PyResult<(ElementType, Option<String>, Option<usize>)> {
    let (schema, array) = (schema.pointer_checked(Some(c"arrow_schema"))?, array_in(array)?);
    // SAFETY: Arrow's protocol says that capsules of these names hold an `ArrowSchema` and an `ArrowDeviceArray`.
    let (schema, array) = unsafe { (schema.cast::<FFI_ArrowSchema>().as_ref(), &*array) };
    if array.release.is_none() {
        return Err(refuse("the Arrow device array has been consumed already"));
    }
    let data_type = DataType::try_from(schema).map_err(refuse)?;
    let zone = if let DataType::Timestamp(_, zone) = &data_type { zone.as_deref().map(String::from) } else { None };
    let element = element_of(&data_type);
    let element = without_booleans(element.map_err(|error| PyTypeError::new_err(error.to_string()))?)?;
    match array.device_type {
        CPU => Ok((element, zone, None)),
        CUDA | CUDA_MANAGED => Ok((element, zone, Some(usize::try_from(array.device_id).unwrap_or(0)))),
        other => Err(refuse(format!("Arrow device type {other} is neither the CPU nor CUDA"))),
    }
}

/// Takes over the capsules' array as a column. If it is on a GPU, that must be `device`.
pub fn borrow(capsules: &Capsules<'_>, device: &Device) -> PyResult<AnyColumn> {
    let ((element, _, ordinal), source) = (describe(capsules)?, array_in(&capsules.1)?);
    let home = if ordinal.is_some() { device.clone() } else { Device::cpu() };
    if ordinal != home.ordinal() {
        return Err(refuse(format!("the array is not on {device}")));
    }
    // SAFETY: the array is live, and the interface moves one by copying it and clearing the original's callback.
    let array = unsafe {
        let array = source.read();
        (*source).release = None;
        array
    };
    let (Ok(len), Ok(offset), 2) = (usize::try_from(array.length), usize::try_from(array.offset), array.n_buffers)
    else {
        return Err(refuse("the Arrow device array is not a column of fixed-width values"));
    };
    if home.ordinal().is_some() && !array.sync_event.is_null() {
        // SAFETY: a CUDA array's `sync_event` points to an event that lives as long as the array.
        unsafe { home.wait_for_event(*array.sync_event) }.map_err(raise)?;
    }
    // SAFETY: the array has two buffers, whose addresses are listed on the host.
    let [bitmap, values] = unsafe { *array.buffers };
    let values = values.cast_mut().wrapping_add(offset * element.size());
    let validity = if array.null_count == 0 { null() } else { bitmap };
    let raw = RawColumn { element, len, values, validity, validity_offset: offset };
    // SAFETY: the buffers are `home`'s, ready in its stream's order, and live until the array is released.
    unsafe { AnyColumn::from_raw(&home, raw, array) }.map_err(raise)
}

/// What a lent array points into.
struct Private {
    buffers: [*const u8; 2],
    _column: Column,
}

unsafe extern "C" fn release(array: *mut DeviceArray) {
    // SAFETY: `lend` made the box, and a released array is not released again. Only the fields of the `ArrowArray`
    // are touched, since a consumer may have moved no more than those.
    unsafe {
        drop(Box::from_raw((*array).private_data.cast::<Private>()));
        (*array).release = None;
    }
}

/// Lends a result. Its work is done, so the consumer is given no event to wait for.
pub fn lend<'py>(py: Python<'py>, column: &Column, zone: Option<&str>) -> PyResult<Capsules<'py>> {
    let (raw, ordinal) = (column.rows.as_raw(), column.rows.device().ordinal());
    let schema = FFI_ArrowSchema::try_from(match data_type_of(without_booleans(raw.element)?).map_err(raise)? {
        DataType::Timestamp(unit, _) => DataType::Timestamp(unit, zone.map(Into::into)),
        other => other,
    });
    let schema = schema.and_then(|schema| schema.with_flags(arrow_schema::ffi::Flags::NULLABLE)).map_err(refuse)?;
    // Arrow has one offset for both buffers.
    let values = raw.values.wrapping_sub(raw.validity_offset * raw.element.size());
    let private = Box::into_raw(Box::new(Private { buffers: [raw.validity, values], _column: column.clone() }));
    let array = DeviceArray {
        length: raw.len as i64,
        null_count: if raw.validity.is_null() { 0 } else { -1 },
        offset: raw.validity_offset as i64,
        n_buffers: 2,
        n_children: 0,
        // SAFETY: the box is live until `release`.
        buffers: unsafe { &raw const (*private).buffers },
        children: null_mut(),
        dictionary: null_mut(),
        release: Some(release),
        private_data: private.cast(),
        device_id: ordinal.map_or(-1, |ordinal| ordinal as i64),
        device_type: if ordinal.is_some() { CUDA } else { CPU },
        sync_event: null(),
        reserved: [0; 3],
    };
    let array = PyCapsule::new_with_value(py, array, c"arrow_device_array")?;
    Ok((PyCapsule::new_with_value(py, schema, c"arrow_schema")?, array))
}
