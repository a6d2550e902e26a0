"""Labels for `on=` and `by=`, and null group keys."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import rolling_udf

X = np.array([1.0, 2, 4, 8])
LABELS = [(0, 1, 2), (("a", 1), ("a", 2), ("b", 1)), tuple(pd.date_range("2024-01-01", periods=3)), (0.5, "x", 7)]


@pytest.mark.parametrize("labels", LABELS, ids=["integers", "tuples", "timestamps", "mixed"])
@pytest.mark.parametrize("is_lazy", [False, True], ids=["pandas", "dask"])
def test_any_label_names_a_column(labels, is_lazy):
    on, value, by = labels
    frame = pd.DataFrame({on: [10, 20, 30, 90], value: X, by: [0, 1, 0, 1]})
    source = pytest.importorskip("dask.dataframe").from_pandas(frame, npartitions=2) if is_lazy else frame
    for window, sums in [(2, [1.0, 2, 5, 10]), (rolling_udf.Span(25), [1.0, 2, 5, 8])]:
        result, expected = rolling_udf.sum(source, window=window, min_periods=1, on=on, by=by), frame.copy()
        expected[value] = sums
        assert_frame_equal(result.compute() if is_lazy else result, expected)


def test_any_label_names_a_level():
    x = pd.Series(X, pd.MultiIndex.from_arrays([[10, 20, 30, 90], [0, 1, 0, 1]], names=[1, 0]))
    assert rolling_udf.sum(x, window=rolling_udf.Span(25), on=1, by=0).tolist() == [1, 2, 5, 8]
    assert rolling_udf.sum(x.droplevel(0), window=rolling_udf.Span(25), on=1).tolist() == [1, 3, 7, 8]


@pytest.mark.parametrize("keyword", ["on", "by"])
def test_an_unknown_label_is_refused(keyword):
    with pytest.raises(ValueError, match="5 is not the name of a column"):
        rolling_udf.sum(pd.DataFrame({0: X}), window=2, **{keyword: 5})
    with pytest.raises(TypeError, match="not the label 5"):
        rolling_udf.sum(X, **{"window": rolling_udf.Span(2), "on": np.arange(4), keyword: 5})


def assert_nulls_are_one_group(keys):
    """The second and the last key are null, and the others differ."""
    assert rolling_udf.sum(X, window=2, min_periods=1, by=keys).tolist() == [1, 2, 4, 10]


@pytest.mark.parametrize("null", [np.nan, None, pd.NA, "?"], ids=repr)
def test_null_strings(null):
    if not hasattr(np.dtypes, "StringDType"):
        pytest.skip("needs NumPy 2")
    assert_nulls_are_one_group(np.array(["a", null, "b", null], np.dtypes.StringDType(na_object=null)))


@pytest.mark.parametrize("null", [np.nan, pd.NA, pd.NaT, np.datetime64("NaT", "s")], ids=repr)
def test_null_objects(null):
    keys = np.array(["a", null, "b", None], object)
    assert_nulls_are_one_group(keys)
    assert_nulls_are_one_group(pd.Series(keys))


@pytest.mark.parametrize(("dtype", "null"), [("f8", np.nan), ("M8[s]", "NaT"), ("m8[s]", "NaT"), (object, None)])
def test_a_mask_and_a_null_value(dtype, null):
    assert_nulls_are_one_group(np.ma.array(np.array([1, null, 2, 2], dtype), mask=[0, 0, 0, 1]))


def test_nulls_over_different_values():
    mask = np.array([False, True, False, True])
    assert_nulls_are_one_group(np.ma.array([1, 1, 2, 2], mask=mask))
    assert_nulls_are_one_group(pd.Series(pd.arrays.FloatingArray(np.array([1, 1, 2, np.nan]), mask & (X < 8))))


def test_null_arrow_keys():
    pa, pl = pytest.importorskip("pyarrow"), pytest.importorskip("polars")
    in_dictionary = pa.DictionaryArray.from_arrays(pa.array([0, 1, 2, None]), pa.array(["a", None, "b"]))
    for convert in [lambda keys: keys, lambda keys: pd.Series(pd.arrays.ArrowExtensionArray(keys)), pl.from_arrow]:
        for keys in [in_dictionary, pa.array(["a", None, "b", None]), pa.array([np.nan, None, 1.0, None])]:
            assert_nulls_are_one_group(convert(keys))
        for keys in [pa.nulls(4), pa.array([0.0, -0.0, 0.0, -0.0])]:
            assert rolling_udf.sum(X, window=2, min_periods=1, by=convert(keys)).tolist() == [1, 3, 6, 12]
