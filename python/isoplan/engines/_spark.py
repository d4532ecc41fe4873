"""Spark."""

from __future__ import annotations

import functools
import itertools
import json
import uuid
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

from isoplan import _core
from isoplan._errors import PlanError, UnsupportedError
from isoplan.engines._base import Table, Unclaimed, require
from isoplan.engines._sql import (
    Connection,
    Parts,
    SqlEngine,
    WriteMode,
    logical_schema,
    require_room,
    table_not_found,
)

# Spark fixes what a statement means when it analyzes it. That happens in a session of our own,
# with these settings, and the caller's session then runs it.
_SETTINGS = {
    "spark.sql.alwaysInlineCommonExpr": "true",
    "spark.sql.analyzer.maxIterations": "10000",
    "spark.sql.ansi.enabled": "true",
    "spark.sql.caseSensitive": "true",
    "spark.sql.decimalOperations.allowPrecisionLoss": "true",
    "spark.sql.execution.arrow.localRelationThreshold": "256KB",
    "spark.sql.legacy.parameterSubstitution.constantsOnly": "true",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.parser.quotedRegexColumnNames": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.variable.substitute": "false",
}
# This one is read as a statement runs.
_UNICODE_CASES = "spark.sql.icu.caseMappings.enabled"


class Spark(SqlEngine):
    """Runs plans in this session, or else in that of the inputs, or in Spark's default one."""

    def __init__(self, session: Any = None, *, keep_order: bool = False) -> None:
        super().__init__(keep_order)
        self._sql = require("pyspark.sql", "spark")
        self._session = session
        if session is not None and not hasattr(session, "createDataFrame"):
            raise PlanError.of(
                "bad_option",
                f"A {type(session).__name__} is no Spark session",
                "pass the result of SparkSession.builder.getOrCreate()",
            )

    def _connect(self, data: Mapping[str, Any]) -> Connection:
        frames = [each for each in data.values() if isinstance(each, self._sql.DataFrame)]
        session = self._session or (
            frames[0].sparkSession if frames else self._sql.SparkSession.builder.getOrCreate()
        )
        if type(session).__module__.startswith("pyspark.sql.connect"):
            raise UnsupportedError.of(
                "engine_missing",
                "The spark engine cannot use a Spark Connect session",
                "start the program with spark-submit, or with a master in place of a remote",
            )
        return _Connection(self._sql, session)


@functools.lru_cache(maxsize=4)
def _analyzing_session(session: Any) -> Any:
    own = session.newSession()
    for name, value in _SETTINGS.items():
        own.conf.set(name, value)
    return own


class _Connection(Connection):
    dialect = "spark"

    def __init__(self, sql: Any, session: Any) -> None:
        self._sql = sql
        self._caller = self._runner = session
        self._own = _analyzing_session(session)
        self._tag = f"isoplan-{uuid.uuid4()}"
        self._uploads: dict[str, Any] = {}
        self._stored: dict[str, list[Any]] = {}
        self._inputs: list[Any] = []

    def versions(self) -> dict[str, str]:
        return {"spark": self._caller.version}

    def open(self, data: Any) -> tuple[Any, pa.Schema] | None:
        if isinstance(data, Table):
            if not self.has_table(table := data._quoted("`")):
                raise table_not_found(table)
            data = self._caller.table(table)
        elif not isinstance(data, self._sql.DataFrame):
            return None
        self._inputs.append(data)
        return data, _schema_of(data)

    def begin(self, threads: int, memory_limit: int) -> bool:
        # The tag belongs to this connection's own thread.
        self._caller.sparkContext.addJobTag(self._tag)
        self._runner = self._caller
        if self._caller.conf.get(_UNICODE_CASES).lower() != "true":
            copy = self._caller._jsparkSession.cloneSession()
            self._runner = self._sql.SparkSession(self._caller.sparkContext, copy)
            self._runner.conf.set(_UNICODE_CASES, "true")
        return True

    def hold_inputs(self) -> bool:
        return all(_is_fixed(frame) for frame in self._inputs)

    def end(self) -> None:
        self._caller.sparkContext.removeJobTag(self._tag)

    def interrupt(self) -> None:
        self._caller.sparkContext.cancelJobsWithTag(self._tag)

    def upload(self, name: str, rows: pa.Table, whole: bool) -> None:
        types = require("pyspark.sql.pandas.types", "spark")
        if not rows.num_rows:
            rows = rows.schema.empty_table()  # PySpark cannot take a column without a chunk.
        frame = self._own.createDataFrame(
            rows, types.from_arrow_schema(rows.schema, prefer_timestamp_ntz=True)
        )
        if not whole:
            # Each part moves on to the executors, so that the driver need not hold them all.
            frame = self._store(name, self._moved(frame, self._runner))
            if name in self._uploads:
                frame = self._uploads[name].union(frame)
            self._uploads[name] = frame
        self.attach(name, frame)

    def attach(self, name: str, handle: Any) -> None:
        self._moved(handle, self._own).createOrReplaceTempView(name)

    def store(self, name: str, query: str, values: list[str]) -> None:
        self.attach(name, self._store(name, self._frame(query, values)))

    def drop(self, name: str) -> None:
        # Catalog.dropTempView would also take a caller's DataFrame out of the cache.
        self._own._jsparkSession.sessionState().catalog().dropTempView(name)
        self._uploads.pop(name, None)
        for frame in self._stored.pop(name, []):
            _release(frame)

    def query(self, query: str, values: list[str], streams: bool) -> Parts:
        frame = self._frame(query, values)
        if not streams:
            yield frame.toArrow()
            return
        for (message,) in frame.mapInArrow(_messages, "rows binary").toLocalIterator():
            yield pa.ipc.open_stream(message).read_all()

    def tally(self, query: str, values: list[str], tally: str) -> list[int]:
        frame = self._frame(query, values)
        if not json.loads(tally)["is_ordered"]:
            return _add_up(frame, tally, {})
        frame = _checkpoint(frame)
        try:
            parts = frame.selectExpr("spark_partition_id() AS part").groupBy("part").count()
            sizes = dict(sorted(parts.collect()))
            starts = itertools.accumulate(sizes.values(), initial=0)
            return _add_up(frame, tally, dict(zip(sizes, starts, strict=False)))
        finally:
            _release(frame)

    def keep(self, query: str, values: list[str], may_wait: bool) -> Any:
        frame = self._frame(query, values)
        if may_wait and not self._stored and self._runner is self._caller:
            return frame
        # Unlike a cache, this is never computed again, and ends with the DataFrame.
        frame = _checkpoint(frame)
        return Unclaimed(self._moved(frame, self._caller), _release)

    def explain(self, query: str, values: list[str]) -> str:
        return str(self._frame(query, values)._jdf.queryExecution().simpleString())

    def has_table(self, table: str) -> bool:
        return bool(self._caller.catalog.tableExists(table))

    def publish(self, name: str, table: str, mode: WriteMode) -> int:
        frame = self._moved(self._own.table(name), self._caller)
        if mode == "append":
            require_room(table, _schema_of(self._caller.table(table)), _schema_of(frame))
        frame.write.saveAsTable(table, mode="error" if mode == "create" else mode)
        return int(frame.count())

    def _frame(self, query: str, values: list[str]) -> Any:
        arguments = {f"p{number}": value for number, value in enumerate(values, 1)}
        return self._moved(self._own.sql(query, arguments), self._runner)

    def _store(self, name: str, frame: Any) -> Any:
        stored = _checkpoint(frame)
        self._stored.setdefault(name, []).append(stored)
        return stored

    def _moved(self, frame: Any, session: Any) -> Any:
        """The same analyzed plan in another session. The only public way is a global view."""
        if frame.sparkSession is session:
            return frame
        plan = frame._jdf.queryExecution().analyzed()
        dataset = _dataset_class(self._own)(session._jsparkSession, plan, frame._jdf.encoder())
        return self._sql.DataFrame(dataset, session)


@functools.lru_cache(maxsize=4)
def _dataset_class(session: Any) -> Any:
    return getattr(session._jvm, "org.apache.spark.sql.classic.Dataset")


def _schema_of(frame: Any) -> pa.Schema:
    types = require("pyspark.sql.pandas.types", "spark")
    return logical_schema(types.to_arrow_schema(_as_read(frame.schema), timezone="UTC"))


def _as_read(kind: Any) -> Any:
    """The type, with text in place of each one that a plan lacks."""
    types = require("pyspark.sql.types", "spark")
    if isinstance(kind, types.StructType):
        return types.StructType(
            [types.StructField(each.name, _as_read(each.dataType), each.nullable) for each in kind]
        )
    if isinstance(kind, types.ArrayType):
        return types.ArrayType(_as_read(kind.elementType), kind.containsNull)
    if isinstance(kind, types.MapType):
        return types.MapType(
            _as_read(kind.keyType), _as_read(kind.valueType), kind.valueContainsNull
        )
    lacked = (types.YearMonthIntervalType, types.CalendarIntervalType, types.VariantType)
    return types.StringType() if isinstance(kind, (*lacked, types.UserDefinedType)) else kind


def _is_fixed(frame: Any) -> bool:
    """Whether it only reads a checkpoint, or columnar files that were listed when it was made."""
    plan = frame._jdf.queryExecution().optimizedPlan()
    if plan.nodeName() == "LogicalRelation":
        return plan.relation().toString().lower() in {"parquet", "orc"}
    return bool(plan.nodeName() == "LogicalRDD" and plan.rdd().isCheckpointed())


def _checkpoint(frame: Any) -> Any:
    """An eager checkpoint that fails or is cancelled would keep the partitions that it had."""
    stored = frame.localCheckpoint(eager=False)
    try:
        stored._jdf.queryExecution().analyzed().rdd().count()
    except BaseException:
        _release(stored)
        raise
    return stored


def _release(checkpoint: Any) -> None:
    checkpoint._jdf.queryExecution().analyzed().rdd().unpersist(False)


def _add_up(frame: Any, tally: str, starts: dict[int, int]) -> list[int]:
    hash_part = functools.partial(_totals, tally, starts)
    totals = frame.mapInArrow(hash_part, "place long, total string").collect()
    sums = [0] * 4 * len(json.loads(tally)["views"])
    for place, total in totals:
        sums[place] = (sums[place] + int(total)) % 2**64
    return sums


def _totals(
    tally: str, starts: dict[int, int], batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """Runs on an executor, and gives the hash totals of one partition."""
    row = starts.get(require("pyspark", "spark").TaskContext.get().partitionId(), 0)
    parts = []
    for batch in batches:
        parts.append(_core.tally(tally, batch, row))
        row += batch.num_rows
    if totals := [str(sum(each)) for each in zip(*parts, strict=True)]:
        columns: dict[str, Any] = {"place": list(range(len(totals))), "total": totals}
        yield pa.record_batch(columns)


def _messages(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Runs on an executor. PySpark streams only rows to the driver, so each batch becomes one."""
    for batch in batches:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_batch(batch)
        yield pa.record_batch({"rows": [sink.getvalue().to_pybytes()]})
