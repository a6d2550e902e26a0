"""Reads the keywords that describe a window. The engine decides which rows it holds."""

import operator
import re
from dataclasses import dataclass
from datetime import timedelta
from fractions import Fraction
from typing import Any, Literal, NamedTuple, SupportsIndex

import numpy as np


@dataclass(frozen=True)
class Span:
    """A window's extent in the units of integer keys, as in `window=Span(300), on=seconds`."""

    ticks: int


Extent = SupportsIndex | str | timedelta | np.timedelta64 | Span
Closed = Literal["right", "left", "both", "neither"]

_SECOND = 10**9
_NANOSECONDS = {
    "ns": 1,
    "us": 10**3,
    "ms": 10**6,
    "s": _SECOND,
    "min": 60 * _SECOND,
    "m": 60 * _SECOND,
    "h": 3600 * _SECOND,
    "D": 86400 * _SECOND,
    "d": 86400 * _SECOND,
    "W": 7 * 86400 * _SECOND,
    "w": 7 * 86400 * _SECOND,
}
_TERM = re.compile(rf"(\d+(?:\.\d+)?)? ?({'|'.join(_NANOSECONDS)}) ?")


class Window(NamedTuple):
    """The native side reads these fields by position."""

    unit: Literal["rows", "expanding", "all", "ticks", "nanoseconds"]
    size: int
    min_periods: int | None
    center: bool
    closed: Closed | None
    step: int

    @property
    def has_keys(self) -> bool:
        return self.unit in ("ticks", "nanoseconds")


def parse(extent: Extent, min_periods: int | None, center: bool, closed: Closed | None, step: int | None) -> Window:
    min_periods = None if min_periods is None else _count("min_periods", min_periods)
    rest = (min_periods, bool(center), closed, 1 if step is None else _count("step", step))
    if isinstance(extent, int):
        return Window("rows", _count("window", extent), *rest)
    if isinstance(extent, Span):
        return Window("ticks", _count("a Span", extent.ticks), *rest)
    if isinstance(extent, str) and extent in ("expanding", "all"):
        return Window("all" if extent == "all" else "expanding", 0, *rest)
    if isinstance(extent, str | timedelta | np.timedelta64):
        return Window("nanoseconds", _count("the window in nanoseconds", _nanoseconds(extent)), *rest)
    return Window("rows", _count("window", extent), *rest)


def _count(name: str, value: Any) -> int:
    try:
        count = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if not 0 <= count < 2**63:
        raise ValueError(f"{name} must be at least 0 and below 2**63, not {count}")
    return count


def _nanoseconds(duration: str | timedelta | np.timedelta64) -> int:
    if isinstance(duration, timedelta):
        # A pandas Timedelta is a timedelta with nanoseconds.
        microseconds = (duration.days * 86400 + duration.seconds) * 10**6 + duration.microseconds
        return microseconds * 1000 + int(getattr(duration, "nanoseconds", 0))
    if isinstance(duration, np.timedelta64):
        unit, multiple = np.datetime_data(duration.dtype)
        if unit in _NANOSECONDS:
            return int(duration.astype(np.int64)) * multiple * _NANOSECONDS[unit]
    elif duration and not _TERM.sub("", duration):
        terms = _TERM.findall(duration)
        if len(terms) == 1 or all(amount for amount, _ in terms):
            total = sum(Fraction(amount or 1) * _NANOSECONDS[unit] for amount, unit in terms)
            if total != int(total):
                raise ValueError(f"the window {duration!r} is not a whole number of nanoseconds")
            return int(total)
    raise ValueError(
        f"the window {duration!r} is not a fixed duration such as '5min'; use ns, us, ms, s, min, h, D or W"
    )
