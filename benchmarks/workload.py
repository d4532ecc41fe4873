"""What a benchmark declares: its data, and one job as each contestant's expert would write it."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl
import pyarrow as pa

import isoplan as ip

AS_OF = dt.date.today()  # TransformPlan reads the clock.

Tables = dict[str, pa.Table]


def in_order(result: pl.DataFrame) -> pl.DataFrame:
    return result


def in_any_order(result: pl.DataFrame) -> pl.DataFrame:
    return result.sort(result.columns)


def batched(columns: dict[str, Any] | pa.Table) -> pa.Table:
    """In batches of a Parquet row group's size, as a table that was read from a file."""
    return pa.Table.from_batches(pa.table(columns).to_batches(122_880))


@dataclass(frozen=True)
class Workload:
    name: str
    # From a number of rows to the plan's inputs, by name.
    tables: Callable[[int], Tables]
    plan: ip.Plan
    # Takes each input as a LazyFrame, by name.
    polars: Callable[..., pl.LazyFrame]
    # For DuckDB, on tables named as the inputs.
    sql: str | None = None
    # The part of a result, in the order, on which all contestants must agree.
    comparable: Callable[[pl.DataFrame], pl.DataFrame] = in_order
    rows: int = 5_000_000
    # The same job as a TransformPlan, from that library's module.
    transformplan: Callable[[Any], Any] | None = None
