"""Cleaning plans of different shapes."""

from collections.abc import Iterator

from benchmarks import patients
from benchmarks.workload import Workload


def workloads() -> Iterator[Workload]:
    yield Workload(
        "patients",
        lambda rows: {"data": patients.generate(rows)},
        patients.PLAN,
        lambda data: patients.polars_query(data),
        patients.SQL.replace("from patients", "from data"),
    )
