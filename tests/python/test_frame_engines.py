"""What is particular to the Polars and pandas engines."""

import contextlib
import datetime as dt
import importlib
import itertools
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import isoplan as ip
from isoplan import Plan, col
from isoplan.engines import _polars_adapter
from random_calls import RandomCall

both = pytest.mark.parametrize("name", ["polars", "pandas"])


def test_importing_isoplan_loads_no_engine():
    engines = {"polars", "pandas", "duckdb", "adbc_driver_manager", "pyspark"}
    code = f"import sys, isoplan; sys.exit(bool({engines} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_lazy_frame_is_part_of_one_query(monkeypatch):
    queries = []
    collect = pl.LazyFrame.collect

    def counted(frame, **options):
        if options.get("optimizations") is _polars_adapter._OPTIMIZATIONS:
            queries.append(frame.explain())
        return collect(frame, **options)

    monkeypatch.setattr(pl.LazyFrame, "collect", counted)
    days = [dt.date(2024, 2, 29), None, dt.date(1999, 1, 1)]
    source = pl.LazyFrame({"^a$": ["2", "1", "3"], "*": days}).reverse()
    plan = Plan().derive(n=col("^a$").cast("Int64") + col("*").dt.year()).rows_head(2)
    result, _ = plan.process(source, engine="polars", audit="off")
    assert result.collect().rows() == [("3", days[2], 2002), ("1", None, None)]
    assert len(queries) == 1
    assert "reverse" in queries[0]


def test_a_bad_value_in_a_lazy_frame_is_ours():
    source = pl.LazyFrame({"x": ["1", "2", "two"]})
    with pytest.raises(ip.DataError) as raised:
        Plan().col_cast("x", "Int64").process(source, engine="polars", audit="off")
    (fault,) = raised.value.diagnostics
    assert (fault.step, fault.column, fault.row, fault.value) == (1, "x", 2, "two")
    assert raised.value.__cause__ is None


def test_a_failure_of_the_library_is_ours_and_keeps_its_cause():
    source = pl.LazyFrame({"x": ["a"]}).cast({"x": pl.Int64})
    with pytest.raises(ip.ResourceError, match="polars engine raised") as raised:
        Plan().derive(y=col("x") + 1).process(source, engine="polars")
    assert isinstance(raised.value.__cause__, pl.exceptions.PolarsError)


def test_a_pandas_frame_comes_back_as_one():
    frame = pd.DataFrame({"k": ["b", "a", "b"], "x": [1, 2, 3]})
    result, _ = Plan().aggregate(by="k", x=col("x").sum()).process(frame, engine="pandas")
    pd.testing.assert_frame_equal(result, pd.DataFrame({"k": ["b", "a"], "x": [4, 2]}))


@both
def test_explain_names_each_native_kernel(name):
    table = pa.table({"x": ["a"]})
    plan = Plan().derive(n=col("x").str.len_chars() + 1)
    assert "native kernels" not in plan.explain(table, engine=name)
    hashed = plan.derive(digest=col("x").str.sha256()).explain(table, engine=name)
    assert "native kernels\n  step 2: `str.sha256`: it has no such hash" in hashed


@both
def test_a_custom_step_runs_once_when_a_later_step_fails(name):
    calls = []

    def unchanged(table):
        calls.append(table.num_rows)
        return table

    step = ip.CustomStep("unchanged", {"x": "String"}, native={name: unchanged})
    with pytest.raises(ip.DataError, match="Step 2"):
        Plan().apply(step).col_cast("x", "Int64").process(pa.table({"x": ["a"]}), engine=name)
    assert calls == [1]


@both
def test_a_limit_does_not_spare_a_contract(name):
    table = pa.table({"x": [*range(1_000_000), None]})
    with pytest.raises(ip.DataError) as raised:
        Plan(schema={"x": "Int64 not null"}).rows_head(1).process(table, engine=name, audit="off")
    assert raised.value.diagnostics[0].row == 1_000_000


@both
def test_a_mean_whose_total_overflows(name):
    table = pa.table({"x": [1.5e308, 1.7e308]})
    result, _ = Plan().aggregate(x=col("x").mean()).process(table, engine=name)
    assert result["x"].to_pylist() == [pytest.approx(1.6e308)]


@both
def test_many_rows_in_many_pieces(name):
    numbers = pa.array(range(300_000))
    whole = pa.table({"n": numbers, "text": numbers.cast(pa.string())})
    table = pa.Table.from_batches(whole.to_batches(70_001))
    plan = (
        Plan()
        .derive(k=col("n") % 1_001, third=col("n") / 3, digest=col("text").str.sha256())
        .derive(total=col("n").cum_sum().over("k"), place=ip.row_number().over("k"))
        .derive(word=col("k").replace_strict({1: "one", 2: "two"}, default="many"))
        .join(Plan().rows_head(500), left_on="k", right_on="n", how="full")
        .rows_unique(["k", "word", "place"], keep="last")
    )
    expected = plan.process(table)[0]
    assert ip.order_hash(plan.process(table, engine=name, audit="off")[0]) == ip.order_hash(
        expected
    )


@both
def test_no_kernel_is_called_that_explain_does_not_name(name, monkeypatch):
    adapter = importlib.import_module(f"isoplan.engines._{name}_adapter")
    kernel, calls = adapter.OPERATIONS["kernel"], []
    monkeypatch.setitem(adapter.OPERATIONS, "kernel", lambda *a: calls.append(1) or kernel(*a))
    named = []
    for seed in range(150):
        case = RandomCall(seed)
        (plan,) = case.stages
        named.append("native kernels" in plan.explain(case.inputs(plan), engine=name))
        calls.clear()
        with contextlib.suppress(ip.DataError):
            plan.process(case.inputs(plan), engine=name, audit="off")
        assert bool(calls) == named[-1], plan.to_python()
    assert 0 < sum(named) < 15


@both
def test_case_outside_ascii(name):
    # Python's own tables may be of another version of Unicode, so these are all old letters.
    texts = [chr(code) for code in [*range(0x19B), *range(0x370, 0x500), *range(0xFB00, 0xFB07)]]
    texts += ["ΟΔΟΣ ΟΔΟΣ.", "Σ", "ΑΣ'Α", "Α'Σ'", "ΑΣΣ"]
    plan = Plan().derive(lower=col("x").str.to_lowercase(), upper=col("x").str.to_uppercase())
    result, _ = plan.process(pa.table({"x": texts}), engine=name)
    assert result["lower"].to_pylist() == [text.lower() for text in texts]
    assert result["upper"].to_pylist() == [text.upper() for text in texts]


@both
def test_floats_of_any_bits_divide_and_print_as_in_python(name):
    numbers = np.random.default_rng(1).integers(-(2**63), 2**63, (2, 2_000)).view(float)
    a, b = np.where(np.isfinite(numbers), numbers, 5e-324).tolist()
    plan = Plan().derive(rest=col("a") % col("b"), text=col("a").cast("String"))
    result, _ = plan.process(pa.table({"a": a, "b": b}), engine=name)
    assert result["rest"].to_pylist() == [x % y for x, y in zip(a, b, strict=True)]
    assert result["text"].to_pylist() == [repr(x) for x in a]


@both
def test_a_running_spread_over_many_rows_with_a_large_mean(name):
    rows = 20_000
    table = pa.table({"x": np.arange(rows) + 1e15, "y": -np.arange(rows) / 2})
    so_far = {"rows": (None, 0)}
    plan = Plan().derive(v=col("x").var().over(**so_far), r=ip.corr("x", "y").over(**so_far))
    result, _ = plan.process(table, engine=name, audit="off")
    expected = [n * (n + 1) / 12 for n in range(2, rows + 1)]
    assert result["v"].to_pylist()[1:] == pytest.approx(expected, rel=1e-9)
    assert result["r"].to_pylist()[1:] == pytest.approx([-1] * (rows - 1), rel=1e-9)


@both
@pytest.mark.parametrize("key", ["id", "pair"])
@pytest.mark.parametrize("audit", ["off", "ends"])
def test_rows_keep_their_order_through_a_large_lookup(name, key, audit):
    ids = np.random.default_rng(1).permutation(150_000)
    totals = Plan().aggregate("id", total=col("pair").sum())
    joined = Plan().join(totals, on="id").check(ip.rules.unique(key), policy="warn")
    table = pa.table({"id": ids, "pair": ids // 2})
    for plan, rows in (
        (totals, np.arange(len(ids))),
        (joined, np.arange(len(ids))),
        (joined.rows_sort(key), np.argsort(table[key], stable=True)),
    ):
        result, _ = plan.process(table, engine=name, audit=audit)
        assert np.array_equal(result["id"], ids[rows])
        assert np.array_equal(result["total"], ids[rows] // 2)


@both
def test_filters_that_are_joined_still_guard_what_follows_them(name):
    table = pa.table({"ok": [1, None, 1, 1], "x": ["1", "bad", "skip", "-4"]})
    plan = (
        Plan()
        .rows_drop_nulls("ok")
        .derive(size=col("x").str.len_chars())
        .rows_filter(col("size") < 4)
        .rows_filter(col("x").cast("Int64") > 0)
    )
    assert plan.process(table, engine=name, audit="off")[0]["x"].to_pylist() == ["1"]


@both
@pytest.mark.parametrize(
    "result",
    [
        # Its period began 383 years before the first Monday of 1970, which nanoseconds cannot hold.
        col("zero").cast("Datetime(ns)").dt.truncate("20000w"),
        col("zero").cast("Date").dt.offset_by("2000000y"),
    ],
)
def test_a_step_past_the_calendar_is_an_error(name, result):
    with pytest.raises(ip.DataError, match="outside the range"):
        Plan().derive(result=result).process(pa.table({"zero": [0]}), engine=name)


@both
def test_long_division_where_a_rest_is_nearly_the_divisor(name):
    edges = [base**n - less for base in (2, 10) for n in range(1, 127, 3) for less in (0, 1)]
    edges = [number for number in edges if number < 10**38]
    pairs = list(itertools.product(edges, repeat=2))
    pairs += [(a * b - 1, b) for a, b in pairs if a * b < 10**38]
    a, b = (pa.array(side, pa.decimal128(38, 0)) for side in zip(*pairs, strict=True))
    plan = Plan().derive(whole=col("a") // col("b"), rest=col("a") % col("b"))
    result, _ = plan.process(pa.table({"a": a, "b": b}), engine=name, audit="off")
    found = zip(result["whole"].to_pylist(), result["rest"].to_pylist(), strict=True)
    assert list(found) == [divmod(*pair) for pair in pairs]
