"""Registers the copies of the engine. Each extension module has one, and adds it here when it is imported."""

from collections.abc import Callable

process_state: object = None
"""The first copy's capsule, through which the others use its pool of GPU memory."""

trimmers: list[Callable[[], None]] = []


def trim() -> None:
    """Gives back the freed memory that is cached for later calls, on the host and on every GPU that has been used."""
    for trim_engine in trimmers:
        trim_engine()
