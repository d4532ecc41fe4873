"""Every registered verb and function alone, with and without nulls, and on each kind of text."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, product

import pyarrow as pa

from benchmarks.workload import Tables, Workload, batched
from benchmarks.workloads import sweep_functions, sweep_verbs
from benchmarks.workloads.sweep_columns import TEXTS, column
from benchmarks.workloads.sweep_entry import Entry

# As many bytes as ten million rows of short text.
LONG_TEXT_ROWS = 1_000_000

_OWN_DRAWS = "its values are drawn from the row number and a seed, which Polars cannot do"
NO_EQUIVALENT = {
    **dict.fromkeys(["random", "random_text", "rand", "rand_text", "uuid"], _OWN_DRAWS),
    "col_add_uuid": _OWN_DRAWS,
    **dict.fromkeys(["str.sha256", "col_hash"], "Polars has no SHA-256"),
    "compare_exact": "Polars compares integers with floats only after rounding them",
    "track": "it adds to the protocol, and changes no row",
}


def entries() -> Iterator[Entry]:
    return chain(sweep_functions.entries(), sweep_verbs.entries())


def _tables(entry: Entry, text: str, nulls: bool, rows: int) -> Tables:
    def table(names: list[str], length: int) -> pa.Table:
        return batched({n: column(text if n == "text" else n, length, nulls) for n in names})

    tables = {"data": table(entry.columns, rows)}
    return tables | ({"other": table(list(entry.other), rows // 10)} if entry.other else {})


def workloads() -> Iterator[Workload]:
    for entry in entries():
        for text, nulls in product(TEXTS if "text" in entry.columns else [""], [False, True]):
            yield Workload(
                ", ".join(filter(None, [entry.name, entry.case, text, nulls and "nulls"])),
                partial(_tables, entry, text, nulls),
                entry.plan,
                entry.polars,
                comparable=entry.comparable,
                rows=LONG_TEXT_ROWS if text == "long" else Workload.rows,
            )
