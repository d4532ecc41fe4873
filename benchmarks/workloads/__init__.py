"""The jobs that are timed, by group. Each module yields its own from `workloads()`."""

import importlib
from collections.abc import Iterator

from benchmarks.workload import Workload

GROUPS = {"cleaning": ["cleaning"], "relational": ["relational", "tpch"], "sweep": ["sweep"]}


def workloads_of(group: str) -> Iterator[Workload]:
    for module in GROUPS[group]:
        yield from importlib.import_module(f"{__name__}.{module}").workloads()


def find_workload(name: str) -> Workload:
    return next(each for group in GROUPS for each in workloads_of(group) if each.name == name)
