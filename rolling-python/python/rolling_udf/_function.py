"""A compiled function as a Python callable: binds its arguments, picks its types, and hands it to the engine."""

import importlib
import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _exact, _frames, _results
from ._containers import Container, DType, Place, container_of, library_of
from ._scalars import as_fill, as_scalar, as_slice
from ._window import Closed, Extent, Window, parse

VERSION = "0.1.0"

_CPU: Place = ("cpu", 0, None, None)
_AUTO: Place = ("auto", 0, None, None)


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
        window: Extent | None = None,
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
            window: A number of rows, a duration such as "5min", a `Span` of integer keys, or "expanding".
            min_periods: The fewest values that give a result: by default all of a row window, and 1 of any other.
            center: Whether the window is centred on its row.
            closed: Which ends the window includes.
            step: Computes only rows 0, `step`, 2 `step` and so on.
            on: The sorted keys of a duration or a `Span`: by default, the index.
            by: A column of group keys, or a list of them. Results stay in the input's order.
            device: "cpu", "gpu", "gpu:1" or "auto": by default, where the first column is.
            fill: The value for null results, a tuple with one for each result, or a dict by their names.
        """
        arguments = self._bind(args, kwargs)
        if "window" not in self._kinds:
            if center or any(keyword is not None for keyword in (window, min_periods, closed, step, on, by)):
                raise TypeError(f"{self.__name__}() is a function of one row, so it takes no window")
            shape = None
        elif window is None:
            raise TypeError(f"{self.__name__}() needs window=")
        else:
            shape = parse(window, min_periods, center, closed, step)
        groups = [] if by is None else by if isinstance(by, list) else [by]
        return self._dispatch(arguments, shape, on, groups, device, fill)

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

    def _dispatch(
        self, arguments: list[Any], window: Window | None, on: Any, by: list[Any], device: str | None, fill: Any
    ) -> Any:
        """Sends the call to the code for a DataFrame, for Dask, or for plain columns."""
        first = arguments[self._columns[0]]
        if type(first).__name__ == "DataFrame":
            return _frames.apply(self, arguments, window, on, by, device, fill)
        if library_of(first) == "dask":
            from . import _dask

            return _dask.apply(self, arguments, window, on, by, device, fill)
        return _results.together(self._run(arguments, window, on, by, device, fill), self._result_names)

    def _run(
        self,
        arguments: list[Any],
        window: Window | None,
        on: Any,
        by: list[Any],
        device: str | None,
        fill: Any,
        only: slice | None = None,
    ) -> list[Any]:
        """Computes over columns that are in memory. `only` selects rows, if the window has no step and no groups."""
        columns = [container_of(arguments[index]) for index in self._columns]
        first = columns[0]
        for column in columns[1:]:
            first.admit(column)
        instance = self._choose(tuple([column.dtype for column in columns]))
        dtypes, result_dtypes = self._instances[instance]
        fills = self._fills(fill, len(result_dtypes))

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
        fields, rows = None, only
        if window is not None:
            keys = first.keys(on).lend_as_order() if window.has_keys else None
            fields = (window, keys, [first.keys(group).lend_as_groups() for group in by])
            rows = slice(None, None, window.step) if window.step > 1 else only

        bounds = only and (only.start, only.stop, only.step)
        results = self._programs.run(instance, lent, fields, _place(first, device), first.nan_is_null, bounds)
        wrapped = []
        for result, dtype, value in zip(results, result_dtypes, fills, strict=True):
            own = first.wrap(result, dtype, None if value is None else as_fill(value, dtype), rows)
            if _is_timestamp(dtype):
                own = first.in_zone(own, next((column.zone for column in columns if _is_timestamp(column.dtype)), None))
            wrapped.append(own)
        return wrapped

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


def _place(first: Container, device: str | None) -> Place:
    """Where a call runs, given its first column and its `device` keyword."""
    own = first.place
    if device is None:
        return own or (_AUTO if os.environ.get("ROLLING_DEVICE") else _CPU)
    named = re.fullmatch(r"cpu|auto|(?:gpu|cuda)(?::(\d+))?", str(device))
    if named is None:
        raise ValueError(f"device is {device!r}; it must be 'cpu', 'gpu', 'gpu:N' or 'auto'")
    if own is None:
        return {"cpu": _CPU, "auto": _AUTO}.get(named[0], ("gpu", int(named[1] or 0), None, None))
    if named[0] == "cpu" or (named[1] and int(named[1]) != own[1]):
        raise ValueError(f"the column is on GPU {own[1]}, so it cannot run on {device!r}; move it first")
    return own
