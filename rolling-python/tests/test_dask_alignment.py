"""A Dask result lines up with its frame by position, whatever Dask's optimiser makes of the query."""

import gc
import itertools
import weakref

import numpy as np
import pandas as pd
import pytest
import rolling_sample
from pandas.testing import assert_frame_equal, assert_series_equal

import rolling_udf

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")

CUTS = [0, 3, 40, 41, 90, 100, 160]


@pytest.fixture(scope="module")
def table():
    random, rows = np.random.default_rng(3), CUTS[-1]
    columns = {name: random.integers(0, 1000, rows).astype(float) for name in ["x", "y", "a", "b", "c", "d"]}
    return pd.DataFrame(columns | {"key": random.integers(0, 4, rows), "tick": np.arange(rows) * 3})


@pytest.fixture(scope="module")
def sources(table, tmp_path_factory):
    """Files of unequal lengths, each of which numbers its rows from 0, and frames with other kinds of index."""
    folder = tmp_path_factory.mktemp("files")
    (folder / "parquet").mkdir()
    (folder / "arrow").mkdir()
    for number in range(len(CUTS) - 1):
        (folder / "arrow" / f"{number}.parquet").touch()
    # Dask's other Parquet reader takes files in the order in which the folder lists them.
    listed = list((folder / "arrow").iterdir())
    for number, (start, end) in enumerate(itertools.pairwise(CUTS)):
        table[start:end].to_parquet(listed[number], index=False)
        table[start:end].to_parquet(folder / "parquet" / f"{number}.parquet", index=False)
        table[start:end].to_csv(folder / f"{number}.csv", index=False)
    return {
        "parquet": dd.read_parquet(folder / "parquet"),
        "arrow": dd.read_parquet(str(folder / "arrow"), filesystem="arrow"),
        "csv": dd.read_csv(folder / "*.csv"),
        "repeats": dd.from_pandas(table.set_axis(table.index // 7), npartitions=5),
        "unsorted": dd.from_pandas(table.set_axis(table.key.to_numpy()), npartitions=5, sort=False),
    }


@pytest.fixture(autouse=True)
def _threads():
    with dask.config.set(scheduler="threads"):
        yield


def total(column, **keywords):
    return rolling_udf.sum(column, **{"window": 3, "min_periods": 1} | keywords)


def assigned(f):
    low, high = rolling_sample.spread(f.x, window=4, by=f.key)
    recent = total(f.y, window=rolling_udf.Span(10), on=f.tick)
    return f.assign(r=total(f.x), low=low, high=high, recent=recent, middle=rolling_sample.midpoint(f.x, f.y))


def combined(f):
    twice = total(total(f.x), by=f.key)
    return f[["y"]].assign(twice=twice, gap=f.a - twice, pair=rolling_udf.cov(twice, f.b, window=5))


def filtered_afterwards(f):
    f = f.assign(r=total(f.x))
    return f[f.y > 500][["r", "a"]]


def filtered_by_the_result(f):
    return f[total(f.x) > 1500][["x"]]


def filtered_by_its_own_result(f):
    x = f.x.astype("float32")
    return x[total(x) > 1500].to_frame()


def filtered_by_a_row_function(f):
    f = f[["x", "y"]].astype("int64")
    return f[rolling_sample.midpoint(f.x, f.y) > 400]


def sorted_first(f):
    f = f.sort_values("tick", ascending=False)
    return f[total(f.x) > 1500]


def joined_first(f):
    f = f.merge(pd.DataFrame({"key": range(4), "weight": range(4)}), on="key", how="left")
    return f[(f.y > 200) & (total(f.x) > 1500)]


def whole_frame(f):
    return total(f[["x", "y", "key"]], by="key")


QUERIES = [
    assigned,
    combined,
    filtered_afterwards,
    filtered_by_the_result,
    filtered_by_its_own_result,
    filtered_by_a_row_function,
    sorted_first,
    joined_first,
    whole_frame,
]


def assert_same_rows(got, expected):
    """Dask numbers the rows of a file anew if it can filter them as it reads."""
    assert len(expected) > 0
    assert_frame_equal(got.reset_index(drop=True), expected.reset_index(drop=True))


def some_rows(f):
    return f[(f.c > 300) & (f.tick > 10)]


@pytest.mark.parametrize("query", QUERIES)
@pytest.mark.parametrize("source", ["parquet", "arrow", "csv", "repeats", "unsorted"])
def test_queries(sources, table, source, query):
    assert_same_rows(query(sources[source]).compute(), query(table))
    assert_same_rows(query(some_rows(sources[source])).compute(), query(some_rows(table)))


@pytest.mark.parametrize("source", ["parquet", "csv"])
def test_on_a_cluster(sources, table, client, source):
    with dask.config.set({"dataframe.shuffle.method": "p2p"}):
        assert_same_rows(combined(sources[source]).compute(scheduler=client), combined(table))
    assert_same_rows(assigned(some_rows(sources[source])).compute(scheduler=client), assigned(some_rows(table)))


@pytest.mark.parametrize("source", ["parquet", "arrow", "csv"])
@pytest.mark.parametrize("by", [[], ["key"]], ids=str)
def test_parts_of_a_result(sources, table, source, by):
    lazy, expected = (
        f.assign(r=total(f.x, center=True, by=[f[name] for name in by]))[["y", "r"]] for f in (sources[source], table)
    )
    assert_same_rows(lazy.head(2), expected[:2])
    assert_same_rows(lazy.head(50, npartitions=4), expected[:50])
    assert_same_rows(lazy.tail(2), expected[-2:])
    assert_same_rows(lazy.partitions[3].compute(), expected[CUTS[3] : CUTS[4]])
    assert_same_rows(lazy.partitions[1:5].optimize().compute(), expected[CUTS[1] : CUTS[5]])
    assert_same_rows(lazy.repartition(npartitions=2).compute(), expected)
    assert_same_rows(lazy.persist().partitions[3].compute(), expected[CUTS[3] : CUTS[4]])
    assert len(lazy) == len(lazy.r) == len(table)
    assert dask.compute(lazy.r.sum(), lazy.y.max()) == (expected.r.sum(), expected.y.max())


@pytest.mark.parametrize("source", ["parquet", "csv"])
def test_the_index_is_kept(sources, source):
    f, whole = sources[source], sources[source].compute()
    for lazy, keys in [(None, None), (f.key, whole.key)]:
        assert_series_equal(total(f.x, by=lazy).compute(), total(whole.x, by=keys))
        assert_series_equal(total(f.x, by=lazy, step=7).compute(), total(whole.x, by=keys, step=7))
    assert len(total(f.x, step=7)) == len(whole[::7])


def test_a_stepped_result_is_assigned_to_its_own_rows(sources, table):
    f = sources["parquet"]
    assert_same_rows(f.assign(r=total(f.x, step=7)).compute(), table.assign(r=total(table.x, step=7)))


@pytest.mark.parametrize("source", ["parquet", "csv"])
def test_filters_in_a_row_over_a_repeated_index(sources, table, source):
    def query(f):
        f = f[(f.y > 200) & (total(f.a) > 900)]
        f = f.assign(unused=total(f.b))
        return f[total(f.x) > 1200][["c", "d"]]

    lazy = query(sources[source].repartition(npartitions=2))
    assert len(lazy) == len(query(table))
    assert_same_rows(lazy.head(9), query(table)[:9])


def test_parts_of_a_frame_whose_rows_dask_numbers_anew(sources, table):
    def query(f):
        f = f.merge(pd.DataFrame({"key": range(4)}), on="key", how="left")
        f = f[(f.y > 400) | (f.x > 800)]
        return f[total(f.a) > 1200][["y", "a"]]

    lazy = query(sources["unsorted"])
    assert_same_rows(pd.concat([part.compute() for part in lazy.partitions]), query(table))
    f = sources["csv"].reset_index(drop=True)
    assert_same_rows(f.assign(r=total(f.x)).head(50, npartitions=-1), table.assign(r=total(table.x))[:50])


@pytest.mark.parametrize("source", ["parquet", "arrow", "repeats"])
def test_persisting_without_a_column_that_was_used(sources, table, source):
    lazy, expected = (f.assign(r=total(f.x) + f.a)[["x", "r"]] for f in (sources[source], table))
    assert_same_rows(lazy.persist().compute(), expected)


def test_the_first_rows_need_only_the_first_partition(table):
    def first_only(part, partition_info=None):
        assert partition_info["number"] == 0
        return part

    f = dd.from_pandas(table, npartitions=4).map_partitions(first_only, meta=table[:0])
    assert_same_rows(f.assign(r=total(f.x)).head(), table.assign(r=total(table.x)).head())


def test_only_the_columns_in_use_are_read(sources):
    plan = filtered_afterwards(sources["parquet"]).optimize(fuse=False).expr
    reads = [set(step.columns) for step in plan.walk() if type(step).__name__.startswith("ReadParquet")]
    assert reads == [{"x", "y", "a"}]


def test_keys_from_another_source(sources, table):
    f = sources["parquet"]
    lazy = f[["y"]].assign(r=total(f.x, by=sources["csv"].key))
    assert_same_rows(lazy.compute(), table[["y"]].assign(r=total(table.x, by=table.key)))
    f, keys = dd.from_pandas(table, npartitions=3), dd.from_pandas(table.key, npartitions=7)
    assert_series_equal(total(f.x, by=keys).compute(), total(table.x, by=table.key))


def test_columns_that_do_not_line_up_are_refused(sources, table):
    f, known = sources["parquet"], dd.from_pandas(table, npartitions=3)
    with pytest.raises(ValueError, match="has 2 partitions, not 6"):
        total(f.x, by=f.key.repartition(npartitions=2))
    for first, other in [
        (f.x, some_rows(f).key),
        (f.x, f.key.map_partitions(lambda part: part[::-1])),
        (known.x, dd.from_pandas(table.key.set_axis(table.index + 1), npartitions=3)),
    ]:
        for lazy in [total(first, by=other), rolling_udf.corr(first, other, window=3)]:
            with pytest.raises(ValueError, match="different indexes"):
                lazy.compute()


def test_a_query_is_freed_without_the_garbage_collector(sources):
    query = total(sources["csv"].x, window=11).expr
    query.simplify()
    reference = weakref.ref(query)
    gc.disable()
    try:
        del query
        assert reference() is None
    finally:
        gc.enable()
