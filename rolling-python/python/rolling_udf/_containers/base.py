"""The interface of a container, which adapts one library's columns, and the lookup of the right one for an object."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any

from .._exact import DType as DType

Place = tuple[str, int, int | None, Any]
"""A kind of device, its ordinal, a CUDA stream's address, and the object that keeps that stream alive."""

Loan = tuple[str, Any]
"""The name of a protocol, and what the native side borrows through it."""


class Container(ABC):
    """One input column, which also knows how to make a result of its own kind."""

    dtype: DType
    """The NumPy type of the values; `object` if there is none."""

    place: Place | None = None
    """`None` is the host."""

    zone: Any = None
    """The time zone of timestamps, as a name or a `tzinfo`."""

    nan_is_null = False
    """Whether a float result must mark its nulls with NaN, instead of in a bitmap."""

    @abstractmethod
    def lend(self, dtype: DType) -> Loan:
        """Lends the values to the native side, converted to `dtype` if that is not their own type."""

    @abstractmethod
    def wrap(self, result: Any, dtype: DType, fill: Any, rows: slice | None) -> Any:
        """Makes a column of this kind from a native result, which has a value for each of this column's `rows`."""

    @abstractmethod
    def check_conversion(self, dtype: DType) -> None:
        """Raises an error if `dtype` cannot hold every value exactly. Called only where `may_change` holds."""

    def in_zone(self, timestamps: Any, zone: Any) -> Any:
        """A result of `wrap` as the same instants in `zone`, if this kind of container has zones."""
        return timestamps

    def lend_as_order(self) -> Loan:
        if self.dtype.kind not in "iuM":
            raise TypeError(f"a window's keys must be dates, times or integers, not {self.dtype}")
        return self.lend(self.dtype)

    def lend_as_groups(self) -> Loan:
        if self.dtype.kind not in "biuM":
            raise TypeError(f"these group keys must be integers, not {self.dtype}")
        return self.lend(self.dtype)

    def keys(self, given: Any) -> "Container":
        """The column that `on=` or `by=` stands for."""
        if given is None:
            raise ValueError("a window over keys needs on=")
        if is_label(given):
            raise TypeError(f"on= and by= take columns here, not the label {given!r}")
        keys = container_of(given)
        self.admit(keys)
        return keys

    def admit(self, other: "Container") -> None:
        """Checks that `other` can be used in a call whose first column is this."""
        if other.place is not None and (self.place is None or other.place[:3] != self.place[:3]):
            raise ValueError("a column on a GPU must be on the same GPU and stream as the first column")


def is_label(key: Any) -> bool:
    """Whether `on=` or `by=` names a column, as any hashable value may, and is not itself one."""
    if isinstance(key, tuple):
        return all(part is None or is_label(part) for part in key)
    if isinstance(key, str | bytes | frozenset):
        return True
    is_column = hasattr(type(key), "__len__") or hasattr(key, "__arrow_c_device_array__")
    return key is not None and not is_column and isinstance(key, Hashable)


def no_such_label(label: Any) -> ValueError:
    return ValueError(f"{label!r} is not the name of a column or of a level of the index")


def no_null_for(dtype: DType, container: str) -> ValueError:
    return ValueError(f"the result has nulls, which {container} of {dtype} cannot hold; give fill= a value for them")


_LIBRARIES = ("cupy", "numpy", "pandas", "polars", "pyarrow", "torch")
"""Each has a module of its name in this package."""


@cache
def _library_of_type(kind: type) -> str:
    libraries = [base.__module__.partition(".")[0] for base in kind.__mro__]
    return next((name for name in libraries if name in _LIBRARIES or name == "dask"), libraries[0])


def library_of(value: Any) -> str:
    kind: type = type(value)
    return _library_of_type(kind)


@cache
def _adapter(kind: type) -> Callable[[Any], Container]:
    library = _library_of_type(kind)
    if issubclass(kind, Container):
        return lambda container: container
    if library not in _LIBRARIES and not hasattr(kind, "__arrow_c_device_array__"):
        raise TypeError(
            f"{kind.__module__}.{kind.__name__} is not a column here; "
            "pass a NumPy, pandas, Polars, pyarrow, CuPy, torch or Arrow device array"
        )
    module = library if library in _LIBRARIES else "arrow_device"
    adapt: Callable[[Any], Container] = importlib.import_module(f"{__package__}.{module}").adapt
    return adapt


def container_of(value: Any) -> Container:
    kind: type = type(value)
    return _adapter(kind)(value)
