"""Set the output of `cargo bench --bench ordinary` beside twenty of its functions written by hand, on the same data.

    ordinary_peers.py row OUTPUT      CUDA kernels with one thread per row; OUTPUT is from the same GPU
    ordinary_peers.py numba OUTPUT    `@njit` loops on one core; OUTPUT is from the CPU, with RAYON_NUM_THREADS=1

Times are in ms. `bound` is the least that an H100 needs to move the bytes, or to do the loop's `f64` arithmetic.
"""

import argparse
import csv
import importlib
import math
import statistics
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

BYTES_PER_MS, OPERATIONS_PER_MS = 3.0e9, 16.7e9
# These two are as in `ordinary/data.rs` and `ordinary/cell.rs`.
STRETCH, CHECKED_ROWS = 64, 1 << 14
# About how many `f64` instructions these take.
DIVISION, EXP = 8, 16


class Function(NamedTuple):
    """`operations` counts the `f64` arithmetic for a window of some size.

    It leaves out what windows can share (reductions, and `ln` of a value) and what an early exit can skip.
    """

    inputs: tuple[str, ...]
    result: str
    operations: Callable[[int], int] = lambda _: 0


FUNCTIONS = {
    "ema": Function(("float64",), "float64", lambda w: 3 * w),
    "rev_idx": Function(("float64",), "uint32"),
    "pairs_slice": Function(("float64",), "float64"),
    "kendall": Function(("float64",), "int64", lambda w: w * (w - 1)),
    "entropy": Function(("uint8",), "float64"),
    "match_guard": Function(("int32",), "int32"),
    "label_block": Function(("float64",), "int32"),
    "checked": Function(("int32",), "int32"),
    "hash": Function(("int64",), "uint64"),
    "rms32": Function(("float32",), "float32"),
    "vwap": Function(("float64", "int32"), "float64", lambda w: 3 * w),
    "zscore": Function(("float64",), "float64"),
    "meanabsdev": Function(("float64",), "float64", lambda w: 2 * w),
    "slope": Function(("float64",), "float64", lambda w: 7 * w),
    "peaks": Function(("float64",), "uint64", lambda w: 2 * w),
    "enum_state": Function(("float64",), "uint32", lambda w: w),
    "irls": Function(("float64",), "float64", lambda w: (5 + DIVISION) * w),
    "decay": Function(("float64", "seconds"), "float64", lambda w: (2 + DIVISION + EXP) * w),
    "named_map": Function(("float64",), "float64", lambda w: 2 * w),
    "push": Function(("int32",), "int32"),
}


def hashed(stream: int, index: Any) -> Any:
    mixed = (index + np.uint64((stream << 40) + 1)) * np.uint64(0x9E3779B97F4A7C15)
    return ((mixed ^ mixed >> 32) * np.uint64(0xBF58476D1CE4E5B9)) >> 40


@cache
def column(place: int, kind: str, rows: int) -> Any:
    """The values of a function's first or second window, as `ordinary/data.rs` makes them."""
    row: Any = np.arange(rows, dtype=np.uint64)
    if kind == "seconds":
        return (row // 2).astype(np.int64)
    stretch, along = row // STRETCH, row % STRETCH
    level = hashed(2 * place + 1, stretch) * (STRETCH - along) + hashed(2 * place + 1, stretch + 1) * along
    height = (3 * level + STRETCH * hashed(2 * place + 2, row)).astype(np.int64)
    integers = {"uint8": height >> 29, "int32": (height * 40 >> 32) - 4, "int64": height}
    return (integers[kind] if kind in integers else 1 + height * 5 / 2**32).astype(kind)


@cache
def validity(rows: int) -> Any:
    return hashed(0, np.arange(rows, dtype=np.uint64)) % 100 != 0


def checksum(values: Any, is_valid: Any) -> float:
    spare = max(0, len(values) - CHECKED_ROWS)
    rows = np.concatenate([first + np.arange(len(values) - spare) for first in (0, spare // 2, spare)])
    rows = rows[is_valid[rows]]
    terms = (1 + rows % 7) * np.abs(values[rows].astype(float) + 0.5)
    return float(terms[np.isfinite(terms)].sum())


def bound(function: Function, inputs: list[Any], size: int) -> tuple[float, str]:
    rows = len(inputs[0])
    moved = sum(values.nbytes for values in inputs) + rows * np.dtype(function.result).itemsize
    return max((moved / BYTES_PER_MS, "memory"), (rows * function.operations(size) / OPERATIONS_PER_MS, "arithmetic"))


def summarise(title: str, gains: dict[str, float]) -> None:
    worst, typical = min(gains, key=gains.__getitem__), statistics.geometric_mean(gains.values())
    print(f"# {title}, {len(gains)} cells: geometric mean {typical:.2f}, worst {gains[worst]:.2f} ({worst})")


def compare(cells: list[dict[str, str]], peer_name: str) -> list[str]:
    """Print a line for each cell that the peer has. Give those whose results differ."""
    peer, gains, wrong = importlib.import_module(f"ordinary_{peer_name}"), {}, []
    print("function", "window", "ours", peer_name, "gain", *["bound", "set by"] * (peer_name == "row"), sep="\t")
    for cell in (cell for cell in cells if cell["function"] in FUNCTIONS):
        name, size, rows, ours = cell["function"], int(cell["window"]), int(cell["rows"]), float(cell["lowered"])
        function = FUNCTIONS[name]
        inputs = [column(place, kind, rows) for place, kind in enumerate(function.inputs)]
        valid = validity(rows) if cell["nulls"] == "true" else None
        time, values, is_valid = peer.run(name, inputs, valid, size, function.result)
        # The peers may fuse a multiplication and an addition.
        tolerance = 1e-6 if function.result == "float32" else 1e-9
        if not math.isclose(checksum(values, is_valid), float(cell["checksum"]), rel_tol=tolerance):
            wrong.append(f"{name} at {size}")
        gains[f"{name} at {size}"] = time / ours
        least, cause = bound(function, inputs, size)
        limit = [f"{least:.3f}", cause] * (peer_name == "row")
        print(name, size, f"{ours:.3f}", f"{time:.3f}", f"{time / ours:.2f}", *limit, sep="\t", flush=True)
    if gains:
        summarise(f"against {peer_name}", gains)
    return wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peer", choices=("row", "numba"))
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    lines = (line for line in arguments.output.read_text().splitlines() if not line.startswith("#"))
    cells = list(csv.DictReader(lines, delimiter="\t"))
    wrong = compare(cells, arguments.peer)
    gains = {f"{c['function']} at {c['window']}": float(c["as_written"]) / float(c["lowered"]) for c in cells}
    summarise("against as_written", gains)
    missing = sorted({cell["function"] for cell in cells if cell["fast_path"] == "false"})
    print(f"# no fast path, {len(missing)} of {len({cell['function'] for cell in cells})}:", *missing)
    if wrong:
        raise SystemExit(f"the checksums differ for {', '.join(wrong)}")


if __name__ == "__main__":
    main()
