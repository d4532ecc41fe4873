"""TPC-H queries 1, 3, 5, 6 and 10, with the specification's validation parameters.

isoplan and Polars join in the same order, from the most selective table. DuckDB chooses its own.
"""

from collections.abc import Callable, Iterator
from datetime import date
from decimal import Decimal
from typing import Any

import polars as pl

from benchmarks.workload import Workload
from benchmarks.workloads.tpch_tables import generate
from isoplan import Plan, col
from isoplan import len as count_rows

SCALE_FACTOR_1 = 6_000_000

DISCOUNTED = col("l_extendedprice") * (1 - col("l_discount"))
DISCOUNTED_SQL = "l_extendedprice * (1 - l_discount)"


def times(a: pl.Expr, b: pl.Expr, scale: int) -> pl.Expr:
    """Polars rounds a product to the larger scale of its operands."""
    return a.cast(pl.Decimal(38, scale)) * b


DISCOUNTED_POLARS = times(pl.col("l_extendedprice"), 1 - pl.col("l_discount"), 4)


def within(day: Any, start: date, end: date) -> Any:
    return (day >= start) & (day < end)


def query(
    number: int, inputs: str, plan: Plan, polars: Callable[..., pl.LazyFrame], sql: str
) -> Workload:
    return Workload(
        f"TPC-H {number}",
        lambda rows: {name: generate(rows)[name] for name in inputs.split()},
        plan,
        polars,
        sql,
        rows=SCALE_FACTOR_1,
    )


def pricing_summary() -> Workload:
    keys, last_day = ["l_returnflag", "l_linestatus"], date(1998, 9, 2)

    def measures(c: Callable[[str], Any], discounted: Any, charged: Any) -> dict[str, Any]:
        return {
            "sum_qty": c("l_quantity").sum(),
            "sum_base_price": c("l_extendedprice").sum(),
            "sum_disc_price": discounted.sum(),
            "sum_charge": charged.sum(),
            "avg_qty": c("l_quantity").mean(),
            "avg_price": c("l_extendedprice").mean(),
            "avg_disc": c("l_discount").mean(),
        }

    ours = measures(col, DISCOUNTED, DISCOUNTED * (1 + col("l_tax")))
    theirs = measures(pl.col, DISCOUNTED_POLARS, times(DISCOUNTED_POLARS, 1 + pl.col("l_tax"), 6))
    return query(
        1,
        "lineitem",
        Plan("lineitem")
        .rows_filter(col("l_shipdate") <= last_day)
        .aggregate(keys, **ours, count_order=count_rows())
        .rows_sort(keys),
        lambda lineitem: (
            lineitem.filter(pl.col("l_shipdate") <= last_day)
            .group_by(keys)
            .agg(**theirs, count_order=pl.len())
            .sort(keys)
        ),
        f"""select l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice),
                   sum({DISCOUNTED_SQL}), sum({DISCOUNTED_SQL} * (1 + l_tax)),
                   avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
            from lineitem where l_shipdate <= date '{last_day}' group by all order by 1, 2""",
    )


def shipping_priority() -> Workload:
    keys, day = ["o_orderkey", "o_orderdate", "o_shippriority"], date(1995, 3, 15)
    by_customer: dict[str, Any] = {"left_on": "c_custkey", "right_on": "o_custkey"}
    by_order: dict[str, Any] = {"left_on": "o_orderkey", "right_on": "l_orderkey"}
    return query(
        3,
        "customer orders lineitem",
        Plan("customer")
        .rows_filter(col("c_mktsegment") == "BUILDING")
        .join(Plan("orders").rows_filter(col("o_orderdate") < day), **by_customer)
        .join(Plan("lineitem").rows_filter(col("l_shipdate") > day), **by_order)
        .aggregate(keys, revenue=DISCOUNTED.sum())
        .rows_sort(["revenue", "o_orderdate"], descending=[True, False])
        .rows_head(10),
        lambda customer, orders, lineitem: (
            customer.filter(c_mktsegment="BUILDING")
            .join(orders.filter(pl.col("o_orderdate") < day), **by_customer)
            .join(lineitem.filter(pl.col("l_shipdate") > day), **by_order)
            .group_by(keys)
            .agg(revenue=DISCOUNTED_POLARS.sum())
            .sort(["revenue", "o_orderdate"], descending=[True, False])
            .head(10)
        ),
        f"""select l_orderkey, o_orderdate, o_shippriority, sum({DISCOUNTED_SQL}) as revenue
            from customer, orders, lineitem
            where c_mktsegment = 'BUILDING' and c_custkey = o_custkey and l_orderkey = o_orderkey
              and o_orderdate < date '{day}' and l_shipdate > date '{day}'
            group by all order by revenue desc, o_orderdate limit 10""",
    )


def local_supplier_volume() -> Workload:
    start, end = date(1994, 1, 1), date(1995, 1, 1)

    def joined(region: Any, orders: Any, others: dict[str, Any]) -> Any:
        return (
            region.join(others["nation"], left_on="r_regionkey", right_on="n_regionkey")
            .join(others["customer"], left_on="n_nationkey", right_on="c_nationkey")
            .join(orders, left_on="c_custkey", right_on="o_custkey")
            .join(others["lineitem"], left_on="o_orderkey", right_on="l_orderkey")
            .join(
                others["supplier"],
                left_on=["l_suppkey", "n_nationkey"],
                right_on=["s_suppkey", "s_nationkey"],
            )
        )

    others = "nation customer lineitem supplier"
    return query(
        5,
        f"region orders {others}",
        joined(
            Plan("region").rows_filter(col("r_name") == "ASIA"),
            Plan("orders").rows_filter(within(col("o_orderdate"), start, end)),
            {name: name for name in others.split()},
        )
        .aggregate("n_name", revenue=DISCOUNTED.sum())
        .rows_sort("revenue", descending=True),
        lambda region, orders, **others: (
            joined(
                region.filter(r_name="ASIA"),
                orders.filter(within(pl.col("o_orderdate"), start, end)),
                others,
            )
            .group_by("n_name")
            .agg(revenue=DISCOUNTED_POLARS.sum())
            .sort("revenue", descending=True)
        ),
        f"""select n_name, sum({DISCOUNTED_SQL}) as revenue
            from customer, orders, lineitem, supplier, nation, region
            where c_custkey = o_custkey and l_orderkey = o_orderkey and l_suppkey = s_suppkey
              and c_nationkey = s_nationkey and s_nationkey = n_nationkey
              and n_regionkey = r_regionkey and r_name = 'ASIA'
              and o_orderdate >= date '{start}' and o_orderdate < date '{end}'
            group by all order by revenue desc""",
    )


def revenue_change() -> Workload:
    start, end = date(1994, 1, 1), date(1995, 1, 1)

    def wanted(c: Callable[[str], Any]) -> Any:
        return (
            within(c("l_shipdate"), start, end)
            & c("l_discount").is_between(Decimal("0.05"), Decimal("0.07"))
            & (c("l_quantity") < 24)
        )

    return query(
        6,
        "lineitem",
        Plan("lineitem")
        .rows_filter(wanted(col))
        .aggregate([], revenue=(col("l_extendedprice") * col("l_discount")).sum()),
        lambda lineitem: lineitem.filter(wanted(pl.col)).select(
            revenue=times(pl.col("l_extendedprice"), pl.col("l_discount"), 4).sum()
        ),
        f"""select sum(l_extendedprice * l_discount) from lineitem
            where l_shipdate >= date '{start}' and l_shipdate < date '{end}'
              and l_discount between 0.05 and 0.07 and l_quantity < 24""",
    )


def returned_items() -> Workload:
    start, end = date(1993, 10, 1), date(1994, 1, 1)
    keys = ["c_custkey", "c_name", "c_acctbal", "c_phone", "n_name", "c_address", "c_comment"]

    def joined(customer: Any, orders: Any, lineitem: Any, nation: Any) -> Any:
        return (
            customer.join(orders, left_on="c_custkey", right_on="o_custkey")
            .join(lineitem, left_on="o_orderkey", right_on="l_orderkey")
            .join(nation, left_on="c_nationkey", right_on="n_nationkey")
        )

    return query(
        10,
        "customer orders lineitem nation",
        joined(
            Plan("customer"),
            Plan("orders").rows_filter(within(col("o_orderdate"), start, end)),
            Plan("lineitem").rows_filter(col("l_returnflag") == "R"),
            "nation",
        )
        .aggregate(keys, revenue=DISCOUNTED.sum())
        .rows_sort("revenue", descending=True)
        .rows_head(20),
        lambda customer, orders, lineitem, nation: (
            joined(
                customer,
                orders.filter(within(pl.col("o_orderdate"), start, end)),
                lineitem.filter(l_returnflag="R"),
                nation,
            )
            .group_by(keys)
            .agg(revenue=DISCOUNTED_POLARS.sum())
            .sort("revenue", descending=True)
            .head(20)
        ),
        f"""select {", ".join(keys)}, sum({DISCOUNTED_SQL}) as revenue
            from customer, orders, lineitem, nation
            where c_custkey = o_custkey and l_orderkey = o_orderkey and c_nationkey = n_nationkey
              and o_orderdate >= date '{start}' and o_orderdate < date '{end}'
              and l_returnflag = 'R'
            group by all order by revenue desc limit 20""",
    )


def workloads() -> Iterator[Workload]:
    yield pricing_summary()
    yield shipping_priority()
    yield local_supplier_volume()
    yield revenue_change()
    yield returned_items()
