"""Keeps Dask's optimiser from changing a column's partitions under a call.

The optimiser has no public way to say so. Everything here rests on its inner workings, which the tests exercise.
"""

import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

from dask._task_spec import Alias
from dask.dataframe.dask_expr._expr import Expr


class Sealed(Expr):  # type: ignore[misc]
    """A column of a call, with the partitions that it was given."""

    _parameters = ("frame",)

    # Dask does not trace a scalar to its source, so a key from elsewhere leaves the result lined up with its frame.
    ndim = 0

    @property
    def _meta(self) -> Any:
        return self.frame._meta

    def _divisions(self) -> Any:
        return self.frame.divisions

    def _layer(self) -> dict[Any, Any]:
        pairs = zip(self.__dask_keys__(), self.frame.__dask_keys__(), strict=True)
        return {own: Alias(own, source) for own, source in pairs}

    def _simplify_up(self, parent: Any, dependents: Any) -> None:
        """Stops Dask from merging Parquet files into fewer partitions, in every query that holds this column.

        Each branch of a query is merged by the share of the columns that it reads, so the partitions of a result and
        of its frame could hold different files. The merging starts from the query's root, after this has been called.
        """
        pending, seen = list(dependents[self._name]), set()
        while pending:
            reference = pending.pop()
            user = reference()
            if user is not None and id(user) not in seen:
                seen.add(id(user))
                # A weak reference, so that a query's data is freed as soon as the query is.
                vars(user)["rewrite"] = partial(_rewrite_downwards, reference)
                pending += dependents[user._name]


def _rewrite_downwards(reference: Callable[[], Any], kind: str, rewritten: dict[str, Any]) -> Any:
    """Dask's `Expr.rewrite`, without the rules by which an operand changes its user. Merging files is one of those."""
    original = reference()
    if original._name not in rewritten:
        own = getattr(original, f"_{kind}_down")()
        own = original if own is None else own
        new = {id(old): _rewrite_downwards(weakref.ref(old), kind, rewritten) for old in own.dependencies()}
        if any(new[id(old)]._name != old._name for old in own.dependencies()):
            own = type(own)(*[new.get(id(operand), operand) for operand in own.operands])
        rewritten[original._name] = own
    return rewritten[original._name]
