"""The SQL layer's handles, scripts and driver, on DuckDB."""

import contextlib
import datetime as dt
import json
import subprocess
import sys
import threading
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import isoplan as ip
from isoplan import Pipeline, Plan, col, param
from isoplan.engines import DuckDB, Table, _duckdb

VISITS = pa.table({"id": [1, 2, 3, 4], "site": ["a", "B", "a", "A"], "cost": [5, 7, 5, None]})


@pytest.fixture
def con():
    """A connection that the test must leave as it found it, but for lasting tables."""
    connection = duckdb.connect()
    connection.from_arrow(VISITS).to_table("visits")
    yield connection
    left = "select table_name from duckdb_tables() where temporary union all "
    left += "select view_name from duckdb_views() where not internal and temporary"
    assert connection.sql(left).fetchall() == []


@pytest.fixture
def statements(monkeypatch):
    """The rows that each query took out of the database."""
    taken = []
    query = _duckdb._Connection.query

    def recording(*arguments):
        parts = list(query(*arguments))
        taken.append(sum(part.num_rows for part in parts))
        yield from parts

    monkeypatch.setattr(_duckdb._Connection, "query", recording)
    return taken


def on_visits(plan, con, **options):
    return plan.process(con.table("visits"), engine=DuckDB(con), **options)


@pytest.mark.parametrize(("audit", "rows"), [("off", 3), ("counts", 2), ("steps", 2)])
def test_a_relation_is_lazy_only_without_an_audit(con, audit, rows):
    result, _ = on_visits(Plan().rows_filter(col("site") == "a"), con, audit=audit)
    con.execute("insert into visits values (5, 'a', 1)")
    assert len(result.fetchall()) == rows


def test_the_rows_returned_are_those_that_were_hashed(con):
    noise = con.sql("select random() as x from range(100)")
    plan = Plan().rows_filter(col("x") > 0.5).rows_sort("x")
    result, protocol = plan.process(noise, engine=DuckDB(con))
    assert ip.order_hash(result) == protocol.outputs[0]["order_hash"]
    assert protocol.inputs[0].get("order_hash") is None


def test_a_name_runs_relations_of_the_default_connection_and_reads_others(con):
    plan = Plan().aggregate(total=col("cost").sum())
    for relation in (duckdb.sql("select 17 as cost"), con.table("visits")):
        assert plan.process(relation, engine="duckdb")[0].fetchall() == [(17,)]


def test_no_rows_leave_at_counts(con, statements):
    plan = Plan().rows_filter(col("id") > 0).join(Plan().col_select("id"), on="id")
    _, protocol = on_visits(plan, con, audit="counts", output=Table("out"))
    assert set(statements) == {1}
    assert protocol.steps[-1]["join"]["left_matched"] == 4


def test_row_wise_steps_are_read_once_and_statements_grow_with_the_steps(con, statements):
    def statements_for(plan):
        statements.clear()
        plan.process(VISITS, engine=DuckDB(con))
        return list(statements)

    plan = Plan().math_add("cost", 1).rows_filter(col("id") > 1).str_upper("site").col_drop("id")
    assert statements_for(plan).count(4) == 1

    block = Plan().rows_unique("id").math_add("cost", 1)
    texts = [
        sum([block] * count, Plan()).explain(VISITS, engine="duckdb").report["engine_plan"]
        for count in (20, 40)
    ]
    assert len(texts[1]) < 2.2 * len(texts[0])


@pytest.mark.parametrize(
    "plan",
    [
        Plan().rows_head(2),
        Plan().rows_unique("site"),
        Plan().math_cumsum("cost"),
        Plan().aggregate(x=col("id").first()),
        Plan().rows_sort("cost").rows_head(1),
        Plan().rows_deduplicate("site", sort_by="cost"),
        Plan().derive(x=col("id").cum_sum().over(order_by="cost")),
    ],
)
def test_a_result_that_depends_on_an_open_order_is_refused(con, plan):
    with pytest.raises(ip.UnsupportedError, match="sort") as raised:
        on_visits(plan, con)
    assert (raised.value.code, raised.value.step) == ("needs_order", len(plan))


@pytest.mark.parametrize(
    "plan",
    [
        Plan().rows_sort("cost").rows_head(2),
        Plan().rows_sort("cost").rows_tail(1),
        Plan().rows_sort("id").math_cumsum("cost"),
        Plan().rows_deduplicate("site", sort_by=["cost", "id"]),
        Plan().col_drop("id").rows_sort("cost").rows_head(1),
        Plan().col_drop("id").rows_unique(),
        Plan().rows_pivot("cost", "site", "id", "sum", categories=["a", "B"]),
        Plan()
        .str_lower("site")
        .rows_sort("id")
        .math_divide("id", 2)
        .rows_pivot("cost", "site", "id"),
        Plan().col_drop("id").intersect(Plan().col_drop("id")),
        Plan().check(ip.rules.unique("id"), ip.rules.unique(["id", "site"])),
    ],
)
def test_a_result_that_does_not_is_the_native_one(con, plan):
    assert on_visits(plan, con)[1].output_hash == plan.process(VISITS)[1].output_hash


def test_tables_are_written_only_by_a_run_that_passes(con):
    def write(plan, **options):
        return plan.process(Table("visits"), engine=DuckDB(con), output=Table('a."b'), **options)[0]

    with pytest.raises(ip.QualityError):
        write(Plan().check(ip.rules.not_null("cost")))
    assert write(Plan()).rows == 4
    with pytest.raises(ip.ResourceError, match="exists"):
        write(Plan())
    write(Plan().rows_filter(col("id") == 1), append=True)
    assert con.sql('select count(*) from "a.""b"').fetchall() == [(5,)]
    write(Plan().col_select("id"), overwrite=True)
    assert con.sql('from "a.""b"').shape == (4, 1)


@pytest.mark.parametrize(
    ("given", "column", "fits"),
    [
        ("1.5::double", "int", False),
        ("0.1::double", "float", False),
        ("1.25", "decimal(9, 1)", False),
        ("timestamp '2020-01-01 01:02:03'", "date", False),
        ("timestamp '2020-01-01 01:02:03.5'", "timestamp_s", False),
        ("timestamp '2020-01-01'", "timestamptz", False),
        ("[1.5]", "int[]", False),
        ("{'a': 1}", "struct(b int)", False),
        ("1::bigint", "smallint", True),
        ("1.25", "decimal(9, 3)", True),
        ("[{'a': 1}]", "struct(a bigint)[]", True),
        ("'b'", "enum('a', 'b')", True),
    ],
)
def test_an_append_never_rounds(con, given, column, fits):
    con.execute(f"create table kept (X {column})")
    rows = con.sql(f"select {given} as x")
    with contextlib.nullcontext() if fits else pytest.raises(ip.PlanError, match="`x`"):
        Plan().process(rows, engine=DuckDB(con), output=Table("kept"), append=True)
    assert con.table("kept").fetchall() == (rows.fetchall() if fits else [])


@pytest.mark.parametrize(
    "setting",
    [
        "enable_external_access = false",
        "python_enable_replacements = false",
        "arrow_lossless_conversion = true",
    ],
)
def test_relations_run_under_other_settings(con, setting):
    con.execute(f"set {setting}")
    rows = con.sql("select true as a, 5::hugeint as b, '[1]'::json as c, uuid() as d")
    plan = Plan().derive(a=~col("a"), b=col("b") + 1, d=col("d").str.len_chars())
    assert plan.process(rows, engine=DuckDB(con), audit="off")[0].fetchall() == [
        (False, 6, "[1]", 36)
    ]


def test_a_table_needs_its_database(con):
    with pytest.raises(ip.ResourceError, match='no table or view "visit"'):
        Plan().process(Table("visit"), engine=DuckDB(con))
    with pytest.raises(ip.PlanError, match="no connection"):
        DuckDB("clinic.duckdb")
    with pytest.raises(ip.PlanError, match="engine has none"):
        Plan().process(Table("visits"))
    for engine in ("native", "duckdb"):
        with pytest.raises(ip.PlanError, match="database"):
            Plan().process(VISITS, engine=engine, output=Table("out"))


def test_an_open_transaction_survives_a_bad_value_and_is_not_committed(con):
    con.execute("begin; delete from visits where id = 1")
    with pytest.raises(ip.DataError) as raised:
        on_visits(Plan().rows_filter(col("id") == 2).col_cast("site", "Int64"), con)
    assert (raised.value.value, raised.value.row) == ("B", None)
    assert Plan().process(duckdb.sql("select 1 as x"), engine=DuckDB(con))[0].shape == (1, 1)
    assert on_visits(Plan(), con, output=Table("out"))[0].rows == 3
    con.execute("rollback")
    assert con.sql("show tables").fetchall() == [("visits",)]
    assert con.table("visits").shape == (4, 3)


def test_a_gate_and_its_result_see_one_state_of_a_table_without_a_copy(con, monkeypatch):
    plan = Plan().check(ip.rules.unique("id"))
    assert "Stored as" not in plan.explain(
        Table("visits"), engine=DuckDB(con), audit="off", engine_plan=True
    )
    keep = _duckdb._Connection.keep

    def keep_after_a_write(*arguments):
        con.cursor().execute("insert into visits values (1, 'again', 0)")
        return keep(*arguments)

    monkeypatch.setattr(_duckdb._Connection, "keep", keep_after_a_write)
    assert on_visits(plan, con, audit="off")[0].shape == (4, 3)
    assert con.table("visits").shape == (5, 3)


def test_no_transaction_is_left_open_however_a_run_ends(con):
    cast = Plan().col_cast("site", "Int64")
    with pytest.raises(ip.DataError):
        on_visits(cast, con, audit="off", output=Table("out"))
    con.execute("begin; rollback")
    assert on_visits(Plan(), con, audit="off", output=Table("out"))[0].rows == 4
    con.execute("begin; rollback")


def test_a_view_is_named_like_a_table(con):
    con.execute("""create schema "a b"; create view "a b"."c""d" as from visits""")
    assert Plan().process(Table('c"d', "a b"), engine=DuckDB(con))[0].shape == (4, 3)


@pytest.mark.parametrize("audit", ["off", "steps"])
def test_settings_change_no_result_and_are_put_back(con, audit):
    con.execute("""
        create table moments as select site collate nocase as site, 'a' as letter,
            timestamptz '2024-01-01 03:00:00+00' as at from visits;
        set TimeZone = 'America/New_York'; set default_collation = 'nocase';
        set default_null_order = 'nulls_first'; set default_order = 'desc';
        set integer_division = true; set Calendar = 'buddhist'
    """)
    settings = con.sql("select name, value from duckdb_settings()").fetchall()
    paris = col("at").dt.convert_time_zone("Europe/Paris")
    plan = (
        Plan()
        .derive(hour=paris.dt.hour(), day=col("at").dt.day(), same=col("letter") == "A")
        .aggregate(by=["site", "hour", "day", "same"], half=ip.len() / 2)
        .rows_sort("site")
    )
    result, _ = plan.process(Table("moments"), engine=DuckDB(con), audit=audit)
    assert result.fetchall() == [
        ("A", 4, 1, False, 0.5),
        ("B", 4, 1, False, 0.5),
        ("a", 4, 1, False, 1.0),
    ]
    assert con.sql("select name, value from duckdb_settings()").fetchall() == settings


def test_each_type_of_a_table_has_the_hash_of_its_values_and_comes_back(con):
    moment = dt.datetime(1969, 12, 31, 23, 59, 58)
    table = pa.table(
        {
            "decimal": [Decimal("1.50"), None],
            "uint": pa.array([2**64 - 1, None], pa.uint64()),
            "bytes": [b"\xff", None],
            "seconds": pa.array([moment, None], pa.timestamp("s")),
            "millis": pa.array([moment, None], pa.timestamp("ms")),
            "nanos": pa.array([-1, None], pa.timestamp("ns")),
            "instant": pa.array([moment, None], pa.timestamp("us", "UTC")),
            "time": [dt.time(1, 2, 3, 4), None],
            "duration": [dt.timedelta(days=-40, microseconds=1), None],
            "list": [[dt.time(1), None], None],
            "struct": [{"A b": dt.timedelta(1), "c": "x"}, None],
            "map": pa.array([[("k", dt.time(2))], None], pa.map_(pa.string(), pa.time64("us"))),
        }
    )
    con.from_arrow(table).to_table("typed")
    result, protocol = Plan().process(Table("typed"), engine=DuckDB(con))
    assert protocol.output_hash == ip.frame_hash(table)
    assert result.types == con.table("typed").types
    assert result.except_(con.table("typed")).fetchall() == []


def test_what_its_tables_cannot_hold_is_refused(con):
    nanos = Plan().derive(d=ip.duration(nanoseconds=col("id")))
    for plan in (nanos, Plan().derive(ID=col("id") + 1)):
        with pytest.raises(ip.UnsupportedError, match="native") as raised:
            on_visits(plan, con)
        assert (raised.value.code, raised.value.step) == ("engine_limit", 1)


@pytest.mark.parametrize("start", ["", "begin"])
@pytest.mark.parametrize("audit", ["off", "steps"])
@pytest.mark.parametrize(
    "value",
    [
        "date 'infinity'",
        *(f"timestamp{kind} '-infinity'" for kind in ("", "tz", "_s", "_ms", "_ns")),
        "time '24:00:00'",
        "interval 1 month",
        "interval 200000000 days",
        f"{2**127 - 1}::hugeint",
        "[date '2020-01-01', date 'infinity']",
        "{'A b': map {1: time '24:00:00'}}",
    ],
)
def test_a_value_that_no_type_holds_is_refused(con, value, audit, start):
    con.execute(f"create table odd as select {value} as x; {start}")
    plan = Plan().derive(y=col("x").is_null())
    with pytest.raises(ip.UnsupportedError, match="input `data`") as raised:
        plan.process(Table("odd"), engine=DuckDB(con), audit=audit, output=Table("out"))
    assert (raised.value.code, raised.value.column) == ("engine_limit", "x")
    assert con.sql("show tables").fetchall() == [("odd",), ("visits",)]


def test_no_infinity_comes_in_by_a_file_a_table_in_memory_or_a_script(con, tmp_path):
    con.execute("create table data as select date 'infinity' as x")
    con.table("data").to_parquet(str(tmp_path / "odd.parquet"))
    rows = con.table("data").to_arrow_table()
    plan = Plan().derive(year=col("x").dt.year())
    for data in (tmp_path / "odd.parquet", rows):
        with pytest.raises(ip.UnsupportedError, match="infinit") as raised:
            plan.process(data, engine="duckdb", audit="off")
        assert raised.value.column == "x"
    with pytest.raises(duckdb.Error, match="infinite"):
        con.sql(plan.to_sql(rows.schema)).fetchall()


def test_only_the_values_that_a_table_in_memory_shows_are_checked():
    ticks = pa.array([-(2**63), 0], pa.timestamp("us"))
    masked = pa.Array.from_buffers(ticks.type, 2, [pa.py_buffer(b"\2"), ticks.buffers()[1]])
    lists = pa.ListArray.from_arrays([0, 1, 2], ticks)
    for table in (pa.table({"x": masked}), pa.table({"x": lists[1:]})):
        assert Plan().process(table, engine="duckdb")[0].to_pydict() == table.to_pydict()
    with pytest.raises(ip.UnsupportedError, match="infinity"):
        Plan().process(pa.table({"x": lists}), engine="duckdb")


def test_the_check_for_infinities_leaves_a_filter_to_the_scan(con):
    con.execute("create table days as select date '2020-01-01' + range::int as x from range(9)")
    plan = Plan().rows_filter(col("x") > dt.date(2020, 1, 5))
    text = plan.explain(Table("days"), engine=DuckDB(con), audit="off", engine_plan=True)
    assert "Filters: x >" in " ".join(text.replace("│", " ").split())


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("timetz '01:02:03+05'", "01:02:03+05"),
        (f"'{10**40}'::bignum", str(10**40)),
        ("'101'::bit", "101"),
        ("union_value(a := 1)", "1"),
        ("[{'a': '101'::bit}]", [{"a": "101"}]),
    ],
)
def test_other_types_are_read_as_their_text(con, value, text):
    result, _ = Plan().process(con.sql(f"select {value} as x"), engine=DuckDB(con))
    assert result.fetchall() == [(text,)]


def test_it_scans_parquet_itself_in_the_order_of_the_files(tmp_path):
    for part in range(3):
        pq.write_table(
            pa.table({"x": [f"{part}{row}" for row in "01"]}), tmp_path / f"{part}.parquet"
        )
    plan = Plan().col_cast("x", "Int64").rows_tail(3)
    assert "read_parquet" in plan.explain(tmp_path, engine="duckdb")
    result, protocol = plan.process(tmp_path, engine="duckdb")
    assert result["x"].to_pylist() == [11, 20, 21]
    assert protocol.inputs == plan.process(tmp_path)[1].inputs

    pq.write_table(pa.table({"x": [1]}), tmp_path / "3.parquet")
    with pytest.raises(ip.DataError, match="stores `x` as Int64"):
        plan.process(tmp_path, engine="duckdb", audit="off")


def test_a_file_of_many_pieces_goes_in_parts(tmp_path):
    table = pa.table({"x": [[row] for row in range(100)]})
    for row in range(100):
        pq.write_table(table[row : row + 1], tmp_path / f"{row:03}.parquet")
    result, protocol = Plan().process(tmp_path, engine="duckdb")
    assert result.to_pydict() == table.to_pydict()
    assert protocol.inputs[0]["order_hash"] == ip.order_hash(table)


def test_a_statement_stops_when_the_run_is_cancelled(con):
    endless = con.sql("select range as x from range(1_000_000_000_000)")
    token = ip.CancellationToken()
    threading.Timer(0.2, token.cancel).start()
    with pytest.raises(ip.Error) as raised:
        Plan().aggregate(x=(col("x") % 7).max()).process(
            endless, engine=DuckDB(con), audit="off", row_type=dict, cancellation=token
        )
    assert raised.value.code == "cancelled"


def test_another_failure_is_ours_and_keeps_cells_out_of_the_protocol(con):
    broken = con.sql("select error('cell ' || site)::int as x from visits")
    with pytest.raises(ip.ResourceError) as raised:
        Plan().aggregate(n=col("x").count()).process(
            broken, engine=DuckDB(con), audit="off", row_type=dict
        )
    assert (raised.value.code, raised.value.step) == ("engine_failed", 1)
    assert isinstance(raised.value.__cause__, duckdb.Error)
    assert "cell" not in raised.value.protocol.to_json()


def test_to_sql_runs_as_it_is(con):
    sites = pa.table({"site": ["a", "B"], "it's": ["x'\0", "y"]})
    joined = Plan("visits").join("sites", on="site", validate="m:1").rows_unique("site")
    pipeline = Pipeline(
        first=joined.rows_sort("id"), dear=Plan("visits").rows_filter(col("cost") > param("least"))
    )
    script = pipeline.to_sql({"visits": VISITS.schema, "sites": sites}, params={"least": 5})
    con.from_arrow(sites).to_table("sites")
    first, dear = (con.sql(each.query) for each in con.extract_statements(script))
    assert first.columns == ["id", "site", "cost", "it's"]
    assert first.fetchall() == [(1, "a", 5, "x'\0"), (2, "B", 7, "y")]
    assert dear.fetchall() == [(2, "B", 7)]

    con.execute("insert into sites values ('a', 'again')")
    with pytest.raises(duckdb.Error, match=r"Step 1 \(join\)"):
        first.fetchall()


def test_to_sql_says_what_it_leaves_out():
    assert "Step 1 (check) is not enforced" in Plan().check(ip.rules.unique("id")).to_sql(VISITS)
    with pytest.raises(ip.PlanError, match="duckdb"):
        Plan().to_sql(VISITS, dialect="dukdb")
    with pytest.raises(ip.PlanError, match="categories"):
        Plan().map_onehot("site").to_sql(VISITS.schema)


def test_a_test_for_nulls_computes_nothing_that_cannot_add_any():
    plan = Plan().str_upper("site").rows_drop_nulls("site").col_select("id")
    assert "upper" not in plan.to_sql(VISITS)


def test_a_shared_expression_is_written_once():
    value = col("cost")
    for _ in range(12):
        value = ip.when(value > 0).then(value // 2).otherwise(1)
    assert len(Plan().derive(x=value).to_sql(VISITS)) < 10_000


def test_explain_adds_the_statements_and_the_plan_but_no_secret(con):
    plan = Plan().rows_filter(col("id").is_in([1, 2])).aggregate(by="site", n=ip.len())
    text = plan.explain(con.table("visits"), engine=DuckDB(con), engine_plan=True)
    assert "GROUP BY" in text
    assert "visits" in text
    assert len(plan.explain(VISITS.schema, engine="duckdb", engine_plan=True)) > len(
        plan.explain(VISITS.schema, engine="duckdb")
    )
    for secret, params, value in (
        (Plan().rows_filter(col("id") == param("pin", secret=True)), {"pin": 86420}, "86420"),
        (Plan().col_hash("site", "digest", salt="pepper"), {}, "pepper"),
    ):
        assert value not in secret.explain(VISITS, engine="duckdb", engine_plan=True, params=params)


def test_a_run_leaves_no_warning_at_exit():
    program = "import isoplan as ip; ip.Plan().rows_head(1).process([{'a': 1}], engine='duckdb')"
    done = subprocess.run(
        [sys.executable, "-W", "error", "-c", program], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")


def run_command(*arguments, before="pass"):
    program = f"import sys; {before}; from isoplan.__main__ import main; sys.exit(main())"
    return subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True
    )


def test_the_command_line_runs_it_and_lists_its_limits(repository):
    folder = repository / "examples/patients"
    run = ["run", folder / "plan.json", folder / "patients.csv", "--as-of", "2026-01-01"]
    done = run_command(*run, "--engine", "duckdb")
    assert (done.returncode, done.stdout) == (0, (folder / "expected.csv").read_text())

    listed = {
        each["name"]: each for each in json.loads(run_command("engines", "--json").stdout)["data"]
    }
    assert listed["duckdb"]["versions"] == {"duckdb": duckdb.__version__}
    assert any("\\b" in limit["feature"] for limit in listed["duckdb"]["limits"])

    missing = run_command(*run, "--engine", "duckdb", before="sys.modules['duckdb'] = None")
    assert missing.returncode != 0
    assert 'pip install "isoplan[duckdb]"' in missing.stderr


@pytest.mark.parametrize("audit", ["off", "steps"])
@pytest.mark.parametrize("kind", ["macro", "temp macro"])
def test_a_macro_that_hides_a_needed_function_is_refused(con, kind, audit):
    con.execute(f"create {kind} Abs(x) as 0; create macro mine(x) as x")
    options = {"engine": DuckDB(con), "audit": audit}
    with pytest.raises(ip.UnsupportedError, match="`abs`"):
        Plan().math_abs("cost").process(Table("visits"), **options)
    result, _ = Plan().math_add("cost", 1).process(VISITS, **options)
    assert result["cost"].to_pylist() == [6, 8, 6, None]
