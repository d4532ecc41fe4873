"""What plans and pipelines both do: run, preview, and turn into text."""

from __future__ import annotations

import datetime as dt
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias, TypedDict, Unpack

from isoplan import _core, _custom_step, _documents, _preview_inputs, _rows, _tables, engines
from isoplan._custom_step import CustomStep
from isoplan._documents import Path
from isoplan._errors import PlanError
from isoplan._lineage import Lineage
from isoplan._previews import DryRunResult, Explanation, ValidationResult
from isoplan._protocol import Protocol
from isoplan.engines import Engine, Table
from isoplan.telemetry import Sink

AuditLevel: TypeAlias = Literal["steps", "counts", "ends", "off"]
Output: TypeAlias = Path | Table


@dataclass(frozen=True)
class WriteResult:
    """What a run gives in place of a table that it wrote to a file."""

    path: str
    format: str
    rows: int
    bytes: int
    sha256: str | None = None
    retry_safe: bool = True


class PreviewOptions(TypedDict, total=False):
    """The options of `process` that can change what a plan does."""

    engine: str | Engine
    audit: AuditLevel
    params: Mapping[str, Any] | None
    as_of: dt.date | str | None
    seed: int | None
    optimize: bool | None
    custom_steps: Iterable[CustomStep]


class Runnable:
    """The base of `Plan` and `Pipeline`."""

    _pipeline: _core.Pipeline
    # The core holds only the names of custom steps, as a plan file does.
    _definitions: Mapping[str, CustomStep]

    @classmethod
    def _load(cls, pipeline: _core.Pipeline, definitions: Mapping[str, CustomStep]) -> Self:
        raise NotImplementedError

    def _present(self, results: dict[str, Any]) -> Any:
        return results

    @cached_property
    def _declared(self) -> dict[str, _core.Schema | None]:
        """The declared schemas by input name, the leftmost first."""
        return dict(self._pipeline.inputs())

    def process(
        self,
        data: Any,
        *,
        engine: str | Engine = "native",
        audit: AuditLevel = "steps",
        params: Mapping[str, Any] | None = None,
        as_of: dt.date | str | None = None,
        seed: int | None = None,
        output: Output | Mapping[str, Output] | None = None,
        overwrite: bool = False,
        dropped: bool | Path = False,
        append: bool = False,
        output_options: Mapping[str, Any] | None = None,
        row_type: type | None = None,
        custom_steps: Iterable[CustomStep] = (),
        metadata: Mapping[str, Any] | None = None,
        correlation: Mapping[str, str | int] | None = None,
        telemetry: Sink | Sequence[Sink] | None = None,
        cancellation: _core.CancellationToken | None = None,
        timeout: float | None = None,
        optimize: bool | None = None,
        threads: int | None = None,
        morsel_rows: int | None = None,
        memory_limit: int | None = None,
        progress: bool = True,
        partition_key: str | Sequence[str] | None = None,
        chunk_size: int | None = None,
    ) -> tuple[Any, Protocol]:
        """Validates and runs. Returns the result, or a pipeline's dict of them, and the protocol.

        Args:
            data: A table, a list of rows, a path or a `source`, or a dict of those by input name.
                The result is of the same kind as the leftmost input; a path gives a pyarrow.Table.
            engine: The name of an engine, or one from `isoplan.engines`.
            audit: "steps" records rows and a hash after each step; "counts" leaves out the hashes;
                "ends" hashes only inputs and outputs; "off" records neither.
            params: The values of the plan's parameters.
            as_of: What "today" means. By default, the start of the run.
            seed: For random steps. By default a new one, which the protocol records.
            output: A file or `engines.Table`, or those by output name. Each gives a `WriteResult`.
            overwrite: Replace files that exist.
            dropped: Keep every lost row: in `protocol.dropped` if true, or in a folder.
            append: Add to CSV or JSON Lines files that exist.
            output_options: How to write, such as `format` and `compression`.
            row_type: Return a list of rows of this class: dict, a dataclass or a pydantic model.
            custom_steps: Definitions for the `apply` steps of a plan that was loaded.
            metadata: Your own notes, for the protocol.
            correlation: Ids that tie this run to others, such as `workflow_run_id`.
            telemetry: Sinks for the run's events, metrics and span.
            cancellation: A token with which another thread can stop the run.
            timeout: Stop the run after this many seconds.
            optimize: Whether to run the optimizer. By default it runs unless the inputs are small.
            threads: By default ISOPLAN_THREADS, or else every processor.
            morsel_rows: The rows that a thread takes at a time. By default they fit the cache.
            memory_limit: In bytes. By default, most of what the machine has.
            progress: Show a bar during a long run, if standard error is a terminal.
            partition_key: See `process_chunked`.
            chunk_size: See `process_chunked`.
        """
        start = time.perf_counter()
        declared = self._declared
        leftmost = next(iter(declared))
        named = data if isinstance(data, (dict, Mapping)) else {leftmost: data}
        core_engine, inputs = engines._bind_inputs(engine, named, declared)
        is_held = isinstance(inputs.get(leftmost), _core.Handle)
        is_handle = is_held and not _tables.is_lazy_frame(named[leftmost])
        like = "" if is_handle else named.get(leftmost, "")
        kind = _tables.kind_of(like)
        options: dict[str, Any] = {
            "engine": core_engine,
            "return_handles": is_handle and row_type is None,
            "audit": audit,
            "params": params,
            "as_of": as_of,
            "seed": seed,
            "metadata": metadata,
            "correlation": correlation,
            "telemetry": [telemetry] if isinstance(telemetry, Sink) else telemetry,
            "cancellation": cancellation,
            "timeout": timeout,
            "optimize": optimize,
            "threads": threads,
            "morsel_rows": morsel_rows,
            "memory_limit": memory_limit,
            "partition_key": partition_key,
            "chunk_size": chunk_size,
        }
        if row_type is not None:
            _rows.require_row_type(row_type)
        if output is not None:
            options["output"] = _destinations(output, overwrite, append, output_options or {})
        if dropped:
            options["dropped"] = None if dropped is True else os.fspath(dropped), overwrite
        if custom_steps or self._definitions:
            options["custom_steps"] = _custom_step.to_core(self._definitions, custom_steps)

        results, record, lost = _core.process(
            self._pipeline, inputs, options, kind.layout, bool(progress)
        )
        for name, result in results.items():
            if isinstance(result, dict):
                results[name] = WriteResult(**result)
            elif isinstance(result, engines._base.Unclaimed):
                results[name] = result.claim()
            elif row_type is not None:
                results[name] = _rows.to_rows(_tables.to_pyarrow(result), row_type)
            elif isinstance(result, _core.Table):
                results[name] = kind.from_result(result, like)
        record.elapsed_seconds = time.perf_counter() - start
        return self._present(results), Protocol._of(record, lost)

    def process_chunked(
        self,
        source: Any,
        *,
        partition_key: str | Sequence[str] | None = None,
        chunk_size: int = 100_000,
        **options: Any,
    ) -> tuple[Any, Protocol]:
        """Runs on a file in parts of about `chunk_size` rows, with the result of a whole run.

        Each part holds all the rows of its values of `partition_key`, so that steps which group by
        that key can run on files larger than memory. The other options are those of `process`.
        """
        return self.process(source, partition_key=partition_key, chunk_size=chunk_size, **options)

    def validate(self, data: Any = None, **options: Unpack[PreviewOptions]) -> ValidationResult:
        """Finds every error without running. `data` may be a schema, or None if it is declared."""
        preview = _core.dry_run(self._pipeline, *self._preview(data, options))
        return ValidationResult(preview.diagnostics())

    def validate_chunked(
        self,
        data: Any = None,
        partition_key: str | Sequence[str] | None = None,
        **options: Unpack[PreviewOptions],
    ) -> ValidationResult:
        """Like `validate`, and also finds the steps that `process_chunked` would refuse."""
        report = self._chunking(data, partition_key, options)
        return ValidationResult([*report["errors"], *report["warnings"]])

    def dry_run(self, data: Any = None, **options: Unpack[PreviewOptions]) -> DryRunResult:
        """Like `validate`, and also shows what each step does to the columns."""
        return DryRunResult(_core.dry_run(self._pipeline, *self._preview(data, options)))

    def to_sql(
        self, data: Any = None, dialect: str = "duckdb", **options: Unpack[PreviewOptions]
    ) -> str:
        """A query for each output, which runs as it is on tables named as the inputs."""
        return _core.to_sql(self._pipeline, *self._preview(data, options), dialect)

    def explain(
        self, data: Any = None, *, engine_plan: bool = False, **options: Unpack[PreviewOptions]
    ) -> Explanation:
        """The operators before and after the optimizer, and what reaches the files and the engine.

        With `engine_plan`, it adds the engine's own plan for each statement.
        """
        inputs, given = self._preview(data, options)
        text, report = _core.explain(self._pipeline, inputs, given | {"engine_plan": engine_plan})
        explanation = Explanation(text)
        explanation.report = report
        return explanation

    def lineage(self, data: Any = None, **options: Unpack[PreviewOptions]) -> Lineage:
        """Each output column's sources and formula, and the columns that shaped its rows."""
        return Lineage(_core.lineage(self._pipeline, *self._preview(data, options)))

    def fingerprint(self) -> str:
        """The SHA-256 of the canonical JSON."""
        return self._pipeline.fingerprint()

    def to_json(self, path: Path | None = None, indent: int | None = 2) -> str:
        """The text of a plan file, which is also written to `path` if one is given."""
        return _documents.write(self._pipeline.to_json(indent or 0), path)

    @classmethod
    def from_json(cls, source: Path) -> Self:
        """Reads a plan file or one of TransformPlan's, given its text or path. Imports nothing."""
        return cls._load(_core.Pipeline.from_json(_documents.read(source)), {})

    def to_dict(self) -> dict[str, Any]:
        """The plan file as plain data that `json.dumps` takes."""
        return dict(self._pipeline.to_dict())

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Reads what `to_dict` gave."""
        return cls._load(_core.Pipeline.from_dict(data), {})

    def to_python(self, variable_name: str = "plan") -> str:
        """A program that builds this again."""
        return self._pipeline.to_python(variable_name)

    def _repr_html_(self) -> str:
        return _core.plan_fragment(self._pipeline)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Runnable):
            return NotImplemented
        return self.fingerprint() == other.fingerprint()

    def __hash__(self) -> int:
        return hash(self.fingerprint())

    def __reduce__(self) -> tuple[Any, ...]:
        return self._unpickle, (self.to_json(indent=0), self._definitions)

    @classmethod
    def _unpickle(cls, text: str, definitions: Mapping[str, CustomStep]) -> Self:
        return cls._load(_core.Pipeline.from_json(text), definitions)

    def _chunking(self, data: Any, key: str | Sequence[str] | None, options: PreviewOptions) -> Any:
        inputs, given = self._preview(data, options)
        return _core.validate_chunked(self._pipeline, inputs, given | {"partition_key": key or []})

    def _preview(self, data: Any, options: PreviewOptions) -> tuple[dict[str, Any], dict[str, Any]]:
        for unknown in options.keys() - PreviewOptions.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {unknown!r}")
        if data is None:
            data = {}
        elif not _preview_inputs.is_by_name(data, self._declared):
            data = {next(iter(self._declared)): data}
        engine, handles = engines._bind(options.get("engine", "native"), data)
        inputs = {
            name: handles.get(name) or _preview_inputs.describe(each, self._declared.get(name))
            for name, each in data.items()
        }
        return inputs, {
            **options,
            "engine": engine,
            "custom_steps": _custom_step.to_core(
                self._definitions, options.get("custom_steps", ())
            ),
        }


def _destinations(
    output: Output | Mapping[str, Output],
    overwrite: bool,
    append: bool,
    options: Mapping[str, Any],
) -> dict[str, Any]:
    if overwrite and append:
        raise PlanError.of("bad_option", "A run cannot both overwrite and append", "choose one")
    mode = "overwrite" if overwrite else "append" if append else "create"
    paths = output if isinstance(output, Mapping) else {"": output}
    return {
        name: ("", mode, options, place._parts)
        if isinstance(place, Table)
        else (os.fspath(place), mode, options, [])
        for name, place in paths.items()
    }
