import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def frame():
    """Rows at uneven times with ties, in interleaved groups, with a tenth of `x` missing."""
    random, rows = np.random.default_rng(1), 300
    times = pd.Timestamp("2024-03-01") + pd.to_timedelta(random.integers(0, 90, rows).cumsum() // 20 * 20, "s")
    columns = {
        "x": np.where(random.random(rows) < 0.1, np.nan, random.uniform(1, 6, rows)),
        "y": random.normal(size=rows),
        "n": random.integers(1, 50, rows),
        "symbol": random.choice(["a", "b", "c", "d", "e"], rows),
        "venue": random.integers(0, 2, rows),
        "time": times,
    }
    return pd.DataFrame(columns, index=pd.DatetimeIndex(times, name="at"))


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(**options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client
