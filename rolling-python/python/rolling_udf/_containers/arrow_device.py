"""Any array of the Arrow device interface, which is how a GPU column with nulls is passed."""

from typing import Any

import numpy as np

from .base import Container, DType, Loan


class DeviceArray:
    """The result for an Arrow device array. It stays on its device, for any consumer of that interface."""

    def __init__(self, result: Any, zone: str | None = None) -> None:
        self._result, self._zone = result, zone

    def __len__(self) -> int:
        return len(self._result)

    def __arrow_c_device_array__(self, requested_schema: object = None, **options: object) -> tuple[object, object]:
        if any(value is not None for value in options.values()):
            raise NotImplementedError(f"unsupported options: {', '.join(options)}")
        schema, array = self._result.arrow_device_capsules(self._zone)
        return schema, array


class Imported(Container):
    def __init__(self, array: Any) -> None:
        # Any function can describe the capsules. It is imported late because the built-ins import this module.
        from .._native import count

        self.capsules = array.__arrow_c_device_array__()
        code, self.zone, ordinal = count._programs.describe(self.capsules)
        self.dtype, self.place = np.dtype(code), None if ordinal is None else ("gpu", ordinal, None, None)

    def lend(self, dtype: DType) -> Loan:
        self.check_conversion(dtype)
        return "arrow_device", self.capsules

    def check_conversion(self, dtype: DType) -> None:
        if dtype != self.dtype:
            raise TypeError(f"an Arrow device array is not converted; cast it from {self.dtype} to {dtype} first")

    def wrap(self, result: Any, dtype: DType, fill: Any, rows: slice | None) -> Any:
        if fill is not None or dtype.kind == "b":
            raise TypeError("an Arrow device array supports neither fill= nor boolean results")
        return DeviceArray(result)

    def in_zone(self, timestamps: Any, zone: Any) -> Any:
        return DeviceArray(timestamps._result, None if zone is None else str(zone))


adapt = Imported
