"""A compiled function as a Python callable: binds its arguments, picks its types, and hands it to the engine."""

import importlib
import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _exact, _frames, _keys, _results
from ._containers import Container, DType, Place, container_of, library_of
from ._panels import Panel, checked_axis, is_panel
from ._scalars import as_fill, as_scalar, as_slice
from ._window import Closed, Extent, Window, parse

VERSION = "0.1.0"

CPU: Place = ("cpu", 0, None, None)
AUTO: Place = ("auto", 0, None, None)


class Options(NamedTuple):
    """The keywords of a call that do not describe its window's extent."""

    on: Any
    by: list[Any]
    device: str | None
    fill: Any
    axis: int = 0


class Function:
    """A rolling function. Its columns and scalars come first, by position or by name, and then the keywords."""

    def __init__(self, programs: Any, module: str, version: str) -> None:
        if version != VERSION:
            raise ImportError(f"{module} was built for rolling_udf {version}, but {VERSION} is installed")
        self.__name__: str = programs.name
        self.__module__ = module
        self._programs = programs
        self._names: list[str] = [name for name, _ in programs.parameters]
        self._kinds: list[str] = [kind for _, kind in programs.parameters]
        self._columns = [index for index, kind in enumerate(self._kinds) if kind in ("window", "current")]
        self._scalars = [index for index in range(len(self._kinds)) if index not in self._columns]
        self._instances = [
            ([np.dtype(code) for code in parameters], [np.dtype(code) for code in results])
            for parameters, results in programs.instances
        ]
        self._result_names: list[str] | None = programs.result_names
        self._chosen: dict[tuple[DType, ...], int] = {}
        self._defaults: dict[str, Any] = {}

    def __repr__(self) -> str:
        return f"<rolling function {self.__module__}.{self.__name__}({', '.join(self._names)})>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _load, (self.__module__, self.__name__)

    def __call__(
        self,
        /,
        *args: Any,
        window: Extent | list[Extent] | None = None,
        min_periods: int | None = None,
        center: bool = False,
        closed: Closed | None = None,
        step: int | None = None,
        on: Any = None,
        by: Any = None,
        device: str | None = None,
        fill: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Computes the function for every row. A result is of the first column's kind; several make a tuple.

        The fields of a struct make a DataFrame if that column is a series, and otherwise a named tuple.

        Args:
            window: A number of rows, a duration such as "5min", a `Span` of integer keys, "expanding" or "all".
                A list of these gives a list of results.
            min_periods: The fewest values that give a result: by default all of a row window, and 1 of any other.
            center: Whether the window is centred on its row.
            closed: Which ends the window includes.
            step: Computes only rows 0, `step`, 2 `step` and so on.
            on: The sorted keys of a duration or a `Span`, or an `Order`: by default, the index.
            by: A column of group keys, a list of them, or `Groups`. Results stay in the input's order.
            device: "cpu", "gpu", "gpu:1" or "auto": by default, where the first column is.
            fill: The value for null results, a tuple with one for each result, or a dict by their names.
            axis: For two dimensions, the axis along which each series runs: by default 0.
        """
        axis = 0 if "axis" in self._names else kwargs.pop("axis", 0)
        arguments = self._bind(args, kwargs)
        if "window" not in self._kinds:
            if center or any(keyword is not None for keyword in (window, min_periods, closed, step, on, by)):
                raise TypeError(f"{self.__name__}() is a function of one row, so it takes no window")
        elif window is None or (isinstance(window, list) and not window):
            raise TypeError(f"{self.__name__}() needs window=")
        windows = [parse(extent, min_periods, center, closed, step) for extent in _keys.as_list(window)]
        results = self._dispatch(arguments, windows, Options(on, _keys.as_list(by), device, fill, axis))
        return results if isinstance(window, list) else results[0]

    def _bind(self, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any]:
        """Lists the arguments in the order of the function's parameters."""
        if len(args) == len(self._names) and not kwargs:
            return list(args)
        if len(args) > len(self._names):
            raise TypeError(f"{self.__name__}() takes ({', '.join(self._names)}), and its window as window=")
        rest = self._names[len(args) :]
        for name in kwargs:
            if name not in rest:
                raise TypeError(f"{self.__name__}() got an unexpected or repeated argument {name!r}")
        given = self._defaults | kwargs
        try:
            return [*args, *[given[name] for name in rest]]
        except KeyError as missing:
            raise TypeError(f"{self.__name__}() is missing the argument {missing}") from None

    def _dispatch(self, arguments: list[Any], windows: list[Window], options: Options) -> list[Any]:
        """Sends the call to the code for its kind of column. It gives a result for each window, or one without any."""
        first = arguments[self._columns[0]]
        each: Sequence[Window | None] = windows or [None]
        if _frames.is_frame(first):
            return [_frames.apply(self, arguments, window, options) for window in each]
        if is_panel(first):
            results = self._run_panel(Panel(first, options.axis), arguments, windows, options)
            return [_results.together(columns, self._result_names) for columns in results]
        if options.axis != 0:
            checked_axis(options.axis, 1)
        if library_of(first) == "dask":
            from . import _dask

            return [_dask.apply(self, arguments, window, *options[:4]) for window in each]
        return [_results.together(columns, self._result_names) for columns in self._run(arguments, windows, options)]

    def _run_panel(self, panel: Panel, arguments: list[Any], windows: list[Window], options: Options) -> list[Any]:
        flat = [panel.flatten(value) if index in self._columns else value for index, value in enumerate(arguments)]
        on = panel.flatten(options.on) if options.on is not None and any(w.has_keys for w in windows) else None
        options = options._replace(on=on, by=panel.groups(options.by) if windows else [])
        # The engine's step counts the rows of the flattened array, so every row is computed. It still refuses 0.
        step, windows = windows[0].step if windows else 1, [w._replace(step=min(w.step, 1)) for w in windows]
        results = panel.run(lambda: self._run(flat, windows, options))
        return [[panel.restore(column, step) for column in columns] for columns in results]

    def _run(
        self, arguments: list[Any], windows: list[Window], options: Options, only: slice | None = None
    ) -> list[list[Any]]:
        """Computes over columns that are in memory. `only` selects rows, if the window has no step and no groups."""
        columns = [container_of(arguments[index]) for index in self._columns]
        first = columns[0]
        for column in columns[1:]:
            first.admit(column)
        instance = self._choose(tuple([column.dtype for column in columns]))
        dtypes, result_dtypes = self._instances[instance]
        fills = self._fills(options.fill, len(result_dtypes))

        lent = list(arguments)
        for index in self._scalars:
            try:
                lent[index] = (as_slice if self._kinds[index] == "slice" else as_scalar)(lent[index], dtypes[index])
            except (TypeError, ValueError) as error:
                error.add_note(f"in `{self._names[index]}` of `{self.__name__}`, which takes {dtypes[index]}")
                raise
        for index, column in zip(self._columns, columns, strict=True):
            if column.dtype != dtypes[index] and _exact.may_change(column.dtype, dtypes[index]):
                column.check_conversion(dtypes[index])
            lent[index] = column.lend(dtypes[index])
        place, has_keys = place_of(first, options.device), any(window.has_keys for window in windows)
        order, groups = _keys.prepare(first, self._programs, place, options.on, options.by, has_keys)
        rows = slice(None, None, windows[0].step) if windows and windows[0].step > 1 else only

        def wrap(result: Any, dtype: DType, fill: Any) -> Any:
            own = first.wrap(result, dtype, None if fill is None else as_fill(fill, dtype), rows)
            if _is_timestamp(dtype):
                own = first.in_zone(own, next((column.zone for column in columns if _is_timestamp(column.dtype)), None))
            return own

        bounds = only and (only.start, only.stop, only.step)
        results = self._programs.run(instance, lent, (windows, order, groups), place, first.nan_is_null, bounds)
        return [list(map(wrap, of_window, result_dtypes, fills)) for of_window in results]

    def _fills(self, fill: Any, count: int) -> tuple[Any, ...]:
        """The value for each result's nulls, or `None`."""
        if isinstance(fill, dict):
            names = self._result_names or []
            for name in fill:
                if name not in names:
                    raise ValueError(f"fill names {name!r}, but {self.__name__}() has no result of that name")
            fill = tuple(fill.get(name) for name in names) or None
        fills = fill if isinstance(fill, tuple) else (fill,) * count
        if len(fills) != count:
            raise ValueError(f"fill has {len(fills)} values, but {self.__name__}() has {count} results")
        return fills

    def _choose(self, given: tuple[DType, ...]) -> int:
        """Picks the program for columns of these types: an exact match, or else one to which NumPy casts them safely.

        It prefers fewer casts, then integers that stay integers, and then wider types.
        Small unsigned columns widen to a signed type if there is one, so that differences of results may be negative.
        """
        if given in self._chosen:
            return self._chosen[given]
        built = [[dtypes[index] for index in self._columns] for dtypes, _ in self._instances]
        costs = {}
        for instance, wanted in enumerate(built):
            casts = [(own, other) for own, other in zip(given, wanted, strict=True) if own != other]
            if all(other.kind != "V" and np.can_cast(own, other) for own, other in casts):
                to_float = sum(own.kind != "f" and other.kind == "f" for own, other in casts)
                to_unsigned = sum(other.kind == "u" for _, other in casts)
                costs[instance] = (len(casts), to_float, -sum(other.itemsize for _, other in casts), to_unsigned)
        if not costs:
            options = " or ".join(f"({', '.join(map(str, dtypes))})" for dtypes in built)
            raise TypeError(f"{self.__name__}() is built for columns of {options}, not ({', '.join(map(str, given))})")
        instance = min(costs, key=costs.__getitem__)
        if any(dtype.kind == "V" for dtype in self._instances[instance][1]):
            raise TypeError(f"{self.__name__}() returns 128-bit integers, which no container holds")
        self._chosen[given] = instance
        return instance


def _load(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


def _is_timestamp(dtype: DType) -> bool:
    return dtype.kind == "M" and dtype != _exact.DATE


def place_of(first: Container, device: str | None) -> Place:
    """Where a call runs, given its first column and its `device` keyword."""
    own = first.place
    if device is None:
        return own or (AUTO if os.environ.get("ROLLING_DEVICE") else CPU)
    named = re.fullmatch(r"cpu|auto|(?:gpu|cuda)(?::(\d+))?", str(device))
    if named is None:
        raise ValueError(f"device is {device!r}; it must be 'cpu', 'gpu', 'gpu:N' or 'auto'")
    if own is None:
        return {"cpu": CPU, "auto": AUTO}.get(named[0], ("gpu", int(named[1] or 0), None, None))
    if named[0] == "cpu" or (named[1] and int(named[1]) != own[1]):
        raise ValueError(f"the column is on GPU {own[1]}, so it cannot run on {device!r}; move it first")
    return own
