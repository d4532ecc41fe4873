"""The columns that the sweep's entries read, by name."""

from collections.abc import Callable
from functools import lru_cache, partial
from zlib import crc32

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

ASCII_WORDS = "the Quick brown fox 12 4056 P-77 jumps over, lazy dog ann@example.org N/A error"
OTHER_WORDS = "the Größe naïve fox 12 4056 P-77 Ελλάδα über, Москва 東京 zoë@example.org N/A error"
# What the column `text` holds: its words, and the fewest and most of them in a row.
TEXTS = {
    "short": (ASCII_WORDS, 1, 3),
    "long": (ASCII_WORDS, 10, 30),
    "non-ASCII": (OTHER_WORDS, 1, 5),
}
# Columns of times as text, with their formats.
FORMATS = {
    "iso_day": "%Y-%m-%d",
    "slashed_day": "%d/%m/%Y",
    "named_day": "%B %-d, %Y",
    "iso_moment": "%Y-%m-%d %H:%M:%S",
    "named_moment": "%-d %b %Y %I:%M %p",
    "offset_moment": "%Y-%m-%dT%H:%M:%S%.6f%z",
    "clock": "%H:%M:%S",
}
NULL_SHARE = 0.1

Maker = Callable[[np.random.Generator, int], pl.Series]


def _integers(low: int, high: int) -> Maker:
    return lambda rng, rows: pl.Series(rng.integers(low, high, rows))


def _phrases(words: str, fewest: int, most: int, rng: np.random.Generator, rows: int) -> pl.Series:
    choices = [*words.split(), ""]
    picks = rng.integers(0, len(choices), (min(rows, 20_000), most)).tolist()
    counts = rng.integers(fewest, most + 1, len(picks))
    pool = [" ".join(choices[k] for k in row[:n]) for row, n in zip(picks, counts, strict=True)]
    return pl.Series(pool).gather(rng.integers(0, len(pool), rows))


def _from(expression: pl.Expr, *makers: Maker) -> Maker:
    """An expression over the columns `a`, `b` and `c`, which the makers give."""
    return lambda rng, rows: (
        pl.DataFrame({name: make(rng, rows) for name, make in zip("abc", makers, strict=False)})
        .select(expression)
        .to_series()
    )


def _readings(rng: np.random.Generator, rows: int) -> pl.Series:
    return pl.Series(np.round(rng.normal(75, 15, rows), 1))


def _fractions(rng: np.random.Generator, rows: int) -> pl.Series:
    return pl.Series(1 + rng.random(rows) * 9)


def _maps(rng: np.random.Generator, rows: int) -> pl.Series:
    keys = pa.array(["low", "high"]).take(np.tile([0, 1], rows))
    offsets = np.arange(0, 2 * rows + 1, 2, dtype=np.int32)
    return pl.Series(pa.MapArray.from_arrays(offsets, keys, rng.integers(0, 1000, 2 * rows)))


_a = pl.col("a")
_small, _wide = _integers(1, 1000), _integers(0, 100_000)
_moments = _from(_a.cast(pl.Datetime("us")), _integers(-(10**15), 17 * 10**14))
_instants = _from(_a.dt.replace_time_zone("UTC"), _moments)
_words = partial(_phrases, ASCII_WORDS, 1, 1)

MAKERS: dict[str, Maker] = {
    "i": _small,
    "j": _wide,
    "id": lambda rng, rows: pl.Series(rng.permutation(rows)),
    "year": _integers(1950, 2030),
    "month": _integers(1, 13),
    "f": _readings,
    "g": _fractions,
    "money": _from(_a.cast(pl.Decimal(12, 2)), _readings),
    "p": _from(_a > 500, _small),
    "q": _from(_a > 300, _small),
    "code": _from("code-" + _a.cast(str), _small),
    "grade": _from("grade " + _a.cast(str), _integers(0, 5)),
    "digits": _from(_a.cast(str), _wide),
    "reading": _from(_a.cast(str), _readings),
    "fraction": _from(_a.cast(str), _fractions),
    "day": _from(_a.dt.date(), _moments),
    "other_day": _from(_a.dt.date(), _moments),
    "moment": _moments,
    "other_moment": _moments,
    "zoned": _from(_a.dt.convert_time_zone("Europe/Paris"), _instants),
    "span": _from(_a.cast(pl.Duration("us")), _integers(-(10**13), 10**13)),
    "items": _from(pl.concat_list("a", "b", "c"), _small, _small, _wide),
    "tags": _from(pl.concat_list("a", "b", "c"), _words, _words, _words),
    "record": _from(pl.struct("a", "b"), _small, _readings),
    "lookup": _maps,
    **{kind: partial(_phrases, *shape) for kind, shape in TEXTS.items()},
    **{name: _from(_a.dt.to_string(codes), _instants) for name, codes in FORMATS.items()},
}


@lru_cache(maxsize=20)
def column(name: str, rows: int, nulls: bool) -> pa.Array:
    """In Arrow's plain layouts, as from a file: each row has its own bytes, and a null has none."""
    rng = np.random.default_rng([crc32(name.encode()), nulls])
    if nulls:
        positions = pa.array(np.arange(rows), mask=rng.random(rows) < NULL_SHARE)
        return pc.take(column(name, rows, False), positions)
    values = MAKERS[name](rng, rows).to_arrow()
    return values.cast(pa.string()) if values.type == pa.large_string() else values
