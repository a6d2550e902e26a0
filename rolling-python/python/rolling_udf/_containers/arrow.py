"""Hands a result to pyarrow or Polars."""

from typing import Any


class Exported:
    """A result, for any consumer of the Arrow PyCapsule interface."""

    def __init__(self, result: Any) -> None:
        self.result = result

    def __arrow_c_array__(self, requested_schema: object = None) -> Any:
        return self.result.arrow_capsules()
