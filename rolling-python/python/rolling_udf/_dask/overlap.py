"""Computes windows without groups, which need rows from neighbouring partitions.

`map_overlap` refuses a partition that is shorter than the window, which cannot be known before it is computed. So the
overlap here is a chain of small tasks, each of which hands the rows still within reach to the next partition.
"""

from typing import Any

import pandas as pd

from .._containers import container_of
from .._function import CPU
from .._window import Window
from .job import Job
from .tasks import AcrossPartitions, Tasks, partitions_of


class Overlapped(AcrossPartitions):
    """The results of `job` over `frame`, with each partition computed between the rows that its windows reach."""

    _parameters = ("frame", "job", "meta")

    def _layer(self) -> dict[Any, Any]:
        tasks, parts, window = Tasks(self._name), partitions_of(self.frame), self.job.window

        def carry(stage: str, ordered: list[Any], at_end: bool) -> list[Any]:
            carried = [None]
            for index, part in enumerate(ordered[:-1]):
                # The edge is cut where the partition is, so that only edges travel between workers.
                edge = tasks.add(f"{stage}-edge", index, _edge, self.job, window, at_end, part)
                pieces = (carried[-1], edge) if at_end else (edge, carried[-1])
                carried.append(tasks.add(stage, index, _edge, self.job, window, at_end, *pieces))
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


def _check_keys(window: Window, frame: Any) -> None:
    """A call would also accept keys that fall, and it would see only its own partition's."""
    if window.has_keys and ((keys := pd.Index(frame["on"])).hasnans or not keys.is_monotonic_increasing):
        raise ValueError("on Dask, a window's keys must rise through all partitions, and none may be null")


def _edge(job: Job, window: Window, at_end: bool, *pieces: Any) -> Any:
    """The rows at one end of the joined pieces that windows from beyond that end can reach."""
    frame = _joined(*pieces)
    if len(frame) == 0:
        return frame
    _check_keys(window, frame)
    programs = job.function._programs
    order = programs.order(container_of(frame["on"]).lend_as_order(), None, CPU) if window.has_keys else None
    head_end, tail_start = programs.overlap(window, order, len(frame))
    edge = frame.iloc[tail_start:] if at_end else frame.iloc[:head_end]
    # A view would keep the whole partition in memory.
    return frame if len(edge) == len(frame) else edge.copy()


def _between(job: Job, window: Window, before: Any, part: Any, after: Any, first_step: int) -> Any:
    """The results for `part` alone, whose windows may reach into the rows `before` and `after` it."""
    frame, start = _joined(before, part, after), 0 if before is None else len(before)
    _check_keys(window, frame)
    results = job.run(frame, slice(start + first_step, start + len(part), window.step))
    # Joining may have changed the index's type.
    return results.set_axis(part.index[first_step :: window.step])
