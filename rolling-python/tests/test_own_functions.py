"""The sample project's functions."""

import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import rolling_sample
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal

import rolling_udf


@pytest.mark.parametrize("window", [10, "7min"])
def test_a_loop(frame, window):
    expected = frame.x.rolling(window, min_periods=2).apply(lambda x: np.nanmax(np.fmax.accumulate(x) - x), raw=True)
    assert_series_equal(rolling_sample.drawdown(frame.x, window=window, min_periods=2), expected)


def test_several_results_and_types(frame):
    low, high = rolling_sample.spread(frame.x, window=5)
    assert_series_equal(low, frame.x.rolling(5).min())
    assert_series_equal(high, frame.x.rolling(5).max())
    low, high = rolling_sample.spread(np.array([3, 1, 2]), window=2, fill=(-1, -2))
    assert_array_equal(low, np.array([-1, 1, 1]), strict=True)
    assert_array_equal(high, np.array([-2, 3, 2]), strict=True)


def test_a_struct_makes_a_frame_from_a_series(frame):
    rolling = frame.x.rolling(5, min_periods=0)
    expected = pd.DataFrame({"low": rolling.min(), "high": rolling.max(), "count": rolling.count().astype(int)})
    assert_frame_equal(rolling_sample.bar(frame.x, window=5, min_periods=0), expected)
    assert_frame_equal(rolling_sample.bar(frame.x, window=5, min_periods=0, step=3), expected[::3])
    bars = rolling_sample.bar(pl.Series([3.0, 1.0]), window=2)
    assert bars.to_dict(as_series=False) == {"low": [None, 1.0], "high": [None, 3.0], "count": [None, 2]}
    with pytest.raises(TypeError, match="takes series, not a DataFrame"):
        rolling_sample.bar(frame, window=5)


def test_a_struct_makes_a_named_tuple_from_an_array():
    x = np.array([3.0, 1.0, 2.0])
    bars = pickle.loads(pickle.dumps(rolling_sample.bar(x, window=2, fill={"count": 0})))
    assert bars._fields == ("low", "high", "count")
    assert_array_equal(bars.high, [np.nan, 3, 2])
    assert_array_equal(bars.count, np.array([0, 2, 2]), strict=True)
    with pytest.raises(ValueError, match="fill names 'size'"):
        rolling_sample.bar(x, window=2, fill={"size": 0})


def test_a_struct_keeps_its_names_in_dask():
    frame = pd.DataFrame({"x": np.arange(20.0) % 7, "key": np.arange(20) % 3}, index=np.arange(20) // 4)
    lazy, keywords = dd.from_pandas(frame, npartitions=3).clear_divisions(), {"window": 3, "fill": {"count": 0}}
    for by, lazy_by in [(None, None), (frame.key, lazy.key)]:
        expected = rolling_sample.bar(frame.x, by=by, **keywords)
        bars = rolling_sample.bar(lazy.x, by=lazy_by, **keywords)
        assert_frame_equal(bars.compute(), expected)
        assert_frame_equal(lazy.assign(top=bars.high).compute(), frame.assign(top=expected.high))
    arrays = rolling_sample.bar(da.from_array(frame.x.to_numpy(), chunks=7), **keywords)
    assert_array_equal(arrays.low.compute(), frame.x.rolling(3).min())


def test_scalars():
    x = pd.Series([1, 5, 6, 1, 1], dtype="Float64")
    counts, flags = rolling_sample.above(x, limit=4, window=2)
    assert_series_equal(counts, pd.Series([None, 1, 2, 1, 0], dtype="Int64"))
    assert_series_equal(flags, pd.Series([None, True, True, True, False], dtype="boolean"))
    with pytest.raises(TypeError, match="missing the argument 'limit'"):
        rolling_sample.above(x, window=2)
    with pytest.raises(TypeError, match="in `limit` of `above`"):
        rolling_sample.above(x, "high", window=2)


@pytest.mark.parametrize("weights", [[1, 10], np.array([1.0, 10.0])])
def test_slices(weights):
    assert_array_equal(rolling_sample.weighted(np.array([1.0, 2, 3]), weights, window=2), [np.nan, 21, 32])


def test_timestamps():
    times = np.array([0, 2, 7, "NaT"], "M8[s]")
    assert_array_equal(rolling_sample.age(times, window=2, min_periods=1), [0, 2, 5, np.nan])


def test_a_row_function():
    bid, ask = np.array([1.0, np.nan]), np.array([2, 3])
    assert_array_equal(rolling_sample.midpoint(bid, ask=ask), [1.5, np.nan])
    with pytest.raises(TypeError, match="takes no window"):
        rolling_sample.midpoint(bid, ask, window=2)


def test_a_panic_is_an_exception(capfd):
    with pytest.raises(rolling_udf.PanicError, match=r"`share` panicked at row 2, at .*lib\.rs") as caught:
        rolling_sample.share(np.array([1, 2, -2, 5]), window=2, fill=0)
    assert pickle.loads(pickle.dumps(caught.value)).row == 2
    assert capfd.readouterr().err == ""
    assert_array_equal(rolling_sample.share(np.array([1, 3]), window=2, fill=0), [0, 75])


def test_functions_pickle_by_name():
    for function in [rolling_sample.drawdown, rolling_udf.std]:
        assert pickle.loads(pickle.dumps(function)) is function
