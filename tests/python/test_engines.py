"""What every engine must do. `-k duckdb` picks one, and ISOPLAN_CASE narrows the corpus."""

import json
import math
import os
import random
import runpy
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import isoplan as ip
from engine_fixtures import SLOW_ENGINES
from isoplan import Plan, _core, col
from test_public_data import synthea_cohort

CORPUS = sorted((Path(__file__).parents[2] / "corpus").glob("*.json"))
CASES = sum(len(json.loads(path.read_text())) for path in CORPUS)


@pytest.fixture(scope="session")
def refused(engine_name):
    return []


@pytest.mark.parametrize("path", CORPUS, ids=lambda path: path.stem)
def test_the_corpus_passes_or_is_refused(engine, engine_name, refused, path):
    core, _ = engine._to_core({})
    report = _core.check_engine(
        path, core, engine_name in SLOW_ENGINES, os.environ.get("ISOPLAN_CASE", "")
    )
    refused += report["refused"]
    assert not report["faults"], "\n".join(report["faults"])
    assert len(refused) <= 0.05 * CASES, "\n".join(refused)


def evidence(protocol):
    """What must be the same on every engine. A float sum may differ in its last bits."""
    keys = ("new_shape", "dropped", "subjects", "totals", "join")
    return [
        (step.get("exact_hash") or step["output_hash"], *(step.get(key) for key in keys))
        for step in protocol.steps
    ]


def assert_same_evidence(plan, data, engine):
    expected = plan.process(data, as_of="2026-01-01")[1]
    result, protocol = plan.process(data, engine=engine, as_of="2026-01-01")
    assert evidence(protocol) == evidence(expected)
    assert all(hashed for hashed, *_ in evidence(protocol))
    assert protocol.inputs == expected.inputs
    assert protocol.gates == expected.gates
    assert ip.frame_hash(result) == protocol.output_hash
    return result


def test_the_patients_plan_has_the_same_hashes(engine, repository):
    folder = repository / "examples/patients"
    plan = Plan.from_json(folder / "plan.json")
    assert assert_same_evidence(plan, folder / "patients.csv", engine).num_rows == 5


def test_customer_360_has_the_same_hashes(engine, repository):
    example = runpy.run_path(repository / "examples/customer_360.py")
    data = {
        name: pa.Table.from_pylist([vars(row) for row in example[name]])
        for name in ("customers", "orders")
    }
    result = assert_same_evidence(example["customer_360"], data, engine)
    assert result["paid_revenue"].to_pylist() == [15.5, 20.0, None]


def test_the_synthea_cohort_has_the_same_hashes(engine, public_data):
    folder = public_data / "synthea"
    data = {name: folder / f"{name}.csv" for name in ("encounters", "patients", "observations")}
    data["encounters"] = ip.source(data["encounters"], types={"TOTAL_CLAIM_COST": "Decimal(12,2)"})
    assert assert_same_evidence(synthea_cohort(), data, engine).num_rows == 320


def test_a_run_verifies_on_the_native_engine_and_lists_the_same_dropped_rows(engine):
    table = pa.table({"k": [2, 1, 2, None], "x": [5, 6, 7, 8]})
    plan = Plan().rows_filter(col("k") > 0).rows_unique("k").rows_sort("k")
    _, protocol = plan.process(table, engine=engine, dropped=True)
    assert ip.verify(protocol, table).ok
    assert protocol.dropped.select(["cause", "row"]).to_pylist() == [
        {"cause": "null", "row": 3},
        {"cause": "duplicate", "row": 2},
    ]


@pytest.mark.parametrize("audit", ["off", "steps"])
def test_a_bad_value_is_named_but_only_in_a_row_that_gets_there(engine, audit):
    table = pa.table({"x": ["1", "skipped", "3", "four"]})
    plan = (
        Plan().rows_filter(col("x") != "skipped").col_cast("x", "Int64").rows_filter(col("x") > 1)
    )
    with pytest.raises(ip.DataError) as raised:
        plan.process(table, engine=engine, audit=audit)
    error = raised.value
    assert (error.code, error.step, error.column, error.value) == ("bad_cast", 2, "x", "four")
    assert error.row == 3
    assert "four" not in error.protocol.to_json()
    assert plan.process(table[:3], engine=engine, audit=audit)[0].to_pydict() == {"x": [3]}


@pytest.mark.parametrize(
    ("keys", "repeats"),
    [
        ([1, 2, None], 0),
        ([1, 1, 1, 2], 2),
        ([None, None, 1], 1),
        ([0.0, -0.0, math.nan, -math.nan], 2),
    ],
)
def test_a_gate_counts_the_rows_that_repeat_a_key(engine, keys, repeats):
    plan = Plan().check(ip.rules.unique("k", max_violations=9))
    _, protocol = plan.process(pa.table({"k": keys}), engine=engine, audit="counts")
    assert protocol.gates[0]["rules"][0]["violations"] == repeats


def test_names_and_values_stay_text(engine):
    texts = [
        "'); drop table t; --",
        '"',
        "`",
        "\\",
        "$1",
        ":p1",
        "?",
        "%s",
        "{0}",
        "@int(",
        "\x01c0\x02",
    ]
    table = pa.table({name: [name] for name in texts})
    plan = Plan().derive(**{f"{name}!": ip.concat_str(col(name), ip.lit(name)) for name in texts})
    result, _ = plan.process(table, engine=engine)
    assert result.to_pylist() == [{t: t for t in texts} | {f"{t}!": t + t for t in texts}]


def test_a_long_plan_whose_steps_name_a_column_twice(engine):
    plan, expected = Plan(), [3, 4]
    for step in range(300):
        plan = plan.derive(x=(col("x") * col("x") + step) % 1009)
        expected = [(x * x + step) % 1009 for x in expected]
    result, _ = plan.process(pa.table({"x": [3, 4]}), engine=engine, audit="off")
    assert result["x"].to_pylist() == expected


def test_an_audit_of_a_long_plan_has_the_same_hashes(engine):
    plan = Plan()
    for step in range(35):
        plan = plan.derive(x=(col("x") * 3 + step) % 1009).rows_filter(col("k") != step)
        plan = plan.rows_sort("x") if step % 12 == 0 else plan.math_add("x", 1)
    assert_same_evidence(plan, pa.table({"k": range(50), "x": range(50)}), engine)


def test_files_go_in_and_out(engine, tmp_path):
    pq.write_table(pa.table({"x": [3.0, float("nan"), 1.0, None]}), tmp_path / "in.parquet")
    plan = Plan().rows_filter(col("x") > 5).derive(odd=col("x").is_nan())
    written, _ = plan.process(tmp_path / "in.parquet", engine=engine, output=tmp_path / "out.csv")
    assert (written.rows, (tmp_path / "out.csv").read_text()) == (1, "x,odd\nnan,true\n")


@pytest.mark.parametrize("name", ["Europe/Oslo", "Africa/Casablanca", "America/Santiago", "EET"])
def test_a_zone_has_the_offsets_of_the_zone_data(engine, name):
    zone, draw = ZoneInfo(name), random.Random(name)
    days = [draw.uniform(-45_000, draw.choice([30_000, 400_000])) for _ in range(3_000)]
    instants = [datetime.fromtimestamp(int(day * 86_400), UTC) for day in days]
    local = [instant.astimezone(zone).replace(tzinfo=None) for instant in instants]
    plan = Plan().derive(
        there=col("instant").dt.convert_time_zone(name).dt.replace_time_zone(None),
        back=col("local").dt.replace_time_zone(name).dt.convert_time_zone("UTC"),
    )
    result, _ = plan.process(pa.table({"instant": instants, "local": local}), engine=engine)
    assert result["there"].to_pylist() == local
    assert result["back"].to_pylist() == [
        time.replace(tzinfo=zone, fold=0).astimezone(UTC) for time in local
    ]
