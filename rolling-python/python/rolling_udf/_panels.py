"""Applies a call to every series of a 2-D array at once, as groups of the flattened array."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._containers import library_of
from ._errors import PanicError
from ._keys import Groups, Order, PanelSeries


def is_panel(value: Any) -> bool:
    return getattr(value, "ndim", None) == 2 and library_of(value) in ("numpy", "cupy", "torch")


def checked_axis(axis: Any, dimensions: int) -> int:
    if axis not in range(-dimensions, dimensions):
        raise ValueError(f"axis is {axis!r}, but the first column has {dimensions} dimension(s)")
    return int(axis) % dimensions


class Panel:
    """The layout of a call's first array. It is flattened in its own memory order, which needs no copy."""

    def __init__(self, first: Any, axis: Any) -> None:
        self.shape, self.axis = tuple(first.shape), checked_axis(axis, 2)
        strides = first.stride() if library_of(first) == "torch" else first.strides
        self._is_turned = abs(strides[0]) < abs(strides[1])
        self._stored_shape = self.shape[::-1] if self._is_turned else self.shape
        self._stored_axis = self.axis ^ self._is_turned

    def flatten(self, array: Any) -> Any:
        """Flattens an array of the panel's shape, or one series, which then stands for all."""
        if library_of(array) in ("pandas", "polars", "pyarrow") or isinstance(array, Groups | Order | str):
            raise TypeError(f"beside a 2-D array, columns and keys must be arrays too, not {type(array).__name__}")
        shape = tuple(np.shape(array))
        if shape == self.shape:
            return (array.T if self._is_turned else array).reshape(-1)
        if shape != (self.shape[self.axis],):
            raise ValueError(f"an array of shape {shape} is neither {self.shape} nor one series along axis {self.axis}")
        return self._spread(array, self._stored_axis)

    def _spread(self, line: Any, axis: int) -> Any:
        """Repeats a line that runs along a stored axis. Indexing is the one way that all the libraries share."""
        again = np.zeros(self._stored_shape[1 - axis], np.intp)
        return (line[:, None][:, again] if axis == 0 else line[None, :][again]).reshape(-1)

    def groups(self, by: list[Any]) -> list[Any]:
        """What stands for `by` in the flattened call: each series, divided further by any keys."""
        if not by:
            return [PanelSeries(self._stored_shape, self._stored_axis)]
        numbers = np.arange(self.shape[1 - self.axis], dtype=np.int32)
        return [self._spread(numbers, 1 - self._stored_axis), *map(self.flatten, by)]

    def restore(self, flat: Any, step: int = 1) -> Any:
        stored = flat.reshape(self._stored_shape)
        array = stored.T if self._is_turned else stored
        return array if step == 1 else array[::step] if self.axis == 0 else array[:, ::step]

    def run(self, call: Callable[[], Any]) -> Any:
        """Makes a flattened call, and restates a panic's row as one of its series."""
        try:
            return call()
        except PanicError as panic:
            cell = divmod(panic.row, self._stored_shape[1])
            row, series = cell[self._stored_axis], cell[1 - self._stored_axis]
            raise PanicError(str(panic).replace(f"row {panic.row}", f"row {row} of series {series}", 1), row) from None
