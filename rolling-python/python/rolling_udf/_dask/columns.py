"""Puts a call's series side by side, by position, and refuses those that do not line up."""

from functools import cached_property
from typing import Any

import dask.dataframe as dd
import pandas as pd
from dask.dataframe.dask_expr._expr import Blockwise

from .._containers import is_label, library_of
from .sealed import Sealed

_MISALIGNED = "a column or key does not line up with the first column: {}; assign them to one DataFrame first"


def series_of(columns: dict[str, Any]) -> dict[str, Any]:
    first, series = columns["x0"], {}
    for name, column in columns.items():
        if is_label(column) and column == first.index.name:
            column = first.index
        if not isinstance(column, dd.Series):
            raise TypeError(f"with a Dask series, every column and key must be one too, not {type(column).__name__}")
        if library_of(column._meta) != "pandas":
            raise TypeError("the partitions of a Dask series must be pandas series")
        series[name] = _divided_like(first, column.to_series() if isinstance(column, dd.Index) else column)
    return series


def _divided_like(first: Any, column: Any) -> Any:
    """Where both have known divisions, equal indexes can be cut at the same rows without reading them."""
    if column.divisions == first.divisions or not (first.known_divisions and column.known_divisions):
        _check_partitions(first, column)
        return column
    try:
        low, high = min(first.divisions[0], column.divisions[0]), max(first.divisions[-1], column.divisions[-1])
    except TypeError:
        raise ValueError(_MISALIGNED.format("their indexes are of different types")) from None
    return column.repartition(divisions=[low, *first.divisions[1:-1], high], force=True)


def _check_partitions(first: Any, column: Any) -> None:
    if column.npartitions != first.npartitions:
        raise ValueError(_MISALIGNED.format(f"it has {column.npartitions} partitions, not {first.npartitions}"))


def zipped(series: dict[str, Any]) -> Any:
    """An expression for the frame of these series."""
    return Zipped(tuple(series), *[Sealed(column.expr) for column in series.values()])


def _side_by_side(names: tuple[str, ...], *parts: Any) -> Any:
    index = parts[0].index
    if not all(len(part) == len(index) == 0 or part.index.equals(index) for part in parts):
        raise ValueError(_MISALIGNED.format("the series have different indexes"))
    columns = {name: part.reset_index(drop=True) for name, part in zip(names, parts, strict=True)}
    return pd.DataFrame(columns, copy=False).set_axis(index)


class Zipped(Blockwise):  # type: ignore[misc]
    _parameters = ("names",)
    operation = staticmethod(_side_by_side)

    @cached_property
    def _meta(self) -> Any:
        return _side_by_side(self.names, *[column._meta.iloc[:0] for column in self.dependencies()])

    def _broadcast_dep(self, column: Any) -> bool:
        return False

    def _divisions(self) -> Any:
        first, *others = self.dependencies()
        # The optimiser may have dropped files from one of them since the call.
        for column in others:
            _check_partitions(first, column)
        return first.divisions
