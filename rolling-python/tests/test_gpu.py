"""CuPy, torch and Arrow arrays on a GPU, against the CPU. With ROLLING_DEVICE=gpu, nothing here may be skipped."""

import ctypes
import gc
import importlib
import os

import numpy as np
import pytest
import rolling_sample
from numpy.testing import assert_allclose, assert_array_equal

import rolling_udf

RANDOM = np.random.default_rng(2)
X = np.where(RANDOM.random(100_003) < 0.05, np.nan, RANDOM.uniform(1, 6, 100_003))


def require(name):
    """A library, on a machine with a GPU."""
    try:
        rolling_udf.sum(np.ones(1), window=1, device="gpu")
        return importlib.import_module(name)
    except (ImportError, RuntimeError) as error:
        if os.environ.get("ROLLING_DEVICE") == "gpu":
            raise
        pytest.skip(str(error))


class CuPy:
    def __init__(self):
        self.module = require("cupy")
        self.upload, self.download = self.module.asarray, self.module.asnumpy

    def new_stream(self):
        return self.module.cuda.Stream(non_blocking=True)


class Torch:
    def __init__(self):
        self.module = require("torch")

    def upload(self, array):
        return self.module.from_numpy(array).cuda()

    def download(self, tensor):
        assert tensor.is_cuda
        return tensor.cpu().numpy()

    def new_stream(self):
        return self.module.cuda.stream(self.module.cuda.Stream())


@pytest.fixture(params=[CuPy, Torch])
def gpu(request):
    return request.param()


@pytest.mark.parametrize("function", [rolling_udf.mean, rolling_udf.std, rolling_udf.median, rolling_sample.drawdown])
@pytest.mark.parametrize("dtype", ["f8", "f4", "f2"])
def test_results(gpu, function, dtype):
    x, keywords = X.astype(dtype), {"window": 45, "min_periods": 40, "center": True}
    result, expected = function(gpu.upload(x), **keywords), function(x, device="cpu", **keywords)
    assert type(result) is type(gpu.upload(x))
    assert gpu.download(result).dtype == expected.dtype
    assert_allclose(gpu.download(result), expected, rtol=1e-4 if dtype == "f4" else 1e-10)


@pytest.mark.parametrize("rows", [slice(3, None), slice(None, None, 3), slice(0, 1), slice(0, 0)], ids=str)
def test_views(gpu, rows):
    expected = rolling_udf.max(X[rows], window=4, device="cpu")
    assert_array_equal(gpu.download(rolling_udf.max(gpu.upload(X)[rows], window=4)), expected)


def test_keys(gpu):
    on, by, window = RANDOM.integers(0, 9, len(X)).cumsum(), RANDOM.integers(0, 7, len(X)), rolling_udf.Span(300)
    expected = rolling_udf.max(X, window=window, on=on, by=by, step=2, device="cpu")
    for keys in [gpu.upload(by), by]:
        result = rolling_udf.max(gpu.upload(X), window=window, on=gpu.upload(on), by=keys, step=2)
        assert_array_equal(gpu.download(result), expected)


def test_fills(gpu):
    x = gpu.upload(X)
    with pytest.raises(ValueError, match="give fill="):
        rolling_sample.above(x, 3.0, window=3)
    for keywords in [{"fill": (-1, True)}, {"fill": 0}, {"min_periods": 0}]:
        expected = rolling_sample.above(X, 3.0, window=3, device="cpu", **keywords)
        for result, own in zip(rolling_sample.above(x, 3.0, window=3, **keywords), expected, strict=True):
            assert_array_equal(gpu.download(result), own, strict=True)
    expected = rolling_udf.max(X, window=3, fill=-1, device="cpu")
    assert_array_equal(gpu.download(rolling_udf.max(x, window=3, fill=-1)), expected)
    assert gpu.download(rolling_udf.sum(gpu.upload(np.arange(11)), window=2, min_periods=1))[-1] == 19


@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_integers_become_floats_only_if_exact(gpu, dtype):
    exact = gpu.upload(np.array([2**60, 0], dtype))
    assert gpu.download(rolling_sample.drawdown(exact, window=2))[1] == 2.0**60
    assert len(rolling_sample.drawdown(exact[:0], window=2)) == 0
    with pytest.raises(ValueError, match=f"{2**53 + 1} would be rounded"):
        rolling_sample.drawdown(gpu.upload(np.array([0, 2**53 + 1], dtype)), window=2)


def test_unsigned_integers_stay_exact(gpu):
    result = rolling_udf.max(gpu.upload(np.array([2**63 + 1, 2**63 + 3], "u8")), window=2, fill=2**64 - 1)
    assert_array_equal(gpu.download(result), np.array([2**64 - 1, 2**63 + 3], "u8"), strict=True)


def test_the_callers_stream_orders_the_work(gpu):
    with gpu.new_stream():
        x = gpu.upload(np.zeros(1 << 25))
        rolling_udf.min(x, window=3, min_periods=1)
        for _ in range(200):
            x += 1
        result = rolling_udf.min(x, window=3, min_periods=1)
        assert (gpu.download(result) == 200).all()
    gc.collect()
    assert (gpu.download(result[:9]) == 200).all()


def test_errors(gpu):
    with pytest.raises(rolling_udf.PanicError, match="at row 2"):
        rolling_sample.share(gpu.upload(np.array([1, 2, -2, 5])), window=2, fill=0)
    with pytest.raises(ValueError, match="move it first"):
        rolling_udf.sum(gpu.upload(X), window=2, device="cpu")
    with pytest.raises(ValueError, match="same GPU and stream"):
        rolling_udf.corr(X, gpu.upload(X), window=2)
    with pytest.raises(ValueError, match="one dimension"):
        rolling_udf.sum(gpu.upload(np.ones((2, 2, 2))), window=2)


def test_host_columns_come_back(frame):
    pd = require("pandas")
    keywords = {"window": "30min", "by": frame.symbol}
    for x in [frame.x, frame.x.astype("Float64")]:
        expected = rolling_udf.mean(x, device="cpu", **keywords)
        pd.testing.assert_series_equal(rolling_udf.mean(x, device="gpu", **keywords), expected)


def test_torch_on_the_host():
    torch = pytest.importorskip("torch")
    result = rolling_udf.sum(torch.tensor([1.0, 2.0, 4.0], requires_grad=True), window=2, min_periods=1)
    assert torch.equal(result, torch.tensor([1.0, 3.0, 6.0]))


class ArrowDeviceArray(ctypes.Structure):
    _fields_ = (
        *[(name, ctypes.c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")],
        ("buffers", ctypes.POINTER(ctypes.c_void_p)),
        *[(name, ctypes.c_void_p) for name in ("children", "dictionary", "release", "private_data")],
        ("device_id", ctypes.c_int64),
        ("device_type", ctypes.c_int32),
        ("sync_event", ctypes.c_void_p),
    )


def structure_in(capsule):
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    pointer = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"arrow_device_array")
    return ArrowDeviceArray.from_address(pointer)


def test_arrow_device_arrays():
    cupy, pa = require("cupy"), require("pyarrow")
    host = pa.array(X, from_pandas=True)[13:]
    buffers = [cupy.asarray(np.frombuffer(buffer, np.uint8)) for buffer in host.buffers()]
    event = cupy.cuda.get_current_stream().record()
    handle = ctypes.c_void_p(event.ptr)

    class OnGpu:
        """The host array's description, pointed at the copies of its buffers."""

        def __arrow_c_device_array__(self, requested_schema=None, **options):
            capsules = host.__arrow_c_device_array__()
            array = structure_in(capsules[1])
            array.buffers[0], array.buffers[1] = (buffer.data.ptr for buffer in buffers)
            array.device_type, array.device_id, array.sync_event = 2, 0, ctypes.addressof(handle)
            return capsules

    def read(pointer, count, dtype):
        values = np.empty(count, dtype)
        cupy.cuda.runtime.memcpy(values.ctypes.data, pointer, values.nbytes, cupy.cuda.runtime.memcpyDeviceToHost)
        return values

    _, capsule = rolling_udf.max(rolling_udf.min(OnGpu(), window=3), window=2).__arrow_c_device_array__()
    expected = rolling_udf.max(rolling_udf.min(X[13:], window=3, device="cpu"), window=2, device="cpu")
    array, rows = structure_in(capsule), len(expected)
    assert (array.device_type, array.device_id, array.length, array.offset) == (2, 0, rows, 0)
    valid = np.unpackbits(read(array.buffers[0], -(-rows // 8), np.uint8), count=rows, bitorder="little")
    assert_array_equal(valid, ~np.isnan(expected))
    assert_array_equal(read(array.buffers[1], rows, np.float64), expected)


def test_extensions_share_one_pool_which_trim_empties():
    cupy, driver = require("cupy"), ctypes.CDLL("libcuda.so.1")
    pool_attribute, reserved_attribute = 17, 5

    def pool_of(array):
        pool = ctypes.c_void_p()
        assert driver.cuPointerGetAttribute(ctypes.byref(pool), pool_attribute, ctypes.c_uint64(array.data.ptr)) == 0
        return pool

    def reserved(pool):
        count = ctypes.c_uint64()
        assert driver.cuMemPoolGetAttribute(pool, reserved_attribute, ctypes.byref(count)) == 0
        return count.value

    x = cupy.ones(1 << 25)
    pool = pool_of(rolling_udf.sum(x, window=2))
    assert pool.value is not None
    assert pool.value == pool_of(rolling_sample.drawdown(x, window=2)).value
    gc.collect()
    kept = reserved(pool)
    rolling_udf.trim()
    assert reserved(pool) <= kept - x.nbytes


def test_panels_and_prepared_groups_stay_on_the_gpu(gpu):
    panel, keys = X[:100_000].reshape(500, 200), RANDOM.integers(0, 300, len(X))
    calls = [
        lambda put: rolling_udf.std(put(panel), window=20, min_periods=2),
        lambda put: rolling_udf.std(put(panel).T, window=20, min_periods=2, step=3),
        lambda put: rolling_udf.cov(put(panel), put(X[:500]), window=20, min_periods=2),
        lambda put: rolling_udf.rank_within(put(panel), axis=1, by=np.arange(200) % 3, pct=True),
        lambda put: rolling_udf.mean(put(X), window=[3, 9], by=rolling_udf.Groups(put(keys)))[1],
    ]
    for call in calls:
        assert_allclose(gpu.download(call(gpu.upload)), call(np.asarray), atol=1e-9)
