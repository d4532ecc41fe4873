"""The sweep's entry for each verb."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import polars as pl
from polars import col as c

import isoplan as ip
from benchmarks.workload import in_any_order
from benchmarks.workloads.sweep_entry import Entry, verb
from benchmarks.workloads.sweep_functions import LABELS, age_in_years, shortened

GRADES = [f"grade {number}" for number in range(5)]

# A verb that moves rows has columns to move.
moving = partial(verb, carries=("i", "f", "code"))


def _columns() -> Iterator[Entry]:
    yield moving("col_drop", "i", polars=lambda data: data.drop("i"))
    yield moving("col_rename", "i", "new", polars=lambda data: data.rename({"i": "new"}))
    for name in ("col_select", "col_reorder"):
        yield moving(name, ["f", "i"], polars=lambda data: data.select("f", "i"))
    yield verb("col_duplicate", "f", "new", polars=c.f.alias("new"))
    yield verb("col_cast", "digits", "Int64", polars=c.digits.cast(pl.Int64))
    yield verb("col_fill_null", "f", 0.0, polars=c.f.fill_null(0.0))
    for strategy in ("forward", "mean"):
        filled = c.f.fill_null(strategy=strategy)
        yield verb("col_fill_null", "f", strategy=strategy, case=strategy, polars=filled)
    yield moving("col_drop_null", "f", polars=lambda data: data.drop_nulls("f"))
    yield moving("col_drop_zero", "j", polars=lambda data: data.filter(c.j.ne_missing(0)))
    yield moving("col_add", "new", value="web", polars=pl.lit("web").alias("new"))
    yield verb("col_coalesce", ["f", "g"], "new", polars=pl.coalesce("f", "g").alias("new"))
    ours, theirs = ip.col("f") * 2 + ip.col("g"), (c.f * 2 + c.g).alias("new")
    yield verb("col_expr", "new", ours, polars=theirs)
    yield verb("derive", new=ours, polars=theirs)
    doubling = ip.Plan().math_multiply("f", 2)
    step = ip.CustomStep("double", {"f": "Float64"}, portable=doubling)
    yield verb("apply", step, carries=("f",), polars=c.f * 2)


def _math() -> Iterator[Entry]:
    yield verb("math_add", "f", 3, polars=c.f + 3)
    yield verb("math_subtract", "f", 3, polars=c.f - 3)
    yield verb("math_multiply", "f", 3, polars=c.f * 3)
    yield verb("math_divide", "f", 3, polars=c.f / 3)
    yield verb("math_clamp", "f", 60, 90, polars=c.f.clip(60, 90))
    yield verb("math_set_min", "f", 60, polars=c.f.clip(60))
    yield verb("math_set_max", "f", 90, polars=c.f.clip(upper_bound=90))
    yield verb("math_abs", "f", polars=c.f.abs())
    yield verb("math_round", "g", 2, polars=c.g.round(2))
    yield verb("math_log", "g", polars=c.g.log())
    yield verb("math_sqrt", "g", polars=c.g.sqrt())
    yield verb("math_power", "g", 2, polars=c.g**2)
    for name, result in {
        "add_columns": c.f + c.g,
        "subtract_columns": c.f - c.g,
        "multiply_columns": c.f * c.g,
        "divide_columns": c.f / c.g,
        "percent_of": c.f / c.g * 100,
    }.items():
        yield verb(f"math_{name}", "f", "g", "new", polars=result.alias("new"))


def _statistics() -> Iterator[Entry]:
    yield verb("math_cumsum", "j", group_by="i", polars=c.j.cum_sum().over("i"))
    yield verb("math_rank", "g", "new", polars=c.g.rank("ordinal").alias("new"))
    centred = (c.f - c.f.mean().over("i")).alias("new")
    yield verb("math_diff_from_agg", "f", "mean", "new", group_by="i", polars=centred)
    change = c.f.diff().over("i", order_by="id", nulls_last=True).alias("new")
    yield verb("math_diff_lag", "f", order_by="id", new_column="new", group_by="i", polars=change)
    yield verb("math_standardize", "f", polars=(c.f - c.f.mean()) / c.f.std())
    yield verb("math_minmax", "f", polars=(c.f - c.f.min()) / (c.f.max() - c.f.min()))
    spread = c.f.quantile(0.75) - c.f.quantile(0.25)
    yield verb("math_robust_scale", "f", polars=(c.f - c.f.median()) / spread)
    limited = c.f.clip(c.f.quantile(0.05), c.f.quantile(0.95))
    yield verb("math_winsorize", "f", lower=0.05, upper=0.95, polars=limited)


def _rows() -> Iterator[Entry]:
    heavy, ours = c.f > 80, ip.col("f") > 80
    yield moving("rows_filter", ours, polars=lambda data: data.filter(heavy))
    yield moving("rows_drop", ours, polars=lambda data: data.remove(heavy))
    yield verb("rows_flag", ours, "new", polars=heavy.fill_null(False).alias("new"))
    yield moving("rows_drop_nulls", polars=lambda data: data.drop_nulls())
    distinct = partial(pl.LazyFrame.unique, subset="j", keep="first", maintain_order=True)
    by_f = partial(pl.LazyFrame.sort, by="f", nulls_last=True, maintain_order=True)
    yield moving("rows_unique", "j", polars=lambda data: distinct(data))
    yield moving("rows_deduplicate", "j", "f", polars=lambda data: distinct(by_f(data)))
    yield moving("rows_sort", "f", polars=lambda data: by_f(data))
    yield moving("rows_head", 100, polars=lambda data: data.head(100))
    yield moving("rows_tail", 100, polars=lambda data: data.tail(100))
    tenth = pl.int_range(pl.len()).sample(fraction=0.1, seed=1).sort()
    sample = moving(
        "rows_sample", fraction=0.1, polars=lambda data: data.select(pl.all().gather(tenth))
    )
    # Each library draws its own rows.
    yield replace(sample, comparable=lambda result: result.select(pl.len()))


def _reshaping() -> Iterator[Entry]:
    yield verb(
        "rows_explode",
        "items",
        carries=("i",),
        polars=lambda data: data.explode("items", empty_as_null=True),
    )
    melt = verb(
        "rows_melt", "i", ["f", "g"], polars=lambda data: data.unpivot(["f", "g"], index="i")
    )
    yield replace(
        melt, comparable=in_any_order
    )  # Polars' streaming engine interleaves the columns.
    yield verb(
        "rows_pivot", "i", "grade", "j", "max", categories=GRADES,
        polars=lambda data: data.pivot(
            "grade", GRADES, index="i", values="j", aggregate_function="max", maintain_order=True
        ),
    )  # fmt: skip
    yield verb("flatten", "record", "", polars=lambda data: data.unnest("record"))
    yield verb(
        "aggregate",
        "code",
        total=ip.col("f").mean(),
        polars=lambda data: data.group_by("code", maintain_order=True).agg(total=c.f.mean()),
    )


def _text() -> Iterator[Entry]:
    x = c.text.str
    yield verb("str_replace", "text", "fox", "", polars=x.replace_all("fox", "", literal=True))
    yield verb("str_slice", "text", 0, 3, polars=x.slice(0, 3))
    yield verb("str_truncate", "text", 40, polars=shortened(c.text, 40))
    yield verb("str_lower", "text", polars=x.to_lowercase())
    yield verb("str_upper", "text", polars=x.to_uppercase())
    yield verb("str_strip", "text", polars=x.strip_chars())
    yield verb("str_pad", "text", 12, "0", polars=x.pad_start(12, "0"))
    parts = x.split_exact(" ", 2)
    yield verb(
        "str_split", "text", " ", list("abc"), polars=lambda data: data.select(parts).unnest("text")
    )
    joined = pl.concat_str("text", "code", separator=" ").alias("new")
    yield verb("str_concat", ["text", "code"], "new", " ", polars=joined)
    yield verb("str_extract", "text", r"@([\w.]+)", polars=x.extract(r"@([\w.]+)"))


def _time() -> Iterator[Entry]:
    x = c.day.dt
    for part in ("year", "month", "day", "week", "quarter"):
        yield verb(f"dt_{part}", "day", polars=getattr(x, part)())
    yield verb("dt_year_month", "day", "new", polars=x.to_string("%Y-%m").alias("new"))
    quarter = pl.format("Q{}-{}", x.quarter(), x.year()).alias("new")
    yield verb("dt_quarter_year", "day", "new", polars=quarter)
    yield verb("dt_calendar_week", "day", "new", polars=x.to_string("%G-W%V").alias("new"))
    yield verb("dt_parse", "iso_day", polars=c.iso_day.str.to_date("%Y-%m-%d"))
    yield verb("dt_format", "day", "%d.%m.%y", polars=x.to_string("%d.%m.%y"))
    days = (c.day - c.other_day).dt.total_days().alias("new")
    yield verb("dt_diff_days", "day", "other_day", "new", polars=days)
    yield verb("dt_age_years", "day", polars=age_in_years(c.day).alias("age"))
    yield verb("dt_truncate", "moment", "1d", polars=c.moment.dt.truncate("1d"))
    ends = dt.date(1990, 1, 1), dt.date(2010, 1, 1)
    yield verb("dt_is_between", "day", *ends, "new", polars=c.day.is_between(*ends).alias("new"))


def _looked_up(data: pl.LazyFrame) -> pl.LazyFrame:
    latest = data.select(i="j", new="f").unique("i", keep="last")
    return data.join(latest, "i", "left", nulls_equal=True, maintain_order="left")


def _mapping() -> Iterator[Entry]:
    yield verb("map_values", "code", LABELS, polars=c.code.replace(LABELS))
    cases = {name: name[-1] for name in GRADES[:3]}
    chosen = c.grade.replace_strict(cases, default="other")
    yield verb("map_case", "grade", list(cases.items()), "other", polars=chosen)
    yield verb("map_from_column", "i", "j", "f", "new", polars=_looked_up)
    binned = pl.when(c.f <= 60).then(pl.lit("a")).when(c.f <= 90).then(pl.lit("b"))
    binned = binned.when(c.f > 90).then(pl.lit("c")).alias("f")
    yield verb("map_discretize", "f", [60, 90], list("abc"), polars=binned)
    flags = [c.grade.eq_missing(name).cast(pl.Int8).alias(name) for name in GRADES]
    yield verb("map_onehot", "grade", GRADES, polars=lambda data: data.select(flags))
    place = c.grade.replace_strict(GRADES, range(len(GRADES)), default=-1)
    yield verb("map_ordinal", "grade", GRADES, polars=place)
    yield verb("map_label", "grade", polars=(c.grade.rank("dense").cast(int) - 1).fill_null(-1))
    yield verb("map_bool_to_int", "p", polars=c.p.cast(pl.Int64))
    yield verb("map_null_to_value", "code", "none", polars=c.code.fill_null("none"))
    yield verb(
        "map_value_to_null", "code", "code-7", polars=pl.when(c.code != "code-7").then("code")
    )


def _kept_by(how: str, data: pl.LazyFrame, other: pl.LazyFrame) -> pl.LazyFrame:
    kept = data.join(other, "j", how, nulls_equal=True, maintain_order="left")
    return kept.unique(maintain_order=True)


def _tables() -> Iterator[Entry]:
    yield verb(
        "join",
        "other",
        "id",
        carries=("f",),
        other=("id", "code"),
        polars=lambda data, other: data.join(other, "id", maintain_order="left"),
    )
    yield moving(
        "union",
        "other",
        other=("i", "f", "code"),
        polars=lambda data, other: pl.concat([data, other]),
    )
    for name, how in {"intersect": "semi", "except_": "anti"}.items():
        yield verb(name, "other", carries=("j",), other=("j",), polars=partial(_kept_by, how))
    usual = c.f.is_between(40, 110).fill_null(True)
    rule = ip.rules.range("f", 40, 110)
    yield moving("check", rule, policy="quarantine", polars=lambda data: data.filter(usual))
    yield verb(
        "expect",
        {"i": "Int64"},
        carries=("i",),
        polars=lambda data: data.match_to_schema({"i": pl.Int64}),
    )


def entries() -> Iterator[Entry]:
    for family in (
        _columns,
        _math,
        _statistics,
        _rows,
        _reshaping,
        _text,
        _time,
        _mapping,
        _tables,
    ):
        yield from family()
