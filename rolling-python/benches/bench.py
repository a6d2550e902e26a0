"""Times the Python layer. It needs a release build of `rolling_udf`.

    python bench.py [gpu] [interfaces] [numba] [builtins] [dask]

`builtins` needs bottleneck, TA-Lib, numbagg and Polars. The others need `rolling_bench`, built from this folder.
Times are medians after a warm-up, but for slow built-ins, which are run once or twice. Every result is checked. The CPU
sections use one core for each process.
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

import rolling_udf

ONE_THREAD = {"RAYON_NUM_THREADS": "1", "POLARS_MAX_THREADS": "1", "NUMBA_NUM_THREADS": "1"}


def uniform(rows: int) -> Any:
    return np.random.default_rng(1).uniform(1, 6, rows)


def seconds(work: Callable[[], object], calls: int = 5, warm_ups: int = 1) -> float:
    """The result is dropped outside the clock, as in the Rust suite."""
    times = []
    for _ in range(warm_ups + calls):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        del result
    return statistics.median(times[warm_ups:])


def gpu() -> None:
    """A plain-loop mean from CuPy and torch, beside the Rust call with NaN as null and with no nulls at all."""
    import rolling_bench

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
    import rolling_bench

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
    import rolling_bench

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


def peers_of(name: str, x: Any, y: Any, window: int) -> dict[str, Callable[[], Any]]:
    """Each library's own form of a built-in, if it has one."""
    import bottleneck
    import numbagg
    import polars as pl
    import talib

    frame = pl.DataFrame({"x": x, "y": y})
    return {
        "mean": {
            "bottleneck": lambda: bottleneck.move_mean(x, window),
            "TA-Lib": lambda: talib.SMA(x, window),
            "numbagg": lambda: numbagg.move_mean(x, window=window),
            "Polars": lambda: frame["x"].rolling_mean(window),
        },
        "std": {
            "bottleneck": lambda: bottleneck.move_std(x, window, ddof=1),
            "TA-Lib": lambda: talib.STDDEV(x, window, nbdev=math.sqrt(window / (window - 1))),
            "numbagg": lambda: numbagg.move_std(x, window=window),
            "Polars": lambda: frame["x"].rolling_std(window),
        },
        "max": {
            "bottleneck": lambda: bottleneck.move_max(x, window),
            "TA-Lib": lambda: talib.MAX(x, window),
            "Polars": lambda: frame["x"].rolling_max(window),
        },
        "corr": {
            "TA-Lib": lambda: talib.CORREL(x, y, window),
            "numbagg": lambda: numbagg.move_corr(x, y, window=window),
            "Polars": lambda: frame.select(pl.rolling_corr("x", "y", window_size=window)).to_series(),
        },
        "median": {
            "bottleneck": lambda: bottleneck.move_median(x, window),
            "Polars": lambda: frame["x"].rolling_median(window),
        },
        "rank": {
            "bottleneck": lambda: bottleneck.move_rank(x, window),
            "Polars": lambda: frame["x"].rolling_rank(window),
        },
    }[name]


def checked_seconds(work: Callable[[], Any], check: Callable[[Any], None], to_beat: float = math.inf) -> float:
    """Slow calls are repeated once, unless they take over a second or are far from being the fastest."""
    start = time.perf_counter()
    result = work()
    first = time.perf_counter() - start
    check(result)
    del result
    if first > 0.1:
        return first if first > min(1.0, 1.5 * to_beat) else min(first, seconds(work, calls=1, warm_ups=0))
    return seconds(work, calls=3, warm_ups=0)


def check_builtin(name: str, library: str, inputs: list[Any], window: int, result: Any) -> None:
    """Compares some rows with NumPy. The peers subtract departing values, so their results drift."""
    ends = np.linspace(window, len(result), 200, dtype=int)
    x, y = (np.stack([values[end - window : end] for end in ends]) for values in inputs)
    if name == "corr":
        expected = np.array([np.corrcoef(a, b)[0, 1] for a, b in zip(x, y, strict=True)])
    elif name == "rank":
        rank = (x <= x[:, -1:]).sum(axis=1)
        expected = 2 * (rank - 1) / (window - 1) - 1 if library == "bottleneck" else rank
    else:
        expected = x.std(axis=1, ddof=1) if name == "std" else getattr(np, name)(x, axis=1)
    tolerance = 1e-9 if library == "ours" else 1e-3
    np.testing.assert_allclose(np.asarray(result)[ends - 1], expected, tolerance, tolerance, err_msg=library)


def builtins() -> None:
    """Built-ins from NumPy on 2^22 rows, in ms, against the fastest of four libraries."""
    noise = np.random.default_rng(1).normal(size=(2, 1 << 22))
    shapes = {"walk": list(noise.cumsum(axis=1)), "noise": list(noise)}
    libraries, names = ("bottleneck", "TA-Lib", "numbagg", "Polars"), ("mean", "std", "max", "corr", "median", "rank")
    ratios: dict[tuple[str, str, int], float] = {}
    print("function", "data", "window", "ours", *libraries, "speed-up", sep="\t")
    for name, (shape, (x, y)), window in itertools.product(names, shapes.items(), (10, 30, 100, 300, 1000)):
        # numbagg compiles on its first call.
        for call in peers_of(name, x[: 2 * window], y[: 2 * window], window).values():
            call()
        ours = partial(getattr(rolling_udf, name), *([x, y] if name == "corr" else [x]), window=window, device="cpu")
        own = checked_seconds(ours, partial(check_builtin, name, "ours", [x, y], window))
        times: dict[str, float] = {}
        for library, call in peers_of(name, x, y, window).items():
            check = partial(check_builtin, name, library, [x, y], window)
            times[library] = checked_seconds(call, check, min(times.values(), default=math.inf))
        ratios[name, shape, window] = ratio = min(times.values()) / own
        others = (f"{times[library] * 1e3:.1f}" if library in times else "" for library in libraries)
        print(name, shape, window, f"{own * 1e3:.1f}", *others, f"{ratio:.2f}", sep="\t", flush=True)
    worst = min(ratios, key=ratios.__getitem__)
    print(f"geometric mean\t{statistics.geometric_mean(ratios.values()):.2f}")
    print("worst", *worst, f"{ratios[worst]:.2f}", sep="\t")


def dask() -> None:
    """`rootlog` over 4,000 of 2^23 rows in 16 partitions, on one and on two workers of one core each."""
    import dask.dataframe as dd
    import pandas as pd
    import rolling_bench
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


def tables() -> None:
    """Wide and long tables on one core, in ms, beside a peer."""
    import bottleneck
    import pandas as pd
    import polars as pl

    def compare(case: str, ours: Callable[[], Any], peer: str, theirs: Callable[[], Any]) -> None:
        np.testing.assert_allclose(np.asarray(ours())[-9:], np.asarray(theirs())[-9:], rtol=1e-6)
        own, other = seconds(ours, calls=3, warm_ups=0), seconds(theirs, calls=3, warm_ups=0)
        print(case, f"{own * 1e3:.3f}", peer, f"{other * 1e3:.3f}", f"{other / own:.2f}", sep="\t")

    print("case", "ours", "peer", "its time", "speed-up", sep="\t")
    for shape in [(2600, 3000), (200, 6000)]:
        array = np.random.default_rng(1).normal(size=shape).cumsum(axis=0)
        wide = pd.DataFrame(array)
        compare(f"mean of a {shape} frame", partial(rolling_udf.mean, wide, window=20), "pandas", wide.rolling(20).mean)
        for order in "CF":
            stored = np.asarray(array, order=order)  # type: ignore[call-overload]
            ours = partial(rolling_udf.std, stored, window=20)
            theirs = partial(bottleneck.move_std, stored, 20, axis=0, ddof=1)
            compare(f"std of a {shape} array in {order} order", ours, "bottleneck", theirs)
        ranks = partial(rolling_udf.rank_within, array, axis=1)
        compare(f"ranks across a {shape} array", ranks, "bottleneck", partial(bottleneck.nanrankdata, array, axis=1))
    short = pd.Series(array[:, :3].reshape(-1)[:500])
    compare("mean of 500 rows", partial(rolling_udf.mean, short, window=20), "pandas", lambda: short.rolling(20).mean())

    symbols = pl.Series([f"S{number}" for number in range(3000)]).gather(np.tile(np.arange(3000), 2520))
    long = pl.DataFrame({"symbol": symbols, "x": np.random.default_rng(2).normal(size=len(symbols))})
    names, windows = ("mean", "std", "min", "max", "median"), [10, 60]

    def features() -> Any:
        groups = rolling_udf.Groups(long["symbol"])
        results = [getattr(rolling_udf, name)(long["x"], window=[*windows], by=groups) for name in names]
        return pl.DataFrame({str(number): column for number, column in enumerate(itertools.chain(*results))})

    over = [getattr(pl.col("x"), f"rolling_{name}")(size).over("symbol") for name in names for size in windows]
    named = {str(number): expression for number, expression in enumerate(over)}
    compare("ten features by symbol", features, "Polars", lambda: long.select(**named))


def main() -> None:
    sections = {section.__name__: section for section in (gpu, interfaces, numba, builtins, tables, dask)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="+", choices=sections)
    # Thread pools read these when they start, and the workers inherit them.
    os.environ.update(ONE_THREAD)
    for name in parser.parse_args().sections:
        print(f"# {sections[name].__doc__}")
        sections[name]()


if __name__ == "__main__":
    main()
