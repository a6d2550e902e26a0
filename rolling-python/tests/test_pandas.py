"""The keywords and the built-ins, against pandas itself."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

import rolling_udf

WINDOWS = [
    {"window": 7},
    {"window": 45, "min_periods": 9, "center": True},
    {"window": 6, "min_periods": 1, "center": True, "closed": "left"},
    {"window": 5, "min_periods": 2, "closed": "both", "step": 3},
    {"window": 1000, "min_periods": 4},
    {"window": "5min"},
    {"window": "4min", "closed": "neither", "min_periods": 2},
    {"window": "6min", "center": True, "closed": "both"},
]


@pytest.mark.parametrize("keywords", WINDOWS, ids=str)
@pytest.mark.parametrize("name", ["sum", "mean", "min", "max", "var", "std", "median", "skew", "kurt"])
def test_built_ins(frame, name, keywords):
    expected = getattr(frame.x.rolling(**keywords), name)()
    assert_series_equal(getattr(rolling_udf, name)(frame.x, **keywords), expected, atol=1e-7)


def test_scalars_and_pairs(frame):
    x, y, rolling = frame.x.reset_index(drop=True), frame.y.reset_index(drop=True), {"window": 9, "min_periods": 4}
    assert_series_equal(rolling_udf.std(x, ddof=0, **rolling), x.rolling(**rolling).std(ddof=0))
    assert_series_equal(rolling_udf.quantile(x, 0.3, **rolling), x.rolling(**rolling).quantile(0.3))
    assert_series_equal(rolling_udf.rank(x, **rolling), x.rolling(**rolling).rank())
    assert_series_equal(rolling_udf.cov(x, y, **rolling), x.rolling(**rolling).cov(y).rename("x"))
    assert_series_equal(rolling_udf.corr(x, y, **rolling), x.rolling(**rolling).corr(y).rename("x"))


def test_expanding(frame):
    assert_series_equal(rolling_udf.mean(frame.x, window="expanding"), frame.x.expanding().mean())


@pytest.mark.parametrize(
    "window", ["90s", "1.5min", "1min30s", timedelta(seconds=90), pd.Timedelta("90s"), np.timedelta64(90, "s")]
)
def test_durations(frame, window):
    assert_series_equal(rolling_udf.sum(frame.x, window=window), frame.x.rolling("90s").sum())


def test_kinds_of_keys(frame):
    expected, x = frame.x.rolling("5min").mean().to_numpy(), frame.x.to_numpy()
    for on in [
        frame.time,
        frame.time.dt.tz_localize("Asia/Tokyo"),
        frame.time.dt.as_unit("ms"),
        frame.time - frame.time.iloc[0],
    ]:
        np.testing.assert_allclose(rolling_udf.mean(x, window="5min", on=on), expected)
    seconds = frame.time.to_numpy("M8[s]").astype(np.int64)
    np.testing.assert_allclose(rolling_udf.mean(x, window=rolling_udf.Span(300), on=seconds), expected)


def test_falling_keys(frame):
    x = frame.x.iloc[::-1]
    assert_series_equal(rolling_udf.mean(x, window="5min"), x.rolling("5min").mean())


@pytest.mark.parametrize("window", [4, "20min"])
@pytest.mark.parametrize("by", [["symbol"], ["venue"], ["symbol", "venue"]], ids=str)
@pytest.mark.parametrize("dtype", [None, object, "category"])
def test_groups(frame, window, by, dtype):
    frame["symbol"] = frame.symbol.where(frame.symbol != "e").astype(dtype or frame.symbol.dtype)
    groups = frame.groupby(by, dropna=False, observed=True).x
    expected = groups.transform(lambda x: x.rolling(window, min_periods=2).mean().to_numpy())
    keys = [frame[name] for name in by]
    assert_series_equal(rolling_udf.mean(frame.x, window=window, min_periods=2, by=keys), expected)


def test_index_levels_as_keys(frame):
    x = frame.set_index(["symbol", "time"]).x
    expected = rolling_udf.max(frame.x, window="9min", by=frame.symbol).set_axis(x.index)
    assert_series_equal(rolling_udf.max(x, window="9min", on="time", by="symbol"), expected)


@pytest.mark.parametrize("keywords", [{"window": "5min", "on": "time"}, {"window": 3, "step": 2, "on": "time"}])
def test_data_frames(frame, keywords):
    frame = frame[["time", "x", "n"]].reset_index(drop=True)
    expected = frame[["x", "n"]].set_axis(frame.time).rolling(keywords["window"], step=keywords.get("step")).mean()
    expected = expected.reset_index().set_axis(frame.index[:: keywords.get("step")])
    assert_frame_equal(rolling_udf.mean(frame, **keywords), expected)


@pytest.mark.parametrize("dtype", ["Int64", "Int32", "Float64", "Float32", "int64[pyarrow]", "double[pyarrow]"])
def test_nullable_types(dtype):
    if "pyarrow" in dtype:
        pytest.importorskip("pyarrow")
    series = pd.Series([1, None, 3, 4, None, None, 7], list("abcdefg"), dtype, "v")
    expected = pd.Series([1, 1, 3, 7, 4, None, 7], series.index, dtype, "v")
    assert_series_equal(rolling_udf.sum(series, window=2, min_periods=1), expected)
    assert_series_equal(rolling_udf.sum(series, window=2, min_periods=1, fill=-1), expected.fillna(-1))


def test_large_nullable_integers_stay_exact():
    series = pd.Series([2**62 + 1, None, 2], dtype="Int64")
    assert rolling_udf.sum(series, window=3, min_periods=1).tolist() == [2**62 + 1, 2**62 + 1, 2**62 + 3]


def test_series_must_be_aligned(frame):
    with pytest.raises(ValueError, match="different indexes"):
        rolling_udf.corr(frame.x, frame.y.iloc[::-1], window=5)
