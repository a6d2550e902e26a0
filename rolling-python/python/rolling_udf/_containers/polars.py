"""Polars series. NaN is a value in them."""

from typing import Any

import numpy as np
import polars as pl

from .. import _exact
from .arrow import Exported
from .base import Container, DType, Loan

_NAMES = ("Float32", "Float64", "Int8", "Int16", "Int32", "Int64", "UInt8", "UInt16", "UInt32", "UInt64")
_TYPES = {np.dtype(name.lower()): getattr(pl, name) for name in _NAMES}
_TYPES |= {np.dtype(bool): pl.Boolean, np.dtype("M8[D]"): pl.Date}


def adapt(series: Any) -> Container:
    if not isinstance(series, pl.Series):
        raise TypeError(f"a Polars {type(series).__name__} is not a column; pass a Series")
    return Series(series)


class Series(Container):
    def __init__(self, series: Any) -> None:
        self.series, kind = series, series.dtype
        if isinstance(kind, pl.Datetime):
            self.dtype, self.zone = np.dtype(f"M8[{kind.time_unit}]"), kind.time_zone
        else:
            self.dtype = next((dtype for dtype, own in _TYPES.items() if kind == own), np.dtype(object))

    def lend(self, dtype: DType) -> Loan:
        series = self.series
        if dtype != self.dtype:
            series = series.cast(_TYPES[dtype] if dtype in _TYPES else pl.Datetime(np.datetime_data(dtype)[0]))
        return "arrow_stream", series.to_frame().__arrow_c_stream__()

    def check_conversion(self, dtype: DType) -> None:
        _exact.check(self.series.drop_nulls().to_numpy(), dtype)

    def lend_as_groups(self) -> Loan:
        if self.dtype.kind in "biuM":
            return self.lend(self.dtype)
        keys = self.series
        if keys.dtype == pl.String:
            keys = keys.cast(pl.Enum(keys.unique().drop_nulls()))
        if keys.dtype in (pl.Categorical, pl.Enum):
            return Series(keys.to_physical()).lend_as_groups()
        return Series(keys.rank("dense")).lend_as_groups()

    def wrap(self, result: Any, dtype: DType, fill: Any, rows: slice | None) -> Any:
        series = pl.Series(Exported(result)).alias(self.series.name)
        return series if fill is None else series.fill_null(pl.lit(fill).cast(series.dtype))

    def in_zone(self, timestamps: Any, zone: Any) -> Any:
        return timestamps.cast(pl.Datetime(timestamps.dtype.time_unit, zone))
