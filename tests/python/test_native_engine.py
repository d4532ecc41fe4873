"""How the native engine schedules, streams and shares work. Meanings are in the corpus."""

import datetime as dt
import os
import pickle
import subprocess
import sys

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import isoplan as ip
from isoplan import Pipeline, Plan, col

ROWS = 600_000
MEGABYTE = 1_000_000


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(7)
    numbers = np.arange(ROWS)
    return pa.table(
        {
            "n": numbers,
            "k": numbers % 7,
            "x": random.normal(size=ROWS),
            "s": pa.array(numbers).cast(pa.string()),
        }
    )


@pytest.fixture(scope="module")
def file(table, tmp_path_factory):
    path = tmp_path_factory.mktemp("native") / "rows.parquet"
    pq.write_table(table, path, row_group_size=50_000)
    return path


def test_a_column_that_no_step_touches_is_not_copied(table):
    result, _ = Plan().col_rename("s", "text").math_add("n", 1).process(table)
    assert result["text"].chunk(0).buffers()[2].address == table["s"].chunk(0).buffers()[2].address


@pytest.mark.parametrize("threads", [1, 4])
def test_an_error_names_the_first_bad_row_of_the_input(table, threads):
    spoiled = pc.if_else(pc.is_in(table["n"], pa.array([7, 400_002, 590_001])), "oops", table["s"])
    plan = Plan().rows_filter(col("k") != 0).col_cast("s", "Int64")
    with pytest.raises(ip.DataError) as raised:
        plan.process(table.set_column(3, "s", spoiled), threads=threads)
    assert (raised.value.step, raised.value.row, raised.value.value) == (2, 400_002, "oops")


STREAMING = {
    "row-wise": Plan().str_pad("s", 9, "0").rows_filter(col("k") > 0).col_add_uuid("id"),
    "whole-table": Plan()
    .rows_filter(col("k") > 0)
    .math_standardize("x")
    .math_minmax("x")
    .col_fill_null("n", strategy="max"),
    "few groups": Plan().aggregate("k", total=col("x").sum(), rows=ip.len()),
    "small join": Plan().join("labels", on="k").math_standardize("x"),
    "head": Plan().rows_filter(col("k") > 0).rows_head(3),
}


@pytest.mark.parametrize("name", STREAMING)
def test_file_to_file_runs_hold_no_table(table, file, tmp_path, name):
    plan = STREAMING[name]
    more = {"labels": pa.table({"k": [1, 2], "label": ["a", "b"]})} if "join" in name else {}
    expected, in_memory = plan.process({"data": table} | more, seed=1)
    _, streamed = plan.process(
        {"data": file} | more,
        output=tmp_path / "out.parquet",
        seed=1,
        threads=2,
        memory_limit=8 * MEGABYTE,
    )
    assert pq.read_table(tmp_path / "out.parquet").equals(expected)
    assert [step["output_hash"] for step in streamed.steps] == [
        step["output_hash"] for step in in_memory.steps
    ]


def test_outputs_that_share_steps_stream_together(table, file, tmp_path):
    shared = Plan().str_pad("s", 9, "0").rows_filter(col("k") > 0)
    plans = {
        "low": shared.rows_filter(col("k") < 3).math_add("n", 1),
        "all": shared,
        "high": shared.rows_filter(col("k") >= 3).col_drop("x"),
        "none": shared.rows_filter(col("k") > 9),
    }
    outputs = {name: tmp_path / f"{name}.parquet" for name in plans}
    Pipeline(**plans).process(file, output=outputs, threads=2, memory_limit=8 * MEGABYTE)
    for name, plan in plans.items():
        assert pq.read_table(outputs[name]).equals(plan.process(table)[0]), name


def test_a_step_past_the_memory_limit_is_named_with_the_ways_out(file, tmp_path):
    with pytest.raises(ip.ResourceError, match="partition key") as raised:
        Plan().math_abs("x").rows_sort("x").process(
            file, output=tmp_path / "out.csv", memory_limit=8 * MEGABYTE
        )
    assert (raised.value.code, raised.value.step) == ("memory_limit", 2)
    assert not list(tmp_path.iterdir())


def test_a_long_chain_of_held_tables_keeps_only_the_last(table):
    plan = Plan()
    for key in ["x", "k", "s"] * 6:
        plan = plan.rows_sort(key)
    result, _ = plan.process(
        table.slice(0, 50_000), audit="off", optimize=False, memory_limit=16 * MEGABYTE
    )
    assert result["s"].to_pylist() == sorted(map(str, range(50_000)))


def test_every_level_of_vector_instructions_gives_the_same_hashes(file):
    program = f"""
from isoplan import Plan, col
plan = Plan().derive(f=col("x") * 1.8 + 32, t=col("x").round(2).cast("String"))
plan = plan.col_cast("t", "Float64").rows_filter(col("t") > -1).str_strip("s")
plan = plan.aggregate("k", total=col("f").sum(), most=col("s").max())
print([step["output_hash"] for step in plan.process({str(file)!r})[1].steps])
"""
    printed = {
        subprocess.run(
            [sys.executable, "-c", program],
            env=os.environ | {"ISOPLAN_CPU": level},
            capture_output=True,
            check=True,
        ).stdout
        for level in ("baseline", "avx2", "")
    }
    assert len(printed) == 1


def test_an_untouched_column_keeps_its_librarys_own_type():
    frame = pl.DataFrame({"size": pl.Series(["S", "L"], dtype=pl.Enum(["S", "L"])), "n": [1, 2]})
    assert Plan().math_add("n", 1).process(frame)[0].schema == frame.schema


def test_a_plan_that_is_run_again_heeds_each_new_setting():
    def build():
        return [
            Plan().derive(out=ip.expr("current_date()")),
            Plan().derive(out=ip.expr("current_timestamp()")),
            Plan().dt_age_years("born", new_column="out"),
            Plan().derive(out=ip.expr("rand()")),
            Plan().col_add_uuid("out").rows_sample(2),
            Plan().derive(out=col("n") + ip.param("more", 1)),
            Plan().map_onehot("n"),
        ]

    first = pa.table({"born": [dt.date(2000, 1, 1)] * 3, "n": [1, 2, 3]})
    other = first.set_column(1, "n", [[4, 5, 6]])
    runs = [
        (first, {}),
        (first, {"seed": 2}),
        (first, {"as_of": "2030-06-01"}),
        (first, {"as_of": "2026-01-01T12:00:00"}),
        (first, {"audit": "counts"}),
        (other, {}),
        (first.set_column(1, "n", [[1.5, 2.5, 3.5]]), {}),
        (first, {"params": {"more": 7}}),
    ]
    for index, reused in enumerate(build()):
        for data, changes in runs:
            if "params" in changes and "more" not in reused.to_json():
                continue
            options = {"seed": 1, "as_of": "2026-01-01"} | changes
            reused.process(first, seed=1, as_of="2026-01-01")
            result, protocol = reused.process(data, **options)
            expected, fresh = build()[index].process(data, **options)
            assert result.equals(expected)
            assert protocol.output_hash == fresh.output_hash


def test_batches_through_one_plan_give_what_new_plans_give():
    def build():
        return (
            Plan()
            .col_fill_null("s", "0")
            .col_cast("s", "Int64")
            .col_add("source", value="export")
            .rows_filter(col("s") >= 0)
            .check(ip.rules.not_null("n"), policy="warn")
        )

    def batch(rows, text="string", spoil=None):
        cells = [str(row - 2) if row != 3 else spoil or "3" for row in range(rows)]
        cells = [None if spoil == "" and row % 2 else cell for row, cell in enumerate(cells)]
        return pa.table({"n": pa.array(range(rows), pa.int64()), "s": pa.array(cells, text)})

    reused = build()
    batches = [batch(9), batch(9, spoil=""), batch(30), batch(0), batch(5_000), batch(4)]
    for data in [*batches, batch(9, "large_string"), pl.DataFrame(batch(9)), batch(40_000)]:
        (result, protocol), (expected, fresh) = reused.process(data), build().process(data)
        assert result.equals(expected)
        for key in ["output_hash", "new_shape", "dropped"]:
            assert [step[key] for step in protocol.steps] == [step[key] for step in fresh.steps]
        with pytest.raises(ip.DataError) as raised:
            reused.process(batch(9, spoil="oops"), morsel_rows=2)
        assert (raised.value.step, raised.value.row) == (2, 3)


def test_a_plan_holds_on_to_no_rows():
    plan = Plan().str_upper("s").rows_filter(col("s") != "A")
    before = pa.total_allocated_bytes()
    plan.process(pa.table({"s": ["x" * 1_000] * 5_000}))
    assert pa.total_allocated_bytes() - before < MEGABYTE


@pytest.mark.parametrize(
    "dropped", [[], [0], [9_000], [9_000, 9_001, 300_000], range(2_048, 8_192)]
)
def test_columns_pass_a_filter_whole_or_in_part(table, dropped):
    kept = pc.invert(pc.is_in(table["n"], pa.array(dropped, pa.int64())))
    plan = Plan().rows_drop(col("n").is_in(list(dropped))).col_add("one", value=1)
    result, _ = plan.process(table, audit="off")
    assert result.drop_columns("one").equals(table.filter(kept))
    assert result["one"].to_numpy().tolist() == [1] * result.num_rows


@pytest.mark.parametrize("audit", ["off", "steps"])
@pytest.mark.parametrize("kind", [pa.table, pl.DataFrame])
def test_a_result_carries_no_dropped_row_in_its_buffers(kind, audit):
    secret = "a dropped and secret text"
    data = kind({"n": range(300_000), "s": [secret] + ["kept"] * 299_999})
    join = Plan().join("kept", on="n")
    for plan in [Plan().rows_filter(col("n") > 0), Plan().rows_tail(5), join]:
        more = {"kept": kind({"n": range(1, 300_000)})} if plan is join else {}
        result, _ = plan.process({"data": data} | more, audit=audit)
        assert secret.encode() not in pickle.dumps(pa.table(result))


def test_a_result_has_one_encoding_whether_or_not_it_had_nulls_to_fill():
    plan = Plan().col_fill_null("s", "none")
    for cells in (["a", "b"] * 60_000, ["a", None] * 60_000):
        result, _ = plan.process(pa.table({"s": pa.array(cells).dictionary_encode()}))
        assert result.equals(pa.table({"s": [cell or "none" for cell in cells]}))


def test_a_forked_process_runs_plans_on_threads_of_its_own(file):
    program = f"""
import os, pyarrow.parquet as pq
from isoplan import Plan, col
table = pq.read_table({str(file)!r})
def run():
    return Plan().rows_filter(col("k") == 1).process(table, threads=3)[0].num_rows
run()
if os.fork() == 0:
    os._exit(run() != len(range(1, table.num_rows, 7)))
raise SystemExit(os.wait()[1] != 0)
"""
    subprocess.run([sys.executable, "-W", "ignore", "-c", program], check=True, timeout=120)


@pytest.mark.parametrize("first", ["picked", "filtered"])
def test_an_output_is_computed_beside_one_that_reads_no_rows(table, first):
    filtered = Plan().rows_filter(col("k") == 1), table.filter(pc.field("k") == 1)
    for picked in [
        (Plan().rows_tail(2), table.slice(ROWS - 2)),
        (Plan().union(Plan()), pa.concat_tables([table, table])),
    ]:
        cases = {"picked": picked, "filtered": filtered}
        cases = {first: cases.pop(first)} | cases
        pipeline = Pipeline(**{name: plan for name, (plan, _) in cases.items()})
        results, _ = pipeline.process(table, audit="off")
        assert results == {name: expected for name, (_, expected) in cases.items()}
        assert picked[0].process(table, audit="off")[0].equals(picked[1])
