"""Running a recorded plan again, and comparing."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from isoplan import _core, _custom_step, engines
from isoplan._custom_step import CustomStep
from isoplan._documents import Path
from isoplan._protocol import Protocol
from isoplan._runnable import Runnable


@dataclass(frozen=True)
class Verification:
    """What `verify` found. `first_difference` is a step's number, or 0 for an input."""

    ok: bool
    outcome: Literal[
        "same", "same_except_approximate", "record_edited", "input_differs", "step_differs"
    ]
    first_difference: int | None
    message: str
    rerun: Protocol | None = field(repr=False)

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return self.message


def verify(
    protocol: Protocol | Mapping[str, Any] | Path,
    data: Any = None,
    *,
    engine: Any = "native",
    params: Mapping[str, Any] | None = None,
    custom_steps: Iterable[CustomStep] = (),
    plan: Runnable | None = None,
) -> Verification:
    """Runs the plan that a protocol holds again, and names the first thing that differs.

    Args:
        protocol: A protocol, its dict, its JSON or its file.
        data: As for `process`. By default, the files that the protocol names.
        engine: Any engine, not only the one that made the protocol.
        params: The secret parameters, which no protocol holds. Others must be as recorded.
        custom_steps: Definitions for the plan's `apply` steps.
        plan: Run this instead, to check that it is the plan that was recorded.
    """
    if isinstance(protocol, Mapping):
        protocol = Protocol.from_dict(protocol)
    elif not isinstance(protocol, Protocol):
        protocol = Protocol.from_json(protocol)
    if data is None:
        data = {}
    elif not isinstance(data, Mapping):
        data = {record["name"]: data for record in protocol.inputs[:1]}
    declared = plan._declared if plan is not None else protocol._declared_inputs()
    engine, inputs = engines._bind_inputs(engine, data, declared)
    options = {
        "engine": engine,
        "params": params,
        "custom_steps": _custom_step.to_core(
            {} if plan is None else plan._definitions, custom_steps
        ),
    }
    found, rerun = _core.verify(
        protocol._core, inputs, options, None if plan is None else plan._pipeline
    )
    return Verification(**found, rerun=None if rerun is None else Protocol._of(rerun))
