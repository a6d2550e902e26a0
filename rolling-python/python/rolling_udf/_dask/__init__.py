"""Applies a function lazily to Dask series and arrays.

A result has its first column's partitions, and lines up with that column by position.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import dask.array as da
import dask.dataframe as dd
import pandas as pd
from dask.dataframe.dask_expr._collection import new_collection
from dask.dataframe.dask_expr._expr import Assign

from .._results import together
from .._window import Window
from . import arrays, groups
from . import optimiser as optimiser  # Importing it adds its rules to Dask.
from .columns import series_of, zipped
from .job import Job
from .results import Results

if TYPE_CHECKING:
    from .._function import Function


def apply(
    function: "Function", arguments: list[Any], window: Window | None, on: Any, by: list[Any], device: Any, fill: Any
) -> Any:
    first = arguments[function._columns[0]]
    if window and window.step == 0:
        raise ValueError("the step is 0; it must be at least 1")
    keys = {f"by{number}": column for number, column in enumerate(by)}
    columns = {f"x{number}": arguments[index] for number, index in enumerate(function._columns)} | keys
    is_array = isinstance(first, da.Array)
    if window and window.has_keys:
        if is_array and on is None:
            raise ValueError("a window over keys needs on=")
        columns["on"] = first.index if on is None else on
    series = arrays.as_series(columns) if is_array else series_of(columns)

    scalars = [None if index in function._columns else value for index, value in enumerate(arguments)]
    job = Job(function, scalars, window, list(keys), device, fill)
    rows = zipped(series)
    # A run over no rows gives the results' types, and reports bad arguments at once. It needs no GPU on the client.
    meta = replace(job, device="cpu").run(rows._meta)
    computed = new_collection(Results(series["x0"].expr, rows, job, meta, groups.shuffle_method()))

    names = function._result_names
    if is_array:
        results = [arrays.as_array(computed[name], first, window.step if window else 1) for name in meta.columns]
    elif names:
        named = meta.set_axis(names, axis=1)
        return computed.map_partitions(pd.DataFrame.set_axis, names, axis=1, meta=named, enforce_metadata=False)
    else:
        results = [_named(computed[name], first.name) for name in meta.columns]
    return together(results, names)


def _named(series: Any, name: Any) -> Any:
    """Dask's own `rename` forgets the divisions if the name is a tuple."""
    return series.map_partitions(pd.Series.rename, name, meta=series._meta.rename(name), enforce_metadata=False)


def with_columns(frame: dd.DataFrame, results: dict[Any, Any]) -> Any:
    """Unlike `DataFrame.assign`, this takes labels that are not strings."""
    pairs = [operand for label, result in results.items() for operand in (label, result.expr)]
    return new_collection(Assign(frame.expr, *pairs))
