"""The conformance corpus, for an engine's author."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from isoplan import _core, engines

CORPUS = Path(__file__).parents[1] / "corpus"


@dataclass(frozen=True)
class EngineReport:
    """How many cases passed, and a line for each that the engine refused or got wrong."""

    passed: int
    refused: list[str]
    faults: list[str]

    @property
    def ok(self) -> bool:
        return self.passed > 0 and not self.faults


def check_engine(
    engine: str | engines.Engine, *, only: str = "", quick: bool = False
) -> EngineReport:
    """Runs the corpus, or the cases whose names contain `only`.

    Each runs audited, with the native engine's evidence expected; unaudited; and on empty input.
    With `quick`, for an engine whose every query is slow, each runs once and many share a query.
    """
    return EngineReport(**_core.check_engine(CORPUS, engines._bind(engine, {})[0], quick, only))
