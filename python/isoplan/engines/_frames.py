"""The engines that are data frame libraries."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from typing import Any

from isoplan import _core
from isoplan.engines._base import Engine, require


class Polars(Engine):
    """Runs a plan as a Polars query. A LazyFrame input becomes a part of that query."""

    def _to_core(self, data: Mapping[str, Any]) -> tuple[_core.Engine, dict[str, _core.Handle]]:
        require("polars", "polars")
        adapter = importlib.import_module("isoplan.engines._polars_adapter")
        handles = {
            name: _core.ordered_handle(table, _core.Schema.from_arrow(table.collect_schema()))
            for name, table in data.items()
            if adapter.can_adopt(table)
        }
        return _core.frame_engine(adapter), handles


class Pandas(Engine):
    """Runs a plan on pandas' Arrow-backed columns."""

    def _to_core(self, data: Mapping[str, Any]) -> tuple[_core.Engine, dict[str, _core.Handle]]:
        require("pandas", "pandas")
        return _core.frame_engine(importlib.import_module("isoplan.engines._pandas_adapter")), {}


class FrameLibrary(Engine):
    """Runs a plan on another data frame library, through an adapter. See docs/plugins.md."""

    def __init__(self, adapter: object) -> None:
        self._adapter = adapter

    def _to_core(self, data: Mapping[str, Any]) -> tuple[_core.Engine, dict[str, _core.Handle]]:
        return _core.frame_engine(self._adapter), {}
