"""pandas series, whether NumPy, a mask or Arrow is behind them."""

from typing import Any

import numpy as np
import pandas as pd

from .base import Container, DType, Loan, container_of, is_label, no_such_label
from .numpy import Array, values_and_mask

_NULLABLE = {"b": pd.arrays.BooleanArray, "f": pd.arrays.FloatingArray, "i": pd.arrays.IntegerArray}
_NULLABLE["u"] = _NULLABLE["i"]


def adapt(column: Any) -> Container:
    if not isinstance(column, pd.Series | pd.Index) or isinstance(column, pd.MultiIndex):
        raise TypeError(f"a pandas {type(column).__name__} is not a column; pass a Series")
    return Series(column)


class Series(Container):
    def __init__(self, series: Any) -> None:
        self.series = series
        self.index = series.index if isinstance(series, pd.Series) else None
        array, dtype = series.array, series.dtype
        self.is_masked = isinstance(array, tuple(_NULLABLE.values()))
        self.inner: Container | None = None
        if isinstance(dtype, np.dtype):
            self.inner = Array(series.to_numpy())
        elif self.is_masked:
            self.inner = Array(array.to_numpy(dtype.numpy_dtype, na_value=dtype.type(0)), array.isna())
        elif isinstance(dtype, pd.DatetimeTZDtype):
            self.inner, self.zone = Array(array.tz_convert(None).to_numpy()), dtype.tz
        elif isinstance(dtype, pd.ArrowDtype):
            self.inner = container_of(array.__arrow_array__())
            self.zone = self.inner.zone
        self.dtype = self.inner.dtype if self.inner else np.dtype(object)
        self.nan_is_null = isinstance(self.inner, Array) and not self.is_masked

    def _values(self) -> Container:
        if self.inner is None:
            raise TypeError(f"a series of {self.series.dtype} can only be used as group keys")
        return self.inner

    def lend(self, dtype: DType) -> Loan:
        return self._values().lend(dtype)

    def check_conversion(self, dtype: DType) -> None:
        self._values().check_conversion(dtype)

    def lend_as_order(self) -> Loan:
        return self._values().lend_as_order()

    def lend_as_groups(self) -> Loan:
        # `factorize` is avoided for masked and Arrow series, where it would put two kinds of null in two groups.
        if self.dtype.kind in "biu" or self.is_masked or isinstance(self.series.dtype, pd.ArrowDtype):
            return self._values().lend_as_groups()
        return Array(pd.factorize(self.series)[0]).lend_as_groups()

    def keys(self, given: Any) -> Container:
        if self.index is not None and is_label(given):
            if given not in set(self.index.names):
                raise no_such_label(given)
            given = self.index.get_level_values(given) if isinstance(self.index, pd.MultiIndex) else self.index
        elif given is None and not isinstance(self.index, pd.MultiIndex):
            given = self.index
        return super().keys(given)

    def admit(self, other: Container) -> None:
        super().admit(other)
        index = other.index if isinstance(other, Series) else None
        if index is not None and self.index is not None and not index.equals(self.index):
            raise ValueError("the series have different indexes; align them first")

    def wrap(self, result: Any, dtype: DType, fill: Any, rows: slice | None) -> Any:
        if self.is_masked and dtype.kind != "M":
            array = _NULLABLE[dtype.kind](*values_and_mask(result, dtype, fill))
        elif isinstance(self.series.dtype, pd.ArrowDtype):
            array = pd.arrays.ArrowExtensionArray(self._values().wrap(result, dtype, fill, rows))
        else:
            array = self._values().wrap(result, dtype, fill, rows)
        return self._holding(array, self.index if rows is None or self.index is None else self.index[rows])

    def in_zone(self, timestamps: Any, zone: Any) -> Any:
        array = timestamps.array
        if isinstance(array.dtype, pd.ArrowDtype):
            array = pd.arrays.ArrowExtensionArray(self._values().in_zone(array.__arrow_array__(), zone))
        elif zone is not None:
            array = array.tz_localize("UTC").tz_convert(zone)
        return self._holding(array, None if self.index is None else timestamps.index)

    def _holding(self, array: Any, index: Any) -> Any:
        if index is None:
            return pd.Index(array, name=self.series.name, copy=False)
        return pd.Series(array, index, name=self.series.name, copy=False)
