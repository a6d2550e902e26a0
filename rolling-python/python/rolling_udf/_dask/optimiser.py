"""Rules that keep Dask's optimiser from changing the rows or columns that a call is given.

An expression cannot control how later steps are optimised, so importing this module adds the rules to Dask's own
classes. A query without a call gives the same result as before.
"""

from typing import Any

from dask.dataframe.dask_expr._expr import Blockwise, Filter, Fused, Head, Index, Partitions, Tail

from .sealed import Sealed


class FixedFilter(Blockwise):  # type: ignore[misc]
    """A filter that stays where it is. It is no `Filter`, so Dask's rules for moving those do not apply."""

    _parameters = ("frame", "predicate")
    _projection_passthrough = True

    # Older Dask tells expressions apart by this function's name, so it cannot be `getitem`, as in `Filter`.
    @staticmethod
    def operation(frame: Any, predicate: Any) -> Any:
        return frame[predicate]

    def _simplify_up(self, parent: Any, dependents: Any) -> Any:
        # Counting the rows then reads only the columns of the condition.
        if isinstance(parent, Index):
            return FixedFilter(self.frame.index, self.predicate)
        return super()._simplify_up(parent, dependents)


def _columns_of_calls(expression: Any) -> set[str]:
    return {step._name for step in expression.walk() if isinstance(step, Sealed)}


def _fix_filters_on_results() -> None:
    """Stops Dask from moving a filter that tests a call's result.

    Dask assumes that a condition depends on each row alone, and so moves filters in front of sorts, joins and filters.
    """
    own_rule = Filter._simplify_down

    def rule(step: Any) -> Any:
        tested = _columns_of_calls(step.predicate)
        # A result that is already a column of the frame moves with its rows.
        if tested and not tested <= _columns_of_calls(step.frame):
            return FixedFilter(step.frame, step.predicate)
        return own_rule(step)

    Filter._simplify_down = rule


def _select_after_calls(selection: Any) -> None:
    """Stops Dask from moving `head`, `tail` or a choice of partitions in front of a call.

    It would select from a frame and from its result separately, and might then number their rows differently.
    Partitions that are not needed are still never computed.
    """
    own_rule = selection._simplify_down

    def rule(step: Any) -> Any:
        return None if isinstance(step.frame, Blockwise) and _columns_of_calls(step.frame) else own_rule(step)

    selection._simplify_down = rule


def _columns_given(fused: Any) -> list[Any]:
    """The columns that fused steps need: all that they are given, where Dask assumes only those that they return.

    `persist` optimises twice. Its second round would otherwise narrow a read that both they and a call use, and lose
    the tasks that they refer to.
    """
    return [column for operand in fused.dependencies() if operand.ndim for column in operand.columns]


Fused._projection_columns = property(_columns_given)
_fix_filters_on_results()
for _selection in (Head, Partitions, Tail):
    _select_after_calls(_selection)
