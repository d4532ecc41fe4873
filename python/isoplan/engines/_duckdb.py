"""DuckDB."""

from __future__ import annotations

import functools
import os
import tempfile
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from isoplan._errors import PlanError
from isoplan.engines._base import Table, require
from isoplan.engines._sql import Connection, Parts, SqlEngine, WriteMode, logical_schema

# Settings that would change a result. Where a caller has others, these hold during a run.
_SETTINGS = {
    "default_collation": "",
    "Calendar": "gregorian",
    "ieee_floating_point_ops": True,
    "integer_division": False,
    "arrow_lossless_conversion": False,
}
_ROWS_PER_PART = 1 << 19
# Arrow would show these without their offset, or as DuckDB's own bytes.
_READ_AS_TEXT = {"time with time zone", "bignum", "bit", "geometry", "tuple", "union", "variant"}


class DuckDB(SqlEngine):
    """Runs plans in DuckDB: on this connection, or else in a private database in memory."""

    def __init__(self, connection: Any = None, *, keep_order: bool = False) -> None:
        super().__init__(keep_order)
        self._duckdb = require("duckdb", "duckdb")
        self._connection = connection

    def _connect(self, data: Mapping[str, Any]) -> Connection:
        own = (self._duckdb.DuckDBPyRelation, Table)
        if self._connection is None and any(isinstance(each, own) for each in data.values()):
            return _Connection(self._duckdb, self._duckdb.default_connection())
        return _Connection(self._duckdb, self._connection)


@functools.lru_cache(maxsize=4)
def _private_database(duckdb: Any, _process: int, threads: int, memory_limit: int) -> Any:
    folder = tempfile.TemporaryDirectory(prefix="isoplan-", ignore_cleanup_errors=True)
    config: dict[str, Any] = {"temp_directory": folder.name}
    if threads := threads or int(os.environ.get("ISOPLAN_THREADS") or 0):
        config["threads"] = threads
    if memory_limit:
        config["memory_limit"] = f"{memory_limit}B"
    return duckdb.connect(config=config), folder


class _Connection(Connection):
    dialect = "duckdb"

    def __init__(self, duckdb: Any, connection: Any) -> None:
        self._duckdb = duckdb
        self._is_private = connection is None
        self._con = connection
        self._views: dict[str, Any] = {}
        self._changed: dict[str, Any] = {}

    def versions(self) -> dict[str, str]:
        return {"duckdb": self._duckdb.__version__}

    def open(self, data: Any) -> tuple[Any, pa.Schema] | None:
        if isinstance(data, Table):
            data = self._con.sql(f"SELECT * FROM {data._quoted()}")
        elif not isinstance(data, self._duckdb.DuckDBPyRelation):
            return None
        try:
            empty = self._bound("SELECT * FROM rows LIMIT 0", [], {"rows": data})
        except (self._duckdb.InvalidInputException, self._duckdb.CatalogException):
            # It belongs to another database.
            rows = _Stream(data.to_arrow_table())
            return self.open(self._bound("FROM rows", [], {"rows": rows}))
        fields = zip(empty.to_arrow_table().schema, data.types, strict=True)
        return data, logical_schema(pa.schema([_with_texts(*each) for each in fields]))

    def begin(self, threads: int, memory_limit: int) -> bool:
        if self._is_private:
            self._database = _private_database(self._duckdb, os.getpid(), threads, memory_limit)
            self._con = self._database[0].cursor()
            self._con.execute("SET enable_progress_bar = false")  # It would go to standard output.
            return True
        for name, wanted in _SETTINGS.items():
            if (found := self._setting(name)) != wanted:
                self._con.execute(f"SET SESSION {name} = ?", [wanted])
                self._changed[name] = found
        # Outside a transaction, each statement has a number of its own.
        return bool(self._value("SELECT txid_current()") != self._value("SELECT txid_current()"))

    def end(self) -> None:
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
        self._con.execute(f"CREATE TEMP TABLE {name} AS {query}", values)

    def drop(self, name: str) -> None:
        if self._views.pop(name, None) is not None:
            self._con.unregister(name)
        else:
            self._con.execute(f"DROP TABLE IF EXISTS {name}")

    def query(self, query: str, values: list[str], streams: bool) -> Parts:
        relation = self._con.sql(query, params=values)
        if not streams:
            yield relation.to_arrow_table()
            return
        with relation.to_arrow_reader(_ROWS_PER_PART) as reader:
            yield from reader

    def keep(self, query: str, values: list[str], may_wait: bool) -> Any:
        views = dict(self._views)
        is_on_views = all(
            isinstance(view, self._duckdb.DuckDBPyRelation) for view in views.values()
        )
        if not may_wait or self._changed or not is_on_views:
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
        start = {
            "create": f"CREATE TABLE {table} AS",
            "overwrite": f"CREATE OR REPLACE TABLE {table} AS",
            "append": f"INSERT INTO {table} BY NAME",
        }[mode]
        return int(self._value(f"{start} FROM {name}"))

    def _value(self, query: str) -> Any:
        return self._con.execute(query).fetchall()[0][0]

    def _setting(self, name: str) -> Any:
        return self._value(f"SELECT current_setting('{name}')")

    def _bound(self, query: str, values: list[str], tables: Mapping[str, Any]) -> Any:
        """DuckDB finds a table that it does not know among the variables of the calling code."""
        names = {"con": self._con, "query": query, "values": values, **tables}
        return eval("con.sql(query, params=values)", names)


def _with_texts(field: pa.Field[Any], own: Any) -> pa.Field[Any]:
    """The field, with text in place of each type of DuckDB's that a plan lacks."""
    kind = field.type
    if own.id in _READ_AS_TEXT:
        kind = pa.string()
    elif own.id in {"list", "array"}:
        kind = pa.list_(_with_texts(kind.value_field, own.children[0][1]))
    elif own.id == "map":
        (_, key), (_, item) = own.children
        kind = pa.map_(_with_texts(kind.key_field, key), _with_texts(kind.item_field, item))
    elif own.id == "struct":
        members = zip(kind, own.children, strict=True)
        kind = pa.struct([_with_texts(member, child) for member, (_, child) in members])
    return field.with_type(kind)


class _Stream:
    """Hides that this is pyarrow's, or DuckDB would leave filters to it, which orders NaN apart."""

    def __init__(self, rows: Any) -> None:
        self._rows = rows

    def __arrow_c_schema__(self) -> Any:
        return self._rows.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self._rows.__arrow_c_stream__()
