"""The benchmark sweep covers the registries, and each of its entries agrees with Polars."""

import pytest
from benchmarks import contest
from benchmarks.contestants import Contestants
from benchmarks.workloads import sweep

from isoplan import _core

WORKLOADS = list(sweep.workloads())


def test_each_verb_and_function_has_an_entry_or_a_reason():
    registered = {each["name"] for each in [*_core.verbs(), *_core.functions()]}
    assert registered - {entry.name for entry in sweep.entries()} == set(sweep.NO_EQUIVALENT)


def test_names_tell_the_workloads_apart():
    assert len({workload.name for workload in WORKLOADS}) == len(WORKLOADS)


@pytest.mark.parametrize("workload", WORKLOADS, ids=lambda workload: workload.name)
def test_agrees_with_polars(workload):
    contestants = Contestants(workload, workload.tables(400))
    expected = workload.comparable(contestants.run_of("polars in-memory")())
    contest.check(contestants.run_of("isoplan arrow off")(), expected, contestants, "isoplan")
