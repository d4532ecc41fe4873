"""`to_python` gives source that builds the same plan again."""

import datetime as dt
import json
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import isoplan as ip
from isoplan import Pipeline, Plan, col, param

AWKWARD_NAMES = ["by", "exprs", "self", "class", "aliased", "a b", "ﬁ", "1", '"); exit(); ("', "\\"]


def assert_rebuilds(plan):
    source = plan.to_python("rebuilt")
    namespace = {}
    exec(source, namespace)
    assert namespace["rebuilt"].fingerprint() == plan.fingerprint(), source


def load(document):
    return (Pipeline if "outputs" in document else Plan).from_json(json.dumps(document))


def test_every_plan_of_the_corpus_and_the_golden_files(repository):
    documents = [
        json.loads(path.read_text("utf-8"))
        for path in sorted(repository.glob("tests/golden/plans/*.json"))
    ]
    for path in sorted((repository / "corpus").glob("*.json")):
        for case in json.loads(path.read_text("utf-8")):
            if "error" not in case and "expr" not in case:
                steps = {"format": "isoplan.plan", "version": 1, "steps": case.get("steps")}
                documents.append(case.get("plan", steps))
    assert len(documents) > 200
    for document in documents:
        assert_rebuilds(load(document))


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(AWKWARD_NAMES) | st.text(min_size=1, max_size=6))
def test_any_text_stays_text(name):
    plan = (
        Plan(name, schema={name: "Int64 not null"})
        .section(name)
        .derive((col(name) + 1).alias(name))
        .because(name)
        .map_values(name, {name: name})
        .aggregate([col(name).alias(name + "2")], ip.len().alias(name))
        .check(ip.rules.not_null(name, name=name))
    )
    assert_rebuilds(plan)
    assert_rebuilds(Pipeline(**{name: plan, name + "_": plan.union(name)}))


@pytest.mark.parametrize(
    "value",
    [
        None,
        float("nan"),
        -0.0,
        2**64 - 1,
        b"\x00'",
        Decimal("1.50"),
        dt.date(2024, 1, 5),
        dt.time(1, 2, 3, 4),
        dt.datetime(2024, 1, 5, 6, tzinfo=dt.UTC),
        dt.timedelta(days=-1, microseconds=1),
        param("fill", 1, minimum=0),
    ],
    ids=repr,
)
def test_values_come_with_their_imports(value):
    assert_rebuilds(Plan().rows_flag("x", "y", true_value=value))


def test_a_long_plan_compiles():
    assert_rebuilds(Plan().section("all").col_drop([f"c{i}" for i in range(3000)]))


def test_the_variable_must_be_a_name():
    with pytest.raises(ip.PlanError, match="Python variable"):
        Plan().to_python("x = 1; y")
