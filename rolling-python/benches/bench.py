"""Times the Python layer. It needs release builds of `rolling_udf` and of `rolling_bench`, from this folder.

    python bench.py [gpu] [interfaces] [numba] [builtins] [dask]

Every time is a median after a warm-up, and every result is checked. The CPU sections use one core for each process.
"""

import argparse
import importlib.util
import itertools
import math
import os
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import rolling_bench

import rolling_udf

ONE_THREAD = {"RAYON_NUM_THREADS": "1", "POLARS_MAX_THREADS": "1", "NUMBA_NUM_THREADS": "1"}


def uniform(rows: int) -> Any:
    return np.random.default_rng(1).uniform(1, 6, rows)


def seconds(work: Callable[[], object], calls: int = 5) -> float:
    """The result is dropped outside the clock, as in the Rust suite."""
    times = []
    for _ in range(calls + 1):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        del result
    return statistics.median(times[1:])


def gpu() -> None:
    """A plain-loop mean from CuPy and torch, beside the Rust call with NaN as null and with no nulls at all."""
    cupy, torch = importlib.import_module("cupy"), importlib.import_module("torch")
    print("rows\twindow\tcaller\tµs\tRust µs\tadded µs\tratio\tRust µs, no nulls")
    for rows, window, calls in [(1000, 30, 5000), (1 << 27, 5, 50), (1 << 27, 30, 50), (1 << 27, 100, 50)]:
        host = uniform(rows)
        rust, dense = (
            statistics.median(rolling_bench.rust_mean_seconds(rows, window, nan_is_null, calls + 1)[1:]) * 1e6
            for nan_is_null in (True, False)
        )
        expected = np.lib.stride_tricks.sliding_window_view(host[-500:], window).mean(axis=1)
        for caller, x in [("CuPy", cupy.asarray(host)), ("torch", torch.from_numpy(host).cuda())]:
            call = partial(rolling_bench.mean, x, window=window, min_periods=1)
            np.testing.assert_allclose(call()[-len(expected) :].tolist(), expected)
            own = seconds(call, calls) * 1e6
            print(f"{rows}\t{window}\t{caller}\t{own:.1f}\t{rust:.1f}\t{own - rust:.1f}\t{own / rust:.3f}\t{dense:.1f}")


def interfaces() -> None:
    """Functions that nothing was tuned to, at w=43, from each kind of container. The GPU's lines need CuPy."""
    import pandas as pd
    import pyarrow as pa

    print("function\trows\tcaller\tdevice\tms")
    for rows in (1000, 1_000_000, 1 << 27):
        host = uniform(rows)
        containers = {"NumPy": host, "pandas": pd.Series(host), "PyArrow": pa.array(host)}
        routes = [(caller, x, "cpu") for caller, x in containers.items()]
        if importlib.util.find_spec("cupy"):
            containers["CuPy"] = importlib.import_module("cupy").asarray(host)
            routes += [(caller, x, "gpu") for caller, x in containers.items()]
        newest = host[-43:]
        for name, expected in [
            ("volatility", math.sqrt((np.diff(np.log(newest)) ** 2).sum() / 43)),
            ("oscillator", (newest[-1] - newest.min()) / np.ptp(newest)),
        ]:
            for caller, x, device in routes:
                call = partial(getattr(rolling_bench, name), x, window=43, min_periods=1, device=device)
                np.testing.assert_allclose(call()[-1:].tolist(), [expected])
                time_taken = seconds(call, calls=max(3, min(200, 10_000_000 // rows)))
                print(f"{name}\t{rows}\t{caller}\t{device}\t{time_taken * 1e3:.3f}")


# The suite's functions for numba. The data have no nulls, so these are spared the checks for them.


def count(w: Any) -> Any:
    above = 0
    for x in w:
        above += x > 3.0
    return above


def mean(w: Any) -> Any:
    total = 0.0
    for x in w:
        total += x
    return total / len(w)


def rootlog(w: Any) -> Any:
    total = 0.0
    for x in w:
        total += math.sqrt(x) * math.log(x + 1.0)
    return total / len(w)


def mad(w: Any) -> Any:
    centre, total = w.sum() / len(w), 0.0
    for x in w:
        total += abs(x - centre)
    return total / len(w)


def zscore(w: Any) -> Any:
    centre, squares = w.sum() / len(w), 0.0
    for x in w:
        squares += (x - centre) * (x - centre)
    return (w[-1] - centre) / math.sqrt(squares / (len(w) - 1)) if len(w) > 1 else math.nan


def drawdown(w: Any) -> Any:
    peak, deepest = -math.inf, 0.0
    for x in w:
        if x > peak:
            peak = x
        if peak - x > deepest:
            deepest = peak - x
    return deepest


def rank(w: Any) -> Any:
    last, below = w[-1], 0
    for x in w:
        below += x < last
    return below


def decay(w: Any) -> Any:
    total, weights, weight = 0.0, 0.0, 0.0
    for x in w:
        weight += 1.0
        total += weight * x
        weights += weight
    return total / weights


def numba() -> None:
    """Plain loops from pandas on 2^22 rows, against `rolling().apply(engine="numba")`."""
    import pandas as pd

    series, ratios = pd.Series(uniform(1 << 22)), []
    print("function\twindow\tms\tnumba ms\tspeed-up")
    for function in (count, mean, rootlog, mad, zscore, drawdown, rank, decay):
        for window in (5, 30, 100, 500):
            compiled = getattr(rolling_bench, function.__name__)
            ours = partial(compiled, series, window=window, min_periods=1, device="cpu")
            theirs = partial(series.rolling(window, min_periods=1).apply, function, raw=True, engine="numba")
            np.testing.assert_allclose(ours(), theirs(), rtol=1e-9, atol=1e-9)
            own, other = seconds(ours), seconds(theirs, calls=1)
            ratios.append(other / own)
            print(f"{function.__name__}\t{window}\t{own * 1e3:.1f}\t{other * 1e3:.0f}\t{other / own:.1f}")
    print(f"geometric mean\t{statistics.geometric_mean(ratios):.1f}")


def builtins() -> None:
    """Built-ins over 100 of 2^22 rows, against each library's own."""
    import pandas as pd
    import polars as pl

    host = uniform(1 << 22)
    in_pandas, in_polars = pd.Series(host), pl.Series(host)
    print("function\tfrom pandas ms\tpandas ms\tfrom Polars ms\tPolars ms")
    for name in ("mean", "std", "max", "median"):
        ours = partial(getattr(rolling_udf, name), window=100, min_periods=1, device="cpu")
        calls = [
            partial(ours, in_pandas),
            getattr(in_pandas.rolling(100, min_periods=1), name),
            partial(ours, in_polars),
            partial(getattr(in_polars, f"rolling_{name}"), 100, min_samples=1),
        ]
        for call in calls[1:]:
            np.testing.assert_allclose(call().to_numpy(), calls[0]().to_numpy(), rtol=1e-6)
        print(name, *(f"{seconds(call) * 1e3:.1f}" for call in calls), sep="\t")


def dask() -> None:
    """`rootlog` over 4,000 of 2^23 rows in 16 partitions, on one and on two workers of one core each."""
    import dask.dataframe as dd
    import pandas as pd
    from distributed import Client, LocalCluster, wait

    series, times = pd.Series(uniform(1 << 23)), []
    heavy = partial(rolling_bench.rootlog, window=4000, min_periods=1, device="cpu")
    expected = heavy(series).sum()

    def compute_anew(source: Any, windows: Iterator[int]) -> Any:
        """A cluster may still hold the result of a graph that it has seen, so each run has a window of its own."""
        return heavy(source, window=next(windows)).sum().compute()

    print("workers\tseconds")
    for workers in (1, 2):
        with (
            LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
            Client(cluster),
        ):
            source = dd.from_pandas(series, npartitions=16).persist()
            wait(source)
            np.testing.assert_allclose(heavy(source).sum().compute(), expected)
            times.append(seconds(partial(compute_anew, source, itertools.count(4001)), calls=3))
        print(f"{workers}\t{times[-1]:.2f}")
    print(f"speed-up\t{times[0] / times[1]:.2f}")


def main() -> None:
    sections = {section.__name__: section for section in (gpu, interfaces, numba, builtins, dask)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="+", choices=sections)
    # Thread pools read these when they start, and the workers inherit them.
    os.environ.update(ONE_THREAD)
    for name in parser.parse_args().sections:
        print(f"# {sections[name].__doc__}")
        sections[name]()


if __name__ == "__main__":
    main()
