"""Random plans on every engine. ISOPLAN_PLANS asks for a longer run, from ISOPLAN_FIRST_SEED."""

import os

import pyarrow as pa
import pytest

import fuzz
from engine_fixtures import SLOW_ENGINES
from random_plans import RandomCase


def test_random_plans_give_what_the_native_engine_does(engine, engine_name, tmp_path):
    plans = int(os.environ.get("ISOPLAN_PLANS", "20" if engine_name in SLOW_ENGINES else "200"))
    first = int(os.environ.get("ISOPLAN_FIRST_SEED", "0"))
    counts = fuzz.fuzz(engine, range(first, first + plans), tmp_path)
    print(dict(counts))
    assert not counts["different"], f"the plans are in {tmp_path}"
    assert counts["same"] > plans / 2


@pytest.mark.parametrize("name", ["polars", "pandas", "duckdb"])
@pytest.mark.parametrize(("draw", "plans"), [("calls", 300), ("chains", 100)])
def test_other_draws_give_what_the_native_engine_does(name, draw, plans, tmp_path, request):
    engine = request.getfixturevalue(f"{name}_engine")
    counts = fuzz.fuzz(engine, range(plans), tmp_path, draw=fuzz.DRAWS[draw])
    assert not counts["different"], f"the plans are in {tmp_path}"
    assert counts["same"] > plans / 2


@pytest.mark.parametrize(
    "other",
    [
        {"k": [2, 1], "x": [1.0, 2.0]},
        {"k": [1, 2], "x": [1.0, 2.00001]},
        {"k": [1, 2], "x": [1.0, None]},
        {"k": [1.0, 2.0], "x": [1.0, 2.0]},
    ],
)
def test_the_comparison_sees_order_values_nulls_and_types(other):
    case = RandomCase(0)
    case.has_extremes = False
    table = pa.table({"k": [1, 2], "x": [1.0, 2.0]})
    assert fuzz.compare_tables(case, table, pa.table(other), ["x"], ordered=True)
