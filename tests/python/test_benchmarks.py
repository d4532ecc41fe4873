"""The suite's plans agree with their peers, and its checks can fail. Nothing here is timed."""

from dataclasses import replace

import pytest
from benchmarks import contest, ratios
from benchmarks.contestants import Contestants
from benchmarks.measurement import Measurement
from benchmarks.workloads import find_workload, workloads_of

PLANS = [*workloads_of("cleaning"), *workloads_of("relational")]


@pytest.mark.parametrize("workload", PLANS, ids=lambda workload: workload.name)
def test_contestants_agree(workload):
    contestants = Contestants(workload, workload.tables(3_000))
    expected = workload.comparable(contestants.query.collect())
    for name in ["duckdb", "isoplan arrow off", "isoplan polars steps"]:
        contest.check(contestants.run_of(name)(), expected, contestants, name)


def test_another_result_ends_the_suite():
    workload = find_workload("numbers")
    contestants = Contestants(workload, workload.tables(100))
    expected = contestants.query.collect()
    with pytest.raises(SystemExit, match="differs"):
        contest.check(expected.reverse(), expected, contestants, "reversed")


def test_regressions_are_one_large_fall_or_many_small_ones():
    first = Measurement("part", "a", 10, 2, "isoplan arrow off", 1.0, "peer", 2.0)
    found = [replace(first, workload=name) for name in "abcdef"]
    stored = {each.key: 2.0 for each in found}
    assert list(ratios.regressions(found, stored)) == []
    assert list(ratios.regressions(found, stored | {first.key: 2.5})) == []
    assert list(ratios.regressions(found, stored | {first.key: 4.0})) == [
        f"{first.key}: 50% of the stored 4.0x"
    ]
    assert list(ratios.regressions(found, dict.fromkeys(stored, 2.5))) == [
        "part, isoplan arrow off: 80% of the stored ratios, as a geometric mean"
    ]
    assert list(ratios.regressions(found, {})) == ["part, isoplan arrow off: no ratio is stored"]
