"""What a protocol says, at each audit level and in each form."""

import csv
import datetime as dt
import io
import json
import time

import pyarrow as pa
import pytest

import isoplan as ip
from isoplan import Plan, Protocol, col, param

VISITS = pa.table(
    {
        "id": ["a", "b", "b", "c", None, "d"],
        "age": [30, 17, 17, None, 50, 60],
        "kg": ["70", "n/a", "n/a", None, "81.5", "heavy"],
    }
)
PLAN = (
    Plan()
    .section("Tidy")
    .col_cast("kg", "Float64", strict=False)
    .str_lower("id")
    .section("Select")
    .rows_unique(["id"])
    .rows_filter(col("age") >= 18)
    .because("adults only")
    .col_drop("kg")
)


def test_steps_account_for_every_row_and_new_null():
    result, protocol = PLAN.process(VISITS)
    cast, lower, unique, adults, drop = protocol.steps

    assert cast["new_nulls"] == {"kg": 3}
    assert lower["no_effect"] is True
    assert "no_effect" not in cast
    assert unique["dropped"] == {"duplicate": 1}
    assert adults["dropped"] == {"false": 1, "null": 1}
    assert (adults["section"], adults["reason"]) == ("Select", "adults only")
    assert (adults["old_shape"], adults["new_shape"], adults["rows_changed"]) == ([5, 3], [3, 3], 2)
    assert drop["cols_changed"] == 1
    assert protocol.input_hash == ip.frame_hash(VISITS)
    assert protocol.output_hash == drop["output_hash"] == ip.frame_hash(result)


@pytest.mark.parametrize(
    ("audit", "ends", "step_hashes", "counts"),
    [
        ("steps", True, True, True),
        ("counts", False, False, True),
        ("ends", True, False, False),
        ("off", False, False, False),
    ],
)
def test_each_audit_level_records_its_share(audit, ends, step_hashes, counts):
    _, protocol = PLAN.process(VISITS, audit=audit)
    adults = protocol.steps[3]
    assert (protocol.input_hash is not None, protocol.output_hash is not None) == (ends, ends)
    assert (adults["output_hash"] is not None) == step_hashes
    assert (adults["new_shape"][0], adults["dropped"]) == (
        (3, {"false": 1, "null": 1}) if counts else (None, {})
    )
    assert protocol.outputs[0]["shape"] == [3, 2]


def test_joins_report_both_sides_and_their_fan_out():
    sites = pa.table({"id": ["a", "a", "b", "z"], "site": [1, 2, 3, 4]})
    _, protocol = Plan().join("sites", on="id").process({"data": VISITS, "sites": sites})
    assert protocol.steps[0]["dropped"] == {"no match": 3}
    assert protocol.steps[0]["join"] == {
        "left_matched": 3,
        "left_unmatched": 3,
        "right_matched": 3,
        "right_unmatched": 1,
        "fan_out": 1,
    }


@pytest.mark.parametrize(
    ("plan", "ties"),
    [
        (Plan().rows_sort("age"), 1),
        (Plan().rows_sort("kg"), 1),
        (Plan().derive(old=col("age") > 20).rows_sort("old"), 3),
        (Plan().rows_deduplicate("id", sort_by="age"), 1),
        (Plan().derive(before=col("kg").shift().over("id", order_by="age")), 1),
        (Plan().derive(rank=col("age").rank("min")), None),
    ],
)
def test_ties_that_row_order_decided_are_counted(plan, ties):
    assert plan.process(VISITS)[1].steps[-1].get("ties") == ties


def test_a_sorted_output_has_an_order_hash():
    result, protocol = Plan().rows_sort("age").rows_filter(col("age") > 20).process(VISITS)
    assert protocol.outputs[0]["order_hash"] == ip.order_hash(result)
    assert "no_effect" not in protocol.steps[0]
    assert "order_hash" not in PLAN.process(VISITS)[1].outputs[0]


def test_an_approximate_step_also_hashes_its_exact_columns():
    result, protocol = (
        Plan().derive(log=col("age").log()).rows_filter(col("log") > 3).process(VISITS)
    )
    derived, filtered = protocol.steps
    assert (derived["approximate"], derived["exact_hash"]) == (["log"], ip.frame_hash(VISITS))
    assert filtered["approximate"] == "rows"
    assert "exact_hash" not in filtered
    assert result.num_rows == 3


def test_the_total_time_is_the_wall_time():
    class Slow:
        def __arrow_c_stream__(self, requested_schema=None):
            time.sleep(0.05)
            return VISITS.__arrow_c_stream__(requested_schema)

    start = time.perf_counter()
    _, protocol = PLAN.process(Slow())
    assert 0.05 <= protocol.elapsed_seconds <= time.perf_counter() - start
    assert 0 < sum(step["elapsed_seconds"] for step in protocol.steps) < protocol.elapsed_seconds


def test_the_summary_shows_sections_reasons_changes_and_hashes():
    _, protocol = PLAN.process(VISITS)
    lines = protocol.summary().splitlines()
    assert lines[0] == "TRANSFORM PROTOCOL"
    at = next(i for i, line in enumerate(lines) if "rows_filter" in line)
    assert lines[at].split()[:4] == ["4", "3", "-2", "3"]
    assert protocol.steps[3]["output_hash"] in lines[at]
    assert [line.strip() for line in lines[at + 1 : at + 3]] == [
        "because: adults only",
        "dropped: 1 false, 1 null",
    ]
    assert lines.index("Tidy") < lines.index("Select") < at


def test_json_reads_back_whole():
    plan = PLAN.derive(since=param("since", dt.date(2024, 1, 5))).check(ip.rules.unique("id"))
    _, protocol = plan.process(VISITS, metadata={"job": "nightly"})
    assert Protocol.from_json(protocol.to_json()).to_dict() == protocol.to_dict()
    assert (
        Protocol.from_dict(json.loads(json.dumps(protocol.to_dict()))).summary()
        == protocol.summary()
    )
    assert Plan.from_dict(protocol.to_dict()["plan"]) == plan


def test_the_table_and_csv_have_a_row_for_the_input_and_each_step():
    _, protocol = Plan().section("@here").col_drop("kg").because('=HYPERLINK("x")').process(VISITS)
    assert protocol.to_table()["operation"].to_pylist() == ["input", "col_drop"]
    _, step = csv.DictReader(io.StringIO(protocol.to_csv()))
    assert (step["section"], step["reason"]) == ("'@here", '\'=HYPERLINK("x")')
    assert step["output_hash"] == protocol.output_hash


def test_a_failed_run_records_the_steps_before_but_no_cell_or_secret():
    plan = (
        Plan()
        .col_hash("id", "key", salt="pepper")
        .rows_filter(col("id") != param("spy", secret=True))
        .col_cast("kg", "Float64")
    )
    with pytest.raises(ip.DataError) as raised:
        plan.process(VISITS, params={"spy": "agent-007"})
    error = raised.value
    assert (error.step, error.column, error.row, error.value) == (3, "kg", 1, "n/a")
    assert error.protocol.status == "failed"
    assert [step["new_shape"][0] for step in error.protocol.steps] == [6, 5]
    assert error.protocol.to_dict()["failure"] == {
        "code": "bad_cast",
        "category": "integrity",
        "retryability": "non_retryable",
        "retry_safe": True,
    }
    for form in (error.protocol.to_json(), error.protocol.to_csv(), error.protocol.summary()):
        assert not any(secret in form for secret in ("n/a", "pepper", "agent-007"))


@pytest.mark.parametrize("morsel_rows", [None, 1])
def test_the_earliest_step_is_blamed_whichever_row_fails_first(morsel_rows):
    table = pa.table({"a": ["1", "2", "x"], "b": ["y", "2", "3"]})
    with pytest.raises(ip.DataError) as raised:
        Plan().col_cast(["a", "b"], "Int64").process(table, morsel_rows=morsel_rows)
    assert (raised.value.step, raised.value.row) == (1, 2)


def test_a_gate_that_fails_at_once_keeps_later_steps_from_counting():
    calls = []
    spy = ip.CustomStep(
        "spy", output=VISITS.schema, native={"native": lambda table: calls.append(1) or table}
    )
    gated = Plan().check(ip.rules.not_null("id"))
    for plan in (gated.col_cast("kg", "Float64"), gated.apply(spy)):
        with pytest.raises(ip.QualityError) as raised:
            plan.check(ip.rules.not_null("age")).process(VISITS)
        assert [gate["status"] for gate in raised.value.protocol.gates] == ["failed", "not_run"]
        assert len(raised.value.protocol.steps) == 1
    assert not calls


def test_a_tracked_total_is_exact_and_never_overflows():
    plan = Plan().track(totals="n").rows_head(1)
    _, protocol = plan.process(pa.table({"n": [2**62 + 1] * 3}))
    assert [step["totals"]["n"] for step in protocol.steps] == [str(3 * 2**62 + 3), 2**62 + 1]


@pytest.mark.parametrize(
    ("member", "impossible"),
    [("dropped", {"limit": 2**63 - 1}), ("dropped", {"null": -1}), ("old_shape", [2**63 - 1, 1])],
)
def test_a_count_that_no_run_gives_is_refused(member, impossible):
    document = Plan().rows_head(1).process(VISITS)[1].to_dict()
    document["steps"][0][member] = impossible
    with pytest.raises(ip.PlanError, match="impossibly large"):
        Protocol.from_dict(document)
