"""The columns of TPC-H that queries 1, 3, 5, 6 and 10 read.

Types, ranges and proportions are those of the specification's clause 4.2.3. The random numbers and
the free text are not dbgen's, so the results are not the published ones.
"""

import datetime as dt
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.workload import Tables, batched

NATIONS_BY_REGION = {
    "AFRICA": ["ALGERIA", "ETHIOPIA", "KENYA", "MOROCCO", "MOZAMBIQUE"],
    "AMERICA": ["ARGENTINA", "BRAZIL", "CANADA", "PERU", "UNITED STATES"],
    "ASIA": ["INDIA", "INDONESIA", "JAPAN", "CHINA", "VIETNAM"],
    "EUROPE": ["FRANCE", "GERMANY", "ROMANIA", "RUSSIA", "UNITED KINGDOM"],
    "MIDDLE EAST": ["EGYPT", "IRAN", "IRAQ", "JORDAN", "SAUDI ARABIA"],
}
SEGMENTS = ["AUTOMOBILE", "BUILDING", "FURNITURE", "MACHINERY", "HOUSEHOLD"]
START, TODAY, END = (
    (day - dt.date(1970, 1, 1)).days
    for day in (dt.date(1992, 1, 1), dt.date(1995, 6, 17), dt.date(1998, 12, 31))
)


def money(cents: Any) -> pa.Array:
    return pa.array(cents).cast(pa.decimal128(19)).view(pa.decimal128(15, 2))


def dates(days: Any) -> pa.Array:
    return pa.array(days.astype(np.int32), pa.date32())


def letters(random: np.random.Generator, rows: int, shortest: int, longest: int) -> pa.Array:
    ends = np.cumsum(np.append(0, random.integers(shortest, longest + 1, rows)), dtype=np.int32)
    text = random.integers(ord("a"), ord("z") + 1, ends[-1], dtype=np.uint8)
    return pa.Array.from_buffers(pa.string(), rows, [None, pa.py_buffer(ends), pa.py_buffer(text)])


def customers(random: np.random.Generator, rows: int) -> dict[str, Any]:
    keys = np.arange(1, rows + 1)
    digits = pc.utf8_lpad(pa.array(keys).cast(pa.string()), 9, "0")
    return {
        "c_custkey": keys,
        "c_name": pc.binary_join_element_wise("Customer#", digits, ""),
        "c_address": letters(random, rows, 10, 40),
        "c_nationkey": random.integers(0, 25, rows),
        "c_phone": letters(random, rows, 15, 15),
        "c_acctbal": money(random.integers(-99_999, 1_000_000, rows)),
        "c_mktsegment": pa.array(SEGMENTS).take(random.integers(0, 5, rows)),
        "c_comment": letters(random, rows, 29, 116),
    }


def line_items(
    random: np.random.Generator, order_keys: Any, order_days: Any, suppliers: int
) -> dict[str, Any]:
    rows = len(order_keys)
    part = random.integers(1, 20 * suppliers + 1, rows)
    quantity = random.integers(1, 51, rows)
    shipped = order_days + random.integers(1, 122, rows)
    received = shipped + random.integers(1, 31, rows)
    flags = np.where(received <= TODAY, random.integers(0, 2, rows), 2)
    return {
        "l_orderkey": order_keys,
        "l_suppkey": random.integers(1, suppliers + 1, rows),
        "l_quantity": money(quantity * 100),
        "l_extendedprice": money(quantity * (90_000 + part // 10 % 20_001 + part % 1_000 * 100)),
        "l_discount": money(random.integers(0, 11, rows)),
        "l_tax": money(random.integers(0, 9, rows)),
        "l_returnflag": pa.array(["R", "A", "N"]).take(flags),
        "l_linestatus": pa.array(["F", "O"]).take((shipped > TODAY).astype(np.int8)),
        "l_shipdate": dates(shipped),
    }


@lru_cache(maxsize=1)
def generate(rows: int) -> Tables:
    """With about this many line items. Scale factor 1 has six million."""
    random = np.random.default_rng(1)
    orders, buyers, suppliers = max(rows // 4, 1), max(rows // 40, 25), max(rows // 600, 25)
    numbers = np.arange(1, orders + 1)
    order_keys = numbers // 8 * 32 + numbers % 8  # Eight of every 32 keys are used.
    order_days = random.integers(START, END - 150, orders)
    active = random.integers(0, buyers * 2 // 3, orders)  # Every third customer orders nothing.
    lines = random.integers(1, 8, orders)
    tables: dict[str, dict[str, Any]] = {
        "region": {"r_regionkey": np.arange(5), "r_name": list(NATIONS_BY_REGION)},
        "nation": {
            "n_nationkey": np.arange(25),
            "n_name": [name for names in NATIONS_BY_REGION.values() for name in names],
            "n_regionkey": np.arange(25) // 5,
        },
        "supplier": {
            "s_suppkey": np.arange(1, suppliers + 1),
            "s_nationkey": random.integers(0, 25, suppliers),
        },
        "customer": customers(random, buyers),
        "orders": {
            "o_orderkey": order_keys,
            "o_custkey": active + active // 2 + 1,
            "o_orderdate": dates(order_days),
            "o_shippriority": np.zeros(orders, np.int32),
        },
        "lineitem": line_items(
            random, order_keys.repeat(lines), order_days.repeat(lines), suppliers
        ),
    }
    return {name: batched(columns) for name, columns in tables.items()}
