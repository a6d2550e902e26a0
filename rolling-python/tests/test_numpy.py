"""Layouts, types, nulls and bad input, on NumPy arrays."""

import gc
import sys
import threading
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rolling_udf

X = np.arange(1.0, 9.0)


def unaligned(values):
    return np.frombuffer(b"\0" + values.tobytes(), values.dtype, offset=1)


@pytest.mark.parametrize(
    "x",
    [X[::2], X[::-1], X.astype(">f8"), unaligned(X), np.broadcast_to(2.0, 5), X.reshape(4, 2)[:, 1], X[:1], X[:0]],
    ids=["strided", "reversed", "swapped", "unaligned", "broadcast", "column", "one", "empty"],
)
def test_layouts(x):
    expected = [x[max(row - 1, 0) : row + 1].sum() for row in range(len(x))]
    assert_array_equal(rolling_udf.sum(x, window=2, min_periods=1), np.array(expected, float), strict=True)


@pytest.mark.parametrize(
    ("given", "result"),
    [
        ("f4", "f4"),
        ("f2", "f8"),
        ("i4", "i4"),
        ("i1", "i8"),
        ("u4", "i8"),
        ("u1", "i8"),
        ("u2", "i8"),
        ("i2", "i8"),
        ("?", "i8"),
    ],
)
def test_types(given, result):
    got = rolling_udf.sum(np.array([1, 0, 1, 1], given), window=2, min_periods=1)
    assert_array_equal(got, np.array([1, 1, 1, 2], result), strict=True)


def test_nan_is_null():
    x = np.array([1, np.nan, 3, np.nan, np.nan])
    assert_array_equal(rolling_udf.mean(x, window=2, min_periods=1), [1, 1, 3, 3, np.nan])
    assert_array_equal(rolling_udf.mean(x, window=2, min_periods=1, fill=0), [1, 1, 3, 3, 0])
    assert_array_equal(rolling_udf.count(x, window=2, min_periods=0), [1, 1, 1, 1, 0])


def test_masked_arrays():
    x = np.ma.array([1, 99, 3, 99, 99], mask=[0, 1, 0, 1, 1])
    assert rolling_udf.sum(x, window=2, min_periods=1).tolist() == [1, 1, 3, 3, None]


def test_null_integers_need_a_fill():
    x = np.arange(4)
    with pytest.raises(ValueError, match="give fill="):
        rolling_udf.sum(x, window=2)
    assert_array_equal(rolling_udf.sum(x, window=2, fill=-1), [-1, 1, 3, 5])
    assert_array_equal(rolling_udf.sum(x, window=2, fill=0), [0, 1, 3, 5])
    for fill in [np.nan, 0.5, 2**70, "a"]:
        with pytest.raises(ValueError, match="does not fit"):
            rolling_udf.sum(x, window=2, fill=fill)


@pytest.mark.parametrize("unit", ["D", "h", "s", "ns"])
def test_dates(unit):
    on = np.array(["2024-01-01", "2024-01-02", "2024-01-05", "2024-01-06"], f"M8[{unit}]")
    assert_array_equal(rolling_udf.sum(X[:4], window="2D", on=on), [1, 3, 3, 7])


@pytest.mark.parametrize("keys", [["a", "b", "a", "b"], [0.5, np.nan, 0.5, np.nan], ["a", None, "a", None]])
def test_group_keys(keys):
    assert_array_equal(rolling_udf.sum(X[:4], window=2, min_periods=1, by=np.array(keys)), [1, 2, 4, 6])


def test_a_result_owns_its_memory_and_returns_the_input():
    x = np.ones(1 << 19)
    references = sys.getrefcount(x)
    view = rolling_udf.sum(x, window=1)[5:]
    assert sys.getrefcount(x) == references
    gc.collect()
    rolling_udf.sum(x + 1, window=1)
    view += 1
    assert (view == 2).all()


TIMES = np.array([0, 2, 1, 3, 4, 5, 6, 7], "M8[s]")


@pytest.mark.parametrize(
    ("x", "keywords", "error", "message"),
    [
        (X, {}, TypeError, "needs window="),
        (X, {"window": -1}, ValueError, "at least 0"),
        (X, {"window": 2.5}, TypeError, "must be an integer"),
        (X, {"window": "1mo"}, ValueError, "not a fixed duration"),
        (X, {"window": "1mins"}, ValueError, "not a fixed duration"),
        (X, {"window": "5s"}, ValueError, "needs on="),
        (X, {"window": "5s", "on": TIMES}, ValueError, "key at row 2 is below"),
        (X, {"window": "5s", "on": np.full(8, "NaT", "M8[s]")}, ValueError, "key at row 0 is null"),
        (X, {"window": "5s", "on": np.arange(8)}, ValueError, "no unit of time"),
        (X, {"window": "5s", "on": X}, TypeError, "dates, times or integers"),
        (X, {"window": 2, "min_periods": 3}, ValueError, "min_periods is 3"),
        (X, {"window": 2, "step": 0}, ValueError, "step is 0"),
        (X, {"window": 2, "closed": "open"}, ValueError, "closed is 'open'"),
        (X, {"window": 2, "by": np.arange(3)}, ValueError, "has 3 rows"),
        (X, {"window": 2, "device": "tpu"}, ValueError, "device is 'tpu'"),
        (X, {"window": 2, "device": "gpu:99"}, RuntimeError, "GPU|driver"),
        (X, {"window": 2, "centre": True}, TypeError, "unexpected"),
        (X.reshape(2, 2, 2), {"window": 2}, ValueError, "one dimension"),
        (X.astype(complex), {"window": 2}, TypeError, "not .complex128"),
        (X.astype(str), {"window": 2}, TypeError, "is built for"),
        ([1.0, 2.0], {"window": 2}, TypeError, "not a column"),
    ],
)
def test_bad_input(x, keywords, error, message):
    with pytest.raises(error, match=message):
        rolling_udf.mean(x, **keywords)


def test_other_threads_run_during_a_call():
    x, ticks, done = np.random.default_rng(0).random(1 << 19), [], threading.Event()

    def tick():
        while not done.wait(0.001):
            ticks.append(time.perf_counter())

    thread = threading.Thread(target=tick)
    thread.start()
    start = time.perf_counter()
    rolling_udf.median(x, window=501, device="cpu")
    third = (time.perf_counter() - start) / 3
    done.set()
    thread.join()
    assert any(start + third < moment < start + 2 * third for moment in ticks)
