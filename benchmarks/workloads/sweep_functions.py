"""The sweep's entry for each function."""

import datetime as dt
import math
from collections.abc import Iterator
from functools import partial

import polars as pl
from polars import col as c

import isoplan as ip
from benchmarks.workload import AS_OF
from benchmarks.workloads.sweep_columns import FORMATS
from benchmarks.workloads.sweep_entry import Entry, function

i, j, f, g, p, q = map(ip.col, "ijfgpq")
text, code, digits, money = map(ip.col, ["text", "code", "digits", "money"])
day, moment, zoned, span = map(ip.col, ["day", "moment", "zoned", "span"])
items, lookup = ip.col("items"), ip.col("lookup")

LABELS = {f"code-{number}": f"label {number % 9}" for number in range(0, 1000, 2)}
KEYWORDS = [
    stem + ending
    for stem in ("warn", "fail", "err", "crit", "abort", "reject", "block", "expir", "halt", "jump")
    for ending in ("or", "ed", "ing", "ure", "al")
]
PATTERNS = {
    "digits": r"[0-9]{4}",
    "email": r"[\w.]+@\w+\.\w+",
    "anchored": r"^\s*[A-Z]-[0-9]+\s*$",
    "any case": r"(?i)quick",
    "words": r"\b(?:cat|dog|bird)\b",
    "keywords": "|".join(KEYWORDS),
    "gap": r"fox.*dog",
    "repeated group": r"^(?:\w+,? )*\w+$",
}


def age_in_years(birth: pl.Expr) -> pl.Expr:
    later = birth.dt.month().cast(pl.Int16) * 32 + birth.dt.day() > AS_OF.month * 32 + AS_OF.day
    return AS_OF.year - birth.dt.year() - later


def shortened(x: pl.Expr, length: int) -> pl.Expr:
    return pl.when(x.str.len_chars() > length).then(x.str.head(length - 3) + "...").otherwise(x)


def _comparisons() -> Iterator[Entry]:
    for name in ("eq", "ne", "lt", "le", "gt", "ge", "eq_missing", "ne_missing"):
        yield function(name, i, 18)
    yield function("lt", f, g, case="floats")
    yield function("lt", i, f, case="integer and float")
    yield function("eq", text, "the fox")
    yield function("lt", text, code, case="texts")
    yield function("is_between", f, 60, 90)
    yield function("is_in", i, [3, 50, 700], case="3 integers")
    yield function("is_in", j, list(range(0, 100_000, 7)), case="14,286 integers")
    yield function("is_in", code, list(LABELS), case="500 texts")
    yield function("replace", code, LABELS)
    yield function("replace_strict", code, LABELS, default="other")
    yield function("cut", f, [60, 75, 90], labels=list("abcd"))


def _logic() -> Iterator[Entry]:
    yield function("and", p, q, polars=c.p & c.q)
    yield function("or", p, q, polars=c.p | c.q)
    yield function("not", p, polars=~c.p)
    for name in ("xor", "all_horizontal", "any_horizontal"):
        yield function(name, p, q)
    yield function("if_else", p, f, g, polars=pl.when("p").then("f").otherwise("g"))
    label = pl.when("p").then(pl.lit("high")).when("q").then(pl.lit("mid")).otherwise(pl.lit("low"))
    yield function("when", p, "high", q, "mid", "low", polars=label)
    for name in ("is_null", "is_not_null", "is_nan", "is_not_nan", "is_infinite", "is_finite"):
        yield function(name, f)
    for name in ("coalesce", "min_horizontal", "max_horizontal"):
        yield function(name, i, j)
    yield function("fill_null", i, 0)
    yield function("fill_null", text, "unknown")
    yield function("fill_nan", f, 0.0)
    yield function("null_if", i, 7, polars=pl.when(c.i != 7).then("i"))
    yield function("alias", i, "result")


def _numbers() -> Iterator[Entry]:
    for name in ("add", "sub", "mul", "floordiv"):
        yield function(name, j, i)
    yield function("add", money, money, case="decimals")
    yield function("truediv", f, g)
    yield function("mod", j, 7)
    yield function("mod", f, 7.0, case="floats")
    yield function("div", money, 8, 2, polars=c.money / 8)
    for name in ("neg", "abs", "sign", "floor", "ceil"):
        yield function(name, f)
    for name in ("sqrt", "exp", "log", "log10", "log1p"):
        yield function(name, g)
    yield function("log2", g, polars=c.g.log(2))
    yield function("trunc", f, polars=c.f.truncate())
    yield function("pow", g, 1.7)
    yield function("clip", f, 60, 90)
    yield function("round", g, 2)
    yield function("round", money, 1, case="decimals")
    either = c.i.is_not_null() | c.j.is_not_null()
    yield function("sum_horizontal", i, j, polars=pl.when(either).then(pl.sum_horizontal("i", "j")))
    yield function("mean_horizontal", f, g)
    yield function("pi", polars=pl.repeat(math.pi, pl.len()))


def _casts() -> Iterator[Entry]:
    decimal = pl.Decimal(12, 2)
    for case, source, target, dtype in [
        ("integer to float", "i", "Float64", pl.Float64),
        ("integer to narrower", "i", "Int32", pl.Int32),
        ("float to integer", "f", "Int64", pl.Int64),
        ("float to decimal", "f", "Decimal(12, 2)", decimal),
        ("decimal to float", "money", "Float64", pl.Float64),
        ("datetime to date", "moment", "Date", pl.Date),
        ("date to datetime", "day", "Datetime(us)", pl.Datetime("us")),
        ("text to integer", "digits", "Int64", pl.Int64),
        ("text to float", "reading", "Float64", pl.Float64),
        ("text to float of 17 digits", "fraction", "Float64", pl.Float64),
        ("text to decimal", "reading", "Decimal(12, 2)", decimal),
        ("integer to text", "j", "String", pl.String),
        ("float to text", "f", "String", pl.String),
        ("float of 17 digits to text", "g", "String", pl.String),
        ("decimal to text", "money", "String", pl.String),
        ("date to text", "day", "String", pl.String),
        ("boolean to text", "p", "String", pl.String),
    ]:
        yield function("cast", ip.col(source), target, case=case, polars=c(source).cast(dtype))
    written = c.moment.dt.to_string("%F %T%.6f").str.strip_suffix(".000000")
    yield function("cast", moment, "String", case="datetime to text", polars=written)


def _text() -> Iterator[Entry]:
    x = c.text.str
    for name in ("to_lowercase", "to_uppercase", "len_chars", "len_bytes"):
        yield function(f"str.{name}", text)
    for name in ("strip_chars", "strip_chars_start", "strip_chars_end"):
        yield function(f"str.{name}", text)
    yield function("str.strip_chars", text, " th", case="set")
    for name in ("strip_prefix", "strip_suffix", "starts_with", "ends_with"):
        yield function(f"str.{name}", text, "the")
    tidy = x.replace_all(r"\s+", " ").str.strip_chars()
    yield function("str.normalize_whitespace", text, polars=tidy)
    yield function("str.pad_start", text, 16)
    yield function("str.pad_end", text, 16)
    yield function("str.zfill", digits, 8)
    yield function("str.slice", text, 2, 5)
    yield function("str.head", text, 20)
    yield function("str.tail", text, 4)
    yield function("str.truncate", text, 12, polars=shortened(c.text, 12))
    yield function("str.split", text, " ")
    second = x.split_exact(" ", 1).struct[1]
    yield function("str.split_part", text, " ", 1, polars=second)
    yield function("add", text, code, case="texts")
    yield function("concat_str", text, code, separator="-")
    yield function("concat_str", code, j, case="text and integer")
    # SQL's spellings expand to the functions above, so one kind of text is enough.
    x = c.code.str
    yield function("substr", code, 3, 5, polars=x.slice(2, 5))
    yield function("split_part", code, "-", 2, polars=x.split_exact("-", 1).struct[1])
    yield function("string_to_array", code, "-", polars=x.split("-"))
    yield function("replace_text", code, "de-", "", polars=x.replace_all("de-", "", literal=True))
    yield function("regexp_like", code, "[0-9]{3}", polars=x.contains("[0-9]{3}"))
    position = pl.when(c.code.is_not_null()).then((x.find("7", literal=True) + 1).fill_null(0))
    yield function("strpos", code, "7", polars=position)
    joined = pl.concat_str("code", "digits", separator="-", ignore_nulls=True)
    yield function("concat_ws", "-", code, digits, polars=joined)


def _searches() -> Iterator[Entry]:
    yield function("str.contains", text, "P-77", literal=True, case="literal")
    for case, pattern in PATTERNS.items():
        yield function("str.contains", text, pattern, case=case)
    yield function("str.like", text, "%fox_d%", polars=c.text.str.contains("fox.d"))
    yield function("str.count_matches", text, r"\w+")
    yield function("str.extract", text, r"(\w+)@", case="before a mark")
    yield function("str.extract", text, r"([0-9]+)", case="digits")
    yield function("str.replace", text, r"([A-Z])-([0-9]+)", "${2}${1}")
    replace_all = partial(function, "str.replace_all", text)
    yield replace_all("fox", "wolf", literal=True, case="literal")
    yield replace_all(" ", "_", literal=True, case="one byte")
    yield replace_all(r"\s+", " ", case="spaces")
    yield replace_all(r"[^a-z0-9]", "", case="class")
    yield replace_all(PATTERNS["keywords"], "*", case="keywords")


def _time_parts() -> Iterator[Entry]:
    for name in ("year", "iso_year", "quarter", "month", "week", "weekday", "day", "ordinal_day"):
        yield function(f"dt.{name}", day)
    for name in ("days_in_month", "is_leap_year", "month_start", "month_end"):
        yield function(f"dt.{name}", day)
    for name in ("date", "time", "hour", "minute", "second"):
        yield function(f"dt.{name}", moment)
    for name in ("millisecond", "microsecond", "nanosecond"):
        yield function(f"dt.{name}", moment)
    yield function("dt.year", moment, case="datetime")
    yield function("dt.date", zoned, case="zoned")
    yield function("dt.hour", zoned, case="zoned")
    yield function("date_part", "month", moment, polars=c.moment.dt.month())
    for unit in ("day", "hour", "minute", "second", "millisecond", "microsecond", "nanosecond"):
        yield function(f"dt.total_{unit}s", span)


def _time_arithmetic() -> Iterator[Entry]:
    for every in ("1w", "1mo"):
        yield function("dt.truncate", day, every, case=every)
    yield function("dt.truncate", moment, "15m", case="15m")
    yield function("dt.truncate", zoned, "1d", case="zoned")
    yield function("date_trunc", "month", moment, polars=c.moment.dt.truncate("1mo"))
    yield function("dt.offset_by", day, "1d", case="1d")
    yield function("dt.offset_by", day, "1mo", case="1mo")
    yield function("dt.offset_by", moment, "1y2h", case="1y2h")
    yield function("date_add", day, i, polars=(c.day.cast(pl.Int32) + c.i).cast(pl.Date))
    yield function("date_sub", day, i, polars=(c.day.cast(pl.Int32) - c.i).cast(pl.Date))
    yield function("datediff", moment, day, polars=(c.moment.dt.date() - c.day).dt.total_days())
    yield function("dt.age_years", day, polars=age_in_years(c.day))
    yield function("date", ip.col("year"), ip.col("month"), 15)
    yield function("duration", 0, i, j, polars=pl.duration(days="i", hours="j"))
    other = ip.col("other_moment")
    yield function("duration_between", moment, other, polars=c.other_moment - c.moment)
    yield function("sub", moment, other, case="datetimes")
    yield function("add", moment, span, case="datetime and duration")
    yield function("dt.replace_time_zone", zoned, None, case="to none")
    yield function("dt.replace_time_zone", moment, "UTC", case="to UTC")
    yield function("dt.convert_time_zone", zoned, "Asia/Tokyo")
    yield function("dt.cast_time_unit", moment, "ms")
    midnight = dt.datetime.combine(AS_OF, dt.time(), dt.UTC)
    yield function("current_date", polars=pl.repeat(AS_OF, pl.len()))
    yield function("current_timestamp", polars=pl.repeat(midnight, pl.len()))


def _time_text() -> Iterator[Entry]:
    iso = c.iso_day.str.to_date(FORMATS["iso_day"])
    yield function("str.to_date", ip.col("iso_day"), case="ISO 8601", polars=iso)
    iso = c.iso_moment.str.to_datetime(FORMATS["iso_moment"])
    yield function("str.to_datetime", ip.col("iso_moment"), case="ISO 8601", polars=iso)
    yield function("str.to_time", ip.col("clock"), FORMATS["clock"])
    for name, codes in FORMATS.items():
        if name.endswith("_day"):
            yield function("str.to_date", ip.col(name), codes, case=codes)
            yield function("dt.to_string", day, codes, case=codes)
        elif name.endswith("_moment"):
            yield function("str.to_datetime", ip.col(name), codes, time_unit="us", case=codes)
            yield function("dt.strftime", zoned if "%z" in codes else moment, codes, case=codes)


def _nested() -> Iterator[Entry]:
    yield function("make_list", i, j, polars=pl.concat_list("i", "j"))
    yield function("concat_list", items, i)
    for name in ("list.len", "list.first", "list.last"):
        yield function(name, items)
    yield function("list.get", items, 1)
    yield function("element_at", items, 1, polars=c.items.list.get(1))
    yield function("list.contains", items, 7)
    yield function("list.join", ip.col("tags"), ", ")
    yield function("struct", i, f)
    yield function("struct.field", ip.col("record"), "b")
    for name in ("map.keys", "map.values", "map.len"):
        yield function(name, lookup)
    yield function("map.get", lookup, "high")
    yield function("map.contains_key", lookup, "high")
    pairs = [pl.struct(key=pl.lit(key), value=value) for key, value in ("ai", "bj")]
    yield function("make_map", "a", i, "b", j, polars=pl.concat_list(pairs).list.to_map())


def _aggregates() -> Iterator[Entry]:
    yield function("len", polars=pl.len())
    for name in ("count", "null_count", "min", "max", "first", "last", "sum", "mean", "median"):
        yield function(name, f)
    yield function("sum", j, case="integers")
    yield function("max", text, case="texts")
    yield function("var", f)
    yield function("std", f)
    yield function("any", p)
    yield function("all", p)
    yield function("n_unique", j, polars=c.j.drop_nulls().n_unique())
    yield function("corr", f, g)
    yield function("quantile", g, 0.9, interpolation="linear")


def _windows() -> Iterator[Entry]:
    row = pl.int_range(pl.len())
    yield function("row_number", polars=row + 1)
    # The rows divide evenly at every size that the sweep runs at.
    yield function("ntile", 4, polars=row * 4 // pl.len() + 1)
    # Null sorts last, and Polars ranks only values.
    key = c.j.fill_null(2**62)
    least = key.rank("min")
    yield function("min_rank", order_by="j", polars=least)
    yield function("dense_rank", order_by="j", polars=key.rank("dense"))
    yield function("percent_rank", order_by="j", polars=(least - 1) / (pl.len() - 1))
    yield function("lead", f, polars=c.f.shift(-1))
    for name in ("rank", "shift", "diff", "forward_fill", "backward_fill"):
        yield function(name, j)
    for name in ("cum_sum", "cum_min", "cum_max", "cum_count"):
        yield function(name, j)
    for name in ("sum", "mean", "min", "max", "std", "var", "median"):
        yield function(f"rolling_{name}", g, 7)
    yield function("rolling_quantile", g, 0.9, interpolation="linear", window_size=7)


def entries() -> Iterator[Entry]:
    for family in (
        *(_comparisons, _logic, _numbers, _casts, _text, _searches),
        *(_time_parts, _time_arithmetic, _time_text, _nested, _aggregates, _windows),
    ):
        yield from family()
