"""Polars, pyarrow, and the Arrow device interface on the host."""

from datetime import date

import numpy as np
import pytest
import rolling_sample

import rolling_udf

pa = pytest.importorskip("pyarrow")


@pytest.fixture
def pl():
    return pytest.importorskip("polars")


@pytest.fixture
def assert_equal(pl):
    return pytest.importorskip("polars.testing").assert_series_equal


@pytest.mark.parametrize("name", ["sum", "mean", "min", "max", "std", "median"])
def test_against_polars(frame, pl, assert_equal, name):
    table, function = pl.from_pandas(frame), getattr(rolling_udf, name)
    x = pl.concat([table["x"][3:100], table["x"][117:]], rechunk=False)
    expected = getattr(x, f"rolling_{name}")(9, min_samples=3, center=True)
    assert_equal(function(x, window=9, min_periods=3, center=True), expected)

    grouped = table.select(getattr(pl.col("x"), f"rolling_{name}")(4, min_samples=2).over("symbol"))["x"]
    for keys in [table["symbol"], table["symbol"].cast(pl.Categorical), pa.array(frame.symbol).dictionary_encode()]:
        assert_equal(function(table["x"], window=4, min_periods=2, by=keys), grouped)


def test_polars_time_windows(frame, pl, assert_equal):
    table = pl.from_pandas(frame.drop_duplicates("time")).select("time", "y")
    table = table.with_columns(pl.col("time").dt.replace_time_zone("Europe/Paris"))
    expected = table.select(pl.col("y").rolling_mean_by("time", "5m"))["y"]
    assert_equal(rolling_udf.mean(table["y"], window="5m", on=table["time"]), expected)
    result = rolling_udf.mean(table, window="5m", on="time")
    assert_equal(result["y"], expected)
    assert_equal(result["time"], table["time"])


def test_polars_types(pl, assert_equal):
    small = pl.Series("v", [1, None, 3], pl.Int8)
    assert_equal(rolling_udf.sum(small, window=1), small.cast(pl.Int64))
    assert_equal(rolling_udf.sum(small, window=1, fill=7), pl.Series("v", [1, 7, 3]))
    assert_equal(rolling_udf.mean(small[:0], window=1), pl.Series("v", [], pl.Float64))
    with pytest.raises(TypeError, match="is built for"):
        rolling_udf.sum(pl.Series(["a"]), window=1)


def test_pyarrow():
    array = pa.array([9, 9, 9, 1, None, 3, None, None])[3:]
    expected = pa.array([1, 1, 3, 3, None])
    assert rolling_udf.sum(array, window=2, min_periods=1).equals(expected)
    assert rolling_udf.sum(array.cast("uint8"), window=2, min_periods=1, fill=0).equals(expected.fill_null(0))
    chunked = pa.chunked_array([array[:2], array[:0], array[2:]])
    assert rolling_udf.sum(chunked, window=2, min_periods=1).equals(pa.chunked_array([expected]))
    assert len(rolling_udf.sum(pa.chunked_array([], pa.int64()), window=2)) == 0
    days = pa.array([date(2024, 1, day) for day in (1, 2, 3, 9, 10)])
    assert rolling_udf.sum(array, window="3D", on=days).to_pylist() == [1, 1, 4, None, None]


def test_nan_is_a_value_in_arrow():
    result = rolling_udf.sum(pa.array([1.0, np.nan, None, 2.0]), window=2, min_periods=1)
    assert result.null_count == 0
    np.testing.assert_array_equal(result, [1, np.nan, np.nan, 2])


class OnlyDevice:
    def __init__(self, array):
        self.array = array

    def __arrow_c_device_array__(self, requested_schema=None, **options):
        return self.array.__arrow_c_device_array__()


def test_the_device_interface():
    allocated = pa.total_allocated_bytes()
    array = OnlyDevice(pa.array([9] * 11 + [1, None, 3, None, None])[11:])
    result = rolling_udf.sum(array, window=2, min_periods=1)
    assert isinstance(result, rolling_udf.DeviceArray)
    assert pa.array(result).to_pylist() == [1, 1, 3, 3, None]
    assert pa.array(rolling_udf.max(result, window=2)).to_pylist() == [None, 1, 3, 3, None]
    del array
    assert pa.total_allocated_bytes() <= allocated
    for unsupported in [pa.array([1], pa.int8()), pa.array([True]), pa.array(["a"])]:
        with pytest.raises(TypeError):
            rolling_udf.sum(OnlyDevice(unsupported), window=1)


def test_a_device_array_keeps_its_zone():
    times = pa.array([1, None, 9], pa.timestamp("ns", "Asia/Tokyo"))
    assert pa.array(rolling_sample.not_before(OnlyDevice(times), 5)).equals(pa.array([5, None, 9], times.type))
