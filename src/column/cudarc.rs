//! Makes columns over the GPU memory of `cudarc`'s slices, without a copy.

use std::sync::Arc;

use cudarc::driver::{CudaSlice, DevicePtr};
use rolling_gpu::{Gpu, Stream};

use super::{AnyColumn, Column, Nulls};
use crate::buffer::Buffer;
use crate::{Device, Error, Number, Result};

impl<T: Number> Column<T> {
    /// A column over a slice, without a copy. Work on it is ordered on the slice's stream. If nothing else holds the
    /// slice, results can be [written into it](crate::Call::run_into).
    pub fn from_cudarc(slice: impl Into<Arc<CudaSlice<T>>>) -> Result<Self> {
        let slice: Arc<CudaSlice<T>> = slice.into();
        let stream = slice.stream().clone();
        if !stream.context().is_primary() {
            return Err(Error::BadArgument(
                "the slice must be in its GPU's primary context, from `CudaContext::new`".into(),
            ));
        }
        // This also makes the stream wait for the slice's last write.
        let (pointer, read) = slice.device_ptr(&stream);
        // cudarc remembers only a slice's last read. Dropping this guard would replace that with one that never ran.
        std::mem::forget(read);
        let pointer = pointer as *mut u8;
        // SAFETY: the stream's context was checked to be the primary one, and the handle is given the stream to hold.
        let stream = unsafe { Stream::borrowed(Gpu::open(slice.ordinal())?, stream.cu_stream().cast(), Some(stream)) };
        let (device, len) = (Device::on(stream), slice.len());
        Ok(Self::wrap(AnyColumn::new(&device, T::TYPE, len, Buffer { pointer, owner: slice }, Nulls::None)))
    }

    /// The slice that this column was made over, if it was.
    pub fn into_cudarc(self) -> Option<Arc<CudaSlice<T>>> {
        self.0.values.owner.downcast().ok()
    }
}

impl AnyColumn {
    /// Waits until no work that cudarc has queued can still read this column's slice, if it is over one. cudarc notes
    /// only the last reader, on whichever stream, so this waits for the whole GPU.
    pub(super) fn wait_for_cudarc_readers(&self) -> Result<()> {
        macro_rules! is_slice_of {
            ($($t:ty),*) => { $(self.values.owner.is::<CudaSlice<$t>>())||* };
        }
        let is_slice = is_slice_of!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64);
        match self.device.stream() {
            Some(stream) if is_slice => Ok(stream.gpu.synchronize()?),
            _ => Ok(()),
        }
    }
}
