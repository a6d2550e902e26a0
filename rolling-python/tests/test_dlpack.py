"""The path of CuPy and torch arrays, with NumPy in their place so that it runs without a GPU."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rolling_udf
from rolling_udf import _function
from rolling_udf._containers.gpu import GpuArray


class ThroughDlpack(GpuArray):
    def __init__(self, array):
        self.array, self.dtype = array, array.dtype

    def lend(self, dtype):
        return "dlpack", self.array.__dlpack__()

    def large_integers(self):
        return self.array

    def adopt(self, result):
        return np.from_dlpack(result).copy()

    def bit_masks(self):
        return np.array([1 << bit for bit in range(8)], np.uint8)

    def put(self, values, where, fill):
        values[where] = fill


@pytest.fixture(autouse=True)
def _through_dlpack(monkeypatch):
    monkeypatch.setattr(_function, "container_of", ThroughDlpack)


def test_values_go_in_and_out():
    x = np.array([9, 1, np.nan, np.nan, 4], np.float32)[1:]
    references = sys.getrefcount(x)
    result = rolling_udf.sum(x, window=2, min_periods=1, device="cpu")
    assert_array_equal(result, np.array([1, 1, np.nan, 4], np.float32), strict=True)
    assert sys.getrefcount(x) == references


@pytest.mark.parametrize("rows", [1, 7, 8, 9, 33])
def test_a_null_is_found_in_any_row(rows):
    for null in range(rows):
        x = np.where(np.arange(rows) == null, np.nan, 1)
        assert_array_equal(rolling_udf.count(x, window=1, fill=-1, device="cpu"), np.nan_to_num(x, nan=-1))
        with pytest.raises(ValueError, match="give fill="):
            rolling_udf.count(x, window=1, device="cpu")
    assert_array_equal(rolling_udf.count(np.ones(rows), window=1, device="cpu"), np.ones(rows))


def test_strides_are_never_misread():
    with pytest.raises(ValueError, match="contiguous"):
        rolling_udf.sum(np.ones(8)[::2], window=2, device="cpu")
