"""PostgreSQL's types, and Arrow's."""

from __future__ import annotations

from typing import Any, NamedTuple

import pyarrow as pa

from isoplan import _core
from isoplan.engines._sql import no_room

NUL_CHARACTER = "text with U+0000"

# A column of any other type is read as its text.
_TYPES: dict[str, pa.DataType] = {
    "bool": pa.bool_(),
    "int2": pa.int16(),
    "int4": pa.int32(),
    "int8": pa.int64(),
    "float4": pa.float32(),
    "float8": pa.float64(),
    "text": pa.string(),
    "bytea": pa.binary(),
    "date": pa.date32(),
    "time": pa.time64("us"),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
    "interval": pa.duration("us"),
}

# A Column for each one of a table.
COLUMNS = """
WITH RECURSIVE layers AS (
  SELECT attnum, attname, FALSE AS is_array, atttypid AS type, atttypmod AS size
  FROM pg_catalog.pg_attribute
  WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
  UNION ALL
  SELECT attnum, attname, is_array OR typtype <> 'd',
    CASE WHEN typtype = 'd' THEN typbasetype ELSE typelem END, greatest(size, typtypmod)
  FROM layers JOIN pg_catalog.pg_type ON oid = type
  WHERE typtype = 'd' OR typcategory = 'A'
)
SELECT CAST(attname AS TEXT), is_array, CAST(typname AS TEXT), size
FROM layers JOIN pg_catalog.pg_type ON oid = type
WHERE typtype <> 'd' AND typcategory <> 'A' ORDER BY attnum
"""

# The types that take each value of another unchanged, or raise.
_WIDER = {
    "int2": ("int4", "int8", "numeric"),
    "int4": ("int2", "int8", "numeric"),
    "int8": ("int2", "int4", "numeric"),
    "float4": ("float8",),
    "text": ("varchar",),
}


class Column(NamedTuple):
    name: str
    is_array: bool
    type: str  # Of the values or items, under any domains.
    size: int  # As PostgreSQL packs it, or -1.


def schema_of(columns: list[Column]) -> pa.Schema:
    fields = []
    for name, is_array, type_name, size in columns:
        kind = _TYPES.get(type_name, pa.string())
        if type_name == "numeric":
            digits, scale = divmod(size - 4, 1 << 16)
            kind = pa.decimal128(digits, scale) if scale <= digits <= 38 else pa.decimal128(38, 9)
        fields.append((name, pa.list_(kind) if is_array else kind))
    return pa.schema(fields)


def name_of(kind: pa.DataType) -> str:
    if isinstance(kind, pa.ListType):
        return name_of(kind.value_type) + "[]"
    if isinstance(kind, pa.Decimal128Type):
        return f"numeric({kind.precision}, {kind.scale})"
    return next(name for name, each in _TYPES.items() if each == kind)


def require_storable(column: Any) -> None:
    """Refuses what would fail in the middle of an upload, and so spoil a transaction."""
    import pyarrow.compute as pc  # noqa: PLC0415 (it would add a fifth to the start of a command)

    if pa.types.is_list(column.type):
        column = pc.list_flatten(column)
    if pa.types.is_string(column.type) and pc.any(pc.match_substring(column, "\0")).as_py():
        _core.refuse("postgres", NUL_CHARACTER)


def require_room(table: str, own: list[Column], added: list[Column]) -> None:
    """INSERT would round a value to the column's type without a word."""
    by_name = {column.name: column for column in own}
    for given in added:
        if given.name not in by_name or not _holds(by_name[given.name], given):
            raise no_room(table, given.name, given.type)


def _holds(own: Column, given: Column) -> bool:
    if own.is_array != given.is_array:
        return False
    if own.type == given.type:
        return own.size in (-1, given.size)
    return own.type in _WIDER.get(given.type, ())


def without_extensions(table: pa.Table) -> pa.Table:
    """ADBC gives a numeric as text, inside an extension type."""

    def plain(kind: pa.DataType) -> pa.DataType:
        if isinstance(kind, pa.ListType):
            return pa.list_(plain(kind.value_type))
        return kind.storage_type if isinstance(kind, pa.BaseExtensionType) else kind

    columns = [column.cast(plain(column.type)) for column in table.columns]
    return pa.Table.from_arrays(columns, table.column_names)
