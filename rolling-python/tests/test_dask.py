"""Dask gives the result of one machine, however the rows are partitioned."""

import itertools
import os
import signal
import time

import numpy as np
import pandas as pd
import pytest
import rolling_sample
from pandas.testing import assert_frame_equal, assert_series_equal

import rolling_udf

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")

CUTS = [0, 0, 2, 3, 3, 3, 100, 104, 105, 290, 300, 300]

WINDOWS = [
    {"window": 20, "min_periods": 3},
    {"window": 12, "min_periods": 1, "center": True, "closed": "both"},
    {"window": 1000, "min_periods": 1, "center": True},
    {"window": 5, "min_periods": 1, "step": 7},
    {"window": "expanding"},
    {"window": "10min", "closed": "both"},
    {"window": "10min", "center": True, "closed": "both", "on": "time"},
    {"window": "3min", "closed": "left", "step": 2},
    {"window": rolling_udf.Span(200), "on": "seconds", "center": True},
    {"window": 4, "by": ["symbol"]},
    {"window": 4, "by": ["venue"], "step": 3, "center": True},
    {"window": "30min", "by": ["symbol", "venue"]},
    {"window": "30min", "by": ["symbol"], "on": "time", "center": True},
]


def split(frame, cuts=CUTS):
    parts = [dask.delayed(frame.iloc[start:end]) for start, end in itertools.pairwise(cuts)]
    return dd.from_delayed(parts, meta=frame.iloc[:0])


def call(function, frame, keywords):
    keys = {"on": frame[keywords["on"]]} if "on" in keywords else {}
    keys["by"] = [frame[name] for name in keywords.get("by", [])]
    return function(frame["x"], **keywords | keys)


@pytest.fixture
def frame(frame):
    symbol = frame.symbol.where(frame.symbol != "e")
    return frame.assign(symbol=symbol, seconds=frame.time.to_numpy("M8[s]").astype(np.int64))


@pytest.fixture(autouse=True)
def _no_cluster_by_default():
    with dask.config.set(scheduler="sync"):
        yield


@pytest.mark.parametrize("keywords", WINDOWS, ids=str)
@pytest.mark.parametrize("cuts", [CUTS, [0, 300]], ids=["uneven", "whole"])
def test_empty_and_short_partitions(frame, keywords, cuts):
    lazy = call(rolling_udf.mean, split(frame, cuts), keywords)
    assert_series_equal(lazy.compute(), call(rolling_udf.mean, frame, keywords))


@pytest.mark.parametrize("keywords", [WINDOWS[0], WINDOWS[6], WINDOWS[11]], ids=str)
def test_known_divisions_are_kept(frame, keywords):
    source = dd.from_pandas(frame, npartitions=7)
    lazy, expected = call(rolling_udf.std, source, keywords), call(rolling_udf.std, frame, keywords)
    assert lazy.divisions == source.divisions
    assert_series_equal(source.assign(result=lazy).compute().result, expected.rename("result"))


def test_parquet_files(frame, tmp_path):
    dd.from_pandas(frame, npartitions=9).to_parquet(tmp_path)
    for keywords in [WINDOWS[6], WINDOWS[12]]:
        lazy = call(rolling_udf.mean, dd.read_parquet(tmp_path), keywords)
        assert_series_equal(lazy.compute(), call(rolling_udf.mean, frame, keywords))


def test_nothing_is_computed_early(frame):
    def fail(part):
        raise AssertionError("computed")

    source = split(frame).map_partitions(fail, meta=frame.iloc[:0])
    for keywords in WINDOWS:
        assert call(rolling_udf.mean, source, keywords).dtype == np.float64
    with pytest.raises(ValueError, match="min_periods is 3"):
        rolling_udf.mean(source.x, window=2, min_periods=3)


def test_a_shuffle_does_not_assume_one_machine(frame):
    tasks = call(rolling_udf.mean, split(frame), WINDOWS[9]).optimize().__dask_graph__()
    assert not any("partd" in str(key) or "diskshuffle" in str(key) for key in tasks)


def test_several_columns_and_results(frame):
    frame = frame.astype({"x": "Float64"})
    source = split(frame)
    for got, expected in zip(
        rolling_sample.above(source.x, 3.0, window=9, by=source.venue),
        rolling_sample.above(frame.x, 3.0, window=9, by=frame.venue),
        strict=True,
    ):
        assert_series_equal(got.compute(), expected)
    expected = rolling_udf.corr(frame.x, frame.y, window=9)
    assert_series_equal(rolling_udf.corr(source.x, source.y, window=9).compute(), expected)
    assert_series_equal(rolling_sample.midpoint(source.x, source.y).compute(), (frame.x + frame.y).rename("x") / 2)


def test_data_frames(frame):
    frame = frame[["time", "x", "y"]].drop_duplicates("time")
    lazy = rolling_udf.mean(dd.from_pandas(frame, npartitions=4), window="5min", on="time")
    assert_frame_equal(lazy.compute(), rolling_udf.mean(frame, window="5min", on="time"))


def test_borrowed_rows_raise_nothing():
    # Only a window cut short by the overlap sums to zero.
    series = pd.Series([5, 5, 5, 0, 1, 1, 1, 1])
    expected = rolling_sample.share(series, window=2, min_periods=1)
    assert_series_equal(rolling_sample.share(split(series, [0, 6, 8]), window=2, min_periods=1).compute(), expected)


FAR_APART = {
    "nanoseconds": (np.array(["1700-01-01", "2025-01-01", "2025-01-02", "2025-01-03"], "M8[ns]"), "2D"),
    "seconds": (np.array(["0001-01-01", "9999-01-01", "9999-01-02", "9999-01-03"], "M8[s]"), "2D"),
    "durations": (np.array([-(2**63) + 1, 2**62, 2**62 + 1, 2**62 + 2], "m8[ns]"), "2ns"),
    "finer window": (np.array([0, 100, 101, 102], "M8[s]"), "1500ms"),
    "signed": (np.array([-(2**63), 2**63 - 3, 2**63 - 2, 2**63 - 1]), rolling_udf.Span(2)),
    "small": (np.array([-128, 125, 126, 127], "i1"), rolling_udf.Span(2)),
    "unsigned": (np.array([0, 2**64 - 3, 2**64 - 2, 2**64 - 1], "u8"), rolling_udf.Span(2)),
}


@pytest.mark.parametrize("kind", FAR_APART)
@pytest.mark.parametrize("cuts", [[0, 2, 4], [0, 1, 3, 4]], ids=str)
def test_keys_far_apart(kind, cuts):
    keys, window = FAR_APART[kind]
    frame = pd.DataFrame({"x": [1.0, 2, 4, 8], "key": keys})
    frame["arrow"] = frame.key.convert_dtypes(dtype_backend="pyarrow")
    source = split(frame, cuts)
    for on in ["key"] if kind == "durations" else ["key", "arrow"]:
        assert rolling_udf.sum(source.x, window=window, on=source[on]).compute().tolist() == [1, 2, 6, 12]
        centred = {"window": window, "center": True, "closed": "both"}
        expected = rolling_udf.sum(frame.x, on=frame[on], **centred)
        assert_series_equal(rolling_udf.sum(source.x, on=source[on], **centred).compute(), expected)


@pytest.mark.parametrize(
    "keys",
    [
        np.array([0.0, np.nan, -0.0, -np.nan]),
        np.array(["a", None, "a", np.nan], object),
        np.array(["2024-01-01", "NaT", "2024-01-01", "NaT"], "M8[D]"),
    ],
    ids=["floats", "objects", "dates"],
)
def test_equal_keys_meet_in_one_partition(keys):
    x, keys = da.from_array(np.array([1.0, 2, 4, 8]), 1), da.from_array(keys, 1)
    assert rolling_udf.sum(x, window=2, min_periods=1, by=keys).compute().tolist() == [1, 2, 5, 10]


def test_unsorted_partitions_are_refused(frame):
    source = split(pd.concat([frame.iloc[100:], frame.iloc[:100]]), [0, 200, 300])
    with pytest.raises(ValueError, match="must rise"):
        rolling_udf.mean(source.x, window="5min").compute()


@pytest.mark.parametrize("keywords", [WINDOWS[1], WINDOWS[3], WINDOWS[6], WINDOWS[10]], ids=str)
def test_arrays(frame, keywords):
    arrays = {name: frame[name].to_numpy() for name in ["x", "time", "venue"]}
    chunked = {name: da.from_array(array, 41) for name, array in arrays.items()}
    chunked["x"] = da.from_array(arrays["x"], (tuple(np.diff(CUTS).tolist()),))
    lazy, expected = call(rolling_udf.mean, chunked, keywords), call(rolling_udf.mean, arrays, keywords)
    assert lazy.shape == expected.shape
    np.testing.assert_allclose(lazy.compute(), expected)


@pytest.mark.parametrize("keywords", [WINDOWS[1], WINDOWS[5], WINDOWS[11]], ids=str)
@pytest.mark.parametrize("function", [rolling_udf.median, rolling_sample.drawdown], ids=["built-in", "own"])
def test_on_a_cluster(frame, client, function, keywords):
    lazy = call(function, split(frame), keywords)
    assert_series_equal(lazy.compute(scheduler=client), call(function, frame, keywords))


def test_a_panic_reaches_the_client(client):
    lazy = rolling_sample.share(split(pd.Series([1, 2, -2, 5]), [0, 2, 4]), window=2, fill=0)
    with pytest.raises(rolling_udf.PanicError, match="`share` panicked"):
        lazy.compute(scheduler=client)


@pytest.mark.parametrize(("keywords", "shuffle"), [(WINDOWS[0], None), (WINDOWS[9], "tasks"), (WINDOWS[9], "p2p")])
def test_a_worker_dies_part_way(frame, client, tmp_path, keywords, shuffle):
    marker = tmp_path / "killed"

    def die_once(part, partition_info=None):
        """Kills its worker, with the results that it holds, the first time that a middle partition is reached."""
        if partition_info["number"] == 5 and not marker.exists():
            marker.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
            time.sleep(60)
        return part

    client.wait_for_workers(2, timeout=60)
    workers = set(client.run(os.getpid).values())
    with dask.config.set({"dataframe.shuffle.method": shuffle}):
        lazy = call(rolling_sample.drawdown, split(frame), keywords)
    result = client.compute(lazy.map_partitions(die_once, meta=lazy._meta)).result(timeout=120)
    assert int(marker.read_text()) in workers
    assert_series_equal(result, call(rolling_sample.drawdown, frame, keywords))
