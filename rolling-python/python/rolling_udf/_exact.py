"""Converts integers to floats, and times to other units, and raises an error rather than change a value."""

import operator
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

DType = np.dtype[Any]

DATE = np.dtype("M8[D]")

EXACT_IN_FLOAT64 = 2**53
"""Every integer up to this size is a float64. Beyond it only some are."""


def may_change(own: DType, wanted: DType) -> bool:
    """Whether a cast that NumPy calls safe can change a value."""
    return own.kind == "M" or (own.kind in "iu" and own.itemsize == 8 and wanted.kind == "f")


def check(values: NDArray[Any], dtype: DType) -> None:
    """Raises an error unless a cast for which `may_change` holds keeps every one of these values."""
    if values.dtype.kind == "M":
        _converted_times(values, dtype)
    elif values.size and not -EXACT_IN_FLOAT64 <= int(values.min()) <= int(values.max()) <= EXACT_IN_FLOAT64:
        floats = values.astype(dtype)
        # The largest integers round up to a float that cannot be cast back.
        floats[floats >= float(np.iinfo(values.dtype).max)] = 0
        rounded = values[floats.astype(values.dtype) != values]
        if rounded.size:
            raise _rounding(rounded[0], dtype)


def _rounding(integer: Any, dtype: DType) -> ValueError:
    return ValueError(f"the integer {integer} would be rounded as a {dtype}; convert it to a float first to allow that")


def _converted_times(times: NDArray[Any], dtype: DType) -> NDArray[Any]:
    present = ~np.isnat(times)
    if not present.any():
        return np.full(times.shape, "NaT", dtype)
    try:
        converted = times.astype(dtype)
        changed = times[present & (converted.astype(times.dtype) != times)]
    except OverflowError:
        raise ValueError(f"a time of {times.dtype} is out of the range of {dtype}") from None
    if changed.size:
        raise ValueError(f"the time {changed[0]} is out of the range of {dtype}, or finer than its unit")
    return converted


def in_supported_unit(times: NDArray[Any]) -> NDArray[Any]:
    """Converts dates, times or durations to a unit that the engine has."""
    kind, (unit, multiple) = times.dtype.kind, np.datetime_data(times.dtype)
    if kind == "m" and unit in ("Y", "M"):
        raise TypeError(f"{times.dtype} is not a fixed duration")
    if unit in ("ps", "fs", "as"):
        unit = "ns"
    elif unit not in ("s", "ms", "us", "ns") and (kind, unit, multiple) != ("M", "D", 1):
        unit = "s"
    dtype = np.dtype(f"{kind}8[{unit}]")
    return times if times.dtype == dtype else _converted_times(times, dtype)


def as_days(dates: NDArray[Any]) -> NDArray[np.int32]:
    """Converts dates to the engine's 32-bit days. NaT becomes 0."""
    days = np.where(np.isnat(dates), 0, dates.view(np.int64))
    if (abs(days) >= 2**31).any():
        raise ValueError("a date is more than 2**31 days from 1970")
    return days.astype(np.int32)


def as_time(value: Any, dtype: DType) -> Any:
    """One date or time as a NumPy scalar, in UTC if it has a zone. An integer counts the units of `dtype`."""
    if hasattr(value, "to_datetime64"):
        # NumPy reads a pandas Timestamp as a datetime, which would drop its nanoseconds.
        value = value.to_datetime64()
    elif isinstance(value, datetime) and value.utcoffset() is not None:
        value = value.astimezone(UTC).replace(tzinfo=None)
    if isinstance(value, np.timedelta64) or np.ndim(value):
        raise TypeError(f"expected one date or time, not {value!r}")
    time = np.asarray(value, dtype if isinstance(value, int | np.integer) else "M8")
    # NumPy picks a string's unit from its digits, and overflows silently if that unit cannot reach its year.
    if isinstance(value, str) and not np.isnat(time) and time.astype("M8[s]") != np.datetime64(value, "s"):
        raise ValueError(f"the time {value} is out of the range of {time.dtype}")
    return _converted_times(time, dtype)[()]


def check_number(value: Any, dtype: DType) -> None:
    """Raises an error if `value` is an integer that the float type `dtype` would round."""
    if isinstance(value, float):
        return
    try:
        integer = operator.index(value)
    except TypeError:
        return
    # Even a float32 holds every integer up to this size.
    if abs(integer) <= 2**24:
        return
    significant_bits, limits = f"{abs(integer):b}".rstrip("0"), np.finfo(dtype)
    if len(significant_bits) > limits.nmant + 1 or integer.bit_length() > limits.maxexp:
        raise _rounding(integer, dtype)
