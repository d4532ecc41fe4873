"""Unaudited plans on each engine, against the same jobs written by hand for it.

python -m benchmarks.engines duckdb 10000000
"""

import os
import statistics
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

import isoplan as ip
from benchmarks.workload import AS_OF
from benchmarks.workloads import find_workload, patients, relational

ROUNDS = 7

# The gate is a query of its own, which must find no null and no repeated id.
CUSTOMER_360_GATE = "select count(*) - count(distinct customer_id) from joined"
CUSTOMER_360_SQL = """
select customer_id, customer_name, country, lower(trim(email)) as normalized_email,
       paid_order_count, paid_revenue
from customers left join (
    select customer_id, count(order_id) as paid_order_count, sum(amount) as paid_revenue
    from orders where status = 'PAID' group by customer_id) as paid using (customer_id)
"""


class Job(NamedTuple):
    name: str
    plan: ip.Plan
    tables: dict[str, pa.Table]


class Contest(NamedTuple):
    """Two ways to one result, each of which gives something that `ip.frame_hash` takes."""

    name: str
    by_hand: Callable[[], Any]
    ours: Callable[[], Any]


def jobs(rows: int) -> Iterator[Job]:
    for name in ("patients", "customer 360"):
        workload = find_workload(name)
        yield Job(name, workload.plan, workload.tables(rows))


def run(job: Job, data: dict[str, Any], engine: Any, **options: Any) -> Any:
    return job.plan.process(data, engine=engine, audit="off", as_of=AS_OF, **options)[0]


def on_duckdb(job: Job) -> Iterator[Contest]:
    import duckdb  # noqa: PLC0415 (each engine is optional)

    connection = duckdb.connect()
    for name, table in job.tables.items():
        connection.register("patients" if name == "data" else name, table)

    def by_hand() -> pa.Table:
        if job.name == "patients":
            return connection.sql(patients.SQL).to_arrow_table()
        connection.execute(f"create temp table joined as {CUSTOMER_360_SQL}")
        if connection.sql(CUSTOMER_360_GATE).fetchall() != [(0,)]:
            sys.exit("the gate failed")
        result = connection.sql("from joined order by customer_id").to_arrow_table()
        connection.execute("drop table joined")
        return result

    engine = ip.engines.DuckDB(connection)
    yield Contest("duckdb, Arrow", by_hand, partial(run, job, job.tables, engine))

    relations = {}
    for name, table in job.tables.items():
        own_name = "patients" if name == "data" else name
        connection.unregister(own_name)
        connection.from_arrow(table).to_table(own_name)
        relations[name] = connection.table(own_name)
    yield Contest("duckdb, tables", by_hand, lambda: run(job, relations, engine).to_arrow_table())


PATIENTS_POSTGRES = (
    patients.SQL.replace("PatientID", '"PatientID"')
    .replace("as double", "as float8")
    .replace("year(DOB)", 'extract(year from "DOB")::bigint')
    .replace("month(DOB)", 'extract(month from "DOB")::int')
    .replace("day(DOB)", 'extract(day from "DOB")::int')
)


def on_postgres(job: Job) -> Iterator[Contest]:
    """From tables to a table, in the scratch database that PGHOST and PGDATABASE name."""
    from adbc_driver_postgresql import dbapi  # noqa: PLC0415

    schema = f"isoplan_benchmark_{os.getpid()}"
    with dbapi.connect("postgresql://", autocommit=True) as connection:
        engine = ip.engines.Postgres(connection)
        tables = {name: ip.engines.Table(name.replace("data", "patients")) for name in job.tables}
        result = ip.engines.Table("result")

        def execute(statement: str) -> Any:
            with connection.cursor() as cursor:
                cursor.execute(statement)
                return cursor.fetchall()

        class Result:
            """Read only to be compared, and so not timed."""

            def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
                return ip.Plan().process(result, engine=engine, audit="off")[0].__arrow_c_stream__()

        def by_hand() -> Result:
            execute("drop table if exists result")
            if job.name == "patients":
                execute(f"create table result as {PATIENTS_POSTGRES}")
                return Result()
            execute(f"create temp table joined as {CUSTOMER_360_SQL}")
            if execute(CUSTOMER_360_GATE) != [(0,)]:
                sys.exit("the gate failed")
            execute("create table result as select * from joined order by customer_id")
            execute("drop table joined")
            return Result()

        def ours() -> Result:
            run(job, tables, engine, output=result, overwrite=True)
            return Result()

        execute(f"create schema {schema}")
        try:
            execute(f"set search_path = {schema}")
            for name, rows in job.tables.items():
                ip.Plan().process(rows, engine=engine, audit="off", output=tables[name])
                execute(f"vacuum analyze {tables[name].name}")
            yield Contest("postgres", by_hand, ours)
        finally:
            execute(f"drop schema {schema} cascade")


def on_polars(job: Job) -> Iterator[Contest]:
    frames = {name: pl.DataFrame(table) for name, table in job.tables.items()}

    def by_hand() -> pl.DataFrame:
        if job.name == "patients":
            return patients.polars_query(frames["data"]).collect()
        lazy = {name: frame.lazy() for name, frame in frames.items()}
        joined = relational.customers_with_orders(**lazy).cast({"paid_order_count": int}).collect()
        ids = joined["customer_id"]
        if ids.null_count() or ids.n_unique() < len(ids):
            sys.exit("the gate failed")
        return joined.sort("customer_id")

    yield Contest("polars", by_hand, partial(run, job, frames, "polars"))


def on_pandas(job: Job) -> Iterator[Contest]:
    import pandas as pd  # noqa: PLC0415 (each engine is optional)

    frames = {name: t.to_pandas(types_mapper=pd.ArrowDtype) for name, t in job.tables.items()}

    def clean_patients() -> pd.DataFrame:
        data, today = frames["data"], AS_OF
        born = data["DOB"].dt
        too_early = born.month * 32 + born.day > today.month * 32 + today.day
        aged = pd.DataFrame(
            {
                "patient_id": data["PatientID"].str.strip(),
                "raw_weight": data["raw_weight"].astype("double[pyarrow]"),
                "age": today.year - born.year - too_early.astype("int64[pyarrow]"),
            }
        )
        kept = aged[(aged["age"] >= 18) & aged["patient_id"].notna()].reset_index(drop=True)
        bins = np.searchsorted([18, 40, 65], kept["age"].to_numpy())
        groups = pd.array(patients.AGE_GROUPS, pd.ArrowDtype(pa.string()))
        return kept.assign(age_group=groups.take(bins))

    def customer_360() -> pd.DataFrame:
        orders, customers = frames["orders"], frames["customers"]
        paid = (
            orders.loc[orders["status"] == "PAID", ["order_id", "customer_id", "amount"]]
            .groupby("customer_id", sort=False, as_index=False)
            .agg(paid_order_count=("order_id", "count"), paid_revenue=("amount", "sum"))
        )
        joined = (
            customers.assign(normalized_email=customers["email"].str.strip().str.lower())
            .drop(columns="email")
            .merge(paid, on="customer_id", how="left")
        )
        if joined["customer_id"].hasnans or not joined["customer_id"].is_unique:
            sys.exit("the gate failed")
        return joined.sort_values("customer_id", ignore_index=True)

    by_hand = clean_patients if job.name == "patients" else customer_360
    yield Contest("pandas", by_hand, partial(run, job, frames, "pandas"))


def on_spark(job: Job) -> Iterator[Contest]:
    """From Parquet files to Parquet files, which are read back only to compare them."""
    from pyspark.sql import SparkSession  # noqa: PLC0415 (each engine is optional)

    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "3g",
        "spark.sql.shuffle.partitions": os.cpu_count(),
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
    }
    spark = SparkSession.builder.config(map=settings).getOrCreate()
    with tempfile.TemporaryDirectory() as folder:
        frames = {}
        for name, table in job.tables.items():
            pq.write_table(table, f"{folder}/{name}", row_group_size=250_000)
            frames[name] = spark.read.parquet(f"{folder}/{name}")
            frames[name].createOrReplaceTempView("patients" if name == "data" else name)

        def written(frame: Any) -> Any:
            frame.write.parquet(f"{folder}/result", mode="overwrite")
            return ds.dataset(f"{folder}/result").scanner().to_reader()

        def by_hand() -> Any:
            if job.name == "patients":
                return written(spark.sql(patients.SQL.replace("as int", "as bigint")))
            joined = spark.sql(CUSTOMER_360_SQL).localCheckpoint()
            joined.createOrReplaceTempView("joined")
            if spark.sql(CUSTOMER_360_GATE).first()[0] != 0:
                sys.exit("the gate failed")
            return written(joined.sort("customer_id"))

        yield Contest("spark", by_hand, lambda: written(run(job, frames, ip.engines.Spark(spark))))


CONTESTS: dict[str, Callable[[Job], Iterator[Contest]]] = {
    "polars": on_polars,
    "pandas": on_pandas,
    "duckdb": on_duckdb,
    "postgres": on_postgres,
    "spark": on_spark,
}


def median_seconds(*runs: Callable[[], Any]) -> list[float]:
    """In turns, so that neither gains more from a cache or a compiler that is still warming up."""
    rounds = [[timeit.timeit(run, number=1) for run in runs] for _ in range(ROUNDS)]
    return [statistics.median(seconds) for seconds in zip(*rounds, strict=True)]


def report(engine: str, rows: int) -> None:
    for job in jobs(rows):
        for name, by_hand, ours in CONTESTS[engine](job):
            if ip.frame_hash(by_hand()) != ip.frame_hash(ours()):
                sys.exit(f"{job.name} on {name} gives another result")
            theirs, mine = median_seconds(by_hand, ours)
            print(
                f"{job.name:<13} {name:<14} {rows:>11,} rows  by hand {theirs * 1e3:8.1f} ms  "
                f"isoplan {mine * 1e3:8.1f} ms  {mine / theirs:5.2f}x",
                flush=True,
            )


if __name__ == "__main__":
    for argument in sys.argv[2:]:
        report(sys.argv[1], int(argument))
