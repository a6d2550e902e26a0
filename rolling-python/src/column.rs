//! A result column as a Python object, which NumPy, Arrow and DLPack consumers can take over without a copy.

use std::sync::Arc;

use dlpark::Managed;
use dlpark::ffi::DLManagedTensor;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};
use rolling::{AnyColumn, ElementType, RawColumn};

use crate::arrow_device::{self, Capsules};
use crate::error::{raise, refuse};
use crate::{dlpack, signals, types};

/// One result of a call.
#[pyclass(frozen, module = "rolling_udf")]
#[derive(Clone)]
pub struct Column {
    pub(crate) rows: AnyColumn,
    /// The Python object that owns the stream on which `rows` are freed. It comes last so that it is dropped last.
    pub(crate) stream: Arc<Py<PyAny>>,
}

#[pymethods]
impl Column {
    fn __len__(&self) -> usize {
        self.rows.len()
    }

    #[getter]
    fn code(&self) -> &'static str {
        types::code_of(self.rows.element_type())
    }

    /// The bytes of the validity bitmap and the bit of the first row, if there is a bitmap.
    fn bitmap(&self) -> PyResult<Option<(Self, usize)>> {
        let RawColumn { len, validity, validity_offset, .. } = self.rows.as_raw();
        if validity.is_null() || len == 0 {
            return Ok(None);
        }
        let (len, values) = ((validity_offset + len).div_ceil(8), validity.cast_mut());
        let raw = RawColumn { element: ElementType::U8, len, values, validity: std::ptr::null(), validity_offset: 0 };
        // SAFETY: the bitmap has a bit for every row, and lives as long as its column.
        let rows = unsafe { AnyColumn::from_raw(self.rows.device(), raw, self.rows.clone()) }.map_err(raise)?;
        Ok(Some((Self { rows, stream: self.stream.clone() }, validity_offset)))
    }

    /// The values, for NumPy. Dates appear as 32-bit integers.
    #[getter]
    fn __array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        if self.rows.device().ordinal().is_some() {
            return Err(refuse("the column is not on the host"));
        }
        let (raw, interface) = (self.rows.as_raw(), PyDict::new(py));
        let code = if raw.element == ElementType::Date { "i4" } else { self.code() };
        interface.set_item("version", 3)?;
        interface.set_item("shape", (raw.len,))?;
        interface.set_item("typestr", format!("={code}"))?;
        interface.set_item("data", (raw.values.expose_provenance(), false))?;
        Ok(interface)
    }

    /// The work is done, so the consumer's stream has nothing to wait for.
    #[pyo3(signature = (**_options))]
    fn __dlpack__(&self, _options: Option<&Bound<'_, PyDict>>) -> PyResult<Managed<DLManagedTensor>> {
        dlpack::lend(self)
    }

    fn __dlpack_device__(&self) -> (u32, i32) {
        let device = dlpack::device_of(self.rows.device());
        (device.device_type.0, device.device_id)
    }

    /// The rows on the host, as the capsules of `__arrow_c_array__`.
    fn arrow_capsules<'py>(&self, py: Python<'py>) -> PyResult<Capsules<'py>> {
        let array = signals::detach(py, || self.rows.to_arrow())?;
        let (array, schema) = arrow_array::ffi::to_ffi(&array.to_data()).map_err(refuse)?;
        let schema = PyCapsule::new_with_value(py, schema, c"arrow_schema")?;
        Ok((schema, PyCapsule::new_with_value(py, array, c"arrow_array")?))
    }

    /// The rows where they are, as the capsules of `__arrow_c_device_array__`.
    fn arrow_device_capsules<'py>(&self, py: Python<'py>, zone: Option<&str>) -> PyResult<Capsules<'py>> {
        arrow_device::lend(py, self, zone)
    }
}
