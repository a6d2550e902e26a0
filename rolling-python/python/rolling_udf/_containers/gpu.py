"""The base of CuPy's and torch's containers. Their only null is NaN, so other types of result need `fill=`."""

from abc import abstractmethod
from typing import Any

from .. import _exact
from .base import Container, DType, no_null_for


class GpuArray(Container):
    nan_is_null = True

    @abstractmethod
    def adopt(self, result: Any) -> Any:
        """The result's values as an array of this library, without a copy."""

    @abstractmethod
    def bit_masks(self) -> Any:
        """The bytes 1, 2, 4 and so on, on this GPU."""

    @abstractmethod
    def put(self, values: Any, where: Any, fill: Any) -> None:
        """Writes `fill` into some of the values."""

    @abstractmethod
    def large_integers(self) -> Any:
        """A NumPy array that holds at least the values that are beyond `EXACT_IN_FLOAT64` in size."""

    def check_conversion(self, dtype: DType) -> None:
        _exact.check(self.large_integers(), dtype)

    def wrap(self, result: Any, dtype: DType, fill: Any, rows: slice | None) -> Any:
        values = self.adopt(result)
        if dtype.kind == "f":
            if fill is not None:
                self.put(values, values != values, fill)
        # A null integer or bool already holds 0.
        elif fill != 0 and (missing := self._missing(result)) is not None:
            if fill is None:
                raise no_null_for(dtype, "a GPU array")
            self.put(values, missing, fill)
        return values

    def _missing(self, result: Any) -> Any:
        """Which rows are null, if any are. A new result's bitmap starts at its first bit."""
        bitmap = result.bitmap()
        if bitmap is None:
            return None
        bits, (whole, rest) = self.adopt(bitmap[0]), divmod(len(result), 8)
        if (not whole or int(bits[:whole].min()) == 255) and (not rest or ~int(bits[whole]) % (1 << rest) == 0):
            return None
        return (bits[:, None] & self.bit_masks()).reshape(-1)[: len(result)] == 0
