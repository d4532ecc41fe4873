"""PostgreSQL, through ADBC."""

from __future__ import annotations

import re
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from isoplan import _core
from isoplan._errors import PlanError, ResourceError
from isoplan.engines import _postgres_types as types
from isoplan.engines._base import Table, require
from isoplan.engines._postgres_session import ServerError, Session
from isoplan.engines._sql import Connection, Parts, SqlEngine, WriteMode, table_not_found

# These hold during a job. The first ones decide how values are written as text, and read back.
_SETTINGS = {
    "client_encoding": "UTF8",
    "standard_conforming_strings": "on",
    "extra_float_digits": "1",
    "DateStyle": "ISO, MDY",
    "IntervalStyle": "postgres",
    "TimeZone": "UTC",
    "lc_monetary": "C",
    "bytea_output": "hex",
    "array_nulls": "on",
    "client_min_messages": "error",
    "default_statistics_target": "10",
    "jit": "off",  # Compiling the guards takes longer than running them.
}

_SERVER = """
SELECT current_setting('server_version'), current_setting('server_version_num'),
  current_setting('server_encoding'), current_setting('transaction_read_only') = 'off'
  AND has_database_privilege(current_database(), 'TEMP')
"""

_REFUSALS_BY_SQLSTATE = {
    "22008": "a date before 4713 BC or after 5874897",
    "22021": types.NUL_CHARACTER,
    "2201B": "a very large pattern",
}
_LONGEST_NAME = 63


class Postgres(SqlEngine):
    """Runs plans in PostgreSQL 15 or later.

    `connection` is a connection string or URI, or an open `adbc_driver_postgresql.dbapi`
    connection. Without one, PGHOST, PGDATABASE and libpq's other variables say where to connect.
    """

    def __init__(self, connection: Any = None, *, keep_order: bool = False) -> None:
        super().__init__(keep_order)
        self._adbc = require("adbc_driver_postgresql.dbapi", "postgres")
        self._connection = "postgresql://" if connection is None else connection
        if not isinstance(self._connection, str) and not hasattr(connection, "adbc_connection"):
            raise PlanError.of(
                "bad_option",
                f"A {type(connection).__name__} is neither a connection string nor ADBC's",
                "pass a URI, or the result of adbc_driver_postgresql.dbapi.connect(uri)",
            )

    def _connect(self, data: Mapping[str, Any]) -> Connection:
        if not isinstance(self._connection, str):
            return _Connection(self._adbc, self._connection)
        own = self._open()
        connection = _Connection(self._adbc, own)
        weakref.finalize(connection, own.close)
        return connection

    def _open(self) -> Any:
        try:
            return self._adbc.connect(self._connection, autocommit=True)
        except self._adbc.Error as error:
            # What libpq quotes may be any part of a mistyped connection string.
            reason = re.sub(r'(?s)".*"', "...", str(error).rpartition("failed: ")[2])
        raise ResourceError.of(
            "connection_failed",
            "Could not connect to PostgreSQL: " + " ".join(reason.split()),
            "check the connection string, or PGHOST, PGPORT, PGDATABASE and PGUSER",
        )


class _Connection(Connection):
    """A job runs in the caller's transaction, or else in one of its own that sees one snapshot."""

    dialect = "postgres"

    def __init__(self, adbc: Any, connection: Any) -> None:
        self._session = Session(adbc, connection)
        self._temporaries: dict[str, str] = {}
        self._unanalyzed: set[str] = set()
        self._owns_transaction = False
        self._reads_views = False
        self._found: list[str] = []
        self._version, number, encoding, may_write = self._session.rows(_SERVER)[0]
        if int(number) < 150_000 or encoding != "UTF8":
            _core.refuse(self.dialect, "a server before version 15, or not in UTF-8")
        if not may_write:
            _core.refuse(self.dialect, "a session that may not make temporary tables")

    def versions(self) -> dict[str, str]:
        return {"postgres": self._version.split()[0]}

    def open(self, data: Any) -> tuple[Any, pa.Schema] | None:
        if not isinstance(data, Table):
            return None
        if not self.has_table(table := data._quoted()):
            raise table_not_found(table)
        query = "SELECT relkind NOT IN ('r', 'm') FROM pg_class WHERE oid = to_regclass($1)"
        self._reads_views |= self._session.rows(query, [table])[0][0]
        return table, types.schema_of(self._columns(table))

    def begin(self, threads: int, memory_limit: int) -> bool:
        if self._session.is_outside_transaction():
            self._session.control("BEGIN ISOLATION LEVEL REPEATABLE READ")
            self._owns_transaction = True
        calls = ", ".join(f"current_setting('{name}')" for name in _SETTINGS)
        self._found = list(self._session.rows(f"SELECT {calls}")[0])
        self._set(list(_SETTINGS.values()))
        return True

    def has_fixed_inputs(self) -> bool:
        return self._owns_transaction and not self._reads_views

    def end(self) -> None:
        if self._owns_transaction:
            self._owns_transaction = False
            self._session.control("COMMIT")
        else:
            self._set(self._found)

    def interrupt(self) -> None:
        self._session.interrupt()

    def upload(self, name: str, rows: pa.Table, whole: bool) -> None:
        for column in rows.columns:
            types.require_storable(column)
        columns = ", ".join(f"{field.name} {types.name_of(field.type)}" for field in rows.schema)
        with self._step():
            self._session.run(f"CREATE TEMP TABLE IF NOT EXISTS {name} ({columns})")
            self._session.append(name, rows)
        self._temporaries[name] = "TABLE"
        self._unanalyzed.add(name)

    def attach(self, name: str, handle: Any) -> None:
        with self._step():
            self._session.run(f"CREATE TEMP VIEW {name} AS SELECT * FROM {handle}")
        self._temporaries[name] = "VIEW"

    def store(self, name: str, query: str, values: list[str]) -> None:
        self._analyze()
        with self._step():
            self._session.run(f"CREATE TEMP TABLE {name} AS {query}", values)
        self._temporaries[name] = "TABLE"
        self._unanalyzed.add(name)

    def drop(self, name: str) -> None:
        self._unanalyzed.discard(name)
        if kind := self._temporaries.pop(name, None):
            self._session.control(f"DROP {kind} pg_temp.{name}")

    def query(self, query: str, values: list[str], streams: bool) -> Parts:
        self._analyze()
        with self._step(keeps=False):
            for part in self._session.parts(query, values, streams):
                yield types.without_extensions(part)

    def keep(self, query: str, values: list[str], may_wait: bool) -> Any:
        raise NotImplementedError("the dialect has no handles")

    def explain(self, query: str, values: list[str]) -> str:
        with self._step():
            return "\n".join(
                row[0] for row in self._session.checked_rows(f"EXPLAIN {query}", values)
            )

    def has_table(self, table: str) -> bool:
        for name in re.findall(r'"((?:[^"]|"")*)"', table):
            if not 0 < len(name.replace('""', '"').encode()) <= _LONGEST_NAME:
                _core.refuse(self.dialect, "an empty or long name in its own tables")
        with self._step():
            query = "SELECT to_regclass($1) IS NOT NULL"
            return bool(self._session.checked_rows(query, [table])[0][0])

    def publish(self, name: str, table: str, mode: WriteMode) -> int:
        rows = f"SELECT * FROM pg_temp.{name}"
        with self._step():
            if mode == "append":
                columns = self._columns(name)
                types.require_room(table, self._columns(table), columns)
                names = ", ".join(Table(column.name)._quoted() for column in columns)
                return self._session.run(f"INSERT INTO {table} ({names}) {rows}")
            if mode == "overwrite":
                self._session.run(f"DROP TABLE {table}")
            return self._session.run(f"CREATE TABLE {table} AS {rows}")

    @contextmanager
    def _step(self, keeps: bool = True) -> Iterator[None]:
        try:
            with self._session.atomic(keeps):
                yield
        except ServerError as error:
            named = re.search(r"isoplan refuses: (\w[\w ,:+]*\w)", str(error))
            if limit := named[1] if named else _REFUSALS_BY_SQLSTATE.get(error.sqlstate):
                _core.refuse(self.dialect, limit)
            raise

    def _analyze(self) -> None:
        """Put off until a query is planned: a table may yet grow, or only be published."""
        while self._unanalyzed:
            with self._step():
                self._session.run(f"ANALYZE pg_temp.{self._unanalyzed.pop()}")

    def _columns(self, table: str) -> list[types.Column]:
        return [types.Column(*row) for row in self._session.rows(types.COLUMNS, [table])]

    def _set(self, values: list[str]) -> None:
        calls = (f"set_config('{name}', ${n}, TRUE)" for n, name in enumerate(_SETTINGS, 1))
        self._session.rows(f"SELECT {', '.join(calls)}", values)
