"""Applies a function to each column of a pandas, Polars or Dask DataFrame."""

from typing import TYPE_CHECKING, Any

from ._containers import is_label, library_of, no_such_label
from ._window import Window

if TYPE_CHECKING:
    from ._function import Function


def apply(
    function: "Function", arguments: list[Any], window: Window | None, on: Any, by: list[Any], device: Any, fill: Any
) -> Any:
    """Columns that `on` and `by` name are keys, and pass into the result as they are."""
    position = function._columns[0]
    frame = arguments[position]
    library, names = library_of(frame), list(frame.columns)
    if library not in ("pandas", "polars", "dask"):
        raise TypeError(f"a DataFrame of {library} is not supported; pass its columns")
    if len(function._columns) > 1 or len(function._instances[0][1]) > 1 or function._result_names:
        raise TypeError(f"{function.__name__}() has several columns or results, so it takes series, not a DataFrame")
    if len(set(names)) < len(names):
        raise ValueError("the DataFrame's column names must be unique")
    labels = set(names)
    key_names = {key for key in (on, *by) if is_label(key) and key in labels}
    if is_label(on) and on not in labels and on not in _index_names(frame, library):
        raise no_such_label(on)
    on, *by = [frame[key] if is_label(key) and key in labels else key for key in (on, *by)]
    step = window.step if window else 1
    if library == "dask" and step > 1:
        raise TypeError("with step=, pass the columns of a Dask DataFrame one at a time")

    def compute(name: Any) -> Any:
        own = [*arguments[:position], frame[name], *arguments[position + 1 :]]
        return function._dispatch(own, window, on, by, device, fill)

    results = {name: compute(name) for name in names if name not in key_names}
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
