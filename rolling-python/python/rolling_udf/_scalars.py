"""Checks and converts the arguments that are not columns: scalars, slices and fills."""

from typing import Any

import numpy as np

from . import _exact
from ._exact import DType


def as_scalar(value: Any, dtype: DType) -> Any:
    """What the native side takes for a parameter of `dtype`. It checks the range of integers itself."""
    if dtype.kind == "f":
        _exact.check_number(value, dtype)
    elif dtype.kind == "M":
        time = _exact.as_time(value, dtype)
        if np.isnat(time):
            raise ValueError("a scalar argument cannot be NaT")
        return int(time.astype(np.int64))
    return value


def as_slice(values: Any, dtype: DType) -> Any:
    if dtype.kind not in "fM" or (dtype.kind == "f" and isinstance(values, np.ndarray) and values.dtype.kind == "f"):
        return values
    if dtype.kind == "M" and hasattr(values, "__array__"):
        # Polars yields datetimes, which have no nanoseconds.
        values = np.asarray(values)
    return [as_scalar(value, dtype) for value in values]


def as_fill(value: Any, dtype: DType) -> Any:
    try:
        if dtype.kind == "M":
            time = _exact.as_time(value, dtype)
            if dtype == _exact.DATE:
                _exact.as_days(np.asarray(time))
            return time
        converted = dtype.type(as_scalar(value, dtype))
        if dtype.kind != "f" and converted != value:
            raise ValueError(f"it would become {converted}")
    except (OverflowError, TypeError, ValueError) as cause:
        raise ValueError(f"fill={value!r} does not fit a result of {dtype}: {cause}") from None
    return converted.item()
