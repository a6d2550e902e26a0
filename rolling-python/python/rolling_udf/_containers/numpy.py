"""NumPy arrays, in which NaN and NaT are null, and masked arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _exact
from .base import Container, DType, Loan, no_null_for


def adapt(array: Any) -> Container:
    if not isinstance(array, np.ndarray) or array.ndim != 1:
        raise ValueError(f"a column has one dimension, not {np.ndim(array)}")
    return Masked(array.data, np.ma.getmaskarray(array)) if isinstance(array, np.ma.MaskedArray) else Array(array)


class Array(Container):
    nan_is_null = True

    def __init__(self, values: NDArray[Any], missing: NDArray[np.bool_] | None = None) -> None:
        self.values, self.missing, self.dtype = values, missing, values.dtype
        if not self.dtype.isnative:
            self.dtype = self.dtype.newbyteorder("=")

    def lend(self, dtype: DType) -> Loan:
        values = self._masked_as_nat() if dtype.kind == "M" else self.values
        values, missing = values.astype(dtype, order="C", copy=False), self.missing
        if dtype.kind == "M":
            missing = np.isnat(values)
            values = _exact.as_days(values) if dtype == _exact.DATE else values.view(np.int64)
        elif dtype.kind == "b":
            # A NumPy bool may be any byte, and a Rust one may not.
            values = values.view(np.uint8) != 0
        elif dtype.kind == "f" and missing is not None:
            missing = missing | np.isnan(values)
        bitmap = np.packbits(~missing, bitorder="little") if missing is not None and missing.any() else None
        return "buffer", (values if values.flags.aligned else values.copy(), dtype.str[1:], bitmap)

    def _masked_as_nat(self) -> NDArray[Any]:
        """What lies under a mask may be out of another unit's range."""
        if self.missing is None:
            return self.values
        return np.where(self.missing, np.array("NaT", self.dtype), self.values)

    def check_conversion(self, dtype: DType) -> None:
        _exact.check(self.values if self.missing is None else self.values[~self.missing], dtype)

    def lend_as_order(self) -> Loan:
        if self.dtype.kind not in "mM":
            return super().lend_as_order()
        times = _exact.in_supported_unit(self._masked_as_nat())
        # The engine has no durations, but times since the epoch are as far apart.
        times = times.view(times.dtype.str.replace("m8", "M8")) if self.dtype.kind == "m" else times
        return Array(times).lend(times.dtype)

    def lend_as_groups(self) -> Loan:
        if self.dtype.kind in "biu":
            return self.lend(self.dtype)
        # NumPy cannot sort strings that have a null of their own.
        if self.dtype.kind == "O" or hasattr(self.dtype, "na_object"):
            known: dict[Any, int] = {}
            codes = np.array([-1 if _is_null(key) else known.setdefault(key, len(known)) for key in self.values], "i8")
        else:
            codes = np.unique(self.values, return_inverse=True)[1]
            if self.dtype.kind in "fcmM":
                codes[np.isnan(self.values)] = -1
        if self.missing is not None:
            codes[self.missing] = -1
        return Array(codes).lend(codes.dtype)

    def wrap(self, result: Any, dtype: DType, fill: Any, rows: slice | None) -> Any:
        values = values_of(result, dtype)
        if dtype.kind == "f":
            if fill is not None:
                values[np.isnan(values)] = fill
        # A null integer or bool already holds 0.
        elif (dtype.kind == "M" or fill != 0) and (missing := missing_of(result)) is not None:
            if fill is None and dtype.kind != "M":
                raise no_null_for(dtype, "a NumPy array")
            values[missing] = "NaT" if fill is None else fill
        return values


class Masked(Array):
    nan_is_null = False

    def wrap(self, result: Any, dtype: DType, fill: Any, rows: slice | None) -> Any:
        return np.ma.MaskedArray(*values_and_mask(result, dtype, fill))


def _is_null(key: Any) -> bool:
    try:
        return key is None or bool(key != key)
    except TypeError:
        # pandas' NA is neither equal nor unequal to itself.
        return True


def values_of(result: Any, dtype: DType) -> NDArray[Any]:
    return np.asarray(result).astype(dtype, copy=False)


def missing_of(result: Any) -> NDArray[np.bool_] | None:
    """Which rows the bitmap says are null, if any are."""
    bitmap = result.bitmap()
    if bitmap is None:
        return None
    bits, first = np.asarray(bitmap[0]), bitmap[1]
    missing = np.unpackbits(~bits, bitorder="little")[first : first + len(result)].view(np.bool_)
    return missing if missing.any() else None


def values_and_mask(result: Any, dtype: DType, fill: Any) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    values, missing = values_of(result, dtype), missing_of(result)
    if missing is not None and fill is None:
        return values, missing
    if missing is not None:
        values[missing] = fill
    return values, np.zeros(len(values), np.bool_)
