"""Applies a function to each column of a pandas, Polars or Dask DataFrame, or to each row of a pandas one."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from ._containers import container_of, is_label, library_of, no_such_label
from ._errors import PanicError
from ._keys import Order, groups_of
from ._panels import checked_axis
from ._window import Window

if TYPE_CHECKING:
    from ._function import Function, Options


def is_frame(value: Any) -> bool:
    return type(value).__name__ == "DataFrame"


def apply(function: "Function", arguments: list[Any], window: Window | None, options: "Options") -> Any:
    frame = arguments[function._columns[0]]
    library = library_of(frame)
    if library not in ("pandas", "polars", "dask"):
        raise TypeError(f"a DataFrame of {library} is not supported; pass its columns")
    if len(function._instances[0][1]) > 1 or function._result_names:
        raise TypeError(f"{function.__name__}() has several results, so it takes series, not a DataFrame")
    if len(set(frame.columns)) < len(frame.columns):
        raise ValueError("the DataFrame's column names must be unique")
    columns = [arguments[index] for index in function._columns]
    if any(is_frame(other) and list(other.columns) != list(frame.columns) for other in columns[1:]):
        raise ValueError("the DataFrames have different columns; align them first")
    if checked_axis(options.axis, 2) == 1:
        return _as_panel(function, arguments, window, options)
    has_keys = options.by or options.on is not None or (window and window.has_keys)
    if not has_keys and (not window or window.step == 1) and all(_dtype_of(column) is not None for column in columns):
        # After a panic, the columns are taken in turn, so that the error is that of the first to fail.
        with suppress(PanicError):
            return _as_panel(function, arguments, window, options)
    return _by_column(function, arguments, window, options._replace(axis=0))


def _dtype_of(value: Any) -> Any:
    """The one NumPy type of number that a pandas DataFrame or series holds, if it has one."""
    if library_of(value) != "pandas" or not hasattr(value, "dtypes"):
        return None
    dtypes = value.dtypes.unique() if is_frame(value) else [value.dtype]
    return dtypes[0] if len(dtypes) == 1 and isinstance(dtypes[0], np.dtype) and dtypes[0].kind in "biuf" else None


def as_array(frame: Any) -> Any:
    if _dtype_of(frame) is None:
        raise TypeError("this needs a pandas DataFrame whose columns all have one NumPy type of number")
    return frame.to_numpy()


def along(frame: Any, other: Any, axis: int) -> Any:
    """An array of another DataFrame, or of a series along an axis of `frame`. Its labels must be the same."""
    if library_of(other) != "pandas":
        return other
    own = frame.axes if is_frame(other) else [frame.axes[axis]]
    if not all(labels.equals(others) for labels, others in zip(own, getattr(other, "axes", own), strict=True)):
        raise ValueError("the series have different indexes; align them first")
    return other.to_numpy()


def holding(values: Any, like: Any, step: int = 1) -> Any:
    import pandas as pd

    return pd.DataFrame(values, like.index, like.columns[::step], copy=False)


def _as_panel(function: "Function", arguments: list[Any], window: Window | None, options: "Options") -> Any:
    frame, axis = arguments[function._columns[0]], checked_axis(options.axis, 2)
    arrays = list(arguments)
    for index in function._columns:
        if library_of(arguments[index]) != "numpy":
            as_array(arguments[index])
        arrays[index] = along(frame, arguments[index], axis)
    on, *by = [along(frame, keys, axis) for keys in (options.on, *options.by)]
    if on is None and window and window.has_keys:
        on = frame.axes[axis].to_numpy()
    (values,) = function._dispatch(arrays, [window] if window else [], options._replace(on=on, by=by))
    return holding(values, frame, window.step if window else 1)


def _by_column(function: "Function", arguments: list[Any], window: Window | None, options: "Options") -> Any:
    """Columns that `on` and `by` name are keys, and pass into the result as they are."""
    frame = arguments[function._columns[0]]
    library, labels, on, by = library_of(frame), set(frame.columns), options.on, options.by
    key_names = {key for key in (on, *by) if is_label(key) and key in labels}
    if is_label(on) and not isinstance(on, Order) and on not in labels and on not in _index_names(frame, library):
        raise no_such_label(on)
    on, *by = [frame[key] if is_label(key) and key in labels else key for key in (on, *by)]
    step = window.step if window else 1
    if library == "dask" and step > 1:
        raise TypeError("with step=, pass the columns of a Dask DataFrame one at a time")
    names = [name for name in frame.columns if name not in key_names]
    if library != "dask" and window and names:
        first = container_of(frame[names[0]])
        groups = groups_of(first, by)
        by = [] if groups is None else [groups]
        on = Order(first.keys(on), groups) if window.has_keys and not isinstance(on, Order) else on

    def compute(name: Any) -> Any:
        own = [argument[name] if is_frame(argument) else argument for argument in arguments]
        return function._dispatch(own, [window] if window else [], options._replace(on=on, by=by))[0]

    results = {name: compute(name) for name in names}
    if library == "polars":
        return frame.gather_every(step).with_columns(list(results.values()))
    if library == "dask":
        from ._dask import with_columns

        return with_columns(frame, results)
    frame = frame.iloc[::step].copy(deep=False)
    for name, result in results.items():
        frame[name] = result
    return frame


def _index_names(frame: Any, library: str) -> list[Any]:
    return [] if library == "polars" else list((frame._meta if library == "dask" else frame).index.names)
