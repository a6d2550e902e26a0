"""Puts a call's result columns together: as a tuple, or under their names."""

import importlib
from collections import namedtuple
from collections.abc import Sequence
from functools import cache
from typing import Any

from ._containers import library_of


def together(columns: list[Any], names: Sequence[str] | None) -> Any:
    """Named series make a DataFrame of their library, and other named columns a named tuple."""
    if names is None:
        return columns[0] if len(columns) == 1 else tuple(columns)
    library = library_of(columns[0])
    if library not in ("pandas", "polars"):
        return _named_tuple(tuple(names), columns)
    frame, named = importlib.import_module(library).DataFrame, dict(zip(names, columns, strict=True))
    if library == "polars":
        return frame(named)
    # Given series, pandas would compare their indexes. A result that is itself an `Index` has none.
    return frame({name: column.array for name, column in named.items()}, getattr(columns[0], "index", None), copy=False)


def _named_tuple(names: tuple[str, ...], columns: Sequence[Any]) -> Any:
    return _tuple_class(names)(*columns)


@cache
def _tuple_class(names: tuple[str, ...]) -> Any:
    def reduce(self: Any) -> tuple[Any, ...]:
        """Pickle cannot find the class by its name."""
        return _named_tuple, (names, tuple(self))

    fields = namedtuple("Results", names, rename=True)  # type: ignore[misc]
    return type("Results", (fields,), {"__slots__": (), "__reduce__": reduce})
