"""Steps that callers define."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa

from isoplan import _core, _tables
from isoplan._errors import PlanError
from isoplan._schema import Schema, SchemaLike

if TYPE_CHECKING:
    from isoplan._plan import Plan

TableFunction: TypeAlias = Callable[[pa.Table], Any]


class CustomStep:
    """A named step for the verb `apply`, which must give the columns in `output`.

    `portable` is a plan that does the job on any engine. `native` is a function from a
    `pyarrow.Table` to any table, or a dict of such functions by engine name. A plan file stores
    only the name: pass the definition again, as `custom_steps`, to run a plan that was loaded.
    """

    def __init__(
        self,
        name: str,
        output: SchemaLike,
        *,
        portable: Plan | None = None,
        native: TableFunction | Mapping[str, TableFunction] | None = None,
    ) -> None:
        if portable is None and not native:
            raise PlanError.of(
                "bad_argument",
                f"The custom step `{name}` has no definition",
                "give a plan as `portable`, a function as `native`, or both",
            )
        self.name = name
        self.output = Schema(output)
        self.portable = portable
        self.native = {"native": native} if callable(native) else dict(native or {})

    def _to_core(self) -> _core.Definition:
        portable = None if self.portable is None else self.portable._core
        functions = {engine: partial(self._run, run) for engine, run in self.native.items()}
        return _core.Definition(self.name, self.output._core, portable, functions)

    def _run(self, function: TableFunction, table: _core.Table) -> object:
        return _tables.to_stream(function(_tables.to_pyarrow(table)), self.output._core)

    def __repr__(self) -> str:
        return f"CustomStep({self.name!r}, {self.output!r})"


def merge(known: Mapping[str, CustomStep], more: Iterable[CustomStep]) -> dict[str, CustomStep]:
    """Definitions by name, with those that their own plans apply."""
    merged = dict(known)
    for step in more:
        if merged.setdefault(step.name, step) is not step:
            raise PlanError.of(
                "duplicate_custom_step",
                f"Two different custom steps are named `{step.name}`",
                "give each its own name, or use the same object twice",
            )
        if step.portable is not None:
            merged = merge(merged, step.portable._definitions.values())
    return merged


def to_core(known: Mapping[str, CustomStep], given: Iterable[CustomStep]) -> list[_core.Definition]:
    """The definitions for a run. Those that it is given win over a plan's own."""
    return [step._to_core() for step in {**known, **merge({}, given)}.values()]
