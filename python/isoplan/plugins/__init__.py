"""Adds engines, file formats, resolvers, functions, optimizer rules and telemetry sinks.

A plugin's code runs only after `activate` or `register`, and stays until the process ends.
"""

from __future__ import annotations

from dataclasses import dataclass

from isoplan import _core, _expr
from isoplan._expr import Expr
from isoplan._operands import IntoExpr, column_or_value
from isoplan.plugins import _entry_points
from isoplan.plugins._corpus import CORPUS, EngineReport, check_engine
from isoplan.plugins._parts import EngineEntry, Format, Plugin, Resolver, Rewrite

__all__ = [
    "CORPUS",
    "EngineEntry",
    "EngineReport",
    "Format",
    "Plugin",
    "Resolver",
    "Rewrite",
    "Status",
    "activate",
    "available",
    "call",
    "check_engine",
    "freeze",
    "register",
]

_core.add_plugin_finder("entry_points", _entry_points.find)


@dataclass(frozen=True)
class Status:
    """A plugin. `problem` says why it cannot be activated; `provides` is known once it has been."""

    name: str
    version: str
    isoplan_versions: str
    package: str
    problem: str
    is_active: bool
    provides: list[str]


def available() -> list[Status]:
    """The installed and the registered plugins, by name. It imports none."""
    return [Status(**status) for status in _core.list_plugins()]


def activate(request: str) -> None:
    """Imports and registers an installed plugin: "clinic", or with a pin, "clinic==1.2".

    Versions are checked before the import. For an active plugin, only the pin is.
    """
    _core.activate_plugin(request)


def register(name: str, version: str, plugin: Plugin) -> None:
    """Registers a plugin that is part of this program. Protocols record its name and version."""
    _core.register_plugin(name, version, f"=={_core.version()}", plugin._to_core())


def freeze() -> None:
    """Refuses every plugin that is not active yet."""
    _core.freeze_plugins()


def call(function: str, /, *operands: IntoExpr, **named: IntoExpr) -> Expr:
    """An active plugin's function, such as "clinic.bmi". Text as an operand names a column."""
    by_name = {name: column_or_value(operand) for name, operand in named.items()}
    return _expr.call(function, map(column_or_value, operands), by_name)
