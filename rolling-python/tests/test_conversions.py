"""In every container, a conversion keeps each value or raises an error, and timestamps keep their zone."""

from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest
import rolling_sample
from numpy.testing import assert_array_equal

import rolling_udf
from rolling_udf._scalars import as_scalar

pa = pytest.importorskip("pyarrow")


def to_polars(array):
    return pytest.importorskip("polars").from_arrow(array)


def to_dask(array):
    return pytest.importorskip("dask.dataframe").from_pandas(array.to_pandas(), npartitions=2)


ZONED_CONTAINERS = {
    "pandas": lambda array: array.to_pandas(),
    "pandas index": lambda array: pd.Index(array.to_pandas()),
    "Arrow-backed pandas": lambda array: array.to_pandas(types_mapper=pd.ArrowDtype),
    "pyarrow": lambda array: array,
    "chunked": lambda array: pa.chunked_array([array[:1], array[1:]]),
    "Polars": to_polars,
    "Dask": to_dask,
}
CONTAINERS = ZONED_CONTAINERS | {
    "NumPy": np.asarray,
    "masked": lambda array: np.ma.array(np.asarray(array)),
    "nullable pandas": lambda array: pd.Series(pd.array(np.asarray(array))),
}


@pytest.fixture(params=CONTAINERS)
def column(request):
    return lambda values, dtype: CONTAINERS[request.param](pa.array(np.array(values, dtype)))


def computed(result):
    return result.compute(scheduler="sync") if hasattr(result, "compute") else result


def test_unsigned_integers_stay_exact(column):
    result = rolling_udf.max(column([1750000000000000001, 1750000000000000003], "u8"), window=2, fill=2**64 - 1)
    assert np.asarray(computed(result)).tolist() == [2**64 - 1, 1750000000000000003]


@pytest.mark.parametrize(
    ("integer", "dtype"), [(2**53 + 1, "i8"), (-(2**53) - 1, "i8"), (2**63 - 1, "i8"), (2**64 - 1, "u8")]
)
def test_an_integer_column_is_not_rounded(column, integer, dtype):
    with pytest.raises(ValueError, match=f"{integer} would be rounded"):
        computed(rolling_sample.drawdown(column([0, integer], dtype), window=2))
    with pytest.raises(ValueError, match=f"{integer} would be rounded"):
        computed(rolling_udf.cov(column([0, 1], "f8"), column([0, integer], dtype), window=2))


def test_large_integers_that_floats_hold_are_converted(column):
    result = rolling_sample.drawdown(column([2**62, -(2**63)], "i8"), window=2, min_periods=1)
    assert np.asarray(computed(result)).tolist() == [0, 3 * 2**62]


def test_what_lies_under_a_null_is_not_checked():
    assert rolling_sample.drawdown(np.ma.array([5, 2**53 + 1, 3], mask=[0, 1, 0]), window=3, min_periods=1)[2] == 2
    assert rolling_sample.drawdown(pa.array([5, None, 3]), window=3, min_periods=1)[2].as_py() == 2
    times = np.ma.array(np.array(["9999-12-31", "2024-01-01"], "M8[s]"), mask=[1, 0])
    assert rolling_sample.not_before(times, 0).tolist() == [None, pd.Timestamp("2024-01-01").value]


@pytest.mark.parametrize("integer", [2**53 + 1, np.int64(2**53 + 1), np.array(2**53 + 1), 10**400], ids=type)
def test_an_integer_argument_is_not_rounded(integer):
    x = np.ones(2)
    with pytest.raises(ValueError, match="would be rounded"):
        rolling_sample.above(x, integer, window=1)
    for weights in [[0.5, integer], np.array([1, integer])]:
        with pytest.raises(ValueError, match="would be rounded"):
            rolling_sample.weighted(x, weights, window=2)
    with pytest.raises(ValueError, match=r"does not fit.*would be rounded"):
        rolling_udf.mean(x, window=2, fill=integer)


def test_arguments_that_floats_hold():
    assert rolling_sample.weighted(np.ones(1), [2**70], window=1)[0] == 2.0**70
    x = np.ones(1, "f4")
    assert rolling_udf.max(x, window=2, fill=0.1)[0] == np.float32(0.1)
    assert rolling_udf.max(x, window=2, fill=2**24 + 2)[0] == 2**24 + 2
    with pytest.raises(ValueError, match="would be rounded"):
        rolling_udf.max(x, window=2, fill=2**24 + 1)


@pytest.mark.parametrize("unit", ["ms", "us"])
def test_a_column_of_times_does_not_overflow(column, unit):
    with pytest.raises(ValueError, match=r"out of the range of datetime64\[ns\]"):
        computed(rolling_sample.not_before(column(["2024-01-01", "9999-12-31"], f"M8[{unit}]"), 0))
    result = rolling_sample.not_before(column(["1960-01-01", "2262-01-01"], f"M8[{unit}]"), 0)
    assert_array_equal(np.asarray(computed(result), "M8[ns]"), np.array(["1970-01-01", "2262-01-01"], "M8[ns]"))


@pytest.mark.parametrize("container", ["NumPy", "Arrow-backed pandas", "pyarrow", "chunked", "Polars"])
def test_a_column_of_dates_does_not_overflow(container):
    with pytest.raises(ValueError, match="out of the range"):
        rolling_sample.not_before(CONTAINERS[container](pa.array([date(2024, 1, 1), date(9999, 12, 31)])), 0)


def test_a_column_of_times_is_not_truncated(column):
    with pytest.raises(TypeError, match=r"built for columns of \(datetime64\[us\]\)"):
        rolling_sample.age(column([1, 2], "M8[ns]"), window=2)


TIMES = np.array(["2024-01-01", "2024-01-02"], "M8[ns]")


@pytest.mark.parametrize(
    "time",
    [
        np.datetime64("9999-12-31", "us"),
        datetime(9999, 12, 31),
        date(1, 1, 1),
        pd.Timestamp("9999-12-31"),
        "9999-12-31",
        "9999-12-31T00:00:00.000000001",
        np.datetime64(1, "ps"),
    ],
    ids=repr,
)
def test_a_time_argument_is_not_changed(time):
    with pytest.raises(ValueError, match="out of the range"):
        rolling_sample.not_before(TIMES, time)
    with pytest.raises(ValueError, match="out of the range"):
        rolling_sample.peak_time(np.ones(2), TIMES, [TIMES[0], time], window=1)
    with pytest.raises(ValueError, match=r"does not fit.*out of the range"):
        rolling_sample.not_before(TIMES, 0, fill=time)


def test_a_time_argument_is_not_truncated():
    assert as_scalar(datetime(1970, 1, 3), np.dtype("M8[D]")) == 2
    for time, dtype in [(datetime(1970, 1, 3, 12), "M8[D]"), (pd.Timestamp(1), "M8[us]")]:
        with pytest.raises(ValueError, match="finer than its unit"):
            as_scalar(time, np.dtype(dtype))


def test_a_duration_is_not_a_time():
    with pytest.raises(TypeError, match="expected one date or time"):
        rolling_sample.not_before(TIMES, np.timedelta64(5, "D"))


def test_time_arguments_keep_their_instant(column):
    for start in [datetime(2030, 1, 1, 2, tzinfo=timezone(timedelta(hours=2))), "2030-01-01", date(2030, 1, 1)]:
        assert rolling_sample.not_before(TIMES, start)[0] == np.datetime64("2030-01-01")
    times = TIMES + np.timedelta64(1, "ns")
    for ignored in [[pd.Timestamp(times[0], tz=UTC)], computed(column(times[:1], "M8[ns]"))]:
        result = rolling_sample.peak_time(np.ones(2), times, ignored, window=1)
        assert_array_equal(result, np.array(["NaT", times[1]], "M8[ns]"))


@pytest.mark.parametrize("dtype", ["M8[h]", "m8[D]", "M8[10s]", "M8[ps]", "m8[ps]"])
def test_keys_are_not_changed(dtype):
    with pytest.raises(ValueError, match="out of the range"):
        rolling_udf.sum(np.ones(2), window="1s", on=np.array([0, 2**62], dtype))


@pytest.mark.parametrize(
    ("dtype", "tick", "window"),
    [("M8[ps]", 1000, "2ns"), (">m8[h]", 1, "2h"), ("M8[s]", 1, "1001ms"), ("M8[D]", 1, "25h")],
)
def test_keys_in_another_unit_than_the_window(dtype, tick, window):
    keys = (np.array([0, 1, 3]) * tick).astype(dtype)
    assert rolling_udf.sum(np.array([1, 2, 4]), window=window, on=keys).tolist() == [1, 3, 4]


@pytest.mark.parametrize("window", ["1.5ns", "300000D", np.timedelta64(2**62, "s"), timedelta.max], ids=str)
def test_a_window_is_not_changed(window):
    with pytest.raises(ValueError, match="nanoseconds"):
        rolling_udf.sum(np.ones(2), window=window, on=TIMES)


@pytest.mark.parametrize("container", ZONED_CONTAINERS)
@pytest.mark.parametrize("zone", ["Asia/Tokyo", None])
def test_timestamps_keep_their_zone(container, zone):
    def arrow(result):
        return pa.table({"result": result.to_arrow() if container == "Polars" else computed(result)})[
            0
        ].combine_chunks()

    convert, kind = ZONED_CONTAINERS[container], pa.timestamp("ns", zone)
    times = convert(pa.array([1, None, 9], pa.timestamp("us", zone)))
    assert arrow(rolling_sample.not_before(times, 5000)).equals(pa.array([5000, None, 9000], kind))
    prices, fill = convert(pa.array([3.0, 2.0, 4.0])), pd.Timestamp(7, tz="Europe/Paris")
    result = rolling_sample.peak_time(prices, times, [], window=1, fill=fill, by=convert(pa.array([0, 1, 0])))
    assert arrow(result).equals(pa.array([1000, 7, 9000], kind))
