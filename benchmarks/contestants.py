"""Each way to run a workload in memory. Every library gets its input in its own form."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import duckdb
import polars as pl

from benchmarks.workload import AS_OF, Tables, Workload

Run = Callable[[], Any]


def connect_duckdb() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect()
    connection.execute(f"set threads = {pl.thread_pool_size()}; set enable_progress_bar = 0")
    return connection


class Contestants:
    def __init__(self, workload: Workload, tables: Tables) -> None:
        self.workload = workload
        self.arrow = tables

    @cached_property
    def polars(self) -> dict[str, pl.DataFrame]:
        return {name: pl.DataFrame(table) for name, table in self.arrow.items()}

    @cached_property
    def pandas(self) -> dict[str, Any]:
        return {name: table.to_pandas(date_as_object=False) for name, table in self.arrow.items()}

    @cached_property
    def query(self) -> pl.LazyFrame:
        return self.workload.polars(**{name: frame.lazy() for name, frame in self.polars.items()})

    def peers(self) -> list[str]:
        return ["polars in-memory", "polars streaming", *(["duckdb"] if self.workload.sql else [])]

    def run_of(self, name: str) -> Run:
        """A peer, `transformplan`, or ours as `isoplan KIND AUDIT`."""
        match name.split():
            case ["polars", engine]:
                return partial(self.query.collect, engine=engine)  # type: ignore[call-overload]
            case ["duckdb"]:
                return self._duckdb()
            case ["transformplan"]:
                return self._transformplan()
            case ["isoplan", kind, audit]:
                inputs, plan = getattr(self, kind), self.workload.plan
                return lambda: plan.process(inputs, audit=audit, as_of=AS_OF, seed=1)[0]
        raise ValueError(f"no contestant is named {name}")

    def _duckdb(self) -> Run:
        connection = connect_duckdb()
        for name, table in self.arrow.items():
            connection.from_arrow(table).create(name)
        return lambda: connection.sql(self.workload.sql).to_arrow_table()

    def _transformplan(self) -> Run:
        import transformplan  # noqa: PLC0415 (slow to import, and seldom needed)

        assert self.workload.transformplan
        plan, frame = self.workload.transformplan(transformplan), self.polars["data"]
        return lambda: plan.process(frame)[0]
