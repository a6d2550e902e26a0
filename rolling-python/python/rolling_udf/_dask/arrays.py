"""Converts one-dimensional Dask arrays to series, on which the work is done, and the results back."""

from typing import Any

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.tokenize import tokenize

from .._exact import in_supported_unit
from .tasks import Tasks, partitions_of


def as_series(columns: dict[str, Any]) -> dict[str, Any]:
    first = columns["x0"]
    for column in columns.values():
        if not isinstance(column, da.Array) or type(column._meta) is not np.ndarray or column.ndim != 1:
            raise TypeError("with a Dask array, every column and key must be a one-dimensional one of NumPy chunks")
        if column.size != first.size and not np.isnan(first.size + column.size):
            raise ValueError(f"a column has {column.size} rows, but the first has {first.size}")
    return {name: _series(column.rechunk(first.chunks)) for name, column in columns.items()}


def _series(array: Any) -> Any:
    tasks = Tasks(f"series-{tokenize(array)}")
    keys = [tasks.add(None, index, _chunk_as_series, chunk).key for index, chunk in enumerate(partitions_of(array))]
    graph, divisions = dict(array.__dask_graph__()) | tasks.by_key, (None,) * (len(keys) + 1)
    return dd.from_graph(graph, _chunk_as_series(array._meta), divisions, keys, "column")


def _chunk_as_series(chunk: Any) -> Any:
    if chunk.dtype.kind in "mM":
        # pandas would cut off what is finer than a nanosecond.
        chunk = in_supported_unit(chunk)
    return pd.Series(chunk.astype(object) if chunk.dtype.kind == "T" else chunk, copy=False)


def as_array(result: Any, first: Any, step: int) -> Any:
    ends = np.cumsum([0, *first.chunks[0]])
    return result.to_dask_array(lengths=None if np.isnan(ends[-1]) else np.diff(-(-ends // step)).tolist())
