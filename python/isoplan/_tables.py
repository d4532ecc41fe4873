"""The kinds of data that a run takes, and how results go back to the kind that came in."""

from __future__ import annotations

import enum
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from isoplan import _core, _rows
from isoplan._documents import Path
from isoplan._errors import PlanError
from isoplan._schema import Schema


@dataclass(frozen=True)
class Source:
    """A path, and options for reading it. Make one with `source`."""

    path: str
    options: Mapping[str, Any]


def source(path: Path, **options: Any) -> Source:
    """A file, glob or folder, with options for reading it such as `separator` and `types`."""
    if options.get("types") is not None:
        options["types"] = dict(Schema(options["types"]))
    return Source(os.fspath(path), options)


def frame_hash(table: Any) -> str:
    """16 hex digits that depend on a table's names, types and rows, but not on their order."""
    return hashes_of(table)[0]


def order_hash(table: Any) -> str:
    """Like `frame_hash`, but the order of the rows counts too."""
    return hashes_of(table)[1]


def hashes_of(data: Any) -> tuple[str, str]:
    given = kind_of(data).to_input(data, None)
    is_file = isinstance(given, tuple)
    table = _core.Table.from_file(*given) if is_file else _core.Table.from_arrow(given)
    hashes: tuple[str, str] = table.hashes()
    return hashes


class TextLayout(enum.IntEnum):
    """As in columns/arrow_types.h."""

    OFFSETS = 0
    LARGE_OFFSETS = 1
    VIEWS = 2


class Kind(NamedTuple):
    # From the data and its declared schema, to an Arrow stream or to (path, options).
    to_input: Callable[[Any, _core.Schema | None], Any]
    # From a result and the data that came in, to a table like that data.
    from_result: Callable[[_core.Table, Any], Any]
    layout: int = TextLayout.OFFSETS.value


def to_pyarrow(table: _core.Table, _like: object = None) -> pa.Table:
    result: pa.Table = table.to_pyarrow()
    return result


def to_stream(data: Any, declared: _core.Schema | None = None) -> Any:
    """An in-memory table as something with `__arrow_c_stream__`."""
    kind = kind_of(data)
    if kind is _FILE:
        raise _not_a_table(type(data))
    return kind.to_input(data, declared)


def _as_it_is(data: Any, _declared: object) -> Any:
    return data


def _locate(data: Path | Source, _declared: object) -> tuple[str, Mapping[str, Any]]:
    return (data.path, data.options) if isinstance(data, Source) else (os.fspath(data), {})


def _to_batch(table: _core.Table, _like: object) -> pa.RecordBatch:
    whole = to_pyarrow(table)
    columns = [column.combine_chunks() for column in whole.columns]
    return pa.RecordBatch.from_arrays(columns, schema=whole.schema)


_ARROW = Kind(_as_it_is, to_pyarrow)
_FILE = Kind(_locate, to_pyarrow)
_KINDS: dict[type, Kind] = {
    pa.Table: _ARROW,
    pa.RecordBatch: Kind(_as_it_is, _to_batch),
    pa.RecordBatchReader: Kind(_as_it_is, lambda table, _: to_pyarrow(table).to_reader()),
    str: _FILE,
    Source: _FILE,
    list: Kind(_rows.to_arrow, lambda table, like: _rows.from_arrow(to_pyarrow(table), like)),
}
_KINDS[tuple] = _KINDS[list]


def kind_of(data: object) -> Kind:
    kind = _KINDS.get(type(data))
    if kind is None:
        kind = _KINDS[type(data)] = _find_kind(type(data))
    return kind


def _is_a(kind: type, library: str, name: str) -> bool:
    """No object can be of a library's class before that library is imported."""
    return library in sys.modules and issubclass(kind, getattr(sys.modules[library], name))


def _find_kind(kind: type) -> Kind:
    if _is_a(kind, "polars", "DataFrame") or _is_a(kind, "polars", "LazyFrame"):
        from isoplan import _polars  # noqa: PLC0415 (optional)

        lazy = _is_a(kind, "polars", "LazyFrame")
        back = _polars.to_lazy_frame if lazy else _polars.to_frame
        return Kind(_polars.collect if lazy else _polars.checked, back, TextLayout.VIEWS.value)
    if _is_a(kind, "pandas", "DataFrame"):
        from isoplan import _pandas  # noqa: PLC0415 (optional)

        return Kind(
            _pandas.to_arrow,
            lambda table, like: _pandas.from_arrow(to_pyarrow(table), like),
            TextLayout.LARGE_OFFSETS.value,
        )
    if issubclass(kind, (str, os.PathLike)):
        return _FILE
    if hasattr(kind, "__arrow_c_stream__"):
        return _KINDS[pa.RecordBatchReader] if issubclass(kind, pa.RecordBatchReader) else _ARROW
    if issubclass(kind, Sequence) and not issubclass(kind, bytes):
        return _KINDS[list]
    raise _not_a_table(kind)


def schema_without_reading(data: object) -> _core.Schema | None:
    """The schema of data that is costly to compute, or can be read only once."""
    if isinstance(data, pa.RecordBatchReader):
        return _core.Schema.from_arrow(data.schema)
    if is_lazy_frame(data):
        lazy: Any = data
        return _core.Schema.from_arrow(lazy.collect_schema())
    return None


def is_lazy_frame(data: object) -> bool:
    return _is_a(type(data), "polars", "LazyFrame")


def is_frame(data: object) -> bool:
    """Whether this is a table that is already computed, and that reading does not use up."""
    names = ("pyarrow", "Table"), ("pyarrow", "RecordBatch"), ("polars", "DataFrame")
    return any(_is_a(type(data), *name) for name in (*names, ("pandas", "DataFrame")))


def _not_a_table(kind: type) -> PlanError:
    return PlanError.of(
        "not_a_table",
        f"A value of type {kind.__name__} is not a table",
        "give a pyarrow, Polars or pandas table, a list of rows, or a path",
    )
