"""What a plugin is made of."""

from __future__ import annotations

import inspect
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, BinaryIO, NamedTuple, TypeVar

import pyarrow as pa

from isoplan import _core, _schema, _tables
from isoplan._documents import Path
from isoplan._errors import PlanError
from isoplan._expr import Expr, col, expr
from isoplan._schema import SchemaLike
from isoplan.engines import Engine
from isoplan.telemetry import Sink

_Part = TypeVar("_Part")


class EngineEntry(NamedTuple):
    """Makes the engine for each run that names it.

    `installed` gives the versions of its libraries, so that listing it need not connect.
    """

    make: Callable[[], Engine]
    installed: Callable[[], Mapping[str, str]] | None = None


@dataclass(frozen=True)
class Format:
    """A kind of file. `read` gives any table that `process` takes in memory."""

    extensions: Sequence[str]
    read: Callable[[BinaryIO], Any] | None = None
    write: Callable[[pa.Table, BinaryIO], object] | None = None

    def _to_core(self) -> tuple[Any, ...]:
        decode = None if self.read is None else partial(_decode, self.read)
        encode = None if self.write is None else partial(_encode, self.write)
        return self.extensions, decode, encode


def _decode(read: Callable[[BinaryIO], Any], content: bytes) -> Any:
    return _tables.to_stream(read(io.BytesIO(content)))


class _Output(io.BytesIO):
    def close(self) -> None:
        """Keeps the content, which a text wrapper or a library's writer would close away."""


def _encode(write: Callable[[pa.Table, BinaryIO], object], table: _core.Table) -> bytes:
    file = _Output()
    write(_tables.to_pyarrow(table), file)
    return file.getvalue()


class Resolver(NamedTuple):
    """Turns a URI into a local path. Without `to_write` its scheme is read-only."""

    to_read: Callable[[str], Path]
    to_write: Callable[[str], Path] | None = None


@dataclass(frozen=True, eq=False)
class Rewrite:
    """An optimizer rule. Each of its `variables` stands for any operand of that type."""

    pattern: str | Expr
    replacement: str | Expr
    variables: SchemaLike

    def _to_core(self) -> tuple[Any, ...]:
        sides = (expr(str(side))._core for side in (self.pattern, self.replacement))
        return _schema.to_core(self.variables), *sides


def _formula(name: str, function: Callable[..., Expr]) -> tuple[Any, ...]:
    """Calls the function once, with a column in the place of each operand."""
    params = inspect.signature(function).parameters.values()
    if any(each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY) for each in params):
        raise PlanError.of(
            "bad_plugin", f"`{name}` has an operand with no name", "leave out *, ** and /"
        )
    body = function(**{each.name: col(each.name) for each in params})
    operands = [[p.name] if p.default is p.empty else [p.name, p.default] for p in params]
    return operands, _checked(f"The result of `{name}`", body, Expr)._core, function.__doc__ or ""


def _checked(what: str, part: object, kind: type[_Part]) -> _Part:
    if isinstance(part, kind):
        return part
    raise PlanError.of(
        "bad_plugin", f"{what} is a {type(part).__name__}", f"make it a {kind.__name__}"
    )


def _all(parts: Mapping[str, object], kind: type[_Part]) -> dict[str, _Part]:
    return {name: _checked(f"`{name}`", part, kind) for name, part in parts.items()}


@dataclass(frozen=True, kw_only=True)
class Plugin:
    """What a plugin adds, each by its name. A resolver's name is its scheme.

    A function takes expressions and returns one, and has a name such as "clinic.bmi".
    A sink hears of every run.
    """

    engines: Mapping[str, EngineEntry] = field(default_factory=dict)
    formats: Mapping[str, Format] = field(default_factory=dict)
    resolvers: Mapping[str, Resolver] = field(default_factory=dict)
    functions: Mapping[str, Callable[..., Expr]] = field(default_factory=dict)
    rules: Mapping[str, Rewrite] = field(default_factory=dict)
    sinks: Mapping[str, Sink] = field(default_factory=dict)

    def _to_core(self) -> dict[str, Any]:
        return {
            "engines": _all(self.engines, EngineEntry),
            "formats": {name: each._to_core() for name, each in _all(self.formats, Format).items()},
            "resolvers": _all(self.resolvers, Resolver),
            "functions": {name: _formula(name, each) for name, each in self.functions.items()},
            "rules": {name: each._to_core() for name, each in _all(self.rules, Rewrite).items()},
            "sinks": _all(self.sinks, Sink),
        }
