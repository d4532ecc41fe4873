"""Plans and pipelines. A plan's verbs come from the verb registry; see python/generate."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from isoplan import _core, _custom_step, _schema
from isoplan._custom_step import CustomStep
from isoplan._errors import PlanError
from isoplan._operands import Suggesting, unwrap
from isoplan._runnable import Runnable
from isoplan._schema import SchemaLike
from isoplan._verbs import Verbs

_P = ParamSpec("_P")
_T = TypeVar("_T")


class Plan(Verbs, Runnable, Suggesting):
    """Steps from one named input to one result. Immutable: each verb returns a new plan.

    If `schema` is given, the input is checked against it, and `validate` needs no data.
    """

    def __init__(self, input: str = "data", schema: SchemaLike | None = None) -> None:
        if not isinstance(input, str):
            raise PlanError.of(
                "bad_argument",
                "A plan's input must be a name",
                "give the data to `process`, and a schema as schema=",
            )
        self._core = _core.Plan(input, None if schema is None else _schema.to_core(schema))
        self._definitions = {}

    @classmethod
    def _of(cls, core: _core.Plan, definitions: Mapping[str, CustomStep]) -> Self:
        plan = cls.__new__(cls)
        plan._core = core
        plan._definitions = definitions
        return plan

    @classmethod
    def _load(cls, pipeline: _core.Pipeline, definitions: Mapping[str, CustomStep]) -> Self:
        if not pipeline.is_single_plan():
            raise PlanError.of(
                "wrong_format", "This is a pipeline, with named outputs", "load it with Pipeline"
            )
        (core,) = pipeline.outputs().values()
        return cls._of(core, definitions)

    @cached_property
    def _pipeline(self) -> _core.Pipeline:  # type: ignore[override]
        return _core.Pipeline.of_plan(self._core)

    def _present(self, results: dict[str, Any]) -> Any:
        return results.popitem()[1]

    def _then(self, verb: str, arguments: dict[str, Any]) -> Self:
        definitions = self._definitions
        for name, argument in arguments.items():
            if isinstance(argument, Plan):
                definitions = _custom_step.merge(definitions, argument._definitions.values())
                arguments[name] = argument._core
            elif isinstance(argument, CustomStep):
                definitions = _custom_step.merge(definitions, [argument])
                arguments[name] = argument.name
            else:
                arguments[name] = unwrap(argument)
        return self._of(self._core.then(verb, arguments), definitions)

    def section(self, name: str | None) -> Self:
        """Labels the steps that follow. None ends the section."""
        return self._of(self._core.section(name), self._definitions)

    def because(self, reason: str) -> Self:
        """Gives the reason for every step that the last call added."""
        return self._of(self._core.because(reason), self._definitions)

    def pipe(
        self, function: Callable[Concatenate[Self, _P], _T], /, *args: _P.args, **kwargs: _P.kwargs
    ) -> _T:
        """Returns `function(plan, *args, **kwargs)`, to reuse a run of steps."""
        return function(self, *args, **kwargs)

    def extend(self, other: Plan) -> Self:
        """Appends the other plan's steps. Those in no section take the open one."""
        definitions = _custom_step.merge(self._definitions, other._definitions.values())
        return self._of(self._core.extend(other._core), definitions)

    def __add__(self, other: Plan) -> Self:
        return self.extend(other) if isinstance(other, Plan) else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        # A plan file does not say which section is open.
        return *super().__reduce__(), [self._core.open_section()]

    def __setstate__(self, state: list[str | None]) -> None:
        self._core = self._core.section(*state)

    def __len__(self) -> int:
        """Its own steps, without those of the plans that it joins."""
        return self._core.size()

    def __repr__(self) -> str:
        return f"Plan({self._core.input()!r}, {len(self)} step{'' if len(self) == 1 else 's'})"


class Pipeline(Runnable):
    """Plans with named results, which come as a dict. Steps that they share run once."""

    def __init__(self, /, **plans: Plan) -> None:
        self._definitions = {}
        for name, plan in plans.items():
            if not isinstance(plan, Plan):
                raise PlanError.of(
                    "bad_argument", f"The output `{name}` is not a plan", "give a Plan for each"
                )
            self._definitions = _custom_step.merge(self._definitions, plan._definitions.values())
        self._pipeline = _core.Pipeline.of_plans({name: p._core for name, p in plans.items()})

    @classmethod
    def _load(cls, pipeline: _core.Pipeline, definitions: Mapping[str, CustomStep]) -> Self:
        loaded = cls.__new__(cls)
        loaded._pipeline = pipeline
        loaded._definitions = definitions
        return loaded

    @property
    def plans(self) -> dict[str, Plan]:
        """The plans by output name."""
        outputs = self._pipeline.outputs().items()
        return {name: Plan._of(core, self._definitions) for name, core in outputs}

    def __repr__(self) -> str:
        return f"Pipeline({', '.join(f'{name}={plan!r}' for name, plan in self.plans.items())})"
