"""Checks that contestants agree, then times them."""

import statistics
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl
from polars.testing import assert_frame_equal

from benchmarks.contestants import Contestants, Run
from benchmarks.measurement import Measurement


class Effort(NamedTuple):
    """Each contestant runs until it has done both."""

    runs: int
    seconds: float


THOROUGH = Effort(5, 0.2)
QUICK = Effort(3, 0.01)  # For the sweep's thousand entries.
MOST_RUNS = 500
# A peer whose warm run takes this many times the best peer's cannot be the fastest.
HOPELESS = 1.5


def comparable(result: Any, contestants: Contestants) -> pl.DataFrame:
    """Libraries name and type their results differently, so only the values are compared."""
    schema = contestants.query.collect_schema()
    frame = result.collect() if isinstance(result, pl.LazyFrame) else pl.DataFrame(result)
    frame = frame.rename(dict(zip(frame.columns, schema, strict=True))).cast(schema)
    return contestants.workload.comparable(frame)


def check(result: Any, expected: pl.DataFrame, contestants: Contestants, name: str) -> None:
    found = comparable(result, contestants)
    try:
        if not found.equals(expected):
            assert_frame_equal(found, expected, rel_tol=1e-9)
    except AssertionError as error:
        raise SystemExit(f"{contestants.workload.name}: {name} differs: {error}") from error


def seconds_of(run: Run) -> float:
    if own_clock := getattr(run, "seconds", None):
        return float(own_clock())
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def median_seconds(run: Run, effort: Effort, give_up_above: float = float("inf")) -> float:
    """Of runs back to back, after one that warms the caches and the allocator."""
    seconds_of(run)
    seconds = [seconds_of(run)]
    while min(seconds) < give_up_above and (
        len(seconds) < effort.runs or (len(seconds) < MOST_RUNS and sum(seconds) < effort.seconds)
    ):
        seconds.append(seconds_of(run))
    return statistics.median(seconds)


def time_all(
    peers: dict[str, Run], others: dict[str, Run], effort: Effort = THOROUGH
) -> dict[str, float]:
    seconds: dict[str, float] = {}
    for name, run in peers.items():
        seconds[name] = median_seconds(
            run, effort, HOPELESS * min(seconds.values(), default=float("inf"))
        )
    return seconds | {name: median_seconds(run, effort) for name, run in others.items()}


def against_fastest(
    part: str, workload: str, rows: int, seconds: dict[str, float], peers: list[str]
) -> list[Measurement]:
    peer = min(peers, key=seconds.__getitem__)
    return [
        Measurement(part, workload, rows, pl.thread_pool_size(), name, own, peer, seconds[peer])
        for name, own in seconds.items()
        if name not in peers
    ]


def measure(
    part: str, contestants: Contestants, rows: int, names: list[str], peers: Sequence[str] = ()
) -> list[Measurement]:
    """The named contestants against the given peers, or else the workload's own."""
    theirs = {name: contestants.run_of(name) for name in peers or contestants.peers()}
    ours = {name: contestants.run_of(name) for name in names}
    (_, first), *others = (theirs | ours).items()
    expected = comparable(first(), contestants)
    for name, run in others:
        check(run(), expected, contestants, name)
    del expected
    seconds = time_all(theirs, ours, QUICK if part.endswith("sweep") else THOROUGH)
    return against_fastest(part, contestants.workload.name, rows, seconds, list(theirs))
