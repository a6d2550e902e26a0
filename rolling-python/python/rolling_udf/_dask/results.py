"""A call as an expression that Dask knows to line up with its first column."""

from typing import Any

from dask.dataframe.dask_expr._collection import new_collection
from dask.dataframe.dask_expr._cumulative import CumulativeAggregations

from .groups import grouped
from .overlap import Overlapped
from .tasks import AcrossPartitions


class Results(AcrossPartitions, CumulativeAggregations):  # type: ignore[misc]
    """The results of `job` over `rows`, whose first column is `frame`.

    Dask combines two series by position only if it can trace them to one source, and otherwise shuffles them on the
    index. So this poses as a cumulative aggregation: Dask traces through those, and it also knows that their partitions
    depend on each other, which is true of no other kind of step.
    """

    _parameters = ("frame", "rows", "job", "meta", "shuffle_method")

    def _simplify_up(self, parent: Any, dependents: Any) -> None:
        """The results are not the columns of `frame`, so a choice among them must not be passed on to it."""

    def _lower(self) -> Any:
        # The number of partitions is settled only now: a filter may have let Dask skip whole files.
        if self.job.window is None:
            return new_collection(self.rows).map_partitions(self.job.run, meta=self._meta).expr
        if self.job.by:
            return grouped(self.rows, self.job, self._meta, self.shuffle_method)
        return Overlapped(self.rows, self.job, self._meta)
