"""The exception that a panic in a rolling function becomes."""


class PanicError(RuntimeError):
    """A rolling function panicked. `row` is the lowest row for which it did."""

    def __init__(self, message: str, row: int) -> None:
        super().__init__(message, row)
        self.row = row

    def __str__(self) -> str:
        return str(self.args[0])
