"""The part of a call that is sent to Dask's workers, to run on each partition."""

from dataclasses import dataclass
from typing import Any

from .._function import Function, Options
from .._results import together
from .._window import Window


@dataclass(frozen=True)
class Job:
    """A call whose columns are those of one frame: `x0`, `x1` and so on, `on`, and the names in `by`."""

    function: Function
    scalars: list[Any]
    window: Window | None
    by: list[str]
    device: str | None
    fill: Any

    def run(self, frame: Any, only: slice | None = None) -> Any:
        """The results as the columns `r0`, `r1` and so on. The step counts across partitions, so it is not applied."""
        arguments = list(self.scalars)
        for number, index in enumerate(self.function._columns):
            arguments[index] = frame[f"x{number}"]
        window, by = self.window and self.window._replace(step=1), [frame[name] for name in self.by]
        options = Options(frame.get("on"), by, self.device, self.fill)
        (results,) = self.function._run(arguments, [window] if window else [], options, only)
        return together(results, [f"r{number}" for number in range(len(results))])
