"""What every engine that is written in Python has."""

from __future__ import annotations

import importlib
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from isoplan import _core
from isoplan._errors import UnsupportedError


@dataclass(frozen=True)
class Table:
    """A table in an engine's database, as an input or as `output`. Names are never split."""

    name: str
    schema: str | None = None

    @property
    def _parts(self) -> list[str]:
        return [self.name] if self.schema is None else [self.schema, self.name]

    def _quoted(self, mark: str = '"') -> str:
        return ".".join(mark + part.replace(mark, mark * 2) + mark for part in self._parts)


class Unclaimed:
    """A result that takes room in an engine, which is freed if the run fails and none claims it."""

    def __init__(self, result: Any, free: Callable[[Any], None]) -> None:
        self._result = result
        self._free = weakref.finalize(self, free, result)

    def claim(self) -> Any:
        self._free.detach()
        return self._result


class Engine(ABC):
    """Something to pass as `engine`."""

    @abstractmethod
    def _to_core(self, data: Mapping[str, Any]) -> tuple[_core.Engine, dict[str, _core.Handle]]:
        """The engine for one run on these inputs, and those of them that are its own handles."""


def require(module: str, extra: str) -> Any:
    """Imports an engine's library, or says how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UnsupportedError.of(
            "engine_missing",
            f"The {extra} engine needs the package {module.partition('.')[0]}",
            f'run: pip install "isoplan[{extra}]"',
        ) from error
