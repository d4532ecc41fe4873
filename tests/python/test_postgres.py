"""What is particular to PostgreSQL: its tables, a caller's connection, and its limits."""

import datetime as dt
import subprocess
import sys
import traceback
from decimal import Decimal

import adbc_driver_postgresql.dbapi as adbc
import pyarrow as pa
import pytest

import isoplan as ip
from isoplan import Plan, col
from isoplan.engines import Postgres, Table, _postgres_types

VISITS = pa.table(
    {
        "id": pa.array([1, 2, 3, 4], pa.int32()),
        "site": ["b", "B", "_z", "I"],
        "cost": [0.1 + 0.2, 2.0, None, 4.0],
    }
)
TEMPORARIES = "select count(*) from pg_class where relnamespace = pg_my_temp_schema()"
SETTINGS = "select name, setting from pg_settings where name not like 'plpgsql.%'"


def ask(con, query):
    with con.cursor() as cursor:
        cursor.execute(query)
        return cursor.fetchall()


def do(con, *statements):
    with con.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


@pytest.fixture
def other(postgres_uri):
    """A second session, which sees only what was committed."""
    with adbc.connect(postgres_uri, autocommit=True) as con:
        do(con, "drop schema public cascade", "create schema public")
        with con.cursor() as cursor:
            cursor.adbc_ingest("visits", VISITS)
        yield con


@pytest.fixture(params=[False, True], ids=["transaction", "autocommit"])
def con(request, postgres_uri, other):
    with adbc.connect(postgres_uri, autocommit=request.param) as con:
        yield con


def run(plan, con, table="visits", **options):
    return plan.process(Table(table), engine=Postgres(con), **options)


@pytest.mark.parametrize("audit", ["off", "counts"])
def test_no_rows_leave_the_database(other, postgres_uri, monkeypatch, audit):
    do(other, "create table many as select x from generate_series(1, 5000) as x")
    received = []
    convert = _postgres_types.without_extensions
    monkeypatch.setattr(
        _postgres_types,
        "without_extensions",
        lambda rows: received.append(len(rows)) or convert(rows),
    )
    plan = Plan().rows_filter(col("x") > 10).derive(y=col("x") * 2).check(ip.rules.unique("y"))
    written, _ = run(plan, postgres_uri, "many", output=Table("out"), audit=audit)
    assert written.rows == 4990
    assert ask(other, "select count(*), max(y) from out") == [(4990, 10000)]
    assert max(received) == 1

    received.clear()
    steps = Plan().derive(y=col("x") + 1).rows_filter(col("y") > 10).derive(z=col("y") * 2)
    run(steps, postgres_uri, "many", output=Table("hashed"), audit="steps")
    assert sum(rows for rows in received if rows > 1) == 5000


def test_a_session_changes_no_result_and_is_left_as_it_was(con):
    do(
        con,
        "set timezone = 'Asia/Tokyo'",
        "set datestyle = 'German, DMY'",
        "set extra_float_digits = -10",
        "set standard_conforming_strings = off",
    )
    before = ask(con, SETTINGS)
    moment = ip.lit("2024-03-01 23:30:00Z").cast("Datetime(us, UTC)")
    plan = (
        Plan()
        .derive(text=col("cost").cast("String"), lower=col("site").str.to_lowercase())
        .derive(day=(moment + ip.duration(hours=col("id"))).dt.to_string("%F %H"))
        .rows_sort("site")
    )
    result, protocol = run(plan, con)
    assert result["site"].to_pylist() == ["B", "I", "_z", "b"]
    assert result["lower"].to_pylist() == ["b", "i", "_z", "b"]
    assert result["text"].to_pylist() == ["2.0", "4.0", None, "0.30000000000000004"]
    assert result["day"][0].as_py() == "2024-03-02 01"
    assert protocol.output_hash == plan.process(VISITS)[1].output_hash

    with pytest.raises(ip.DataError):
        run(Plan().col_cast("site", "Int64"), con, output=Table("out"))
    assert ask(con, SETTINGS) == before
    assert ask(con, TEMPORARIES) == [(0,)]


@pytest.mark.parametrize("autocommit", [False, True])
def test_an_open_transaction_survives_errors_and_is_not_committed(postgres_uri, other, autocommit):
    with adbc.connect(postgres_uri, autocommit=autocommit) as con:
        do(con, *["begin"] * autocommit, "delete from visits where id = 1")
        do(con, "create view broken as select 1 / (id - 2) as x from visits")
        with pytest.raises(ip.DataError) as raised:
            run(Plan().rows_filter(col("id") == 2).col_cast("site", "Int64"), con)
        assert (raised.value.step, raised.value.value) == (2, "B")
        with pytest.raises(ip.ResourceError, match="division by zero") as failed:
            run(Plan().rows_filter(col("x") > 0), con, "broken", audit="off")
        assert (failed.value.code, failed.value.step) == ("engine_failed", 1)

        assert run(Plan(), con, output=Table("copy"))[0].rows == 3
        assert ask(other, "select count(*), to_regclass('copy') is null from visits") == [(4, True)]
        assert ask(con, TEMPORARIES) == [(0,)]


def test_the_rows_that_are_written_are_those_that_were_hashed(con):
    do(con, "create view dice as select random() as x from generate_series(1, 20)")
    _, protocol = run(Plan().rows_filter(col("x") > 0.1), con, "dice", output=Table("out"))
    assert ip.frame_hash(run(Plan(), con, "out")[0]) == protocol.output_hash


def test_an_audit_of_many_changes_to_many_columns_stays_within_a_querys_width(postgres_engine):
    table = pa.table({f"c{number}": [number / 2] for number in range(150)})
    plan = Plan()
    for _ in range(12):
        plan = plan.derive(**{name: col(name) + 1 for name in table.column_names})
    _, protocol = plan.process(table, engine=postgres_engine)
    assert protocol.output_hash == plan.process(table)[1].output_hash


def test_a_timeout_stops_the_statement(con):
    do(con, "create view slow as select 1 as x from pg_sleep(30)")
    with pytest.raises(ip.Error) as raised:
        run(Plan(), con, "slow", timeout=0.2)
    assert raised.value.code == "timed_out"
    assert ask(con, TEMPORARIES) == [(0,)]


def test_a_writer_that_fails_leaves_the_connection_usable(con, tmp_path):
    do(con, "create table lists as select array[x] as x from generate_series(1, 1000) as x")
    with pytest.raises(ip.Error):
        run(Plan(), con, "lists", output=tmp_path / "out.csv")
    assert run(Plan(), con, "lists", output=tmp_path / "out.parquet")[0].rows == 1000
    assert ask(con, TEMPORARIES) == [(0,)]


def test_tables_are_written_only_by_a_run_that_passes(con):
    def write(plan, **options):
        return run(plan, con, output=Table('a."b', "public"), **options)[0]

    with pytest.raises(ip.QualityError):
        write(Plan().check(ip.rules.not_null("cost")))
    assert write(Plan()).rows == 4
    with pytest.raises(ip.ResourceError, match="exists"):
        write(Plan())
    write(Plan().rows_filter(col("id") == 1).col_select(["site", "id"]), append=True)
    with pytest.raises(ip.PlanError, match="`id`"):
        write(Plan().derive(id=col("id") / 3), append=True)
    assert ask(con, 'select count(*), sum(id) from "a.""b"') == [(5, 11)]
    assert run(Plan().rows_filter(col("id") > 2), con, output=Table("visits"), overwrite=True)[0]
    assert ask(con, "select id from visits order by id") == [(3,), (4,)]


def test_each_type_goes_to_a_table_and_comes_back(con):
    moment = dt.datetime(1969, 12, 31, 23, 59, 58, 1)
    table = pa.table(
        {
            "flag": [True, None],
            "small": pa.array([-3, None], pa.int16()),
            "real": pa.array([0.1, None], pa.float32()),
            "decimal": [Decimal("1.50"), None],
            "bytes": [b"\xff\0", None],
            "date": [dt.date(1, 1, 1), None],
            "moment": [moment, None],
            "instant": pa.array([moment, None], pa.timestamp("us", "UTC")),
            "time": [dt.time(1, 2, 3, 4), None],
            "duration": [dt.timedelta(days=-400_000, microseconds=1), None],
            "texts": [["a,b", None, "NULL"], None],
            "decimals": [[Decimal("0.10")], []],
            "times": [[dt.time(23, 59)], None],
        }
    )
    Plan().process(table, engine=Postgres(con), output=Table("all"))
    result, protocol = run(Plan().rows_sort("small"), con, "all")
    assert result.to_pylist() == table.to_pylist()
    assert protocol.output_hash == ip.frame_hash(table)


def test_other_types_are_read_as_their_text_or_their_base(con):
    do(
        con,
        "create domain price as numeric(5, 2)",
        "create type mood as enum ('sad', 'ok')",
        "create collation loose (provider=icu, locale='und-u-ks-level1', deterministic=false)",
        """create table odd as select 1.5::price as price, 'ok'::mood as mood, 2.25 as free,
           '{"a":  1}'::jsonb as doc, '[5:6]={7,8}'::int[] as shifted, 'A' collate loose as name""",
    )
    plan = Plan().derive(shifted=col("shifted").list.get(0), name=col("name") == "a")
    assert run(plan, con, "odd")[0].to_pylist() == [
        {
            "price": Decimal("1.50"),
            "mood": "ok",
            "free": Decimal("2.25"),
            "doc": '{"a": 1}',
            "shifted": 7,
            "name": False,
        }
    ]


@pytest.mark.parametrize(
    ("value", "limit"),
    [
        ("'NaN'::numeric(5, 2)", "a numeric"),
        ("1 / 3.0", "a numeric"),
        ("date 'infinity'", "infinite"),
        ("timestamptz '-infinity'", "infinite"),
        ("timestamp '294276-01-01'", "out of range"),
        ("interval '200000000 days'", "out of range"),
        ("array[date 'infinity']", "infinite"),
        ("time '24:00'", "24:00"),
        ("interval '1 month'", "months"),
        ("array[[1], [2]]", "a list of lists"),
    ],
)
def test_a_value_that_no_type_holds_is_refused(other, value, limit):
    do(other, f"create table odd as select {value} as x")
    with pytest.raises(ip.UnsupportedError, match=limit) as raised:
        run(Plan(), other, "odd")
    assert (raised.value.column, raised.value.step) == ("x", None)


def test_a_column_that_is_computed_once_leaves_the_scan_to_parallel_workers(other):
    do(other, *(f"set {name} = 0" for name in ("parallel_setup_cost", "parallel_tuple_cost")))
    do(other, "set min_parallel_table_scan_size = 0")
    plan = Plan().derive(x=col("cost") + 1).derive(y=col("x") * col("x"))
    text = plan.explain(Table("visits"), engine=Postgres(other), audit="off", engine_plan=True)
    assert "OFFSET" in text
    assert "Parallel Seq Scan" in text


def test_checks_and_casts_leave_a_filter_to_an_index(other):
    do(
        other,
        "create table days as select n, date '2020-1-1' + n as day from generate_series(1, 999) n",
        *("create index on days (n)", "create index on days (day)", "analyze days"),
    )
    for condition in (col("n") == 5, col("day") == dt.date(2020, 1, 5)):
        plan = Plan().rows_filter(condition)
        assert "Index" in plan.explain(
            Table("days"), engine=Postgres(other), audit="off", engine_plan=True
        )


@pytest.mark.parametrize(
    ("plan", "limit"),
    [
        (Plan().col_rename("id", "x" * 64), "long name"),
        (Plan().derive(x=ip.duration(nanoseconds=col("id"))), r"Duration\(ns\)"),
        (Plan().derive(x=ip.concat_str(col("site"), ip.lit("\0"))), r"U\+0000"),
        (Plan().derive(x=(col("id") - 9_000_000).cast("Date")), "4713 BC"),
    ],
)
def test_what_its_tables_cannot_hold_is_refused(other, plan, limit):
    with pytest.raises(ip.UnsupportedError, match=limit) as raised:
        run(plan, other, output=Table("out"), audit="off")
    assert (raised.value.code, raised.value.step) == ("engine_limit", 1)


def test_a_refusal_leaves_the_connection_usable(con):
    early = pa.array([-(2**62)], pa.timestamp("us"))
    late = pa.array([2**31 - 1], pa.date32())
    for values in (["\0"], [["\0"]], early, early.cast(pa.date32()), late):
        with pytest.raises(ip.UnsupportedError):
            Plan().process(pa.table({"x": values}), engine=Postgres(con))
    with pytest.raises(ip.UnsupportedError):
        run(Plan().rows_filter(col("site") == "\0"), con)
    do(con, "set default_transaction_read_only = on", "set transaction_read_only = on")
    with pytest.raises(ip.UnsupportedError, match="temporary tables"):
        run(Plan(), con)
    assert ask(con, TEMPORARIES) == [(0,)]


def test_a_missing_table_is_named(other):
    with pytest.raises(ip.ResourceError, match='"Visits"'):
        run(Plan(), other, "Visits")


@pytest.mark.parametrize(
    "spelling",
    [
        "postgresql://nobody:hunter2@/postgres?host={}",
        "postgresql://isoplan:hunter2%zz@/postgres?host={}",
        "host={} password=my hunter2",
    ],
)
def test_no_error_shows_a_password(postgres_uri, spelling):
    engine = Postgres(spelling.format(postgres_uri.partition("host=")[2]))
    with pytest.raises(ip.ResourceError, match="Could not connect") as raised:
        Plan().process(VISITS, engine=engine)
    assert "hunter2" not in "".join(traceback.format_exception(raised.value)) + repr(engine)


def test_no_protocol_shows_a_password(postgres_uri, other):
    _, protocol = run(Plan(), postgres_uri + "&password=hunter2", output=Table("out"))
    assert "visits" in protocol.to_json()
    assert "hunter2" not in protocol.to_json()


def test_the_script_runs_as_it_is(other):
    plan = (
        Plan()
        .rows_filter(col("site").str.contains(r"^\w") & (col("site") != "it's \\\t\u2028"))
        .derive(share=col("cost") / (col("id") - 2), n=col("site").str.len_chars() + col("id"))
        .rows_sort("site")
    )
    do(other, "create view data as select * from visits")
    expected = [tuple(row.values()) for row in plan.process(VISITS)[0].to_pylist()]
    assert len(expected) == 4
    assert ask(other, plan.to_sql(VISITS, dialect="postgres")) == expected
    with pytest.raises(adbc.Error, match="isoplan: Step 1"):
        ask(other, Plan().col_cast("site", "Int64").to_sql(VISITS, dialect="postgres"))


def test_explain_adds_the_servers_plan(con):
    plan = Plan().rows_filter(col("site") == "b")
    text = plan.explain(Table("visits"), engine=Postgres(con), audit="off", engine_plan=True)
    assert "Seq Scan on visits" in text
    assert ask(con, TEMPORARIES) == [(0,)]


def test_the_command_line_connects_as_libpq_does(postgres_by_default, repository, tmp_path):
    folder = repository / "examples/patients"
    for engine in ("native", "postgres"):
        command = [sys.executable, "-m", "isoplan", "run", folder / "plan.json"]
        command += [folder / "patients.csv", "-o", tmp_path / f"{engine}.csv", "--engine", engine]
        subprocess.run([*command, "--as-of", "2026-01-01"], check=True)
    assert (tmp_path / "postgres.csv").read_text() == (tmp_path / "native.csv").read_text()
