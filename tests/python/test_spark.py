"""What is particular to Spark. The corpus and what all engines share are in test_engines.py."""

import datetime as dt
import gc
import math
import os
import random
import struct
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import isoplan as ip
from isoplan import Plan, col
from spark_session import SETTINGS, require_spark

HOSTILE_SETTINGS = {
    "spark.sql.ansi.enabled": "false",
    "spark.sql.decimalOperations.allowPrecisionLoss": "false",
    "spark.sql.icu.caseMappings.enabled": "false",
    "spark.sql.parser.escapedStringLiterals": "true",
    "spark.sql.session.timeZone": "America/New_York",
    "spark.sql.timestampType": "TIMESTAMP_NTZ",
}
NUMBERS = pa.table({"id": range(60), "group": [str(n % 7) for n in range(60)]})
TOTALS = (
    Plan()
    .rows_filter(col("id") % 5 != 0)
    .derive(square=col("id") * col("id"))
    .aggregate(by="group", total=col("square").sum())
    .rows_sort("total", descending=True)
)


@contextmanager
def settings(session, changes):
    for name, value in changes.items():
        session.conf.set(name, value)
    try:
        yield
    finally:
        for name in changes:
            session.conf.unset(name)


def hashes(protocol):
    return [step["output_hash"] for step in protocol.steps]


def stored(session):
    return set(session.sparkContext._jsc.getPersistentRDDs())


def test_a_data_frame_stays_on_the_executors(spark, monkeypatch):
    frame = spark.createDataFrame(NUMBERS).repartition(3)
    expected, native = TOTALS.process(NUMBERS)
    fetched = []
    fetch = type(frame).toArrow
    monkeypatch.setattr(type(frame), "toArrow", lambda df: fetched.append(fetch(df)) or fetched[-1])

    result, protocol = TOTALS.process(frame, engine=ip.engines.Spark(spark))

    assert all(table.num_rows <= 1 for table in fetched)
    assert result.sparkSession is spark
    assert fetch(result).to_pylist() == expected.to_pylist()
    assert hashes(protocol) == hashes(native)
    assert ip.verify(protocol, NUMBERS)


def test_the_result_is_the_one_that_was_hashed(spark):
    frame = spark.range(20).selectExpr("reflect('java.util.UUID', 'randomUUID') AS id")

    result, protocol = Plan().str_upper("id").process(frame, engine="spark")

    assert ip.frame_hash(result.toArrow()) == hashes(protocol)[-1]
    assert ip.frame_hash(result.toArrow()) == hashes(protocol)[-1]


def test_an_unaudited_result_is_lazy(spark):
    frame = spark.range(3).selectExpr("CAST(raise_error('was read') AS BIGINT) AS id")

    result, _ = Plan().col_rename("id", "n").process(frame, engine="spark", audit="off")

    with pytest.raises(Exception, match="was read"):
        result.collect()


def test_the_session_is_left_as_it_was(spark):
    frame = spark.createDataFrame(NUMBERS).cache()
    frame.count()
    before = (spark.conf.getAll, spark.catalog.listTables(), stored(spark))

    with pytest.raises(ip.DataError) as raised:
        Plan().derive(n=(col("group") + "x").cast("Int64")).process(frame, engine="spark")
    assert raised.value.diagnostics[0].step == 1
    assert stored(spark) <= before[2]
    counts = Plan().rows_filter(col("id") > 0).aggregate(by="group", n=ip.len())
    result, _ = counts.process(frame, engine="spark")

    assert (spark.conf.getAll, spark.catalog.listTables()) == before[:2]
    assert len(stored(spark) - before[2]) == 1, "only the result is held"
    assert frame.storageLevel.useMemory
    assert result.count() == 7
    frame.unpersist()


@pytest.mark.parametrize("audit", ["off", "steps"])
def test_a_run_that_returns_no_data_frame_leaves_no_checkpoint(spark, audit):
    frame = spark.createDataFrame(NUMBERS)
    before = stored(spark)

    with pytest.raises(ip.QualityError):
        TOTALS.check(ip.rules.row_count(max=1)).process(frame, engine="spark", audit=audit)
    TOTALS.process(frame, engine="spark", audit=audit, row_type=dict)

    assert stored(spark) <= before


def test_the_checkpoint_of_a_result_ends_with_its_data_frame(spark):
    before = stored(spark)
    result, _ = TOTALS.process(spark.createDataFrame(NUMBERS), engine="spark")
    (held,) = stored(spark) - before
    assert result.count() == 7

    del result
    deadline = time.monotonic() + 60
    # Unlike `stored`, this takes no reference that would keep it alive.
    while held in {info.id() for info in spark._jsc.sc().getRDDStorageInfo()}:
        assert time.monotonic() < deadline
        gc.collect()
        spark._jvm.System.gc()
        time.sleep(0.5)


def test_a_cancelled_run_stops_its_job_and_leaves_nothing(spark):
    tracker = spark.sparkContext.statusTracker()
    token = ip.CancellationToken()
    before = stored(spark)

    def cancel_once_it_runs():
        while not tracker.getActiveJobsIds():
            time.sleep(0.05)
        token.cancel()

    threading.Thread(target=cancel_once_it_runs, daemon=True).start()
    plan = Plan().aggregate(x=(col("id") % 7).max())
    with pytest.raises(ip.Error) as raised:
        plan.process(spark.range(10**15), engine="spark", cancellation=token)

    assert raised.value.code == "cancelled"
    assert spark.range(3).count() == 3, "the only core is free again"
    assert stored(spark) <= before
    assert not spark.sparkContext.getJobTags()


def test_only_an_input_that_may_change_is_copied_for_a_contract(spark, tmp_path):
    pq.write_table(NUMBERS.select(["id"]), tmp_path / "numbers.parquet")
    files = spark.read.parquet(str(tmp_path / "numbers.parquet"))
    plan = Plan(schema=[{"name": "id", "type": "Int64", "nullable": False}])

    def is_copied(frame):
        return "Stored as" in plan.explain(frame, engine="spark", audit="off", engine_plan=True)

    assert not is_copied(files)
    assert is_copied(files.where("rand() < 0.5"))


def test_a_failure_of_spark_names_the_step(spark):
    frame = spark.range(3).selectExpr("CAST(raise_error('broken') AS BIGINT) AS id")

    with pytest.raises(ip.ResourceError) as raised:
        Plan().rows_filter(col("id") > 0).process(frame, engine="spark", audit="off", row_type=dict)

    assert (raised.value.diagnostics[0].code, raised.value.diagnostics[0].step) == (
        "engine_failed",
        1,
    )


@pytest.mark.parametrize("audit", ["off", "steps"])
def test_no_setting_or_collation_changes_a_result(spark, audit):
    in_a_gap = dt.datetime(2024, 3, 10, 2, 30)
    table = pa.table(
        {
            "text": ["a", "A", "Α1Σ ⱟ"],
            "local": [in_a_gap] * 3,
            "instant": pa.array([in_a_gap] * 3, pa.timestamp("us", "UTC")),
            "money": pa.array([Decimal("1e-10"), Decimal(10**27), None], pa.decimal128(38, 10)),
        }
    )
    plan = Plan().derive(
        TEXT=col("text").str.to_uppercase(),
        lower=col("text").str.to_lowercase(),
        is_a=col("text") == "a",
        number=col("text").cast("Int64", strict=False),
        later=col("local").dt.offset_by("1h"),
        hour=col("instant").dt.hour(),
        printed=col("money").cast("String"),
        rounded=col("money").round(9),
    )
    types = "text string, local timestamp_ntz, instant timestamp, money decimal(38, 10)"
    frame = spark.createDataFrame(table, types)
    frame = frame.selectExpr("text COLLATE UTF8_LCASE AS text", "local", "instant", "money")

    with settings(spark, HOSTILE_SETTINGS):
        result, _ = plan.process(frame, engine="spark", audit=audit)
        rows = result.toArrow().to_pylist()

    assert rows == plan.process(table)[0].to_pylist()


def test_its_own_types_go_in_and_out(spark):
    frame = spark.sql(
        """SELECT INTERVAL '36' HOUR AS span, map('a', 1L) AS `a.b`, NULL AS nothing,
                  array(named_struct('At', TIMESTAMP '2024-01-01 00:00:00Z')) AS events"""
    )

    result, _ = Plan().derive(hours=col("span").dt.total_hours()).process(frame, engine="spark")

    assert result.toArrow().to_pylist() == [
        {
            "span": dt.timedelta(hours=36),
            "a.b": [("a", 1)],
            "nothing": None,
            "events": [{"At": dt.datetime(2024, 1, 1, tzinfo=dt.UTC)}],
            "hours": 36,
        }
    ]


def test_other_types_are_read_as_their_text(spark):
    frame = spark.sql("SELECT INTERVAL '2' MONTH AS months, array(parse_json('[1, 2]')) AS docs")

    result, _ = Plan().process(frame, engine="spark", audit="off")

    assert result.toArrow().to_pylist() == [{"months": "INTERVAL '2' MONTH", "docs": ["[1,2]"]}]


def test_tables_and_files_are_outputs(spark, tmp_path):
    frame = spark.createDataFrame(NUMBERS)
    expected = TOTALS.process(NUMBERS)[0].to_pylist()

    TOTALS.process(frame, engine="spark", audit="off", output=ip.engines.Table("totals"))
    Plan().rows_sort("total", descending=True).process(
        ip.engines.Table("totals"), engine="spark", audit="off", output=tmp_path / "totals.parquet"
    )
    with pytest.raises(ip.PlanError, match="`total`"):
        TOTALS.math_divide("total", 7).process(
            frame, engine="spark", audit="off", output=ip.engines.Table("totals"), append=True
        )
    spark.sql("DROP TABLE totals")
    with pytest.raises(ip.ResourceError, match="no table or view `totals`"):
        Plan().process(ip.engines.Table("totals"), engine="spark")

    assert pq.read_table(tmp_path / "totals.parquet").to_pylist() == expected


def test_its_sql_runs_as_it_is(spark):
    note = "it's \\ ${env:HOME} \0"
    plan = TOTALS.derive(note=ip.lit(note))
    spark.createDataFrame(NUMBERS).createTempView("data")

    rows = spark.sql(plan.to_sql(NUMBERS.schema, dialect="spark")).toArrow().to_pylist()
    spark.catalog.dropTempView("data")

    assert rows == plan.process(NUMBERS)[0].to_pylist()
    with pytest.raises(ip.UnsupportedError):
        TOTALS.col_rename("total", "${env:HOME}").to_sql(NUMBERS.schema, dialect="spark")


def test_a_filter_after_many_steps_is_planned(spark_engine):
    plan = Plan()
    for _ in range(40):
        plan = plan.derive(id=col("id") + col("id"))

    result, _ = plan.rows_filter(col("id") > 58 * 2**40).process(
        NUMBERS, engine=spark_engine, audit="off"
    )

    assert result["id"].to_pylist() == [59 * 2**40]


def test_a_group_shows_the_zero_of_its_first_row(spark_engine):
    plan = Plan().aggregate(by="x", n=ip.len()).derive(inverse=1 / col("x"))

    result, _ = plan.process(pa.table({"x": [-0.0, 0.0]}), engine=spark_engine, audit="off")

    assert result.select(["n", "inverse"]).to_pylist() == [{"n": 2, "inverse": -math.inf}]


def test_floats_print_as_in_python(spark_engine):
    draw = random.Random(5)
    values = [struct.unpack("d", draw.randbytes(8))[0] for _ in range(3000)]
    values += [2.0**power for power in range(-1074, 1024)]
    values += [draw.random() * 10.0**power for power in range(-6, 24) for _ in range(20)]
    values += [n * 5e-324 for n in range(300)] + [2e23, 1e16, 1e-4, -0.0, -math.inf]

    result, _ = (
        Plan()
        .col_cast("x", "String")
        .process(pa.table({"x": values}), engine=spark_engine, audit="off")
    )

    assert result["x"].to_pylist() == [repr(value) for value in values]


@pytest.mark.long
def test_every_letter_has_the_cases_of_the_native_engine(spark_engine):
    letters = [chr(code) for code in range(0x20000) if not 0xD800 <= code < 0xE000]
    table = pa.table({"x": ["".join(letters[at : at + 64]) for at in range(0, len(letters), 64)]})
    plan = Plan().derive(upper=col("x").str.to_uppercase(), lower=col("x").str.to_lowercase())

    result, _ = plan.process(table, engine=spark_engine, audit="off")

    assert result.to_pylist() == plan.process(table)[0].to_pylist()


def environment():
    """For a program that starts a Spark of its own."""
    home = Path(require_spark().__file__).parents[1]
    return {**os.environ, "SPARK_HOME": str(home), "SPARK_SCALA_VERSION": "2.13"}


@pytest.mark.long
def test_executors_in_other_processes_give_the_native_hashes(repository, tmp_path):
    variables = environment()
    manual = (repository / "docs/engines.md").read_text()
    (tmp_path / "job.py").write_text(manual.partition("# job.py\n")[2].partition("```")[0])
    TOTALS.to_json(tmp_path / "plan.json")
    pq.write_to_dataset(NUMBERS, tmp_path / "numbers", max_rows_per_file=15, row_group_size=15)
    changed = {**SETTINGS, "spark.sql.shuffle.partitions": "3"}
    changed["spark.executor.extraJavaOptions"] = SETTINGS["spark.driver.extraJavaOptions"]
    command = [f"{variables['SPARK_HOME']}/bin/spark-submit", "--master=local-cluster[2,1,1024]"]
    command += [f"--conf={name}={value}" for name, value in changed.items()]
    command += ["job.py", "numbers", "totals"]

    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
    assert pq.read_table(tmp_path / "totals").to_pylist() == TOTALS.process(NUMBERS)[0].to_pylist()
    assert ip.verify(tmp_path / "protocol.json", NUMBERS)


@pytest.mark.long
def test_the_command_line_runs_on_spark(repository):
    folder = repository / "examples/patients"
    options = " ".join(f"--conf '{name}={value}'" for name, value in SETTINGS.items())
    variables = {**environment(), "PYSPARK_SUBMIT_ARGS": f"{options} pyspark-shell"}
    command = [sys.executable, "-m", "isoplan", "run", "plan.json", "patients.csv"]
    command += ["--as-of", "2026-01-01", "--engine", "spark"]

    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)

    assert done.stdout == (folder / "expected.csv").read_text(), done.stderr
