"""Dask series and arrays, lazily.

Groups are brought together by Dask's shuffle. Other windows need rows from neighbouring partitions, but `map_overlap`
refuses a partition that is shorter than the window, which cannot be known before it is computed. So the overlap here
is a chain of small tasks, each of which hands the rows still within reach to the next partition.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.task_spec import Task, TaskRef
from dask.tokenize import tokenize
from dask.utils import get_default_shuffle_method

from ._containers import library_of
from ._window import Window

if TYPE_CHECKING:
    from ._function import Function


@dataclass(frozen=True)
class _Job:
    """A call whose columns are those of one frame: `x0`, `x1` and so on, `on`, and the names in `by`."""

    function: "Function"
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
        results = self.function._run(arguments, window, frame.get("on"), by, self.device, self.fill, only)
        columns = {f"r{number}": result.array for number, result in enumerate(results)}
        return pd.DataFrame(columns, index=results[0].index, copy=False)


class _Graph:
    """Tasks on top of a collection's partitions."""

    def __init__(self, name: str, *sources: Any) -> None:
        self.name = f"{name}-{tokenize(*sources)}"
        self.tasks: dict[Any, Any] = {}

    def partitions(self, collection: Any) -> list[Any]:
        self.tasks.update(collection.__dask_graph__())
        return [TaskRef(key) for key in collection.__dask_keys__()]

    def add(self, stage: str, index: int, function: Callable[..., Any], *arguments: Any) -> Any:
        key = (f"{stage}-{self.name}", index)
        self.tasks[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def starts(self, parts: list[Any]) -> list[Any]:
        """The number of rows before each partition."""
        starts: list[Any] = [0]
        for index, part in enumerate(parts[:-1]):
            starts.append(self.add("start", index, operator.add, starts[-1], self.add("length", index, len, part)))
        return starts

    def frame(self, parts: list[Any], meta: Any, divisions: Any) -> Any:
        return dd.from_graph(self.tasks, meta, divisions, [part.key for part in parts], self.name)


def apply(
    function: "Function", arguments: list[Any], window: Window | None, on: Any, by: list[Any], device: Any, fill: Any
) -> Any:
    first = arguments[function._columns[0]]
    if window and window.step == 0:
        raise ValueError("the step is 0; it must be at least 1")
    step = window.step if window else 1
    groups = {f"by{number}": keys for number, keys in enumerate(by)}
    columns = {f"x{number}": arguments[index] for number, index in enumerate(function._columns)} | groups
    if on is not None and window and window.has_keys:
        columns["on"] = on
    is_array = isinstance(first, da.Array)
    if is_array and window and window.has_keys and on is None:
        raise ValueError("a window over keys needs on=")
    frame = _frame_of_arrays(columns) if is_array else _frame_of_series(columns)

    scalars = [None if index in function._columns else value for index, value in enumerate(arguments)]
    job = _Job(function, scalars, window, list(groups), device, fill)
    # This also reports bad arguments at once. The client needs no GPU for it.
    meta = replace(job, device="cpu").run(frame._meta)
    if window is None:
        computed = frame.map_partitions(job.run, meta=meta)
    elif groups:
        computed = _grouped(frame, job, step, meta)
    else:
        computed = _overlapped(frame, job, window, meta)

    if is_array:
        ends = np.cumsum([0, *first.chunks[0]])
        lengths = None if np.isnan(ends[-1]) else np.diff(-(-ends // step)).tolist()
        results = [computed[name].to_dask_array(lengths=lengths) for name in meta.columns]
    else:
        results = [computed[name].rename(first.name) for name in meta.columns]
    return results[0] if len(results) == 1 else tuple(results)


def _planned(frame: Any) -> Any:
    """Fixes the frame's partitions and tasks. A cluster may be started later, so no shuffle may use a local disk."""
    setting, default = "dataframe.shuffle.method", get_default_shuffle_method()
    method = dask.config.get(setting, None) or ("tasks" if default == "disk" else default)
    with dask.config.set({setting: method}):
        return frame.optimize()


def _frame_of_series(columns: dict[str, Any]) -> Any:
    first, series = columns["x0"], {}
    for name, column in columns.items():
        is_index_name = isinstance(column, str) and column == first.index.name
        column = first.index if is_index_name else column
        if not isinstance(column, dd.Series):
            raise TypeError(f"with a Dask series, every column and key must be one too, not {type(column).__name__}")
        if library_of(column._meta) != "pandas":
            raise TypeError("the partitions of a Dask series must be pandas series")
        series[name] = column.to_series() if isinstance(column, dd.Index) else column
    frame = series.pop("x0").to_frame("x0")
    return _planned(frame.assign(**series) if series else frame)


def _frame_of_arrays(columns: dict[str, Any]) -> Any:
    first = columns["x0"]
    for column in columns.values():
        if not isinstance(column, da.Array) or type(column._meta) is not np.ndarray or column.ndim != 1:
            raise TypeError("with a Dask array, every column and key must be a one-dimensional one of NumPy chunks")
        if column.size != first.size and not np.isnan(first.size + column.size):
            raise ValueError(f"a column has {column.size} rows, but the first has {first.size}")
    graph = _Graph("columns", columns)
    blocks = [graph.partitions(column.rechunk(first.chunks)) for column in columns.values()]
    names = tuple(columns)
    parts = [graph.add("frame", index, _zipped, names, *own) for index, own in enumerate(zip(*blocks, strict=True))]
    meta = _zipped(names, *[column._meta for column in columns.values()])
    return graph.frame(parts, meta, (None,) * (len(parts) + 1))


def _zipped(names: tuple[str, ...], *blocks: Any) -> Any:
    return pd.DataFrame(dict(zip(names, blocks, strict=True)), copy=False)


def _overlapped(frame: Any, job: _Job, window: Window, meta: Any) -> Any:
    graph = _Graph(job.function.__name__, frame, job)
    parts = graph.partitions(frame)

    def carry(stage: str, ordered: list[Any], at_end: bool) -> list[Any]:
        carried = [None]
        for index, part in enumerate(ordered[:-1]):
            # The edge is cut where the partition is, so that only edges travel between workers.
            edge = graph.add(f"{stage}-edge", index, _edge, window, at_end, part)
            pieces = (carried[-1], edge) if at_end else (edge, carried[-1])
            carried.append(graph.add(stage, index, _edge, window, at_end, *pieces))
        return carried

    before = carry("before", parts, at_end=True)
    after = carry("after", parts[::-1], at_end=False)[::-1] if window.center else [None] * len(parts)
    starts = graph.starts(parts) if window.step > 1 else [0] * len(parts)
    pieces = enumerate(zip(before, parts, after, starts, strict=True))
    results = [graph.add("rolling", index, _between, job, window, *own) for index, own in pieces]
    return graph.frame(results, meta, frame.divisions)


def _joined(*pieces: Any) -> Any:
    given = [piece for piece in pieces if piece is not None]
    filled = [piece for piece in given if len(piece)] or given[:1]
    return filled[0] if len(filled) == 1 else pd.concat(filled)


def _rising_keys(frame: Any) -> Any:
    keys = pd.Index(frame["on"]) if "on" in frame else frame.index
    if keys.hasnans or not keys.is_monotonic_increasing:
        raise ValueError("on Dask, a window's keys must rise through all partitions, and none may be null")
    return keys


def _edge(window: Window, at_end: bool, *pieces: Any) -> Any:
    """The rows at one end that a window from beyond that end can reach. It may keep more than it must."""
    frame = _joined(*pieces)
    if window.unit == "expanding" or len(frame) == 0:
        return frame
    count = min(window.size + 1, len(frame))
    if window.has_keys:
        keys = _rising_keys(frame)
        span = window.size if window.unit == "ticks" else pd.Timedelta(window.size, "ns")
        count = int(((keys[-1] - keys if at_end else keys - keys[0]) <= span).sum())
    return (frame.iloc[-count:] if at_end else frame.iloc[:count]).copy()


def _between(job: _Job, window: Window, before: Any, part: Any, after: Any, rows_before: int) -> Any:
    frame, start = _joined(before, part, after), 0 if before is None else len(before)
    if window.has_keys:
        _rising_keys(frame)
    return job.run(frame, slice(start + -rows_before % window.step, start + len(part), window.step))


def _grouped(frame: Any, job: _Job, step: int, meta: Any) -> Any:
    """Shuffles each group into one partition, and then each result back to its row's partition and place."""
    graph = _Graph("numbered", frame)
    parts = [graph.add("rows", index, _numbered, part, index) for index, part in enumerate(graph.partitions(frame))]
    numbered = graph.frame(parts, _numbered(frame._meta, 0), (None,) * (len(parts) + 1))
    computed_meta = _within_groups(numbered._meta, replace(job, device="cpu"))
    computed = numbered.shuffle(on=job.by).map_partitions(_within_groups, job, meta=computed_meta)
    returned = _planned(computed.set_index("part", divisions=list(range(len(parts) + 1))))

    graph = _Graph(job.function.__name__, returned, step)
    parts = graph.partitions(returned)
    starts = graph.starts(parts) if step > 1 else [0] * len(parts)
    pieces = enumerate(zip(parts, starts, strict=True))
    results = [graph.add("restored", index, _restored, *own, step, meta.index.name) for index, own in pieces]
    return graph.frame(results, meta, frame.divisions)


def _numbered(frame: Any, part: int) -> Any:
    return frame.assign(label=frame.index, part=part, row=np.arange(len(frame))).reset_index(drop=True)


def _within_groups(frame: Any, job: _Job) -> Any:
    frame = frame.sort_values(["part", "row"]).set_index("label")
    results = job.run(frame).assign(part=frame["part"].array, row=frame["row"].array)
    return results.reset_index()


def _restored(frame: Any, rows_before: int, step: int, index_name: Any) -> Any:
    frame = frame.sort_values("row").set_index("label").drop(columns="row").rename_axis(index_name)
    return frame.iloc[-rows_before % step :: step]
