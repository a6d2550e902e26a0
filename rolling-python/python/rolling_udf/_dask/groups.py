"""Computes windows within groups. Dask shuffles each group into one partition, and each result back to its row."""

from typing import Any

import dask
import numpy as np
from dask.dataframe.dask_expr._collection import new_collection
from dask.utils import get_default_shuffle_method

from .job import Job
from .tasks import AcrossPartitions, Tasks, partitions_of


def shuffle_method() -> str:
    """Dask's shuffle method, but not by default the local disk, which a cluster that starts later could not read."""
    default = get_default_shuffle_method()
    return str(dask.config.get("dataframe.shuffle.method", None) or ("tasks" if default == "disk" else default))


def grouped(rows: Any, job: Job, meta: Any, method: str) -> Any:
    numbered = new_collection(Numbered(rows, job.by, _numbered(rows._meta, job.by, 0)))
    gathered = numbered.shuffle(on=job.by, shuffle_method=method)
    computed = gathered.map_partitions(_within_groups, job, meta=_with_places(meta, 0).reset_index(drop=True))
    returned = computed.set_index("part", divisions=list(range(rows.npartitions + 1)), shuffle_method=method)
    return Restored(rows, returned.expr, job.window.step if job.window else 1, meta)


class Numbered(AcrossPartitions):
    """The rows without their index, each with the number of its partition and its position there."""

    _parameters = ("frame", "by", "meta")

    def _divisions(self) -> Any:
        return (None,) * (self.frame.npartitions + 1)

    def _layer(self) -> dict[Any, Any]:
        tasks = Tasks(self._name)
        for index, part in enumerate(partitions_of(self.frame)):
            tasks.add(None, index, _numbered, part, self.by, index)
        return tasks.by_key


class Restored(AcrossPartitions):
    """The results in the order of their rows, and with their index."""

    _parameters = ("frame", "results", "step", "meta")

    def _layer(self) -> dict[Any, Any]:
        tasks = Tasks(self._name)
        labels = [
            tasks.add("index", index, getattr, part, "index") for index, part in enumerate(partitions_of(self.frame))
        ]
        pieces = zip(partitions_of(self.results), labels, tasks.first_steps(labels, self.step), strict=True)
        for index, own in enumerate(pieces):
            tasks.add(None, index, _restored, *own, self.step)
        return tasks.by_key


def _with_places(frame: Any, part: int) -> Any:
    return frame.assign(part=part, row=np.arange(len(frame)))


def _numbered(frame: Any, by: list[str], part: int) -> Any:
    frame = _with_places(frame, part).reset_index(drop=True)
    for name in by:
        if frame[name].dtype.kind == "f":
            # The shuffle hashes bits, which differ between the two zeros and among NaNs.
            frame[name] = frame[name].where(frame[name].notna()) + 0.0
    return frame


def _within_groups(frame: Any, job: Job) -> Any:
    frame = frame.sort_values(["part", "row"], ignore_index=True)
    return job.run(frame).assign(part=frame["part"], row=frame["row"])


def _restored(results: Any, labels: Any, first_step: int, step: int) -> Any:
    return results.sort_values("row").drop(columns="row").set_axis(labels).iloc[first_step::step]
