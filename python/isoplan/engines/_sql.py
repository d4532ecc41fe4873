"""What a database has to do for the SQL engine, whose logic is all in C++ (sql/connection.h)."""

from __future__ import annotations

import warnings
from abc import ABC, abstractmethod
from collections.abc import Generator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cached_property
from typing import Any, ClassVar, Literal

import pyarrow as pa

from isoplan import _core, _tables
from isoplan._errors import Error, PlanError, ResourceError
from isoplan.engines._base import Engine, Table

Parts = Generator[pa.Table | pa.RecordBatch, None, None]
WriteMode = Literal["create", "overwrite", "append"]

_SECONDS_BETWEEN_POLLS = 0.03


class Connection(ABC):
    """One run's use of a database.

    A query comes with the text values for its placeholders. `name` is a temporary table and needs
    no quotes; `table` is a lasting one and has them. Methods run one at a time, on one thread.
    """

    dialect: ClassVar[str]

    @abstractmethod
    def versions(self) -> dict[str, str]: ...

    @abstractmethod
    def open(self, data: Any) -> tuple[Any, pa.Schema] | None:
        """A handle for `attach` and its schema, if the data is a `Table` or the engine's own."""

    @abstractmethod
    def begin(self, threads: int, memory_limit: int) -> bool:
        """Starts a job; 0 is no limit. False if a failing statement would spoil a transaction."""

    def has_fixed_inputs(self) -> bool:
        """After `begin`: whether a handle's rows are cheap to read again, and stay the same."""
        return False

    def hold_inputs(self) -> bool:
        """Makes that so until `end`, if it can. Asked before each pass of an unaudited job."""
        return False

    @abstractmethod
    def end(self) -> None:
        """Puts back whatever `begin` changed."""

    @abstractmethod
    def interrupt(self) -> None:
        """Stops the method that is running. It alone is called from another thread."""

    @abstractmethod
    def upload(self, name: str, rows: pa.Table, whole: bool) -> None:
        """Makes a temporary table of the rows or, if they are not `whole`, adds them to it."""

    @abstractmethod
    def attach(self, name: str, handle: Any) -> None: ...

    @abstractmethod
    def store(self, name: str, query: str, values: list[str]) -> None: ...

    @abstractmethod
    def drop(self, name: str) -> None:
        """Removes what one of those three made, if it got that far."""

    @abstractmethod
    def query(self, query: str, values: list[str], streams: bool) -> Parts:
        """Unless it `streams`, all the rows are wanted in memory anyway."""

    def tally(self, query: str, values: list[str], tally: str) -> list[int]:
        """For a dialect that hashes remotely: `_core.tally` of all parts, added up modulo 2**64."""
        raise NotImplementedError

    @abstractmethod
    def keep(self, query: str, values: list[str], may_wait: bool) -> Any:
        """The result as a handle that outlives the temporary tables; lazy only if it `may_wait`."""

    @abstractmethod
    def explain(self, query: str, values: list[str]) -> str: ...

    @abstractmethod
    def has_table(self, table: str) -> bool: ...

    @abstractmethod
    def publish(self, name: str, table: str, mode: WriteMode) -> int:
        """Copies a temporary table's rows, all or none, and gives their number."""

    @cached_property
    def _thread(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(1, "isoplan")

    def _start(self, method: str, arguments: tuple[Any, ...]) -> Future[Any]:
        return self._thread.submit(getattr(self, method), *arguments)

    def _is_done(self, call: Future[Any]) -> bool:
        return bool(wait([call], _SECONDS_BETWEEN_POLLS).done)

    def _abandon(self, call: Future[Any]) -> None:
        while not call.done():
            self.interrupt()
            self._is_done(call)

    def _clean_up(self, method: str, *arguments: Any) -> None:
        try:
            getattr(self, method)(*arguments)
        except Exception as error:
            warnings.warn(f"isoplan could not clean up after a run: {error}", stacklevel=1)

    def _upload(self, name: str, rows: _core.Table, whole: bool) -> None:
        self.upload(name, _tables.to_pyarrow(rows), whole)

    def _next(self, parts: Parts) -> Any:
        return next(parts, None)

    def _close(self, parts: Parts) -> None:
        parts.close()


class SqlEngine(Engine):
    """With `keep_order`, even an unaudited result has the order that the native engine gives."""

    def __init__(self, keep_order: bool) -> None:
        self._keep_order = keep_order

    @abstractmethod
    def _connect(self, data: Mapping[str, Any]) -> Connection: ...

    def _to_core(self, data: Mapping[str, Any]) -> tuple[_core.Engine, dict[str, _core.Handle]]:
        handles = {}
        try:
            connection = self._connect(data)
            for name, each in data.items():
                if (opened := connection.open(each)) is not None:
                    about = {"engine": connection.dialect}
                    if isinstance(each, Table):
                        about["table"] = each._quoted()
                    schema = _core.Schema.from_arrow(opened[1])
                    handles[name] = _core.Handle(opened[0], schema, about)
        except Error:
            raise
        except Exception as error:
            raise ResourceError.of(
                "engine_failed",
                f"Opening the database or an input in it raised {type(error).__name__}",
                "see the exception that caused this one",
                value=str(error),
            ) from error
        return _core.sql_engine(connection.dialect, connection, self._keep_order), handles


def table_not_found(table: str) -> Error:
    return ResourceError.of(
        "not_found",
        f"The database has no table or view {table}",
        "check its case, and give its schema apart: Table(name, schema)",
    )


def no_room(table: str, column: str, kind: object) -> Error:
    return PlanError.of(
        "schema_mismatch",
        f"The table {table} has no column `{column}` that holds every {kind}",
        "cast the column to the table's type, or pass overwrite",
    )


def require_room(table: str, own: pa.Schema, added: pa.Schema) -> None:
    """An append would round a value to the column's type without a word. Names ignore case."""
    types = {field.name.lower(): field.type for field in own}
    for field in added:
        if (kind := types.get(field.name.lower())) is None or not _holds(kind, field.type):
            raise no_room(table, field.name, field.type)


def _holds(own: Any, given: Any) -> bool:
    """Whether the one type takes each value of the other unchanged, or raises."""
    is_a = pa.types
    if is_a.is_integer(given):
        return is_a.is_integer(own) or is_a.is_decimal(own)
    if is_a.is_decimal(given):
        return is_a.is_decimal(own) and own.scale >= given.scale
    if is_a.is_floating(given):
        return is_a.is_floating(own) and own.bit_width >= given.bit_width
    if is_a.is_timestamp(given) and is_a.is_timestamp(own) and own.tz == given.tz:
        units = ["s", "ms", "us", "ns"]
        return units.index(own.unit) >= units.index(given.unit)
    if own.id == given.id and given.num_fields == own.num_fields > 0:
        pairs = ((own.field(place), given.field(place)) for place in range(own.num_fields))
        return all(
            (a.name == b.name or not is_a.is_struct(own)) and _holds(a.type, b.type)
            for a, b in pairs
        )
    return bool(own == given)


def logical_schema(schema: pa.Schema) -> pa.Schema:
    """Instants are in UTC, whatever zone the session shows them in, and intervals are durations."""

    def logical(field: pa.Field[Any]) -> pa.Field[Any]:
        kind = field.type
        if pa.types.is_timestamp(kind) and kind.tz is not None:
            kind = pa.timestamp(kind.unit, "UTC")
        elif pa.types.is_interval(kind):
            kind = pa.duration("us")
        elif pa.types.is_map(kind):
            kind = pa.map_(logical(kind.key_field), logical(kind.item_field))
        elif pa.types.is_struct(kind):
            kind = pa.struct([logical(member) for member in kind])
        elif hasattr(kind, "value_field"):
            kind = pa.list_(logical(kind.value_field))
        return field.with_type(kind)

    return pa.schema([logical(field) for field in schema])
