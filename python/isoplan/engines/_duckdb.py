"""DuckDB."""

from __future__ import annotations

import atexit
import functools
import os
import re
import tempfile
import uuid
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from isoplan._errors import PlanError, UnsupportedError
from isoplan.engines._base import Table, require
from isoplan.engines._sql import (
    Connection,
    Parts,
    SqlEngine,
    WriteMode,
    logical_schema,
    require_room,
    table_not_found,
)

# Settings that would change a result. Where a caller has others, these hold during a run.
_SETTINGS = {
    "default_collation": "",
    "Calendar": "gregorian",
    "ieee_floating_point_ops": True,
    "integer_division": False,
    "arrow_lossless_conversion": False,
}
# A caller's macro with the name of one of DuckDB's functions is called in its place.
_HIDDEN_FUNCTIONS = """
SELECT system.main.lower(function_name) FROM system.main.duckdb_functions()
WHERE function_type IN ('scalar', 'aggregate', 'window', 'macro')
  AND (internal OR system.main.list_contains(current_schemas(true), schema_name))
GROUP BY ALL HAVING system.main.count(DISTINCT internal) = 2
"""
_ROWS_PER_PART = 1 << 19
# Arrow would show these without their offset, as DuckDB's own bytes, or as the settings say.
_TYPES: dict[str, pa.DataType] = {
    "boolean": pa.bool_(),
    **dict.fromkeys(["hugeint", "uhugeint"], pa.decimal128(38, 0)),
    **dict.fromkeys(["varchar", "enum", "uuid", "time with time zone", "bignum"], pa.string()),
    **dict.fromkeys(["bit", "geometry", "tuple", "union", "variant"], pa.string()),
}


class DuckDB(SqlEngine):
    """Runs plans in DuckDB: on this connection, or else in a private database in memory."""

    def __init__(self, connection: Any = None, *, keep_order: bool = False) -> None:
        super().__init__(keep_order)
        self._duckdb = require("duckdb", "duckdb")
        self._connection = connection
        if connection is not None and not isinstance(connection, self._duckdb.DuckDBPyConnection):
            raise PlanError.of(
                "bad_option",
                f"A {type(connection).__name__} is no connection to DuckDB",
                "pass the result of duckdb.connect(path)",
            )

    def _connect(self, data: Mapping[str, Any]) -> Connection:
        own = (self._duckdb.DuckDBPyRelation, Table)
        if self._connection is None and any(isinstance(each, own) for each in data.values()):
            return _Connection(self._duckdb, self._duckdb.default_connection())
        return _Connection(self._duckdb, self._connection)


@functools.lru_cache(maxsize=4)
def _private_database(duckdb: Any, _process: int, threads: int, memory_limit: int) -> Any:
    folder = tempfile.TemporaryDirectory(prefix="isoplan-", ignore_cleanup_errors=True)
    atexit.register(folder.cleanup)
    config: dict[str, Any] = {"temp_directory": folder.name}
    if threads := threads or int(os.environ.get("ISOPLAN_THREADS") or 0):
        config["threads"] = threads
    if memory_limit:
        config["memory_limit"] = f"{memory_limit}B"
    return duckdb.connect(config=config)


class _Connection(Connection):
    dialect = "duckdb"

    def __init__(self, duckdb: Any, connection: Any) -> None:
        self._duckdb = duckdb
        self._is_private = connection is None
        self._con = connection
        self._views: dict[str, Any] = {}
        self._changed: dict[str, Any] = {}
        self._inputs: list[str] = []  # The kind of each relation.
        self._hidden: list[str] = []
        self._may_hold = self._is_holding = False

    def versions(self) -> dict[str, str]:
        return {"duckdb": self._duckdb.__version__}

    def open(self, data: Any) -> tuple[Any, pa.Schema] | None:
        if isinstance(data, Table):
            if not self.has_table(table := data._quoted()):
                raise table_not_found(table)
            data = self._con.table(table)
        elif not isinstance(data, self._duckdb.DuckDBPyRelation):
            return None
        elif not self._is_own(data):
            data = self._con.from_arrow(_Stream(data.to_arrow_table()))
        self._inputs.append(data.type)
        return data, _schema_of(data)

    def begin(self, threads: int, memory_limit: int) -> bool:
        if self._is_private:
            self._database = _private_database(self._duckdb, os.getpid(), threads, memory_limit)
            self._con = self._database.cursor()
            self._con.execute("SET enable_progress_bar = false")  # It would go to standard output.
            return True
        self._hidden = [name for (name,) in self._con.execute(_HIDDEN_FUNCTIONS).fetchall()]
        for name, wanted in _SETTINGS.items():
            if (found := self._setting(name)) != wanted:
                self._con.execute(f"SET SESSION {name} = ?", [wanted])
                self._changed[name] = found
        # Outside a transaction, each statement has a number of its own.
        number = "SELECT txid_current()"
        is_outside = bool(self._value(number) != self._value(number))
        self._may_hold = is_outside and set(self._inputs) == {"TABLE_RELATION"}
        return is_outside

    def hold_inputs(self) -> bool:
        """A transaction of our own sees one state of the tables, with no copy of them."""
        self._leave_failed_transaction()
        if self._may_hold and not self._is_holding:
            self._con.execute("BEGIN")
            self._is_holding = True
        return self._is_holding

    def end(self) -> None:
        self._leave_failed_transaction()
        if self._is_holding:
            self._is_holding = False
            self._con.execute("COMMIT")
        while self._changed:
            name, found = self._changed.popitem()
            self._con.execute(f"RESET SESSION {name}")
            if self._setting(name) != found:
                self._con.execute(f"SET SESSION {name} = ?", [found])

    def interrupt(self) -> None:
        if self._con is not None:
            self._con.interrupt()

    def upload(self, name: str, rows: pa.Table, whole: bool) -> None:
        if whole:
            self.attach(name, _Stream(rows))
            return
        part = f"{name}_part"
        self.attach(part, _Stream(rows))
        try:
            self._con.execute(f"CREATE TEMP TABLE IF NOT EXISTS {name} AS FROM {part} LIMIT 0")
            self._con.execute(f"INSERT INTO {name} FROM {part}")
        finally:
            self.drop(part)

    def attach(self, name: str, handle: Any) -> None:
        self._con.register(name, handle)
        self._views[name] = handle

    def store(self, name: str, query: str, values: list[str]) -> None:
        self._require_own_functions(query)
        self._con.execute(f"CREATE TEMP TABLE {name} AS {query}", values)

    def drop(self, name: str) -> None:
        self._leave_failed_transaction()
        if self._views.pop(name, None) is not None:
            self._con.unregister(name)
        else:
            self._con.execute(f"DROP TABLE IF EXISTS {name}")

    def query(self, query: str, values: list[str], streams: bool) -> Parts:
        self._require_own_functions(query)
        relation = self._con.sql(query, params=values)
        if not streams:
            yield relation.to_arrow_table()
            return
        with relation.to_arrow_reader(_ROWS_PER_PART) as reader:
            yield from reader

    def keep(self, query: str, values: list[str], may_wait: bool) -> Any:
        self._require_own_functions(query)
        views = dict(self._views)
        is_on_views = all(
            isinstance(view, self._duckdb.DuckDBPyRelation) for view in views.values()
        )
        if not may_wait or self._changed or not is_on_views or not self._finds_variables():
            return self._con.sql(query, params=values).materialize()
        # A relation keeps the Python objects that it reads alive, but not views.
        for name in views:
            self.drop(name)
        relation = self._bound(query, values, views)
        for name, view in views.items():
            self.attach(name, view)
        return relation

    def explain(self, query: str, values: list[str]) -> str:
        return "\n".join(row[1] for row in self._con.execute(f"EXPLAIN {query}", values).fetchall())

    def has_table(self, table: str) -> bool:
        if self._is_private:
            raise PlanError.of(
                "bad_option",
                "A table in DuckDB's private database would be lost",
                "pass engine=ip.engines.DuckDB(connection), or write a file",
            )
        try:
            self._con.sql(f"SELECT 1 FROM {table}")
        except self._duckdb.CatalogException:
            return False
        return True

    def publish(self, name: str, table: str, mode: WriteMode) -> int:
        if mode == "append":
            require_room(table, *(_schema_of(self._con.table(each)) for each in (table, name)))
        start = {
            "create": f"CREATE TABLE {table} AS",
            "overwrite": f"CREATE OR REPLACE TABLE {table} AS",
            "append": f"INSERT INTO {table} BY NAME",
        }[mode]
        return int(self._value(f"{start} FROM {name}"))

    def _require_own_functions(self, query: str) -> None:
        for name in self._hidden:
            if re.search(rf"\b{name}\(" if name.isidentifier() else re.escape(name), query, re.I):
                raise UnsupportedError.of(
                    "hidden_function",
                    f"A macro on this connection replaces DuckDB's `{name}`, which the plan needs",
                    "rename the macro, or use another connection",
                )

    def _is_own(self, relation: Any) -> bool:
        name = f"isoplan_{uuid.uuid4().hex}"
        try:
            self._con.register(name, relation)
        except self._duckdb.InvalidInputException:
            return False
        self._con.unregister(name)
        return True

    def _finds_variables(self) -> bool:
        return all(map(self._setting, ("python_enable_replacements", "enable_external_access")))

    def _leave_failed_transaction(self) -> None:
        if not self._is_holding:
            return
        try:
            self._value("SELECT 1")
        except self._duckdb.TransactionException:
            self._is_holding = False
            self._con.execute("ROLLBACK")

    def _value(self, query: str) -> Any:
        return self._con.execute(query).fetchall()[0][0]

    def _setting(self, name: str) -> Any:
        return self._value(f"SELECT current_setting('{name}')")

    def _bound(self, query: str, values: list[str], tables: Mapping[str, Any]) -> Any:
        """DuckDB finds a table that it does not know among the variables of the calling code."""
        names = {"con": self._con, "query": query, "values": values, **tables}
        return eval("con.sql(query, params=values)", names)


def _schema_of(relation: Any) -> pa.Schema:
    fields = zip(relation.limit(0).to_arrow_table().schema, relation.types, strict=True)
    return logical_schema(pa.schema([_as_read(*each) for each in fields]))


def _as_read(field: pa.Field[Any], own: Any) -> pa.Field[Any]:
    """The field, with the types that a plan reads DuckDB's own as, at any depth."""
    kind = field.type
    if own.id in _TYPES:
        kind = _TYPES[own.id]
    elif own.id in {"list", "array"}:
        kind = pa.list_(_as_read(kind.value_field, own.children[0][1]))
    elif own.id == "map":
        (_, key), (_, item) = own.children
        kind = pa.map_(_as_read(kind.key_field, key), _as_read(kind.item_field, item))
    elif own.id == "struct":
        members = zip(kind, own.children, strict=True)
        kind = pa.struct([_as_read(member, child) for member, (_, child) in members])
    return field.with_type(kind)


class _Stream:
    """Hides that this is pyarrow's, or DuckDB would leave filters to it, which orders NaN apart."""

    def __init__(self, rows: Any) -> None:
        self._rows = rows

    def __arrow_c_schema__(self) -> Any:
        return self._rows.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self._rows.__arrow_c_stream__()
