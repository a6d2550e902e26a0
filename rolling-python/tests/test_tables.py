"""Prepared keys, lists of windows, panels and cross-sections, against pandas."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import rolling_sample
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal

import rolling_udf
from rolling_udf import Groups, Order, PanicError, Span, rank_within


@pytest.fixture
def wide():
    random = np.random.default_rng(3)
    values = np.where(random.random((60, 7)) < 0.1, np.nan, random.integers(0, 9, (60, 7)))
    return pd.DataFrame(values, pd.date_range("2024-01-01", periods=60, freq="h"), list("abcdefg"))


LAYOUTS = [np.ascontiguousarray, np.asfortranarray, lambda values: np.repeat(values, 2, axis=1)[:, ::2]]


def test_prepared_keys_give_what_their_columns_do_in_any_extension(frame):
    by = [frame.symbol, frame.venue]
    groups = Groups(*by)
    for function in (rolling_udf.mean, rolling_sample.drawdown, rolling_udf.mean):
        assert_series_equal(function(frame.x, window=3, by=groups), function(frame.x, window=3, by=by))
        expected = function(frame.x, window="9min", on=frame.time, by=by)
        assert_series_equal(function(frame.x, window="9min", on=frame.time, by=groups), expected)
        for order in (Order(frame.time, by=groups), Order(frame.time, by=by)):
            assert_series_equal(function(frame.x, window="9min", on=order), expected)
    result = rolling_udf.mean(frame[["x", "y"]], window="9min", on=Order(frame.time, by=groups))
    assert_series_equal(result.x, expected)


def test_prepared_keys_are_checked_against_each_call(frame):
    groups = Groups(frame.symbol)
    with pytest.raises(ValueError, match="different indexes"):
        rolling_udf.mean(frame.x[:10], window=3, by=groups)
    with pytest.raises(ValueError, match="has 300 rows, but the first column has 10"):
        rolling_udf.mean(np.ones(10), window=3, by=groups)
    with pytest.raises(ValueError, match="its own groups"):
        rolling_udf.mean(frame.x, window="1h", on=Order(frame.time), by=groups)
    with pytest.raises(TypeError, match="one Groups"):
        rolling_udf.mean(frame.x, window=3, by=[groups, frame.venue])
    with pytest.raises(TypeError, match="one process"):
        pickle.dumps(groups)


def test_a_list_of_windows_gives_a_list_of_results(frame):
    windows = [2, 10, "7min", "expanding", "all"]
    for values in (frame.x, frame[["x", "y"]]):
        results = rolling_udf.max(values, window=windows, by=frame.symbol)
        for window, result in zip(windows, results, strict=True):
            assert result.equals(rolling_udf.max(values, window=window, by=frame.symbol))
    assert_series_equal(results[-1].x, frame.groupby("symbol").x.transform("max"))
    with pytest.raises(TypeError, match="needs window="):
        rolling_udf.max(frame.x, window=[])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("keywords", [{}, {"center": True}, {"step": 4}, {"closed": "both"}])
def test_each_series_of_an_array_is_computed_alone(wide, layout, keywords):
    expected = wide.rolling(5, min_periods=2, **keywords).std().to_numpy()
    values = layout(wide.to_numpy())
    assert_allclose(rolling_udf.std(values, window=5, min_periods=2, **keywords), expected, atol=1e-7)
    assert_allclose(rolling_udf.std(values.T, window=5, min_periods=2, axis=1, **keywords), expected.T, atol=1e-7)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_one_series_stands_for_all(wide, layout):
    values, market = layout(wide.to_numpy()), wide.mean(axis=1)
    expected = wide.rolling(9, min_periods=3).cov(market)
    assert_allclose(rolling_udf.cov(values, market.to_numpy(), window=9, min_periods=3), expected, atol=1e-12)
    assert_allclose(rolling_udf.sum(values, window="3h", on=wide.index.to_numpy()), wide.rolling("3h").sum())
    assert_allclose(rolling_udf.sum(values, window=Span(3), on=np.arange(60)), wide.rolling("3h").sum())
    with pytest.raises(ValueError, match=r"shape \(59,\) is neither"):
        rolling_udf.cov(values, np.ones(59), window=9)


def test_wide_frames_pair_with_a_series_or_a_frame(wide):
    for own in (wide, wide.astype({"c": "Float64"})):
        for other in (wide.mean(axis=1), wide**2):
            result = rolling_udf.cov(own, other, window=9, min_periods=3).astype(float)
            assert_frame_equal(result, wide.rolling(9, min_periods=3).cov(other))
    with pytest.raises(ValueError, match="different indexes"):
        rolling_udf.cov(wide, wide.a.reset_index(drop=True), window=9)
    with pytest.raises(ValueError, match="different columns"):
        rolling_udf.cov(wide, wide.iloc[:, ::-1], window=9)


def test_a_frame_has_a_second_axis(wide):
    assert_frame_equal(rolling_udf.max(wide, window=3, axis=1, step=2), wide.T.rolling(3, step=2).max().T)
    assert_allclose(rolling_udf.mean(wide, window="all", axis=1).a, wide.mean(axis=1))
    with pytest.raises(TypeError, match="one NumPy type"):
        rolling_udf.mean(wide.astype({"a": "f4"}), window=2, axis=1)
    with pytest.raises(ValueError, match="axis is 1"):
        rolling_udf.mean(wide.a, window=2, axis=1)


def test_panels_keep_masks_results_and_empty_shapes():
    values = np.ma.masked_equal([[1, 2], [0, 4], [5, 6]], 0)
    assert rolling_udf.sum(values, window=2).tolist() == [[None, None], [None, 6], [None, 10]]
    counts, flags = rolling_sample.above(values.filled(0).astype(float), limit=3.0, window="expanding")
    assert (counts.tolist(), flags.tolist()) == ([[0, 0], [0, 1], [1, 2]], [[False, False], [False, True], [True] * 2])
    assert [rolling_udf.mean(np.ones(shape), window=2).shape for shape in [(0, 3), (3, 0)]] == [(0, 3), (3, 0)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_panic_in_a_panel_names_its_row_and_series(layout):
    values = np.ones((6, 3), np.int64)
    values[3, 2] = 2**63 - 1
    with pytest.raises(PanicError, match="row 3 of series 2") as panic:
        rolling_udf.sum(layout(values), window=2, min_periods=1)
    assert panic.value.row == 3


@pytest.mark.parametrize("method", ["average", "min", "max", "first", "dense"])
@pytest.mark.parametrize("options", [{}, {"pct": True}, {"ascending": False, "pct": True}])
def test_ranks_are_those_of_pandas(frame, wide, method, options):
    options = options | {"method": method}
    x = frame.x.round()
    assert_series_equal(rank_within(x, **options), x.rank(**options))
    assert_series_equal(rank_within(frame.n, by=frame.symbol, **options), frame.groupby("symbol").n.rank(**options))
    for axis in (0, 1):
        assert_frame_equal(rank_within(wide, axis=axis, **options), wide.rank(axis=axis, **options))


def test_ranks_may_be_within_the_industries_of_each_day(wide):
    industries = pd.Series(list("xyxyyzx"), wide.columns)
    expected = wide.T.groupby(industries).rank().T
    assert_frame_equal(rank_within(wide, axis=1, by=industries), expected)
    assert_array_equal(rank_within(wide.to_numpy().T, by=industries.to_numpy()), expected.T)


def test_ranks_keep_their_container_and_name_bad_input():
    assert rank_within(pl.Series([3, None, 1])).to_list() == [2.0, None, 1.0]
    with pytest.raises(ValueError, match="method is 'mean'"):
        rank_within(np.ones(2), method="mean")
    with pytest.raises(TypeError, match="takes numbers"):
        rank_within(np.array(["a"]))
