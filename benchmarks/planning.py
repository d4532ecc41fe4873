"""The time to build, check and optimize a plan, as its steps and its columns grow."""

from collections.abc import Callable, Iterator
from functools import partial

import polars as pl
import pyarrow as pa

import isoplan as ip
from benchmarks import contest
from benchmarks.measurement import Measurement

SIZES = (300, 3_000)


def ours(steps: int, table: pa.Table) -> object:
    plan = ip.Plan()
    for step in range(steps):
        plan = plan.math_add(f"x{step % table.num_columns}", step)
    return plan.process(table, optimize=True)


def polars(steps: int, frame: pl.DataFrame) -> object:
    query = frame.lazy()
    for step in range(steps):
        query = query.with_columns(pl.col(f"x{step % frame.width}") + step)
    return query.collect()


def measure() -> Iterator[list[Measurement]]:
    """On one row, so that nothing else takes time. The size stands in place of the rows."""
    shapes: dict[str, Callable[[int], tuple[int, int]]] = {
        "more steps, on 10 columns": lambda size: (size, 10),
        "more columns, in 10 steps": lambda size: (10, size),
    }
    for name, shape in shapes.items():
        for size in SIZES:
            steps, columns = shape(size)
            table = pa.table({f"x{i}": [1.0] for i in range(columns)})
            peer = {"polars in-memory": partial(polars, steps, pl.DataFrame(table))}
            seconds = contest.time_all(peer, {"isoplan arrow steps": partial(ours, steps, table)})
            yield contest.against_fastest("planning", name, size, seconds, list(peer))
