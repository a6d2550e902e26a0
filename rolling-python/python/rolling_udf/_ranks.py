"""Ranks each row among the others of its group, or along an axis."""

from typing import Any, Literal

import numpy as np

from . import _frames, _native
from ._containers import container_of
from ._function import place_of
from ._keys import as_list, prepare
from ._panels import Panel, checked_axis, is_panel


def rank_within(
    x: Any,
    /,
    *,
    by: Any = None,
    axis: int = 0,
    pct: bool = False,
    method: Literal["average", "min", "max", "first", "dense"] = "average",
    ascending: bool = True,
    device: str | None = None,
) -> Any:
    """Gives each value's rank in its whole group, from 1, as `float64`. Nulls have no rank.

    Args:
        x: A column, a 2-D array, or a pandas DataFrame of one type.
        by: Group keys, as for a rolling function. Without them, the group is the whole column.
        axis: For two dimensions, the axis along which values are ranked.
        pct: Whether ranks are divided by the group's number of values.
        method: The rank of ties, as in pandas.
        ascending: Whether the least value has rank 1.
        device: As for a rolling function.
    """

    def rank(values: Any, keys: list[Any]) -> Any:
        column = container_of(values)
        if column.dtype.kind not in "biufM":
            raise TypeError(f"rank_within() takes numbers, dates and times, not {column.dtype}")
        place = place_of(column, device)
        _, groups = prepare(column, _native.rank._programs, place, None, keys, has_keys=False)
        loan = column.lend(np.dtype("f4") if column.dtype == "f2" else column.dtype)
        ranks = _native.rank_within(loan, (method, not ascending, bool(pct)), groups, place, column.nan_is_null)
        return column.wrap(ranks, np.dtype("f8"), None, None)

    def rank_panel(values: Any, keys: list[Any]) -> Any:
        panel = Panel(values, axis)
        return panel.restore(rank(panel.flatten(values), panel.groups(keys)))

    if _frames.is_frame(x):
        keys = [_frames.along(x, column, checked_axis(axis, 2)) for column in as_list(by)]
        return _frames.holding(rank_panel(_frames.as_array(x), keys), x)
    if is_panel(x):
        return rank_panel(x, as_list(by))
    checked_axis(axis, 1)
    return rank(x, as_list(by))
