"""Groups and order keys, which are prepared once for any number of calls.

Each extension module has its own engine, so they are prepared once for each of those, and for each device.
"""

from collections.abc import Callable
from typing import Any

from ._containers import Container, Place, container_of


class _Prepared:
    def __init__(self, columns: list[Container]) -> None:
        self._columns = columns
        self._natives: dict[tuple[Any, ...], Any] = {}

    def _native(self, first: Container, programs: Any, place: Place, prepare: Callable[[], Any]) -> Any:
        """The engine's own form, for a call of `programs` at `place` whose first column is `first`."""
        for column in self._columns:
            first.admit(column)
        engine = (type(programs), *place[:3])
        if engine not in self._natives:
            self._natives[engine] = prepare()
        return self._natives[engine]

    def __reduce__(self) -> Any:
        raise TypeError(f"a {type(self).__name__} belongs to one process; pass the columns of keys instead")


class Groups(_Prepared):
    """The groups of one or more columns of keys, to pass as `by=`. The keys must not change while it is in use."""

    def __init__(self, keys: Any, /, *more: Any) -> None:
        super().__init__([container_of(column) for column in (keys, *more)])

    def _groups(self, first: Container, programs: Any, place: Place) -> Any:
        def prepare() -> Any:
            return programs.groups([column.lend_as_groups() for column in self._columns], place)

        return self._native(first, programs, place, prepare)


class PanelSeries(Groups):
    """The series of a flattened 2-D array, which run along `axis`."""

    def __init__(self, shape: tuple[int, int], axis: int) -> None:
        self._shape, self._axis = shape, axis

    def _groups(self, first: Container, programs: Any, place: Place) -> Any:
        return programs.series(self._shape, self._axis, place)


class Order(_Prepared):
    """Keys that are sorted, within the groups of `by` if that is given, to pass as `on=`.

    Windows keep to those groups. The keys must not change while it is in use.
    """

    def __init__(self, keys: Any, /, by: Any = None) -> None:
        super().__init__([container_of(keys)])
        self._by = by if by is None or isinstance(by, Groups) else Groups(*as_list(by))

    def _order(self, first: Container, programs: Any, place: Place, groups: Any) -> Any:
        """`groups` are the engine's form of this order's own."""
        keys = self._columns[0]
        return self._native(first, programs, place, lambda: programs.order(keys.lend_as_order(), groups, place))


def as_list(by: Any) -> list[Any]:
    return [] if by is None else by if isinstance(by, list) else [by]


def groups_of(first: Container, by: list[Any]) -> Groups | None:
    """What `by=` stands for in a call whose first column is `first`."""
    if any(isinstance(keys, Groups) for keys in by):
        if len(by) > 1:
            raise TypeError("by= takes one Groups, or else a list of columns")
        return by[0]  # type: ignore[no-any-return]
    return Groups(*[first.keys(keys) for keys in by]) if by else None


def prepare(first: Container, programs: Any, place: Place, on: Any, by: list[Any], has_keys: bool) -> tuple[Any, Any]:
    """The engine's order keys and groups for a call, each of which may be `None`."""
    groups = groups_of(first, by)
    if isinstance(on, Order):
        if groups is not None and groups is not on._by:
            raise ValueError("an Order has its own groups, so leave by= out, or give it to the Order instead")
        groups = on._by
    elif has_keys:
        on = Order(first.keys(on), groups)
    native = None if groups is None else groups._groups(first, programs, place)
    return on._order(first, programs, place, native) if has_keys else None, native
