"""Seeded tables that look like raw exports, for the cleaning plans."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.workload import batched

GIVEN_NAMES = ["anna", "Bob", "CHLOE", "dmitri", "Eve", "françois", "Gita", "hans", "Ines", "jo"]
FAMILY_NAMES = ["Smith", "o'neil", "MÜLLER", "garcia", "Nguyen", "van der Berg", "ito", "Kowalski"]
COUNTRIES = ["fr", "FR", " de", "DE ", "us", "US", "gb", "is", "jp", "br"]
STATUSES = ["new", "paid", "shipped", "returned", "cancelled", "n/a"]
DEPARTMENTS = [f"Dept {number:02} " for number in range(40)]
DAY_MICROS = 86_400 * 10**6


class Cells:
    """Draws columns of one length."""

    def __init__(self, rows: int, seed: int) -> None:
        self.rows = rows
        self.random = np.random.default_rng(seed)

    def integers(self, low: int, high: Any) -> np.ndarray:
        return self.random.integers(low, high, self.rows)

    def digits(self, low: int, high: Any) -> pa.Array:
        return pa.array(self.integers(low, high)).cast(pa.string())

    def measures(self, mean: float, spread: float, decimals: int = 2) -> np.ndarray:
        return self.random.normal(mean, spread, self.rows).round(decimals)

    def one_of(self, choices: Sequence[str]) -> pa.Array:
        return pa.array(choices).take(self.integers(0, len(choices)))

    def blanks(self) -> pa.Array:
        return self.one_of(["", " ", "  "])

    def dates(self, first: int, last: int) -> pa.Array:
        return pa.array(self.integers(first, last).astype(np.int32)).cast(pa.date32())

    def spelled_dates(self, first: int, last: int, spelling: str) -> pa.Array:
        days = pa.array(np.arange(first, last, dtype=np.int32)).cast(pa.date32())
        return pc.strftime(days, spelling).take(self.integers(0, last - first))

    def with_nulls(self, column: Any, share: float) -> pa.Array:
        return pc.if_else(self.random.random(self.rows) < share, None, column)


def joined(*parts: Any) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def patients(rows: int, seed: int = 1) -> pa.Table:
    """Padded ids (1% missing), birth dates, weights as text, and two scratch columns."""
    draw = Cells(rows, seed)
    ids = joined(draw.blanks(), "P-", draw.digits(1, 10 ** draw.integers(5, 10)), draw.blanks())
    return batched(
        {
            "PatientID": draw.with_nulls(ids, 0.01),
            "DOB": draw.dates(-12_000, 20_000),
            "raw_weight": pa.array(draw.measures(75, 15, 1)).cast(pa.string()),
            "tmp_a": draw.integers(0, 1_000),
            "tmp_b": draw.random.random(rows),
        }
    )


def contacts(rows: int) -> pa.Table:
    draw = Cells(rows, 2)
    hosts = draw.one_of(["Example.com", "MAIL.example.org", "example.net"])
    email = joined(draw.blanks(), "User.", draw.digits(1, 10**7), "@", hosts, draw.blanks())
    return batched(
        {
            "id": np.arange(rows),
            "given": joined(draw.blanks(), draw.one_of(GIVEN_NAMES)),
            "family": joined(draw.one_of(FAMILY_NAMES), draw.blanks()),
            "email": draw.with_nulls(email, 0.05),
            "phone": joined("555-", draw.digits(100, 1_000), "-", draw.digits(1_000, 10_000)),
            "postcode": draw.digits(1, 100_000),
            "country": draw.with_nulls(draw.one_of(COUNTRIES), 0.1),
        }
    )


def stays(rows: int) -> pa.Table:
    draw = Cells(rows, 3)
    moments = draw.integers(18_000 * DAY_MICROS, 20_000 * DAY_MICROS)
    return batched(
        {
            "id": np.arange(rows),
            "admitted": draw.spelled_dates(18_000, 19_500, "%d/%m/%Y"),
            "discharged": draw.with_nulls(draw.spelled_dates(19_000, 20_000, "%Y-%m-%d"), 0.03),
            "recorded": pa.array(moments).cast(pa.timestamp("us")),
        }
    )


def readings(rows: int) -> pa.Table:
    draw = Cells(rows, 4)
    return batched(
        {
            "id": np.arange(rows),
            "celsius": draw.with_nulls(draw.measures(20, 12), 0.04),
            "kg": draw.measures(75, 15),
            "metres": draw.measures(1.7, 0.1),
            "units": draw.with_nulls(draw.integers(-5, 200), 0.02),
            "price": np.abs(draw.measures(40, 30)),
        }
    )


def requests(rows: int) -> pa.Table:
    draw = Cells(rows, 5)
    address = joined("10.", draw.digits(0, 256), ".", draw.digits(0, 256), ".", draw.digits(0, 256))
    path = joined(draw.one_of(["/items/", "/users/", "/api/v2/orders/"]), draw.digits(1, 10**6))
    method = draw.one_of(["GET", "GET", "POST", "DELETE"])
    status = draw.one_of(["200", "200", "200", "302", "404", "500"])
    said = draw.one_of(
        ["ok", "slow  reply", "Timeout after retry", "card 4111111111111111 refused"]
    )
    return batched(
        {
            "line": joined(address, ' - "', method, " ", path, '" ', status),
            "message": draw.with_nulls(joined(said, draw.blanks(), " #", draw.digits(1, 999)), 0.1),
        }
    )


def orders(rows: int) -> pa.Table:
    """Labels from small sets, one of them dictionary-encoded."""
    draw = Cells(rows, 6)
    return batched(
        {
            "id": np.arange(rows),
            "status": draw.with_nulls(draw.one_of(STATUSES), 0.02),
            "department": draw.one_of(DEPARTMENTS).dictionary_encode(),
            "channel": draw.one_of(["web", "shop", "phone"]),
            "amount": np.abs(draw.measures(80, 60)),
            "is_gift": draw.random.random(rows) < 0.1,
        }
    )


def survey(rows: int, columns: int = 200) -> pa.Table:
    """Scores, counts, answers and dates in turn."""
    draw = Cells(rows, 7)
    kinds = {
        "score": lambda: draw.with_nulls(draw.measures(50, 30), 0.05),
        "count": lambda: draw.integers(0, 100),
        "answer": lambda: draw.one_of([" Yes", "no ", "NO", "Don't know"]),
        "day": lambda: draw.dates(15_000, 20_000),
    }
    return batched({f"{kind}{i}": kinds[kind]() for i in range(columns // 4) for kind in kinds})
