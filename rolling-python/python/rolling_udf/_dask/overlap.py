"""Windows without groups, which need rows from neighbouring partitions.

`map_overlap` refuses a partition that is shorter than the window, which cannot be known before it is computed. So the
overlap here is a chain of small tasks, each of which hands the rows still within reach to the next partition.
"""

from bisect import bisect_left, bisect_right
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd

from .._window import NANOSECONDS, Window
from .job import Job
from .tasks import AcrossPartitions, Tasks, partitions_of


class Overlapped(AcrossPartitions):
    _parameters = ("frame", "job", "meta")

    def _layer(self) -> dict[Any, Any]:
        tasks, parts, window = Tasks(self._name), partitions_of(self.frame), self.job.window

        def carry(stage: str, ordered: list[Any], at_end: bool) -> list[Any]:
            carried = [None]
            for index, part in enumerate(ordered[:-1]):
                # The edge is cut where the partition is, so that only edges travel between workers.
                edge = tasks.add(f"{stage}-edge", index, _edge, window, at_end, part)
                pieces = (carried[-1], edge) if at_end else (edge, carried[-1])
                carried.append(tasks.add(stage, index, _edge, window, at_end, *pieces))
            return carried

        before = carry("before", parts, at_end=True)
        after = carry("after", parts[::-1], at_end=False)[::-1] if window.center else [None] * len(parts)
        for index, own in enumerate(zip(before, parts, after, tasks.first_steps(parts, window.step), strict=True)):
            tasks.add(None, index, _between, self.job, window, *own)
        return tasks.by_key


def _joined(*pieces: Any) -> Any:
    given = [piece for piece in pieces if piece is not None]
    filled = [piece for piece in given if len(piece)] or given[:1]
    return filled[0] if len(filled) == 1 else pd.concat(filled)


def _rising_keys(frame: Any) -> Any:
    keys = pd.Index(frame["on"])
    if keys.hasnans or not keys.is_monotonic_increasing:
        raise ValueError("on Dask, a window's keys must rise through all partitions, and none may be null")
    return keys


def _position(key: Any) -> int:
    """A key, in nanoseconds if it is a time, as a Python integer: a distance may not fit the keys' own type."""
    if isinstance(key, pd.Timestamp | pd.Timedelta):
        key = key.asm8
    elif isinstance(key, date | timedelta):
        key = np.datetime64(key) if isinstance(key, date) else np.timedelta64(key)
    else:
        return int(key)
    return int(key.view(np.int64)) * NANOSECONDS[np.datetime_data(key.dtype)[0]]


def _edge(window: Window, at_end: bool, *pieces: Any) -> Any:
    """The rows at one end that a window from beyond that end can reach. It may keep more than it must."""
    frame = _joined(*pieces)
    if window.unit == "expanding" or len(frame) == 0:
        return frame
    count = min(window.size + 1, len(frame))
    if window.has_keys:
        keys = _rising_keys(frame)
        if at_end:
            count = len(keys) - bisect_left(keys, _position(keys[-1]) - window.size, key=_position)
        else:
            count = bisect_right(keys, _position(keys[0]) + window.size, key=_position)
    return (frame.iloc[-count:] if at_end else frame.iloc[:count]).copy()


def _between(job: Job, window: Window, before: Any, part: Any, after: Any, first_step: int) -> Any:
    frame, start = _joined(before, part, after), 0 if before is None else len(before)
    if window.has_keys:
        _rising_keys(frame)
    results = job.run(frame, slice(start + first_step, start + len(part), window.step))
    # Joining may have changed the index's type.
    return results.set_axis(part.index[first_step :: window.step])
