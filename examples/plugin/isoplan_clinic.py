"""An example of each kind of plugin. `pip install` this folder, then activate "clinic"."""

import logging
import os
from pathlib import Path

from pyarrow import orc

import isoplan as ip
from isoplan.plugins import EngineEntry, Format, Plugin, Resolver, Rewrite


def bmi(kg: ip.Expr, m: ip.Expr) -> ip.Expr:
    """The body mass index, to one decimal."""
    return (kg / (m * m)).round(1)


def in_archive(uri: str) -> Path:
    """clinic://2026/visits.csv is that file under the folder that CLINIC_ARCHIVE names."""
    archive = Path(os.environ.get("CLINIC_ARCHIVE", ".")).resolve()
    path = (archive / uri.partition("://")[2]).resolve()
    if not path.is_relative_to(archive):
        raise ip.ResourceError.of("outside_archive", "The URI leaves the archive", "remove its ..")
    return path


class RunLog(ip.telemetry.Sink):
    def on_span(self, span: ip.telemetry.Span) -> None:
        logging.getLogger("clinic").info("run %s", span.attributes["status"])


plugin = Plugin(
    functions={"clinic.bmi": bmi},
    formats={"orc": Format([".orc"], read=orc.read_table, write=orc.write_table)},
    resolvers={"clinic": Resolver(to_read=in_archive, to_write=in_archive)},
    rules={"trim_once": Rewrite("trim(trim(text))", "trim(text)", {"text": "String"})},
    sinks={"run_log": RunLog()},
    engines={"clinic_db": EngineEntry(lambda: ip.engines.DuckDB(keep_order=True))},
)
