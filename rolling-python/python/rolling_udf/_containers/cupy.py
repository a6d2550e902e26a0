"""CuPy arrays, on CuPy's current stream."""

from typing import Any

import cupy

from .._exact import EXACT_IN_FLOAT64
from .base import Container, DType, Loan
from .gpu import GpuArray


def adapt(array: Any) -> Container:
    if array.ndim != 1:
        raise ValueError(f"a column has one dimension, not {array.ndim}")
    return Array(array)


class Array(GpuArray):
    def __init__(self, array: Any) -> None:
        ordinal = array.device.id
        stream = cupy.cuda.get_current_stream(ordinal)
        self.array, self.dtype, self.place = array, array.dtype, ("gpu", ordinal, stream.ptr, stream)

    def lend(self, dtype: DType) -> Loan:
        array = self.array
        if dtype != self.dtype or dtype.kind == "b" or not array.flags.c_contiguous:
            with array.device:
                array = array.astype(dtype, order="C", copy=False)
                # A CuPy bool may be any byte, and a Rust one may not.
                array = array.view(cupy.uint8) != 0 if dtype.kind == "b" else array
        # The engine works on the array's own stream, so no other stream has to wait.
        return "dlpack", array.__dlpack__(stream=-1)

    def large_integers(self) -> Any:
        with self.array.device:
            return self.array[abs(self.array.astype(cupy.float64)) >= EXACT_IN_FLOAT64].get()

    def adopt(self, result: Any) -> Any:
        return cupy.from_dlpack(result)

    def bit_masks(self) -> Any:
        return cupy.array([1 << bit for bit in range(8)], cupy.uint8)

    def put(self, values: Any, where: Any, fill: Any) -> None:
        cupy.copyto(values, values.dtype.type(fill), where=where)

    def wrap(self, result: Any, dtype: DType, fill: Any, rows: slice | None) -> Any:
        with self.array.device:
            return super().wrap(result, dtype, fill, rows)
