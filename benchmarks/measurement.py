"""One contestant's result against a peer's, and how such results are printed and stored."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass(frozen=True)
class Measurement:
    part: str
    workload: str
    rows: int
    threads: int
    contestant: str
    seconds: float
    peer: str
    peer_seconds: float
    # The most that a run adds to what the process held before it.
    megabytes: float | None = None
    peer_megabytes: float | None = None

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds

    @property
    def key(self) -> str:
        return f"{self.part} | {self.workload} | {self.rows} | {self.threads} | {self.contestant}"


def line_of(contest: list[Measurement]) -> str:
    """For those that share a workload and a peer. Times are in milliseconds."""

    def cost(seconds: float, megabytes: float | None) -> str:
        return f"{seconds * 1e3:8.3f}" + ("" if megabytes is None else f" {megabytes:5.0f} MB")

    first = contest[0]
    cells = [
        f"{first.workload:<40} {first.rows:>10,} on {first.threads}",
        f"{first.peer:<16} {cost(first.peer_seconds, first.peer_megabytes)}",
    ]
    for each in contest:
        name = each.contestant.removeprefix("isoplan ")
        cells.append(f"{name} {cost(each.seconds, each.megabytes)} {each.ratio:5.2f}x")
    return "  ".join(cells)


def write(measurements: Iterable[Measurement], machine: dict[str, str], path: Path) -> None:
    rows = [asdict(each) | {"ratio": each.ratio} for each in measurements]
    path.write_text(json.dumps({"machine": machine, "measurements": rows}, indent=1) + "\n")


def read(path: Path) -> list[Measurement]:
    rows = json.loads(path.read_text())["measurements"]
    return [Measurement(**{k: v for k, v in row.items() if k != "ratio"}) for row in rows]
