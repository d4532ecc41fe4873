"""Cleaning plans of different shapes. TransformPlan has the same verbs, so one function of a plan
and its `col` builds the steps for both."""

import datetime as dt
from collections.abc import Callable, Iterator
from typing import Any

import polars as pl
import pyarrow as pa

import isoplan as ip
from benchmarks.workload import Workload
from benchmarks.workloads import exports, patients

c = pl.col


def cleaning(
    name: str,
    table: Callable[[int], pa.Table],
    steps: Callable[[Any, Any], Any],
    polars: Callable[[pl.LazyFrame], pl.LazyFrame],
    sql: str,
    rows: int = 2_000_000,
) -> Workload:
    return Workload(
        name,
        lambda rows: {"data": table(rows)},
        steps(ip.Plan(), ip.col),
        polars,
        sql,
        rows=rows,
        transformplan=lambda library: steps(library.TransformPlan(), library.Col),
    )


def text() -> Workload:
    def steps(plan: Any, col: Any) -> Any:
        return (
            plan.str_strip("given")
            .str_lower("given")
            .str_strip("family")
            .str_upper("family")
            .str_concat(["family", "given"], "name", ", ")
            .col_drop("given")
            .col_drop("family")
            .str_strip("email")
            .str_lower("email")
            .str_replace("phone", "-", "")
            .str_pad("postcode", 5, "0")
            .str_strip("country")
            .str_upper("country")
            .col_fill_null("country", "??")
            .rows_drop_nulls("email")
            .rows_drop(col("country") == "BR")
        )

    def polars(data: pl.LazyFrame) -> pl.LazyFrame:
        given = c("given").str.strip_chars().str.to_lowercase()
        return (
            data.with_columns(c("country").str.strip_chars().str.to_uppercase().fill_null("??"))
            .filter(c("email").is_not_null(), c("country") != "BR")
            .select(
                "id",
                c("email").str.strip_chars().str.to_lowercase(),
                c("phone").str.replace_all("-", "", literal=True),
                c("postcode").str.pad_start(5, "0"),
                "country",
                name=pl.concat_str(
                    c("family").str.strip_chars().str.to_uppercase(), given, separator=", "
                ),
            )
        )

    sql = """
        select id, lower(trim(email)), replace(phone, '-', ''), lpad(postcode, 5, '0'),
               coalesce(upper(trim(country)), '??') as land,
               upper(trim(family)) || ', ' || lower(trim(given))
        from data where email is not null and land <> 'BR'
    """
    return cleaning("text", exports.contacts, steps, polars, sql)


def dates() -> Workload:
    first, last = dt.date(2020, 1, 1), dt.date(2021, 12, 31)

    def steps(plan: Any, col: Any) -> Any:
        return (
            plan.dt_parse("admitted", "%d/%m/%Y")
            .dt_parse("discharged")
            .dt_diff_days("discharged", "admitted", "days")
            .dt_year("admitted", "year")
            .dt_quarter("admitted", "quarter")
            .dt_week("admitted", "week")
            .dt_year_month("discharged", "month")
            .dt_truncate("recorded", "1d")
            .dt_is_between("admitted", str(first), str(last), "in_study")
            .rows_filter(col("days") >= 0)
        )

    def polars(data: pl.LazyFrame) -> pl.LazyFrame:
        admitted, discharged = c("admitted"), c("discharged")
        return (
            data.with_columns(admitted.str.to_date("%d/%m/%Y"), discharged.str.to_date("%Y-%m-%d"))
            .with_columns(days=(discharged - admitted).dt.total_days())
            .filter(c("days") >= 0)
            .with_columns(
                c("recorded").dt.truncate("1d"),
                year=admitted.dt.year(),
                quarter=admitted.dt.quarter(),
                week=admitted.dt.week(),
                month=discharged.dt.strftime("%Y-%m"),
                in_study=admitted.is_between(first, last),
            )
        )

    sql = f"""
        select id, strptime(admitted, '%d/%m/%Y')::date as a, discharged::date as d,
               date_trunc('day', recorded), d - a as days, year(a), quarter(a), week(a),
               strftime(d, '%Y-%m'), a between '{first}' and '{last}'
        from data where days >= 0"""
    return cleaning("dates", exports.stays, steps, polars, sql)


def numbers() -> Workload:
    def steps(plan: Any, col: Any) -> Any:
        return (
            plan.col_fill_null("celsius", 20.0)
            .math_clamp("celsius", -10.0, 45.0)
            .math_multiply("celsius", 1.8)
            .math_add("celsius", 32)
            .col_rename("celsius", "fahrenheit")
            .math_multiply_columns("metres", "metres", "area")
            .math_divide_columns("kg", "area", "bmi")
            .col_drop("area")
            .math_round("bmi", 1)
            .col_fill_null("units", 0)
            .math_abs("units")
            .math_multiply_columns("units", "price", "total")
            .math_sqrt("price")
            .rows_filter((col("bmi") > 15) & (col("bmi") < 40))
            .col_drop_zero("units")
        )

    def polars(data: pl.LazyFrame) -> pl.LazyFrame:
        return (
            data.with_columns(
                c("units").fill_null(0).abs(), bmi=(c("kg") / (c("metres") * c("metres"))).round(1)
            )
            .filter(c("bmi") > 15, c("bmi") < 40, c("units") != 0)
            .select(
                "id",
                (c("celsius").fill_null(20.0).clip(-10.0, 45.0) * 1.8 + 32).alias("fahrenheit"),
                "kg",
                "metres",
                "units",
                c("price").sqrt(),
                "bmi",
                total=c("units") * c("price"),
            )
        )

    sql = """
        select id, least(greatest(coalesce(celsius, 20), -10), 45) * 1.8 + 32, kg, metres,
               abs(coalesce(units, 0)) as n, sqrt(price),
               round_even(kg / (metres * metres) * 10, 0) / 10 as bmi, n * price
        from data where bmi > 15 and bmi < 40 and n <> 0"""
    return cleaning("numbers", exports.readings, steps, polars, sql, rows=5_000_000)


def regex() -> Workload:
    found = {
        "address": r"^([0-9]+\.[0-9]+\.[0-9]+\.[0-9]+)",
        "method": r'"([A-Z]+) ',
        "item": r'/([0-9]+)"',
        "status": r"([0-9]{3})$",
    }
    card, blanks, trouble = r"[0-9]{13,16}", r"\s+", r"(?i)(timeout|refused)"

    def steps(plan: Any, col: Any) -> Any:
        for name, pattern in found.items():
            plan = plan.str_extract("line", pattern, new_column=name)
        return (
            plan.col_drop("line")
            .col_cast("status", int)
            .str_replace("message", card, "****", literal=False)
            .str_replace("message", blanks, " ", literal=False)
            .str_extract("message", trouble, new_column="trouble")
            .rows_filter(col("status") != 302)
        )

    def polars(data: pl.LazyFrame) -> pl.LazyFrame:
        parts = {name: c("line").str.extract(pattern) for name, pattern in found.items()}
        return (
            data.with_columns(status=parts.pop("status").cast(int))
            .filter(c("status") != 302)
            .select(
                c("message").str.replace_all(card, "****").str.replace_all(blanks, " "),
                **parts,
                status="status",
            )
            .with_columns(trouble=c("message").str.extract(trouble))
        )

    address, method, item, status = (f"regexp_extract(line, '{p}', 1)" for p in found.values())
    sql = f"""
        select regexp_replace(regexp_replace(message, '{card}', '****', 'g'), '{blanks}', ' ', 'g')
               as said, {address}, {method}, {item}, {status}::bigint as status,
               nullif(regexp_extract(said, '{trouble}', 1), '')
        from data where status <> 302"""
    return cleaning("regex", exports.requests, steps, polars, sql, rows=1_000_000)


def labels() -> Workload:
    stages = {"new": "open", "paid": "open", "shipped": "closed", "returned": "closed"}
    channels, sizes = ["web", "shop", "phone"], ["small", "medium", "large"]

    def steps(plan: Any, col: Any) -> Any:
        return (
            plan.map_value_to_null("status", "n/a")
            .col_fill_null("status", "unknown")
            .rows_drop(col("status") == "cancelled")
            .map_values("status", stages)
            .col_cast("department", str)
            .str_strip("department")
            .str_upper("department")
            .map_discretize("amount", [20, 100], sizes, "size")
            .map_bool_to_int("is_gift")
            .map_onehot("channel", channels)
        )

    def polars(data: pl.LazyFrame) -> pl.LazyFrame:
        status = c("status").replace(stages | {"n/a": "unknown"}).fill_null("unknown")
        small, medium, large = map(pl.lit, sizes)
        size = pl.when(c("amount") <= 20).then(small).when(c("amount") <= 100).then(medium)
        return data.filter(c("status").ne_missing("cancelled")).select(
            "id",
            status,
            c("department").cast(str).str.strip_chars().str.to_uppercase(),
            "amount",
            c("is_gift").cast(int),
            size=size.otherwise(large),
            **{f"channel_{name}": (c("channel") == name).cast(int) for name in channels},
        )

    cases = " ".join(f"when '{old}' then '{new}'" for old, new in stages.items())
    sql = f"""
        select id, case status {cases} else 'unknown' end, upper(trim(department)), amount,
               is_gift::bigint,
               case when amount <= 20 then 'small'
                    when amount <= 100 then 'medium' else 'large' end,
               {", ".join(f"(channel = '{name}')::bigint" for name in channels)}
        from data where status is distinct from 'cancelled'"""
    return cleaning("labels", exports.orders, steps, polars, sql)


def wide(columns: int = 200) -> Workload:
    """Touches half the columns, then filters them all."""
    numbered = range(columns // 4)

    def steps(plan: Any, col: Any) -> Any:
        for i in numbered:
            plan = plan.col_fill_null(f"score{i}", 0.0).str_strip(f"answer{i}")
        return plan.rows_filter(col("count0") >= 10)

    def polars(data: pl.LazyFrame) -> pl.LazyFrame:
        return data.filter(c("count0") >= 10).with_columns(
            c("^score.*$").fill_null(0.0), c("^answer.*$").str.strip_chars()
        )

    cleaned = (f"coalesce(score{i}, 0), count{i}, trim(answer{i}), day{i}" for i in numbered)
    sql = f"select {', '.join(cleaned)} from data where count0 >= 10"
    name = f"{columns} columns"
    return cleaning(name, lambda rows: exports.survey(rows, columns), steps, polars, sql, 200_000)


def long(count: int = 300) -> Workload:
    """Rounds of five steps, on each of four columns in turn."""
    names = ["celsius", "kg", "metres", "price"]
    rounds = [(names[i % 4], 1 + i / 1_000, i % 7 - 3.0, 500.0 + i) for i in range(count // 5)]

    def steps(plan: Any, col: Any) -> Any:
        for name, factor, offset, limit in rounds:
            plan = (
                plan.math_multiply(name, factor)
                .math_add(name, offset)
                .math_abs(name)
                .math_set_max(name, limit)
                .math_subtract(name, 0.5)
            )
        return plan

    def polars(data: pl.LazyFrame) -> pl.LazyFrame:
        values = {name: c(name) for name in names}
        for name, factor, offset, limit in rounds:
            values[name] = (values[name] * factor + offset).abs().clip(upper_bound=limit) - 0.5
        return data.with_columns(**values)

    values = {name: name for name in names}
    for name, factor, offset, limit in rounds:
        values[name] = f"(least(abs({values[name]} * {factor} + {offset}), {limit}) - 0.5)"
    # LEAST skips a null, where the plan keeps it.
    kept = (f"if({name} is null, null, {value}) as {name}" for name, value in values.items())
    sql = f"select * replace ({', '.join(kept)}) from data"
    return cleaning(f"{count} steps", exports.readings, steps, polars, sql, rows=1_000_000)


def workloads() -> Iterator[Workload]:
    # TransformPlan is left out here: its ages are wrong near birthdays.
    yield Workload(
        "patients",
        lambda rows: {"data": exports.patients(rows)},
        patients.PLAN,
        patients.polars_query,
        patients.SQL.replace("from patients", "from data"),
    )
    yield from (text(), dates(), numbers(), regex(), labels(), wide(), long())
