"""pyarrow's arrays and chunked arrays. NaN is a value in them."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .. import _exact
from .arrow import Exported
from .base import Container, DType, Loan


def adapt(array: Any) -> Container:
    if not isinstance(array, pa.Array | pa.ChunkedArray):
        raise TypeError(f"a pyarrow {type(array).__name__} is not a column; pass an Array or a ChunkedArray")
    return Array(array)


def _dtype_of(kind: Any) -> DType:
    if pa.types.is_timestamp(kind):
        return np.dtype(f"M8[{kind.unit}]")
    if pa.types.is_date(kind):
        return np.dtype("M8[D]" if pa.types.is_date32(kind) else "M8[ms]")
    if pa.types.is_boolean(kind):
        return np.dtype(bool)
    letter = "f" if pa.types.is_floating(kind) else "i" if pa.types.is_signed_integer(kind) else "u"
    return np.dtype(f"{letter}{kind.bit_width // 8}" if letter == "f" or pa.types.is_integer(kind) else object)


class Array(Container):
    def __init__(self, array: Any) -> None:
        self.array, self.dtype = array, _dtype_of(array.type)
        if pa.types.is_timestamp(array.type):
            self.zone = array.type.tz

    def lend(self, dtype: DType) -> Loan:
        array = self.array
        if dtype != self.dtype:
            # pyarrow would refuse every large integer, even one that a float holds exactly.
            array = array.cast(pa.from_numpy_dtype(dtype), safe=dtype.kind != "f")
        return "arrow_stream", pa.table({"column": array}).__arrow_c_stream__()

    def check_conversion(self, dtype: DType) -> None:
        _exact.check(self.array.drop_null().to_numpy(zero_copy_only=False), dtype)

    def lend_as_groups(self) -> Loan:
        if self.dtype.kind in "biuM":
            return self.lend(self.dtype)
        keys = self.array
        if pa.types.is_dictionary(keys.type):
            # Chunks may have different dictionaries, and a dictionary may repeat a value.
            keys = keys.cast(keys.type.value_type)
        if pa.types.is_floating(keys.type):
            # Adding zero turns -0.0 into 0.0, which pyarrow would tell apart.
            keys = pc.add(keys.cast(pa.float64()), 0.0)
        keys = keys.combine_chunks() if isinstance(keys, pa.ChunkedArray) else keys
        return Array(keys.dictionary_encode().indices).lend_as_groups()

    def wrap(self, result: Any, dtype: DType, fill: Any, rows: slice | None) -> Any:
        array = pa.array(Exported(result))
        if fill is not None:
            array = array.fill_null(pa.array(np.array([fill], dtype)).cast(array.type)[0])
        return pa.chunked_array([array]) if isinstance(self.array, pa.ChunkedArray) else array

    def in_zone(self, timestamps: Any, zone: Any) -> Any:
        return timestamps.cast(pa.timestamp(timestamps.type.unit, zone))
