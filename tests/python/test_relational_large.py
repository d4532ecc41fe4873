"""The same operators against DuckDB, with enough rows and keys to be shared among threads."""

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import isoplan as ip
from isoplan import Plan

ROWS = 700_000
RESOURCES = [{"threads": 1}, {"threads": 3, "morsel_rows": 1000}]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(1)

    def integers(bound, nulls=0.01):
        return pa.array(rng.integers(0, bound, ROWS), mask=rng.random(ROWS) < nulls)

    def labels(prefix, bound):
        return pc.binary_join_element_wise(prefix, integers(bound).cast(pa.string()), "")

    return pa.table(
        {
            "id": np.arange(ROWS),
            "three": integers(3, nulls=0),
            "few": integers(50_000),
            "dense": integers(2 * ROWS),
            "sparse": pc.multiply(integers(2 * ROWS), 1_000_003),
            "skewed": rng.zipf(1.1, ROWS),
            "label": labels("a label of some length, ", 900),
            "name": labels("customer-", 20 * ROWS),
            "x": pa.array(rng.normal(50, 20, ROWS), mask=rng.random(ROWS) < 0.05),
            "n": integers(1000),
        }
    )


def check(plan, inputs, query):
    connection = duckdb.connect()
    for name, data in inputs.items():
        connection.register(name, data)
    expected = connection.sql(query).to_arrow_table()
    first, *others = (plan.process(inputs, audit="off", **each)[0] for each in RESOURCES)
    for other in others:
        assert other.equals(first)
    assert first.num_rows == expected.num_rows
    for name in expected.column_names:
        ours, theirs = first[name], expected[name].cast(first[name].type)
        if pa.types.is_floating(ours.type):
            assert ours.is_null().equals(theirs.is_null()), name
            assert np.allclose(ours.to_numpy(), theirs.to_numpy(), 1e-9, 1e-9, equal_nan=True), name
        else:
            assert ours.equals(theirs), name


AGGREGATES = {
    "len()": "count(*)",
    "sum(n)": "sum(n)",
    "mean(x)": "avg(x)",
    "std(x)": "stddev_samp(x)",
    "max(x)": "max(x)",
    "min(label)": "min(label)",
    "last(name, true)": "arg_max(name, id)",
    "median(x)": "median(x)",
    "n_unique(sparse)": "count(distinct sparse)",
}


@pytest.mark.parametrize("keys", ["", "three", "few", "dense", "skewed", "name", "label n"])
def test_aggregates(table, keys):
    plan = Plan().aggregate(keys.split(), **{text: ip.expr(text) for text in AGGREGATES})
    columns = keys.split() + [f'{sql} as "{text}"' for text, sql in AGGREGATES.items()]
    query = f"select {', '.join(columns)} from data group by all order by min(id)"
    check(plan, {"data": table}, query)


@pytest.mark.parametrize("key", ["dense % 200000 - 900", "CAST(id // 3 AS Date)", "late"])
def test_groups_by_integers_in_a_limited_range(table, key):
    """The `late` keys leave the range that the first rows show."""
    late = ip.expr("dense % 150000 * (1 + id // 600000)")
    data, _ = Plan().derive(late=late).derive(k=ip.expr(key)).process(table, audit="off")
    wanted = {text: sql for text, sql in AGGREGATES.items() if text != "median(x)"}
    plan = Plan().aggregate("k", **{text: ip.expr(text) for text in wanted})
    columns = ", ".join(f'{sql} as "{text}"' for text, sql in wanted.items())
    check(plan, {"data": data}, f"select k, {columns} from data group by k order by min(id)")


@pytest.mark.parametrize("keys", [["x"], ["name"], ["label", "n"]])
def test_ties_are_the_rows_whose_keys_came_before(table, keys):
    distinct = duckdb.connect().from_arrow(table.select(keys)).distinct().to_arrow_table()
    numbered = ip.expr("row_number()").over(keys[:-1], order_by=keys[-1])
    for plan in Plan().rows_sort(keys), Plan().derive(number=numbered):
        _, protocol = plan.process(table.select(keys))
        assert protocol.steps[-1]["ties"] == ROWS - len(distinct)


def test_memory_follows_the_groups_and_not_the_rows():
    keys = pa.table({"k": np.arange(300_000) * 1_000_003})
    plan = Plan().aggregate("k", rows=ip.len())
    result, _ = plan.process(pa.concat_tables([keys] * 40), threads=2, memory_limit=150_000_000)
    assert result["k"].equals(keys["k"])
    assert result["rows"].unique().to_pylist() == [40]


@pytest.mark.parametrize(
    "plan",
    [
        Plan().aggregate("k", last=ip.col("text").last(), most=ip.col("text").max()),
        Plan().rows_unique(),
        Plan().rows_sort("text", descending=True).rows_head(100),
    ],
)
def test_few_results_need_little_memory(plan):
    piece = pa.table({"k": np.arange(5000) % 100, "text": [f"{n % 100:>80}" for n in range(5000)]})
    table = pa.concat_tables([piece] * 1000)
    result, _ = plan.process(table, audit="off", threads=2, memory_limit=8_000_000)
    assert result.num_rows == 100


@pytest.mark.parametrize("keys", ["x", "name", "three label skewed", "few name", "sparse x"])
@pytest.mark.parametrize(("descending", "limit"), [(False, ROWS), (True, 5000)])
def test_sort(table, keys, descending, limit):
    plan = Plan().rows_sort(keys.split(), descending=descending).rows_head(limit)
    order = ", ".join(f"{key} {'desc' * descending} nulls last" for key in keys.split())
    check(plan, {"data": table}, f"select id, name from data order by {order}, id limit {limit}")


@pytest.mark.parametrize(
    ("keys", "keep"), [("few", "last"), ("sparse", "none"), ("name", "first"), ("label n", "last")]
)
def test_distinct(table, keys, keep):
    query = f"""
        select {"max" if keep == "last" else "min"}(id) as id from data
        group by {", ".join(keys.split())} having {"count(*) = 1" if keep == "none" else "true"}
        order by 1"""
    check(Plan().rows_unique(keys.split(), keep=keep), {"data": table}, query)


@pytest.mark.parametrize(
    ("keys", "how"),
    [("dense", "left"), ("sparse", "full"), ("name", "inner"), ("label n", "right")],
)
def test_join(table, keys, how):
    inputs = {"a": table.slice(0, 400_000), "b": table.slice(300_000)}
    query = f"""
        select a.id, b.id as id_right, b.x as x_right
        from a {how} join b using ({", ".join(keys.split())}) order by a.id nulls last, b.id"""
    check(Plan("a").join("b", keys.split(), how), inputs, query)


@pytest.mark.parametrize(("key", "how"), [("few", "inner"), ("dense", "left"), ("name", "inner")])
def test_joins_that_start_from_a_small_table(table, key, how):
    inputs = {"a": table.slice(0, 60_000), "b": table.slice(30_000), "c": table}
    plan = (
        Plan("a")
        .rows_filter(ip.col("n") < 100)
        .join("b", key, how, select_columns=["id", "sparse"])
        .join("c", left_on="sparse_right", right_on="sparse", select_columns=["id"], suffix="_c")
    )
    query = f"""
        select a.id, b.id as id_right, c.id as id_c
        from a {how} join b using ({key}) join c on b.sparse = c.sparse
        where a.n < 100 order by all"""
    check(plan, inputs, query)


@pytest.mark.parametrize("held", [False, True])
def test_a_few_left_rows_with_many_partners_each(table, held):
    inputs = {"a": table.slice(0, 300).select(["id", "n"]), "b": table.select(["id", "n"])}
    left = Plan("a").rows_sort("id") if held else Plan("a")
    query = "select a.id, b.id as id_right from a join b using (n) order by all"
    check(left.join("b", "n"), inputs, query)


def test_a_large_right_side_is_not_held(table):
    inputs = {"a": table.slice(0, 100), "b": pa.concat_tables([table] * 8)}
    plan = Plan("a").join("b", "id")
    result, _ = plan.process(inputs, threads=2, memory_limit=20_000_000)
    assert result["id"].to_pylist() == [row for row in range(100) for _ in range(8)]


@pytest.mark.parametrize("partition", ["", "three", "skewed", "name"])
def test_windows(table, partition):
    by = f"partition by {partition}" if partition else ""
    ordered = f"{by} order by n desc nulls last, id"
    texts = [
        f"avg(x) over ({by})",
        f"row_number() over ({ordered})",
        f"lag(label, 2) over ({ordered})",
        f"sum(x) over ({ordered} rows between unbounded preceding and current row)",
        f"max(x) over ({ordered} rows between 9000 preceding and 5 following)",
        f"sum(n) over ({by} order by id rows between 3 following and 40 following)",
        f"median(x) over ({by} order by id rows between 10 preceding and current row)",
        f"dense_rank() over ({by} order by label nulls last)",
        f"count(x) over ({by} order by few nulls last range between 70 preceding and 2 following)",
    ]
    data = table.slice(0, 300_000)
    plan = Plan().derive(**{text: ip.expr(text) for text in texts})
    columns = ", ".join(f'{text} as "{text}"' for text in texts)
    check(plan, {"data": data}, f"select {columns} from data order by id")
