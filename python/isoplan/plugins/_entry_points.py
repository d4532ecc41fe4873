"""Finds plugins in the metadata of installed packages."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from isoplan._errors import PlanError
from isoplan.plugins._parts import Plugin

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

_GROUP = "isoplan.plugins"
# As in `isoplan[duckdb] (>=0.1,<0.2); extra == "plugin"`.
_REQUIREMENT = r"(?i)isoplan\s*(?:\[[^]]*\])?\s*\(?\s*([<>=!~][^;)]*)"


def find() -> list[tuple[str, str, str, str, Callable[[], dict[str, Any]]]]:
    """Each one's name, version, versions of isoplan and package, and what loads it."""
    from importlib.metadata import entry_points  # noqa: PLC0415 (slow to import)

    return [
        (point.name, dist.version, _versions(dist.requires), dist.name, partial(_load, point))
        for point in entry_points(group=_GROUP)
        if (dist := point.dist) is not None
    ]


def _versions(requirements: list[str] | None) -> str:
    found = (re.match(_REQUIREMENT, line) for line in requirements or [])
    return ",".join(match[1].strip() for match in found if match)


def _load(point: EntryPoint) -> dict[str, Any]:
    plugin = point.load()
    if not isinstance(plugin, Plugin):
        raise PlanError.of(
            "bad_plugin",
            f"The entry point {point.value} is a {type(plugin).__name__}",
            "point it at an isoplan.plugins.Plugin",
        )
    return plugin._to_core()
