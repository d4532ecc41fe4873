"""Contests in processes of their own, for a number of threads and for peak memory."""

import multiprocessing
import os
import re
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unittest import mock

import pyarrow as pa

from benchmarks import contest, stored
from benchmarks.contestants import Contestants
from benchmarks.measurement import Measurement
from benchmarks.workloads import find_workload


def are_commands(names: list[str]) -> bool:
    return names[0].split()[1] in stored.COMMANDS


@dataclass(frozen=True)
class Trial:
    part: str
    workload: str
    rows: int
    extension: str  # "arrow" for tables in memory; else the files to read and write.
    folder: Path

    def contestants(self) -> Contestants:
        kind = stored.InMemory if self.extension == "arrow" else stored.FileToFile
        return kind(find_workload(self.workload), self.folder)

    def times(self, names: list[str]) -> list[Measurement]:
        peers = ["polars process"] if are_commands(names) else []
        return contest.measure(self.part, self.contestants(), self.rows, names, peers)

    def megabytes(self, name: str) -> float:
        """Of a first run, with the inputs already in the contestant's own form."""
        run = self.contestants().run_of(name)
        pa.default_memory_pool().release_unused()
        process = Path("/proc", str(getattr(run, "pid", "self")))

        def peak() -> int:
            return int(re.findall(r"VmHWM:\s*(\d+)", (process / "status").read_text())[0])

        (process / "clear_refs").write_text("5")
        before = peak()
        contest.seconds_of(run)
        return (peak() - before) * 1024 / 1e6


def apart(threads: int, function: Callable[..., Any], *arguments: Any) -> Any:
    settings = dict.fromkeys(["POLARS_MAX_THREADS", "ISOPLAN_THREADS"], str(threads))
    context = multiprocessing.get_context("spawn")
    with mock.patch.dict(os.environ, settings), ProcessPoolExecutor(1, context) as pool:
        return pool.submit(function, *arguments).result()


def measure(
    part: str, workload: str, rows: int, extension: str, names: list[str], threads: list[int]
) -> list[list[Measurement]]:
    """A contest for each number of threads. The largest number also gets peak memory."""
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(part, workload, rows, extension, Path(folder))
        stored.write_inputs(find_workload(workload), rows, trial.folder, extension)
        *fewer, last = (apart(count, trial.times, names) for count in threads)
        if not are_commands(names):
            peer, *own = (
                apart(threads[-1], trial.megabytes, name) for name in [last[0].peer, *names]
            )
            last = [
                replace(each, megabytes=megabytes, peer_megabytes=peer)
                for each, megabytes in zip(last, own, strict=True)
            ]
        return [*fewer, last]
