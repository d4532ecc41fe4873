"""Groupings, joins, sorts, windows and deduplication, and the Customer 360 example at scale.

Peers may return rows in any order, unless the job is a sort. isoplan keeps the defined order.
"""

import runpy
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

import isoplan as ip
from benchmarks.workload import Tables, Workload, batched, in_any_order
from isoplan import Plan, col

Maker = Callable[[np.random.Generator, int], Any]


def texts(prefix: str, numbers: Any, suffix: str = "") -> pa.Array:
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), suffix, "")


def tenth(rows: int) -> int:
    return max(rows // 10, 1)


def scattered(numbers: Any) -> Any:
    """Different numbers stay different, in a range that no array could cover."""
    return numbers * 0x9E3779B1 % 2**44


FACTS: dict[str, Maker] = {
    "id": lambda _, rows: np.arange(rows),
    "few": lambda random, rows: random.integers(0, 100, rows),
    "many": lambda random, rows: random.integers(0, tenth(rows), rows),
    "sparse": lambda random, rows: scattered(random.integers(0, tenth(rows), rows)),
    "single": lambda random, rows: scattered(random.permutation(rows)),
    "skewed": lambda random, rows: random.zipf(1.2, rows),
    "label": lambda random, rows: texts("site-", random.integers(0, 100, rows)),
    "name": lambda random, rows: texts("P-", random.integers(0, tenth(rows), rows)),
    "n": lambda random, rows: random.integers(0, 1_000, rows),
    "x": lambda random, rows: random.normal(75, 15, rows),
}

# The keys of tables to join the facts to, by the table's name.
LOOKUP_KEYS: dict[str, tuple[str, Maker]] = {
    "sites": ("few", lambda random, _: random.permutation(100)),
    "labels": ("label", lambda random, _: texts("site-", random.permutation(100))),
    "numbers": ("many", lambda random, rows: random.permutation(tenth(rows))[: rows // 11]),
    "some": ("sparse", lambda random, rows: scattered(random.permutation(tenth(rows))[::2])),
    "names": ("name", lambda random, rows: texts("P-", random.permutation(tenth(rows)))),
    "twins": ("single", FACTS["single"]),
    "repeats": ("many", lambda random, rows: random.integers(0, tenth(rows), rows // 5)),
}
PAYLOAD: dict[str, Maker] = {
    "weight": lambda random, rows: random.random(rows),
    "rank": lambda random, rows: random.integers(0, 1_000, rows),
    "city": lambda random, rows: texts("City ", random.integers(0, 500, rows)),
    "email": lambda random, rows: texts("someone.", random.permutation(rows), "@example.com"),
}


def made(name: str, maker: Maker, rows: int) -> Any:
    return maker(np.random.default_rng(zlib.crc32(name.encode())), rows)


def facts(*columns: str) -> Callable[[int], Tables]:
    return lambda rows: {"facts": batched({c: made(c, FACTS[c], rows) for c in columns})}


def facts_and(lookup: str, payload: list[str]) -> Callable[[int], Tables]:
    key, maker = LOOKUP_KEYS[lookup]

    def tables(rows: int) -> Tables:
        keys = made(lookup, maker, rows)
        columns = {key: keys} | {c: made(c, PAYLOAD[c], len(keys)) for c in payload}
        return facts(key, "x")(rows) | {"lookup": batched(columns)}

    return tables


def grouping(name: str, keys: list[str], sql: str, *calls: tuple[str, str]) -> Workload:
    """Each call is a column and an aggregate that Polars and isoplan spell alike."""

    def spelled(column: Callable[[str], Any]) -> dict[str, Any]:
        return {f"{x}_{call}": getattr(column(x), call)() for x, call in calls}

    return Workload(
        name,
        facts(*keys, *(x for x, _ in calls)),
        Plan("facts").aggregate(keys, **spelled(col)),
        lambda facts: facts.group_by(keys).agg(**spelled(pl.col)),
        f"select {', '.join(keys)}, {sql} from facts group by all",
        in_any_order,
    )


def join(
    name: str,
    lookup: str,
    how: Any = "inner",
    payload: tuple[str, ...] = ("weight",),
    sides: tuple[str, str] = ("facts", "lookup"),
) -> Workload:
    key, (left, right) = LOOKUP_KEYS[lookup][0], sides
    return Workload(
        name,
        facts_and(lookup, list(payload)),
        Plan(left).join(right, key, how),
        lambda **tables: tables[left].join(tables[right], on=key, how=how),
        f"select * from {left} {how} join {right} using ({key})",
        in_any_order,
    )


def sort(name: str, keys: list[str], limit: int | None = None) -> Workload:
    """Peers may put ties in any order, so the order is checked on the keys alone."""
    plan = Plan("facts").rows_sort(keys)
    return Workload(
        name,
        facts(*keys, "n"),
        plan.rows_head(limit) if limit else plan,
        lambda facts: facts.sort(keys).head(limit) if limit else facts.sort(keys),
        f"select * from facts order by {', '.join(keys)} limit {limit or 'all'}",
        lambda result: result.with_columns(n=result.sort(result.columns)["n"]),
    )


def window(name: str, columns: list[str], ours: ip.Expr, polars: pl.Expr, sql: str) -> Workload:
    return Workload(
        name,
        facts(*columns),
        Plan("facts").derive(w=ours),
        lambda facts: facts.with_columns(w=polars),
        f"select *, {sql} from facts",
        in_any_order,
    )


def deduplication(name: str, key: str) -> Workload:
    """Keeps each key's first row."""
    return Workload(
        name,
        facts(key, "id"),
        Plan("facts").rows_unique(key),
        lambda facts: facts.unique(key, keep="first"),
        f"select {key}, min(id) from facts group by all",
        in_any_order,
    )


def customers_and_orders(rows: int) -> Tables:
    """Ten orders for each customer. Amounts are in quarters, so that sums are exact."""
    random = np.random.default_rng(1)
    ids = random.permutation(tenth(rows))
    emails = texts(" USER", ids, "@EXAMPLE.COM ")
    customers = {
        "customer_id": ids,
        "customer_name": texts("Customer ", ids),
        "country": pa.array(["FR", "IS", "DE", "GB"]).take(random.integers(0, 4, len(ids))),
        "email": pc.if_else(random.random(len(ids)) < 0.1, None, emails),
    }
    orders = {
        "order_id": np.arange(rows),
        "customer_id": random.integers(0, len(ids), rows),
        "amount": random.integers(1, 2_000, rows) / 4,
        "status": pa.array(["PAID", "PENDING", "CANCELLED"]).take(random.integers(0, 3, rows)),
    }
    return {"customers": batched(customers), "orders": batched(orders)}


def customers_with_orders(customers: pl.LazyFrame, orders: pl.LazyFrame) -> pl.LazyFrame:
    paid = (
        orders.filter(status="PAID")
        .group_by("customer_id")
        .agg(paid_order_count=pl.col("order_id").count(), paid_revenue=pl.col("amount").sum())
    )
    email = pl.col("email").str.strip_chars().str.to_lowercase()
    return customers.select(pl.exclude("email"), normalized_email=email).join(
        paid, on="customer_id", how="left"
    )


def customer_360() -> Workload:
    """The peers leave out the plan's contracts and its quality gate."""
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/customer_360.py"))
    sql = """
        select customer_id, customer_name, country, lower(trim(email)), paid_count, paid_revenue
        from customers left join (
            select customer_id, count(order_id) as paid_count, sum(amount) as paid_revenue
            from orders where status = 'PAID' group by customer_id) using (customer_id)
        order by customer_id"""
    return Workload(
        "customer 360",
        customers_and_orders,
        example["customer_360"],
        lambda **inputs: customers_with_orders(**inputs).sort("customer_id"),
        sql,
    )


def groupings() -> Iterator[Workload]:
    sums = ("sum(n), avg(x)", ("n", "sum"), ("x", "mean"))
    yield grouping("group by 100 integers", ["few"], *sums)
    yield grouping("group by 100 texts", ["label"], *sums)
    yield grouping("group by two keys", ["few", "label"], *sums)
    yield grouping("group by many integers", ["many"], *sums)
    yield grouping("group by many sparse integers", ["sparse"], *sums)
    yield grouping("group by many texts", ["name"], *sums)
    yield grouping("group by skewed integers", ["skewed"], *sums)
    yield grouping("group std and max", ["few"], "stddev(x), max(n)", ("x", "std"), ("n", "max"))
    yield grouping("group median", ["few"], "median(x)", ("x", "median"))
    yield grouping("group n_unique", ["few"], "count(distinct many)", ("many", "n_unique"))


def joins() -> Iterator[Workload]:
    yield join("join to 100 integers, with text", "sites", payload=("city", "rank"))
    yield join("join to 100 texts", "labels")
    yield join("join to many integers, four columns", "numbers", "left", tuple(PAYLOAD))
    yield join("join to many texts", "names")
    yield join("join to as many rows", "twins")
    yield join("join many to many", "repeats")
    yield join("join from the smaller side", "some", sides=("lookup", "facts"))
    yield join("join, semi", "some", "semi")
    yield join("join, anti", "numbers", "anti")


def windows() -> Iterator[Workload]:
    x, polars_x = col("x"), pl.col("x")
    yield window(
        "window mean",
        ["many", "x"],
        x.mean().over("many"),
        polars_x.mean().over("many"),
        "avg(x) over (partition by many)",
    )
    yield window(
        "window rank",
        ["few", "x"],
        x.rank("min").over("few"),
        polars_x.rank("min").over("few"),
        "rank() over (partition by few order by x)",
    )
    yield window(
        "window running sum",
        ["many", "id", "x"],
        x.cum_sum().over("many"),
        polars_x.cum_sum().over("many"),
        "sum(x) over (partition by many order by id rows unbounded preceding)",
    )
    yield window(
        "window lag",
        ["name", "x"],
        x.shift().over("name", order_by="x"),
        polars_x.shift().over("name", order_by="x"),
        "lag(x) over (partition by name order by x)",
    )
    yield window(
        "window moving mean",
        ["x"],
        x.rolling_mean(100, min_samples=1),
        polars_x.rolling_mean(100, min_samples=1),
        "avg(x) over (rows 99 preceding)",
    )


def workloads() -> Iterator[Workload]:
    yield from groupings()
    yield from joins()
    yield sort("sort by a float", ["x"])
    yield sort("sort by text", ["name"])
    yield sort("sort by two keys", ["label", "x"])
    yield sort("sort for the top 100", ["x"], 100)
    yield from windows()
    yield deduplication("deduplicate many texts", "name")
    yield deduplication("deduplicate unique integers", "single")
    yield customer_360()
