"""The parts of the suite. Each yields contests: lists of measurements that share a peer."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from benchmarks import contest, isolation, planning
from benchmarks.contestants import Contestants
from benchmarks.measurement import Measurement
from benchmarks.workloads import GROUPS, find_workload, workloads_of

SMALL = 1_000
THREADS = [1, 2]
SCALED = ["text", "group by many integers", "join to many texts", "sort by a float"]

Contests = Iterator[list[Measurement]]


@dataclass(frozen=True)
class Choices:
    """What the command line changes. None leaves it to the part."""

    only: str = ""
    rows: int | None = None
    tables: list[str] | None = None
    audit: list[str] | None = None

    def wants(self, workload: str) -> bool:
        return re.search(self.only, workload) is not None

    def ours(self, tables: list[str], audit: tuple[str, ...] = ("off", "steps")) -> list[str]:
        return [f"isoplan {t} {a}" for t in self.tables or tables for a in self.audit or audit]

    def sizes(self, first: int) -> list[int]:
        return [self.rows or first, 10 * (self.rows or first)]


def in_memory(group: str, rows: int | None, choices: Choices) -> Contests:
    part = f"small-{group}" if rows else group
    names = choices.ours(["arrow", "polars"], ("off",) if group == "sweep" else ("off", "steps"))
    for workload in workloads_of(group):
        if choices.wants(workload.name):
            size = choices.rows or rows or workload.rows
            yield contest.measure(part, Contestants(workload, workload.tables(size)), size, names)


def transformplan(choices: Choices) -> Contests:
    """Both audited. The wide and the long plan are left out, since they take it minutes."""
    rows = choices.rows or 1_000_000
    for name in filter(choices.wants, ["text", "dates", "numbers", "regex", "labels"]):
        workload = find_workload(name)
        contestants = Contestants(workload, workload.tables(rows))
        names = choices.ours(["polars"], ("steps",))
        yield contest.measure("transformplan", contestants, rows, names, ["transformplan"])


def interfaces(choices: Choices) -> Contests:
    names = choices.ours(["c++", "arrow", "polars", "pandas"])
    for rows in [SMALL, *choices.sizes(1_000_000)]:
        threads = THREADS[-1:] if rows == SMALL else THREADS
        yield from isolation.measure("interfaces", "patients", rows, "arrow", names, threads)


def files(extension: str, choices: Choices) -> Contests:
    names = choices.ours(["python"])
    for rows in choices.sizes(1_000_000):
        yield from isolation.measure(extension, "patients", rows, extension, names, THREADS)


def commands(choices: Choices) -> Contests:
    """Whole processes, from CSV to CSV. The smallest size shows how long each takes to start."""
    names = ["isoplan program steps", "isoplan script steps"]
    for rows in [SMALL, *choices.sizes(1_000_000)]:
        threads = THREADS[-1:] if rows == SMALL else THREADS
        yield from isolation.measure("commands", "patients", rows, "csv", names, threads)


def scaling(choices: Choices) -> Contests:
    for name in filter(choices.wants, SCALED):
        for rows in choices.sizes(1_000_000):
            yield from isolation.measure(
                "scaling", name, rows, "arrow", choices.ours(["arrow"]), THREADS
            )


PARTS: dict[str, Callable[[Choices], Contests]] = {
    **{group: partial(in_memory, group, None) for group in GROUPS},
    **{f"small-{group}": partial(in_memory, group, SMALL) for group in GROUPS},
    "transformplan": transformplan,
    "interfaces": interfaces,
    **{extension: partial(files, extension) for extension in ("csv", "parquet")},
    "commands": commands,
    "scaling": scaling,
    "planning": lambda _: planning.measure(),
}
