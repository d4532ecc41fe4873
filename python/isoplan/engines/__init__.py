"""The engines beside the native one. Each imports its library only when it is used."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from isoplan import _core, _tables
from isoplan._errors import PlanError
from isoplan.engines._base import Engine, Table, require
from isoplan.engines._duckdb import DuckDB
from isoplan.engines._frames import FrameLibrary, Pandas, Polars
from isoplan.engines._postgres import Postgres
from isoplan.engines._spark import Spark

__all__ = ["DuckDB", "Engine", "FrameLibrary", "Pandas", "Polars", "Postgres", "Spark", "Table"]


def _installed(name: str, library: str) -> dict[str, str]:
    """The version of an engine's library. No session starts and no server is asked."""
    return {library: require(library, name).__version__}


# What a name stands for, in `engine="duckdb"` and on the command line.
for _name, _factory, _library in [
    ("polars", Polars, "polars"),
    ("pandas", Pandas, "pandas"),
    ("duckdb", DuckDB, "duckdb"),
    ("postgres", Postgres, "adbc_driver_postgresql"),
    ("spark", Spark, "pyspark"),
]:
    _core.register_engine(_name, _factory, partial(_installed, _name, _library))


def _from_factory(factory: Callable[[], object]) -> Engine:
    engine = factory()
    if isinstance(engine, Engine):
        return engine
    raise PlanError.of(
        "bad_plugin",
        f"An engine's factory gave a {type(engine).__name__}",
        "return one of the classes in isoplan.engines",
    )


def _make(factory: Callable[[], Engine]) -> _core.Engine:
    return _from_factory(factory)._to_core({})[0]


def _versions(installed: Callable[[], Mapping[str, str]]) -> dict[str, str]:
    return dict(installed())


def _bind(engine: str | Engine, data: Mapping[str, Any]) -> tuple[Any, dict[str, _core.Handle]]:
    """The core's `engine` option, and the inputs that the engine holds already."""
    if isinstance(engine, str) and (factory := _core.engine_factory(engine)):
        engine = _from_factory(factory)
    core, handles = engine._to_core(data) if isinstance(engine, Engine) else (engine, {})
    for name, table in data.items():
        if isinstance(table, Table) and name not in handles:
            raise PlanError.of(
                "not_a_table",
                f"The input `{name}` is a table in a database, but the engine has none",
                "pass that database's engine, such as ip.engines.DuckDB(connection)",
            )
    return core, handles


def _bind_inputs(
    engine: str | Engine, data: Mapping[str, Any], declared: Mapping[str, _core.Schema | None]
) -> tuple[Any, dict[str, Any]]:
    """The same, with every input as the core takes it."""
    core, handles = _bind(engine, data)
    return core, {
        name: handles.get(name) or _tables.kind_of(table).to_input(table, declared.get(name))
        for name, table in data.items()
    }
