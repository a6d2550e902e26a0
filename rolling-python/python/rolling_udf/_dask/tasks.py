"""Helps to write Dask expressions whose tasks read more than one partition."""

import operator
from collections.abc import Callable
from typing import Any

from dask.dataframe.dask_expr._expr import Expr
from dask.task_spec import Task, TaskRef


class AcrossPartitions(Expr):  # type: ignore[misc]
    """Has the partitions of its operand `frame`, and the columns of its operand `meta`."""

    @property
    def _meta(self) -> Any:
        return self.operand("meta")

    def _divisions(self) -> Any:
        return self.frame.divisions


def partitions_of(expression: Any) -> list[Any]:
    return [TaskRef(key) for key in expression.__dask_keys__()]


class Tasks:
    """The tasks of the expression called `name`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.by_key: dict[Any, Any] = {}

    def add(self, stage: str | None, index: int, function: Callable[..., Any], *arguments: Any) -> Any:
        """Adds a task, and gives a reference to its result. Without a `stage`, that is the partition `index`."""
        key = (f"{stage}-{self.name}" if stage else self.name, index)
        self.by_key[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def first_steps(self, parts: list[Any], step: int) -> list[Any]:
        """Each partition's first row that is a multiple of `step` in the whole column."""
        if step == 1:
            return [0] * len(parts)
        firsts: list[Any] = [0]
        for index, part in enumerate(parts[:-1]):
            beyond = self.add("beyond", index, operator.sub, firsts[-1], self.add("length", index, len, part))
            firsts.append(self.add("first", index, operator.mod, beyond, step))
        return firsts
